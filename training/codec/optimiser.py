"""The optimiser with which the codec's networks are trained."""

import torch
from torch import nn


class Soap(torch.optim.Optimizer):
    """Adam in the eigenbasis of each layer's gradient covariances (Vyas et al., 2024). It needs far fewer steps."""

    def __init__(self, parameters: list[nn.Parameter], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})
        self.count = 0

    @torch.no_grad()
    def step(self) -> None:
        self.count += 1
        for parameter in self.param_groups[0]["params"]:
            gradient, state = parameter.grad.reshape(len(parameter), -1), self.state[parameter]
            if not state:
                state |= {"mean": 0 * gradient, "square": 0 * gradient, "left": 0, "right": 0}
            state["left"] = 0.97 * state["left"] + gradient @ gradient.T
            state["right"] = 0.97 * state["right"] + gradient.T @ gradient
            if self.count % 40 == 1:
                state["bases"] = [torch.linalg.eigh(state[side].double())[1].float() for side in ("left", "right")]
            left, right = state["bases"]
            state["mean"].lerp_(gradient, 0.08)
            state["square"].lerp_((left.T @ gradient @ right) ** 2, max(0.02, 1 / self.count))
            direction = (left.T @ state["mean"] @ right / (state["square"].sqrt() + 1e-10)).clamp(-3, 3)
            parameter -= self.param_groups[0]["lr"] * (left @ direction @ right.T).view(parameter.shape)


def learning_rate(peak: float, step: int, n_steps: int) -> float:
    """A short warm-up, a plateau, and a straight descent."""
    return peak * min(step / 100, 1.3 * (1.01 - step / n_steps), 1)
