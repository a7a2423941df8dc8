"""Train the network that turns a hard mask into a matte. Needs PyTorch.

    python training/saliency/matting_network.py DUTS_TR_FOLDER

It replaces apps/closure/outline/matting.onnx. For each pixel of a small copy, the network predicts the opacity as an
affine function of colour, as a guided filter would (He et al., TPAMI 2013); that function then serves at any size.
"""

import argparse
import itertools
from pathlib import Path

import hair
import numpy as np
import pictures
import torch
from drawings import backdrop
from exporting import export
from optimiser import Optimiser
from PIL import Image, ImageFilter
from subject_network import Pointwise, Residual, convolution, doubled
from torch import Tensor, nn
from torch.nn import functional as F

from sspx.apps import closure

N_FOREGROUNDS, N_BACKGROUNDS = 3000, 1500
BATCH, STEPS = 12, 12_000
CROP = 96  # pixels of the small copy
COLOUR_UNIT = 32  # levels of 255


class MattingNetwork(nn.Module):
    """A U-Net of four levels."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 48, 64)) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(widths))
        self.read = convolution(8, widths[0], 4, 2)
        self.down = nn.ModuleList(convolution(narrow, wide, 3, 2) for narrow, wide in pairs)
        self.bottom = Residual(widths[-1])
        self.narrow = nn.ModuleList(Pointwise(wide, narrow) for narrow, wide in pairs)
        self.up = nn.ModuleList(Residual(narrow) for narrow, _ in pairs)
        self.write = Pointwise(widths[0], 4)

    def forward(self, picture: Tensor, mask: Tensor) -> Tensor:
        """(B, H, W, 3) colours and a (B, H, W) mask, both from 0 to 255, to (B, H/2, W/2, 4) coefficients.

        The opacity is the last of these, plus the others times the colour.
        """
        colours, mask = picture.float().permute(0, 3, 1, 2) / COLOUR_UNIT - 4, mask.float()[:, None] / 127.5 - 1
        local = F.avg_pool2d(colours, 2)
        mean = F.avg_pool2d(local, 3, 1, 1, count_include_pad=False)
        detail = (colours - doubled(mean)).tanh() * 2
        planes = torch.cat([colours / 2, detail, mask, torch.ones_like(mask)], 1)
        levels = [self.read(planes.contiguous(memory_format=torch.channels_last)).relu()]
        for down in self.down:
            levels.append(down(levels[-1]).relu())
        planes = self.bottom(levels.pop())
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            planes = up(doubled(narrow(planes)) + levels.pop())
        gains, offset = self.write(planes).float().split([3, 1], 1)
        offset = offset + 0.5 + F.avg_pool2d(mask, 2) - (gains * (mean + 4)).sum(1, keepdim=True)
        return torch.cat([gains / COLOUR_UNIT, offset], 1).permute(0, 2, 3, 1)


def background(duts: Path, rng: np.random.Generator) -> np.ndarray:
    """A part of a photograph, often out of focus, or a studio's backdrop."""
    if rng.random() < 0.3:
        return backdrop((hair.SIDE,) * 2, rng).clip(0, 255).astype(np.uint8)
    files = pictures.duts_files(duts)
    image = Image.open(files[rng.integers(len(files))]).convert("RGB")
    side = min(rng.uniform(80, 300), *image.size) - 1e-3
    corner = np.subtract(image.size, side) * rng.beta(0.3, 0.3, 2)  # the subject is in the middle
    image = image.resize((hair.SIDE,) * 2, box=(*corner, *(corner + side)))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(float(rng.choice([0, 0, 0, 2, 5, 12])))))


def random_batch(fronts: Tensor, backs: Tensor, scale: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
    """Composites at `scale` times the crop's size with their opacity, and small copies with a rough mask."""

    def crops(bank: Tensor) -> Tensor:
        chosen = bank[rng.integers(len(bank), size=BATCH)]
        top, left = rng.integers(hair.SIDE - 2 * CROP + 1, size=2)
        chosen = chosen[:, top : top + 2 * CROP, left : left + 2 * CROP].rot90(int(rng.integers(4)), (1, 2))
        return F.avg_pool2d(chosen.contiguous().permute(0, 3, 1, 2).float(), 2 // scale)

    def random(low: float, high: float) -> Tensor:
        return torch.empty(BATCH, 1, 1, 1).uniform_(low, high)

    def noise(cells: int) -> Tensor:
        return F.interpolate(torch.randn(BATCH, 1, cells, cells), size=CROP, mode="bicubic")

    (front, alpha, hairy), back = crops(fronts).split([3, 1, 1], 1), crops(backs)
    alpha = alpha / 255
    # Real subjects often share their background's colours.
    back = back + (front.mean((2, 3), True) - back.mean((2, 3), True)) * random(-1.5, 1).clamp(0)
    image = (back + alpha * (front - back)) * random(0.4, 1.5).clamp(max=1)
    image = (image + random(0, 2.5) * torch.randn_like(alpha)).clamp(0, 255)
    small, small_alpha, hairy = (F.avg_pool2d(each, scale) for each in (image, alpha, hairy / 255))
    # The mask is near the truth on a plain outline, and anywhere across the thickness of hair.
    sharp, broad = (F.avg_pool2d(small_alpha, side, 1, side // 2, count_include_pad=False) for side in (3, 7))
    plain = sharp + (broad - sharp) * random(-0.7, 1).clamp(0) + random(0, 0.24) * noise(10).clamp(-2, 2) > 0.5
    closed = -F.max_pool2d(-F.max_pool2d(broad, (1, 11), 1, (0, 5)), (1, 11), 1, (0, 5))  # it bridges the gaps
    loose = broad + (closed - broad) * random(-0.5, 2).clamp(0, 1) > (random(0.1, 0.55) + 0.1 * noise(5)).clamp(
        0.05, 0.9
    )
    return image, alpha, small.permute(0, 2, 3, 1), 255 * torch.where(hairy > 0.5, loose, plain)[:, 0]


def loss_of(coefficients: Tensor, image: Tensor, alpha: Tensor) -> Tensor:
    """The error in opacity and in its gradient. Going beyond 0 or 1 is free where the truth is 0 or 1."""
    coefficients = F.interpolate(coefficients.permute(0, 3, 1, 2), size=image.shape[2:], mode="bilinear")
    found = (coefficients[:, :3] * image).sum(1, keepdim=True) + coefficients[:, 3:]
    clipped = found.clamp(0, 1)
    error = torch.where((alpha > 0) & (alpha < 1), clipped + 0.3 * (found - clipped), clipped) - alpha
    error = torch.where((clipped - alpha).abs() > 0.99, found - alpha, error)
    return error.abs().mean() + error.square().mean() + sum(error.diff(dim=axis).abs().mean() for axis in (2, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("duts", type=Path)
    duts, rng = parser.parse_args().duts, np.random.default_rng(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    fronts = torch.from_numpy(np.stack([hair.foreground(duts, rng) for _ in range(N_FOREGROUNDS)]))
    backs = torch.from_numpy(np.stack([background(duts, rng) for _ in range(N_BACKGROUNDS)]))
    network = MattingNetwork().to(memory_format=torch.channels_last)
    optimiser, losses = Optimiser(network.parameters(), rate=3e-3, decay=0.02), []
    for step in range(STEPS):
        image, alpha, small, mask = random_batch(fronts, backs, 1 + step % 2, rng)
        with torch.autocast("cpu", torch.bfloat16):
            coefficients = network(small, mask)
        loss = loss_of(coefficients, image, alpha)
        loss.backward()
        optimiser.step(step / STEPS)
        losses.append(loss.item())
        if (step + 1) % 1000 == 0:
            print(f"{step + 1}: {np.mean(losses[-1000:]):.4f}", flush=True)
            inputs = {"picture": small[:1].byte(), "mask": mask[:1].byte()}
            export(network, Path(closure.__file__).parent / "outline/matting.onnx", inputs)


if __name__ == "__main__":
    main()
