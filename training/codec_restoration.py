"""Train the network that restores decoded pictures.

    python training/codec_restoration.py EXAMPLES [--steps N] [--resume]

EXAMPLES is the folder that codec_examples.py filled. The result replaces restoration.npz in
apps/compression/format/restoration/, which is part of the file format: new weights need a new format version.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from codec_optimiser import Soap, learning_rate
from torch import nn
from torch.nn.functional import conv2d, hardtanh, pad, pixel_shuffle, relu

from sspx.apps.compression.format.restoration.inputs import CHROMA, N_INPUTS, RESIDUAL
from sspx.apps.compression.format.restoration.network import RESTORATION_WEIGHTS

N_OUTPUTS = 6
FINE, MIDDLE, COARSE = 16, 32, 32  # channels at a half, a quarter and an eighth of the size
CROP = 64  # at half size


class RestorationNetwork(nn.Module):
    """The network of format/restoration/network.py, in PyTorch."""

    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Conv2d(N_INPUTS, FINE, 3)
        self.down1, self.middle1 = nn.Conv2d(FINE, MIDDLE, 2, 2), nn.Conv2d(MIDDLE, MIDDLE, 3, padding=1)
        self.down2, self.coarse1 = nn.Conv2d(MIDDLE, COARSE, 2, 2), nn.Conv2d(COARSE, COARSE, 3, padding=1)
        self.coarse2, self.up2 = nn.Conv2d(COARSE, COARSE, 3, padding=1), nn.Conv2d(COARSE, 4 * MIDDLE, 1)
        self.up1, self.exit = nn.Conv2d(MIDDLE, 4 * FINE, 1), nn.Conv2d(FINE, N_OUTPUTS, 3, padding=1)
        nn.init.zeros_(self.exit.weight), nn.init.zeros_(self.exit.bias), nn.init.ones_(self.up1.bias)

    def entry_weight(self) -> torch.Tensor:
        """The taps on luma, and on each chroma plane, sum to zero, so a constant colour offset changes nothing."""
        weight = self.entry.weight
        planes = weight[:, :CHROMA], *weight[:, CHROMA:RESIDUAL].split(1, 1)
        parts = [part - part.mean((1, 2, 3), keepdim=True) for part in planes]
        return torch.cat([*parts, weight[:, RESIDUAL:]], 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """`inputs` has one more pixel all round than the result."""
        fine = conv2d(inputs, self.entry_weight(), self.entry.bias)
        with torch.autocast(inputs.device.type, torch.bfloat16):
            fine = hardtanh(fine.bfloat16(), -0.5, 0.5)
            middle = relu(self.down1(fine))
            middle = relu(middle + self.middle1(middle))
            coarse = relu(self.down2(middle))
            coarse = relu(coarse + self.coarse2(relu(self.coarse1(coarse))))
            middle = relu(middle + pixel_shuffle(self.up2(coarse), 2))
            return self.exit(fine * pixel_shuffle(self.up1(middle), 2)).float() / 4


def load(folder: Path, device: str) -> list[tuple[torch.Tensor, float]]:
    """Each picture as (H + 2, W + 2, inputs and targets), and its mean squared target."""
    pictures = []
    for file in sorted(folder.glob("*.pictures.npz")):
        for array in np.load(file).values():
            if min(array.shape[1:]) >= CROP:
                padded = (
                    pad(torch.from_numpy(array), (1, 1, 1, 1), "replicate").permute(1, 2, 0).contiguous().to(device)
                )
                pictures.append((padded, mean_square(padded[..., N_INPUTS:].float()).item() + 2e-3))
    return pictures


def mean_square(error: torch.Tensor) -> torch.Tensor:
    return error.square().mean((-1, -2, -3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--steps", type=int, default=16_000)
    parser.add_argument("--batch", type=int, default=128, help="8, with --rate 6e-3, suits a CPU")
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--resume", action="store_true", help="start from the shipped weights")
    parser.add_argument("--out", type=Path, default=RESTORATION_WEIGHTS)
    args = parser.parse_args()
    torch.manual_seed(0)
    rng, device = np.random.default_rng(args.steps), "cuda" if torch.cuda.is_available() else "cpu"
    pictures, model = load(args.examples, device), RestorationNetwork()
    if args.resume:
        model.load_state_dict({name: torch.from_numpy(value) for name, value in np.load(RESTORATION_WEIGHTS).items()})
    model.to(device, memory_format=torch.channels_last)
    optimiser, losses, start = Soap(list(model.parameters()), args.rate), [], time.process_time()
    for step in range(1, args.steps + 1):
        crops, norms = [], []
        for index in rng.integers(len(pictures), size=args.batch):
            picture, norm = pictures[index]
            top, left = (4 * rng.integers((side - 2 - CROP) // 4 + 1) for side in picture.shape[:2])
            crops.append(picture[top : top + CROP + 2, left : left + CROP + 2])
            norms.append(norm)
        batch, norm = torch.stack(crops), torch.tensor(norms, device=device)
        target = batch[:, 1:-1, 1:-1, N_INPUTS:].float().permute(0, 3, 1, 2)
        loss = (mean_square(model(batch[..., :N_INPUTS].float().permute(0, 3, 1, 2)) - target) / norm).mean()
        optimiser.param_groups[0]["lr"] = learning_rate(args.rate, step, args.steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append((loss.item(), (mean_square(target) / norm).mean().item()))
        if step % max(args.steps // 10, 1) == 0:
            after, before = np.mean(losses, 0)
            print(
                f"step {step}, {time.process_time() - start:.0f} s: {10 * np.log10(before / after):.3f} dB", flush=True
            )
            weights = model.state_dict() | {"entry.weight": model.entry_weight().detach()}
            np.savez_compressed(args.out, **{name: value.cpu().contiguous().numpy() for name, value in weights.items()})
            losses.clear()


if __name__ == "__main__":
    main()
