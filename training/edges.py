"""Train the edge detector on the BSDS500 training images: python training/edges.py BSDS_FOLDER

Needs PyTorch, and takes about 20 minutes on one CPU core with bfloat16 arithmetic; it uses a GPU where there is one.
The network is the one that sspx/edges/learned.py runs.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.io import loadmat
from torch import nn
from torch.nn import functional as F

WIDTHS = (8, 16, 32, 48, 64)  # channels at full, half, ... size
CROP, BATCH, ANNOTATORS = 128, 12, 5
SRGB_TO_XYZ = [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8727]]  # over D65 white


def layer(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.first = layer(3, WIDTHS[0])
        self.widen = nn.ModuleList(layer(fine, coarse) for fine, coarse in steps)
        self.narrow = nn.ModuleList(layer(coarse, fine) for fine, coarse in steps)
        self.mix = nn.ModuleList(layer(coarse, coarse) for _, coarse in steps)
        self.finish = layer(WIDTHS[0], 4)
        self.last = nn.Conv2d(4, 1, 3, padding=1)

    def context(self, x, level):
        if level == len(self.widen):
            return x
        coarse = self.mix[level](self.widen[level](F.max_pool2d(x, 2)))
        return x + F.interpolate(self.narrow[level](self.context(coarse, level + 1)), scale_factor=2)

    def forward(self, lab):
        return self.last(self.finish(self.context(self.first(lab), 0)))


def load(folder):
    """Images (N, 3, 321, 481) and five human segmentations (N, 321, 481, 5), with portraits on their side."""
    images, annotations = [], []
    for path in sorted((folder / "images/train").glob("*.jpg")):
        truth = loadmat(folder / "groundTruth/train" / f"{path.stem}.mat")["groundTruth"][0]
        segments = np.dstack([truth[i % len(truth)]["Segmentation"][0, 0] for i in range(ANNOTATORS)])
        for stack, pixels in ((images, np.array(Image.open(path))), (annotations, segments.astype(np.uint8))):
            stack.append(pixels if pixels.shape[0] < pixels.shape[1] else pixels.transpose(1, 0, 2))
    return torch.tensor(np.array(images)).permute(0, 3, 1, 2).contiguous() / 255, torch.tensor(np.array(annotations))


def uniform(low, high, share=1.0, otherwise=0.0):
    """One number for each crop, which only a share of the crops get."""
    values = low + (high - low) * torch.rand(BATCH, 1, 1, 1)
    return torch.where(torch.rand(BATCH, 1, 1, 1) < share, values, otherwise)


def crops(images, annotations):
    """Randomly placed, turned, mirrored and scaled crops, and the share of annotators with a boundary at each pixel."""
    chosen = torch.randint(len(images), (BATCH,))
    angle = uniform(0, 4).floor() * torch.pi / 2 + uniform(-0.8, 0.8, 0.5)
    scale, mirror = uniform(-0.6, 0.5, 0.7).exp(), uniform(-1, 1).sign()
    axis = torch.arange(-1, CROP + 1) - (CROP - 1) / 2
    x, y = axis[None, :] * scale * mirror, axis[:, None] * scale
    col = 480 - (480 - (x * angle.cos() - y * angle.sin() + uniform(60, 421).floor() + 0.5).abs()).abs()  # reflected
    row = 320 - (320 - (x * angle.sin() + y * angle.cos() + uniform(50, 271).floor() + 0.5).abs()).abs()
    grid = torch.stack([col / 240 - 1, row / 160 - 1], -1)[:, :, 1:-1, 1:-1]
    pairs = zip(chosen.tolist(), grid, strict=True)
    rgb = torch.cat([F.grid_sample(images[i : i + 1], where, align_corners=True) for i, where in pairs])
    pixel = (chosen.view(-1, 1, 1, 1) * 321 + row.round().long()) * 481 + col.round().long()
    segments = annotations.view(-1, ANNOTATORS).index_select(0, pixel.flatten())
    segments = segments.view(BATCH, CROP + 2, CROP + 2, ANNOTATORS)
    own = segments[:, 1:-1, 1:-1]
    differs = (own ^ segments[:, 1:-1, 2:]) | (own ^ segments[:, 1:-1, :-2]) | (own ^ segments[:, 2:, 1:-1])
    differs |= own ^ segments[:, :-2, 1:-1]
    return rgb, (differs.clamp(max=1).float() @ torch.full((ANNOTATORS,), 1 / ANNOTATORS))[:, None]


def augment(rgb):
    """Photometric augmentation: swapped channels, grey, gamma, contrast, blur and noise."""
    order = torch.where(uniform(0, 1) < 0.3, torch.rand(BATCH, 3, 1, 1).argsort(1), torch.arange(3).view(1, 3, 1, 1))
    rgb = rgb.gather(1, order.expand_as(rgb))
    taps = torch.exp(-0.5 * (torch.arange(-5, 6) / uniform(0.5, 2.2, 0.15, 0.01)) ** 2)
    taps = (taps / taps.sum(-1, keepdim=True)).repeat_interleave(3, 0)
    flat = F.pad(rgb, (5, 5, 5, 5), "reflect").flatten(0, 1)[None]
    rgb = F.conv2d(F.conv2d(flat, taps, groups=3 * BATCH), taps.mT, groups=3 * BATCH).view_as(rgb)
    rgb = rgb.clamp(0, 1) ** uniform(-0.4, 0.4).exp() * uniform(0.5, 1.2, 0.5, 1.0) + uniform(0, 0.2, 0.2)
    rgb = rgb * (1 + 0.06 * torch.randn(BATCH, 3, 1, 1)) + uniform(0, 0.09, 0.2) * torch.randn_like(rgb)
    grey = rgb.mean(1, keepdim=True)
    return (grey + (rgb - grey) * uniform(0.6, 1.4, 0.85)).clamp(0, 1)


def network_input(rgb):
    """CIELAB, as (L - 50, a, b) / 25."""
    linear = torch.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = torch.einsum("ij,bjyx->biyx", torch.tensor(SRGB_TO_XYZ), linear)
    x, y, z = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116).unbind(1)
    return torch.stack([116 * y - 66, 500 * (x - y), 200 * (y - z)], 1) / 25


def export(network, path):
    """Fold batch normalisation into the convolutions, and save them in half precision."""
    arrays = {}
    for name, module in network.eval().named_modules():
        if isinstance(module, nn.Sequential) or name == "last":
            conv = module if name == "last" else nn.utils.fuse_conv_bn_eval(module[0], module[1])
            arrays |= {
                f"{name}.{key}": value.cpu().half().contiguous().numpy() for key, value in conv.state_dict().items()
            }
    np.savez(path, **arrays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("--steps", type=int, default=14000)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent.parent / "sspx/edges/weights.npz")
    args = parser.parse_args()

    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    images, annotations = load(args.bsds)
    network = UNet().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=args.steps, pct_start=0.1)
    for step in range(args.steps):
        rgb, target = crops(images, annotations)
        lab = network_input(augment(rgb)).contiguous(memory_format=torch.channels_last)
        with torch.autocast(lab.device.type, torch.bfloat16):
            logits = network(lab)
        loss = F.binary_cross_entropy_with_logits(logits.float(), target)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    export(network, args.output)


if __name__ == "__main__":
    main()
