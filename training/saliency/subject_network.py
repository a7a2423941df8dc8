"""The subject head: from DINOv2's tokens, the pixels and the user's prompts to a mask.

Attention among the tokens decides what belongs to the figure. Convolutions then bring that decision up to the pixels,
in the manner of a U-Net's decoder.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sspx.apps.saliency.dinov2.prompts import CELL, PLANES, PROMPT_CELL
from sspx.apps.saliency.dinov2.transformer import TAPPED_BLOCKS, WIDTH

TOKEN_WIDTH = 128
ALTERNATIVES = 3  # other masks for an ambiguous picture, of which only the best is trained on each example
PROTOTYPES = [PLANES.index(name) for name in ("inside", "outside", "previous mask")]


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2)


def doubled(planes: Tensor) -> Tensor:
    return F.interpolate(planes, scale_factor=2, mode="bilinear")


class Pointwise(nn.Linear):
    """A 1 × 1 convolution. With few planes, PyTorch's own leaves the channels-last layout and doubles the time."""

    def forward(self, planes: Tensor) -> Tensor:
        return super().forward(planes.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), convolution(width, width)

    def forward(self, planes: Tensor) -> Tensor:
        return planes + self.second(self.first(planes).relu())


class TransformerBlock(nn.Module):
    """Attention to keys at half size. A depthwise convolution tells tokens their neighbours, so any grid will do."""

    def __init__(self, heads: int = 4) -> None:
        super().__init__()
        self.heads, width = heads, TOKEN_WIDTH
        self.neighbours = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.attended = (nn.Linear(width, width) for _ in range(4))
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )

    def forward(self, planes: Tensor) -> Tensor:
        tokens = (planes + self.neighbours(planes)).permute(0, 2, 3, 1)
        normal = self.norm(tokens)
        pooled = F.avg_pool2d(normal.permute(0, 3, 1, 2), 3, 2, 1, count_include_pad=False).permute(0, 2, 3, 1)
        query, key, value = (
            role.reshape(role.shape[0], -1, self.heads, TOKEN_WIDTH // self.heads).transpose(1, 2)
            for role in (self.query(normal), self.key(pooled), self.value(pooled))
        )
        attended = (query @ (key.transpose(2, 3) * (self.heads / TOKEN_WIDTH) ** 0.5)).softmax(-1) @ value
        tokens = tokens + self.attended(attended.transpose(1, 2).reshape(tokens.shape))
        return (tokens + self.perceptron(tokens)).permute(0, 3, 1, 2)


class SubjectHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read_tokens = nn.Linear(len(TAPPED_BLOCKS) * WIDTH, TOKEN_WIDTH + 64)
        self.read_prompts = convolution(len(PLANES), TOKEN_WIDTH, CELL // PROMPT_CELL, CELL // PROMPT_CELL)
        self.read_context = nn.Linear(2 * len(PROTOTYPES) + 2, TOKEN_WIDTH)
        self.blocks = nn.Sequential(*(TransformerBlock() for _ in range(3)))
        self.to_eighth = nn.Sequential(nn.LayerNorm(TOKEN_WIDTH), nn.Linear(TOKEN_WIDTH, TOKEN_WIDTH))
        self.unfold = nn.ConvTranspose2d(TOKEN_WIDTH + 64, 64, 2, 2)
        self.pixels_quarter, self.prompts_quarter = convolution(3, 32, 8, 4), Pointwise(len(PLANES), 32)
        self.pixels_eighth = convolution(32, 64, 1)
        self.eighth = Residual(64)
        self.alternatives = Pointwise(64, ALTERNATIVES)
        self.to_quarter = convolution(64, 32, 1)
        self.quarter = Residual(32)
        self.coarse_mask = Pointwise(32, 1)
        self.to_half = convolution(32, 16, 1)
        self.pixels_half = convolution(3, 16, 4, 2)
        self.half_size = Residual(16)
        self.fine_mask = Pointwise(16, 4)

    def decide(self, tokens: Tensor, prompts: Tensor) -> Tensor:
        """(B, rows, cols, 1152) standardised tokens and their prompts, as 64 planes at twice the grid's size."""
        planes, shortcut = self.read_tokens(tokens).split([TOKEN_WIDTH, 64], -1)
        planes = planes + self.read_context(torch.cat([_likeness(tokens, prompts), position(tokens)], -1))
        planes = self.blocks(planes.permute(0, 3, 1, 2) + self.read_prompts(prompts))
        return self.unfold(torch.cat([self.to_eighth(planes.permute(0, 2, 3, 1)), shortcut], -1).permute(0, 3, 1, 2))

    def coarse(self, tokens: Tensor, pixels: Tensor, prompts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features and log-odds at a quarter of the pixels' size, and the alternatives' log-odds at an eighth."""
        local = (self.pixels_quarter(pixels) + self.prompts_quarter(prompts)).relu()
        eighth = self.eighth(self.decide(tokens, prompts) + self.pixels_eighth(F.avg_pool2d(local, 2)))
        quarter = self.quarter(doubled(self.to_quarter(eighth)) + local)
        return quarter, self.coarse_mask(quarter), self.alternatives(eighth)

    def fine(self, quarter: Tensor, log_odds: Tensor, pixels: Tensor) -> Tensor:
        """Log-odds for every pixel. It is local, so training runs it on crops."""
        half = self.half_size(doubled(self.to_half(quarter)) + self.pixels_half(pixels).relu())
        return F.interpolate(log_odds, scale_factor=4, mode="bilinear") + F.pixel_shuffle(self.fine_mask(half), 2)

    def forward(self, tokens: Tensor, pixels: Tensor, prompts: Tensor) -> tuple[Tensor, Tensor]:
        quarter, log_odds, alternatives = self.coarse(tokens, pixels, prompts)
        return self.fine(quarter, log_odds, pixels), alternatives


def _likeness(tokens: Tensor, prompts: Tensor) -> Tensor:
    """How like each token is to those clicked inside, outside, and in the previous mask; and whether there are any."""
    batch, rows, cols, _ = tokens.shape
    last = tokens[..., -WIDTH:].flatten(1, 2)
    shares = F.avg_pool2d(prompts[:, PROTOTYPES].float(), CELL // PROMPT_CELL).flatten(2)
    totals = shares.sum(-1, keepdim=True)
    likeness = last @ ((shares / (totals + 1e-3)).to(last.dtype) @ last).transpose(1, 2) * (3 / WIDTH)
    present = (totals / (totals + 1e-2)).transpose(1, 2).expand_as(likeness).to(likeness.dtype)
    return torch.cat([likeness, present], -1).reshape(batch, rows, cols, -1)


def position(tokens: Tensor) -> Tensor:
    """Each token's row, from −1 to 1, and its distance from the middle column."""
    ones = torch.ones_like(tokens[..., :1], dtype=torch.float32)
    down, across = ((2 * ones.cumsum(axis) - 1) / ones.sum(axis, keepdim=True) - 1 for axis in (1, 2))
    return torch.cat([down, across.abs()], -1).to(tokens.dtype)
