"""Muon (Jordan et al., 2024) for matrices and AdamW for the rest.

Muon steps along the nearest orthogonal matrix to the momentum, and gets further than Adam in a short run.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
WARM_UP, COOL_DOWN = 0.01, 0.6  # shares of the run over which the rate rises from zero, and falls back


class Optimiser:
    def __init__(self, parameters: Iterable[Tensor], rate: float, decay: float) -> None:
        self.parameters, self.rate, self.decay = list(parameters), rate, decay
        self.momenta = {p: torch.zeros_like(p) for p in self.parameters if p.ndim > 1 and min(p.shape[:2]) >= 16}
        self.adam = torch.optim.AdamW([p for p in self.parameters if p not in self.momenta], weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, progress: float) -> None:
        """Follow the gradients and clear them. `progress` runs from 0 to 1 over the run."""
        rate = self.rate * max(min(progress / WARM_UP + 0.02, 1, (1 - progress) / COOL_DOWN), 0)
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        for weights, momentum in self.momenta.items():
            momentum.lerp_(weights.grad, 1 - MOMENTUM)
            direction = _orthogonalised(weights.grad.lerp(momentum, MOMENTUM).flatten(1))
            weights.mul_(1 - rate * self.decay)
            weights.sub_(direction.reshape(weights.shape), alpha=0.2 * rate * max(direction.shape) ** 0.5)
        for weights in self.parameters:
            weights.grad = None


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton–Schulz iterations that bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-12)).bfloat16()
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
