"""Train the head that predicts where people look. Needs PyTorch.

    python training/saliency/fixation_head.py OSIE_FOLDER

The folder has OSIE's stimuli/ and eye/fixations.mat. Only images 1201 to 1700 are read; the rest are for testing.
It replaces apps/saliency/dinov2/fixations.onnx.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from exporting import export
from optimiser import Optimiser
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat
from subject_network import TOKEN_WIDTH, TransformerBlock, convolution, doubled, position
from torch import Tensor, nn
from torch.nn import functional as F

from sspx.apps.saliency.attention import FIXATION_HEAD, N_TOKENS
from sspx.apps.saliency.dinov2.backbone import grid_for, patch_tokens

TRAINING_IMAGES = range(1201, 1701)
HELD_OUT = 30
ONE_DEGREE = 24  # pixels, for OSIE's viewers
BATCH, STEPS = 4, 1200


class FixationHead(nn.Module):
    """From the backbone's tokens to the logarithm of a density, on a grid twice as fine."""

    def __init__(self, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        self.mean, self.deviation = mean, deviation
        self.read_tokens = nn.Sequential(nn.Dropout(0.3), nn.Linear(len(mean), TOKEN_WIDTH))
        self.read_position = nn.Linear(2, TOKEN_WIDTH)
        self.block = TransformerBlock()
        self.narrow, self.density = convolution(TOKEN_WIDTH, 16), convolution(16, 1, 5)

    def forward(self, tokens: Tensor) -> Tensor:
        planes = self.read_tokens((tokens - self.mean) / self.deviation) + self.read_position(position(tokens))
        return self.density(doubled(self.narrow(self.block(planes.permute(0, 3, 1, 2)))).relu())


def read_examples(osie: Path) -> tuple[Tensor, Tensor, Tensor]:
    """Tokens, counts of fixations and their density, for each image and its mirror image."""
    rows = []
    for record in loadmat(osie / "eye/fixations.mat", simplify_cells=True)["fixations"]:
        if int(Path(record["img"]).stem) in TRAINING_IMAGES:
            image = np.asarray(Image.open(osie / "stimuli" / record["img"]).convert("RGB"))
            grid = grid_for(image.shape, N_TOKENS)
            points = [np.hstack([viewer[axis] for viewer in record["subjects"]]) - 0.5 for axis in ("fix_y", "fix_x")]
            counts = np.histogram2d(*points, 2 * np.array(grid), [(0, side) for side in image.shape[:2]])[0]
            density = ndimage.gaussian_filter(counts, 0.7 * ONE_DEGREE * len(counts) / len(image))
            for step in (1, -1):
                tokens = patch_tokens(image[:, ::step].copy(), grid).astype(np.float16)
                rows.append((tokens, *(each[:, ::step].astype(np.float32) / each.sum() for each in (counts, density))))
    return tuple(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))


def scores(log_density: Tensor, counts: Tensor, density: Tensor) -> tuple[Tensor, Tensor]:
    """Cross-entropy with people's density, and normalised scanpath saliency."""
    log_density = F.log_softmax(log_density.float().flatten(1), 1)
    predicted = log_density.exp()
    standard = (predicted - predicted.mean(1, keepdim=True)) / predicted.std(1, keepdim=True)
    return -(density.flatten(1) * log_density).sum(1).mean(), (counts.flatten(1) * standard).sum(1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("osie", type=Path)
    torch.manual_seed(0)
    tokens, counts, density = read_examples(parser.parse_args().osie)
    sample = tokens[::20].flatten(0, 2).float()
    head = FixationHead(sample.mean(0), sample.std(0))
    optimiser, held_out = Optimiser(head.parameters(), rate=2e-3, decay=0.5), slice(0, 2 * HELD_OUT, 2)
    for step in range(STEPS):
        batch = torch.randint(2 * HELD_OUT, len(tokens), (BATCH,))
        with torch.autocast("cpu", torch.bfloat16):
            entropy, scanpath = scores(head.train()(tokens[batch].float()), counts[batch], density[batch])
        (entropy - 0.05 * scanpath).backward()
        optimiser.step(step / STEPS)
        if (step + 1) % 200 == 0:
            with torch.no_grad():
                entropy, scanpath = scores(head.eval()(tokens[held_out].float()), counts[held_out], density[held_out])
            print(f"{step + 1}: held-out cross-entropy {entropy:.3f}, NSS {scanpath:.2f}", flush=True)
    export(head, FIXATION_HEAD, {"tokens": torch.zeros(1, 3, 4, tokens.shape[-1])})


if __name__ == "__main__":
    main()
