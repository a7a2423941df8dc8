"""Train a network that restores decoded pictures.

    python training/codec/restoration.py EXAMPLES {psnr,looks} [--steps N] [--start CHECKPOINT]

EXAMPLES is the folder that examples.py filled. The result replaces restoration-2-TUNE.npz in
apps/compression/format/weights/, which is part of the file format: new weights need a new format version. A checkpoint
in floating point is left in EXAMPLES.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from optimiser import Soap, learning_rate
from ssimulacra import ssimulacra_loss
from torch import nn
from torch.nn.functional import conv2d, hardtanh, interpolate, pixel_shuffle, relu

from examples import PLANE_UNIT
from sspx.apps.compression.format.lossy_header import WEIGHTS
from sspx.apps.compression.format.restoration.convolutions import FRACTION_BITS
from sspx.apps.compression.format.restoration.inputs import CHROMA, N_INPUTS, RESIDUAL
from sspx.apps.compression.format.restoration.network import INPUT_BITS

N_OUTPUTS = 6
CHANNELS = {"psnr": (24, 48, 48), "looks": (16, 32, 32)}  # at a half, a quarter and an eighth of the size
CROP = 128
SQUARED_ERROR_SHARE = 0.2  # of the loss for looks, so that the network gains nothing from the metric's blind spots


class RestorationNetwork(nn.Module):
    """The network of format/restoration/network.py, in PyTorch."""

    def __init__(self, fine: int, middle: int, coarse: int) -> None:
        super().__init__()
        self.entry = nn.Conv2d(N_INPUTS, fine, 3)
        self.down1, self.middle1 = nn.Conv2d(fine, middle, 2, 2), nn.Conv2d(middle, middle, 3, padding=1)
        self.down2, self.coarse1 = nn.Conv2d(middle, coarse, 2, 2), nn.Conv2d(coarse, coarse, 3, padding=1)
        self.coarse2, self.up2 = nn.Conv2d(coarse, coarse, 3, padding=1), nn.Conv2d(coarse, 4 * middle, 1)
        self.up1, self.exit = nn.Conv2d(middle, 4 * fine, 1), nn.Conv2d(fine, N_OUTPUTS, 3, padding=1)
        nn.init.zeros_(self.exit.weight), nn.init.zeros_(self.exit.bias), nn.init.ones_(self.up1.bias)

    def entry_weight(self) -> torch.Tensor:
        """The taps on luma, and on each chroma plane, sum to zero, so a constant colour offset changes nothing."""
        weight = self.entry.weight
        planes = weight[:, :CHROMA], *weight[:, CHROMA:RESIDUAL].split(1, 1)
        parts = [part - part.mean((1, 2, 3), keepdim=True) for part in planes]
        return torch.cat([*parts, weight[:, RESIDUAL:]], 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """The correction of three planes over `scale`. `inputs` has one more pixel all round than half their size."""
        fine = conv2d(inputs, self.entry_weight(), self.entry.bias)
        with torch.autocast("cpu", torch.bfloat16):
            fine = hardtanh(fine.bfloat16(), -0.5, 0.5)
            middle = relu(self.down1(fine))
            middle = relu(middle + self.middle1(middle))
            coarse = relu(self.down2(middle))
            coarse = relu(coarse + self.coarse2(relu(self.coarse1(coarse))))
            middle = relu(middle + pixel_shuffle(self.up2(coarse), 2))
            out = self.exit(fine * pixel_shuffle(self.up1(middle), 2)).float().contiguous()
        return torch.cat([pixel_shuffle(out[:, :CHROMA] / 4, 2), interpolate(out[:, CHROMA:] / 8, scale_factor=2)], 1)

    def integers(self) -> dict[str, np.ndarray]:
        """The weights in fixed point. A bias also rounds its layer's sums."""
        fields = {name: value.detach().double().numpy() * 2**FRACTION_BITS for name, value in self.state_dict().items()}
        entry = self.entry_weight().detach().double().numpy() * 2 ** (2 * FRACTION_BITS - INPUT_BITS)
        # Rounding running sums keeps each plane's taps summing to zero.
        fields["entry.weight"] = np.diff(entry.reshape(len(entry), -1).cumsum(1).round(), prepend=0).reshape(
            entry.shape
        )
        assert max(np.abs(value).max() for name, value in fields.items() if "weight" in name) < 2**15
        return {
            name: value.round().astype(np.int16, order="C")
            if "weight" in name
            else ((value + 0.5) * 2**FRACTION_BITS).round().astype(np.int32)
            for name, value in fields.items()
        }


def load(folder: Path, tune: str) -> list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]]:
    """For each picture its inputs, its decoded and its original planes, and its scale and losses before restoration."""
    pictures = []
    for path in sorted(folder.glob(f"*.{tune}.npz")):
        with np.load(path) as file:
            all_inputs, all_planes = torch.from_numpy(file["inputs"]), torch.from_numpy(file["planes"])
            for inputs, planes, scale in zip(all_inputs, all_planes, file["scales"], strict=True):
                before = losses(*(planes[:, None] / PLANE_UNIT), tune)[0] + torch.tensor([2e-3 * scale**2, 0.1])
                inputs = inputs.permute(0, 2, 1).contiguous()
                pictures.append((inputs, planes, torch.tensor([scale, *before], dtype=torch.float32)))
    return pictures


def losses(decoded: torch.Tensor, original: torch.Tensor, tune: str) -> torch.Tensor:
    """The mean squared error of each picture, and what its tune minimises."""
    squared = (decoded - original).square().mean((1, 2, 3))
    return torch.stack([squared, ssimulacra_loss(original, decoded) if tune == "looks" else 0 * squared], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("tune", choices=["psnr", "looks"])
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rate", type=float, default=4e-3)
    parser.add_argument("--start", type=Path, help="a checkpoint to start from")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng, pictures = np.random.default_rng(args.steps), load(args.examples, args.tune)
    model = RestorationNetwork(*CHANNELS[args.tune])
    if args.start:
        model.load_state_dict(torch.load(args.start))
    model.to(memory_format=torch.channels_last)
    shares = torch.tensor([SQUARED_ERROR_SHARE, 1 - SQUARED_ERROR_SHARE] if args.tune == "looks" else [1.0, 0])
    optimiser, history, start = Soap(list(model.parameters()), args.rate), [], time.process_time()
    for step in range(1, args.steps + 1):
        crops = []
        for index in rng.integers(len(pictures), size=args.batch):
            inputs, planes, numbers = pictures[index]
            top, left = (4 * rng.integers((side - CROP) // 8 + 1) for side in planes.shape[2:])
            inputs = inputs[top : top + CROP // 2 + 2, left : left + CROP // 2 + 2]
            crops.append((inputs, planes[..., 2 * top : 2 * top + CROP, 2 * left : 2 * left + CROP], numbers))
        inputs, planes, numbers = map(torch.stack, zip(*crops, strict=True))
        decoded, original = (planes / PLANE_UNIT).unbind(1)
        correction = model((inputs / 2**INPUT_BITS).permute(0, 3, 1, 2)) * numbers[:, 0, None, None, None]
        after = (losses(decoded + correction, original, args.tune) / numbers[:, 1:]).mean(0)
        optimiser.param_groups[0]["lr"] = learning_rate(args.rate, step, args.steps)
        optimiser.zero_grad()
        (after @ shares).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimiser.step()
        if step % 8 == 0:
            history.append([after.tolist(), (losses(decoded, original, args.tune) / numbers[:, 1:]).mean(0).tolist()])
        if step % max(args.steps // 10, 8) == 0:
            ratios = np.divide(*np.mean(history, 0) + 1e-9).round(4)
            print(f"step {step}, {time.process_time() - start:.0f} s: losses after / before {ratios}", flush=True)
            torch.save(model.state_dict(), args.examples / f"{args.tune}.pt")
            np.savez_compressed(args.out / f"restoration-2-{args.tune}.npz", **model.integers())
            history.clear()


if __name__ == "__main__":
    main()
