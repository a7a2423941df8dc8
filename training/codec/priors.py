"""Train the integer networks that give the range coder its probabilities in lossy streams.

    python training/codec/priors.py EXAMPLES [--networks outlines,levels] [--steps N]

EXAMPLES is the folder that examples.py filled. The result replaces priors-2.npz in apps/compression/format/weights/,
which is part of the file format: new weights need a new format version.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from optimiser import Soap, learning_rate
from torch import nn

from sspx.apps.compression.format.entropy.features import ONE
from sspx.apps.compression.format.entropy.network import N_FEATURES, N_SUMMARY
from sspx.apps.compression.format.lossy_header import WEIGHTS

# name: its features, hidden units and outputs, and how fast its last layer adapts to the file
NETWORK_SETTINGS = {
    "outlines": (64, 64, 29, 6),
    "borders": (17, 64, 20, 6),
    "colours": (42, 64, 100, 6),
    "cuts": (34, 64, 2, 6),
    "levels": (69, 64, 157, 2),
}
BATCH, RATE, DECAY = 4096, 8e-3, 0.02


class ProbabilityNetwork(nn.Module):
    """The network of network.py in floating point. The last hidden unit is a constant, and serves as the bias."""

    def __init__(self, features: torch.Tensor, n_hidden: int, n_outputs: int) -> None:
        super().__init__()
        self.mean, self.scale = features.mean(0), features.std(0).clamp(min=0.5)
        self.first, self.second = nn.Linear(features.shape[1], n_hidden), nn.Linear(n_hidden, N_SUMMARY - 1)
        self.last = nn.Parameter(torch.zeros(n_outputs, N_SUMMARY))
        self.first.weight.data *= features.std(0) > 0

    def forward(self, features: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            hidden = nn.functional.hardtanh(self.first((features - self.mean) / self.scale), 0, 16)
            summary = nn.functional.hardtanh(self.second(hidden), 0, 16)
        last = self.last.index_select(0, outputs)
        return (summary * last[:, :-1]).sum(1) + last[:, -1]

    def integers(self) -> dict[str, np.ndarray]:
        """The weights in fixed point: hidden units count in 256ths."""
        first = (self.first.weight / self.scale * 256).round()
        fields = {
            "first": first.T,
            "first_bias": (self.first.bias * 256 - first @ self.mean) * ONE + 8,
            "second": nn.functional.pad(self.second.weight.T * 256, (0, 1)),
            "second_bias": nn.functional.pad(self.second.bias, (0, 1), value=1) * 65536 + 128,
            "last": self.last * 65536,
        }
        return {name: value.detach().round().int().contiguous().numpy() for name, value in fields.items()}


def train(records: np.ndarray, n_features: int, n_hidden: int, n_outputs: int, n_steps: int) -> ProbabilityNetwork:
    """Fit a network to rows of (features, output, bit). The last twentieth is held out."""
    table = torch.from_numpy(records)
    n_train = len(table) * 19 // 20
    model = ProbabilityNetwork(table[:: len(table) // 100_000 + 1, :n_features] / ONE, n_hidden, n_outputs)

    def loss(rows: torch.Tensor) -> torch.Tensor:
        logits = model(rows[:, :n_features] / ONE, rows[:, N_FEATURES].long() & 255)
        return nn.functional.binary_cross_entropy_with_logits(logits, rows[:, N_FEATURES + 1].float()) / np.log(2)

    optimiser = Soap(list(model.parameters()), RATE)
    for step in range(1, n_steps + 1):
        optimiser.param_groups[0]["lr"] = learning_rate(RATE, step, n_steps)
        optimiser.zero_grad()
        loss(table.index_select(0, torch.randint(n_train, (BATCH,)))).backward()
        optimiser.step()
        with torch.no_grad():
            for weight in (model.first.weight, model.second.weight, model.last):
                weight *= 1 - DECAY * optimiser.param_groups[0]["lr"]
    with torch.no_grad():
        seen, unseen = loss(table[: n_train : n_train // 200_000 + 1]), loss(table[n_train:][:500_000])
    print(f"{len(table):,} decisions: {seen:.4f} bits each, {unseen:.4f} held out")
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--networks", default=",".join(NETWORK_SETTINGS))
    parser.add_argument("--steps", type=int, default=16_000, help="at most; small sets stop after 20 passes")
    parser.add_argument("--out", type=Path, default=WEIGHTS / "priors-2.npz")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    weights = dict(np.load(WEIGHTS / "priors-2.npz"))
    for name in args.networks.split(","):
        records = np.concatenate([np.load(file)[name] for file in sorted(args.examples.glob("*.decisions.npz"))])
        *sizes, rate = NETWORK_SETTINGS[name]
        print(name, end=": ", flush=True)
        fields = train(records, *sizes, min(args.steps, 20 * len(records) // BATCH)).integers()
        weights |= {f"{name}.{key}": value for key, value in (fields | {"n_features": sizes[0], "rate": rate}).items()}
    np.savez_compressed(args.out, **weights)


if __name__ == "__main__":
    main()
