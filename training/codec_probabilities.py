"""Train the integer networks that give the range coder its probabilities.

    python training/codec_probabilities.py EXAMPLES [--networks outlines,levels] [--steps N]

EXAMPLES is the folder that codec_examples.py filled. The result replaces probabilities.npz in
apps/compression/format/entropy/, which is part of the file format: new weights need a new format version.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from codec_optimiser import Soap, learning_rate
from torch import nn

from sspx.apps.compression.format.entropy.features import ONE
from sspx.apps.compression.format.entropy.network import N_FEATURES, N_OUTPUTS, N_SUMMARY, PROBABILITY_WEIGHTS

# name: the features that it reads, and how fast its last layer adapts to the file
NETWORK_SETTINGS = {"outlines": (64, 6), "colours": (39, 6), "cuts": (33, 6), "levels": (58, 2), "samples": (38, 4)}
BATCH, RATE, DECAY = 4096, 8e-3, 0.02


class ProbabilityNetwork(nn.Module):
    """The network of network.py in floating point. The last hidden unit is a constant, and serves as the bias."""

    def __init__(self, features: torch.Tensor, n_hidden: int) -> None:
        super().__init__()
        self.mean, self.scale = features.mean(0), features.std(0).clamp(min=0.5)
        self.first, self.second = nn.Linear(features.shape[1], n_hidden), nn.Linear(n_hidden, N_SUMMARY - 1)
        self.last = nn.Linear(N_SUMMARY - 1, N_OUTPUTS)
        nn.init.zeros_(self.last.weight), nn.init.zeros_(self.last.bias)
        self.first.weight.data *= features.std(0) > 0

    def forward(self, features: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        hidden = self.first((features - self.mean) / self.scale).clamp(0, 16)
        return self.last(self.second(hidden).clamp(0, 16)).gather(1, outputs[:, None])[:, 0]

    def integers(self) -> dict[str, np.ndarray]:
        """The weights in fixed point: hidden units count in 256ths."""
        first = (self.first.weight / self.scale * 256).round()
        fields = {
            "first": nn.functional.pad(first, (0, N_FEATURES - first.shape[1])).T,
            "first_bias": (self.first.bias * 256 - first @ self.mean) * ONE + 8,
            "second": nn.functional.pad(self.second.weight.T * 256, (0, 1)),
            "second_bias": nn.functional.pad(self.second.bias, (0, 1), value=1) * 65536 + 128,
            "last": torch.cat([self.last.weight, self.last.bias[:, None]], 1) * 65536,
        }
        return {name: value.detach().round().int().numpy() for name, value in fields.items()}


def train(records: np.ndarray, n_features: int, n_steps: int, n_hidden: int = 64) -> ProbabilityNetwork:
    """Fit a network to rows of (features, output, bit). The last twentieth is held out."""
    table = torch.from_numpy(records)
    n_train = len(table) * 19 // 20
    model = ProbabilityNetwork(table[:: len(table) // 100_000 + 1, :n_features] / ONE, n_hidden)

    def loss(rows: torch.Tensor) -> torch.Tensor:
        logits = model(rows[:, :n_features] / ONE, rows[:, N_FEATURES].long())
        return nn.functional.binary_cross_entropy_with_logits(logits, rows[:, N_FEATURES + 1].float()) / np.log(2)

    optimiser = Soap(list(model.parameters()), RATE)
    for step in range(1, n_steps + 1):
        optimiser.param_groups[0]["lr"] = learning_rate(RATE, step, n_steps)
        optimiser.zero_grad()
        loss(table.index_select(0, torch.randint(n_train, (BATCH,)))).backward()
        optimiser.step()
        with torch.no_grad():
            for layer in (model.first, model.second, model.last):
                layer.weight *= 1 - DECAY * optimiser.param_groups[0]["lr"]
    with torch.no_grad():
        seen, unseen = loss(table[: n_train : n_train // 200_000 + 1]), loss(table[n_train:][:300_000])
    print(f"{len(table):,} decisions: {seen:.4f} bits each, {unseen:.4f} held out")
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--networks", default=",".join(NETWORK_SETTINGS))
    parser.add_argument("--steps", type=int, default=16_000, help="at most; small sets stop after 40 passes")
    parser.add_argument("--out", type=Path, default=PROBABILITY_WEIGHTS)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium")
    for name in args.networks.split(","):
        records = np.concatenate([np.load(file)[name] for file in sorted(args.examples.glob("*.decisions.npz"))])
        n_features, rate = NETWORK_SETTINGS[name]
        print(name, end=": ", flush=True)
        fields = train(records, n_features, min(args.steps, 40 * len(records) // BATCH)).integers()
        weights = dict(np.load(PROBABILITY_WEIGHTS)) | {
            f"{name}.{key}": value for key, value in (fields | {"n_features": n_features, "rate": rate}).items()
        }
        np.savez_compressed(args.out, **weights)


if __name__ == "__main__":
    main()
