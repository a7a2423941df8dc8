"""How far do a few strokes go, and how well does an image clean up a noisy classifier?"""

import sys

import numpy as np
from scipy import ndimage, special
from skimage import data, draw

import sspx

image = data.coffee()
marks = np.zeros(image.shape[:2], np.uint8)
STROKES = {
    1: [(30, 30, 370, 40), (20, 480, 380, 560)],  # the table
    2: [(170, 115, 330, 170), (330, 170, 365, 290), (120, 440, 290, 430)],  # the saucer
    3: [(25, 290, 270, 280), (110, 185, 110, 400)],  # the cup
}
for number, lines in STROKES.items():
    for line in lines:
        marks[draw.line(*line)] = number
classes = sspx.propagate(image, marks)

noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 8, (*marks.shape, 3)), (4, 4, 0))
probabilities = special.softmax(3 * (np.eye(3)[classes - 1] + noise), axis=-1)
cleaned = sspx.propagate(image, probabilities)

COLOURS = np.array([(0, 0, 0), (40, 110, 255), (255, 220, 0), (0, 210, 120)])
strokes = ndimage.maximum_filter(marks, 7)
pictures = {"marks": np.where(strokes[..., None], COLOURS[strokes], image)}
for title, found in {"spread": classes, "a noisy map": probabilities.argmax(-1) + 1, "cleaned": cleaned + 1}.items():
    pictures[title] = (image + COLOURS[found]) // 2
figure, axes = sspx.plots.panels(2, 2, image.shape)
for ax, (title, picture) in zip(axes.flat, pictures.items(), strict=True):
    sspx.plots.show(picture.astype(np.uint8), ax=ax, title=title)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "marks.png")
