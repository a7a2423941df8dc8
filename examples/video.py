"""Do labels stay on the scene as the camera moves? Each label keeps its tint."""

import sys

from skimage import data

import sspx

scene = data.coffee()
frames = [scene[20 + 3 * t : 300 + 3 * t, 10 * t : 400 + 10 * t] for t in range(17)]
clip = list(sspx.segment_video(frames, 150))
figure, axes = sspx.plots.panels(1, 3, frames[0].shape)
for ax, t in zip(axes.flat, (0, 8, 16), strict=True):
    sspx.plots.show(sspx.plots.draw_tracks(frames[t], clip[t]), ax=ax, title=f"frame {t}")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "video.png", dpi=100)
