"""Train the subject head on the tokens that examples.py kept. Needs PyTorch.

    python training/saliency/subject_head.py CACHE_FOLDER

It replaces apps/saliency/dinov2/subject.onnx. One head finds the subject and follows clicks. A simulated user comes
back to a picture a few steps later with one more click, so no pass through the network is spent on simulation alone.
"""

import argparse
import io
import pickle
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from exporting import export
from optimiser import Optimiser
from PIL import Image
from subject_network import SubjectHead
from torch import Tensor
from torch.nn import functional as F
from users import User

from examples import TOKEN_STEP, Example
from sspx.apps.saliency.dinov2.analysis import SUBJECT_HEAD
from sspx.apps.saliency.dinov2.prompts import PLANES, PROMPT_CELL

BATCH_TOKENS = 3800  # 12 coarse examples or 6 fine ones
AUTOMATIC_SHARE = 0.62  # of new visits to a picture, those without prompts
PERSISTENCE = 0.8  # the chance that a user clicks again
CROP = 28  # side of the crop that the last stage is trained on, in quarter-size pixels
TOKEN_DROPOUT = 0.1  # of the tokens' channels; with few passes over each picture, little more is needed


class Visit(NamedTuple):
    tokens: np.ndarray
    image: np.ndarray
    user: User
    automatic: bool


class Cache:
    def __init__(self, folder: Path) -> None:
        examples, self.mean, self.deviation = pickle.loads((folder / "examples.pickle").read_bytes())
        self.examples = [Example(*example) for example in examples]
        self.tokens = np.fromfile(folder / "tokens.int8", np.int8).reshape(-1, len(self.mean))

    def visit(self, example: Example, automatic: bool, rng: np.random.Generator) -> Visit:
        image, objects = (np.asarray(Image.open(io.BytesIO(data))) for data in (example.image, example.objects))
        automatic &= example.kind != "segments" and (example.kind != "pasted" or rng.random() < 0.25)
        one_object = example.kind == "segments" or rng.random() < (0.8 if example.kind == "pasted" else 0.3)
        user = User(objects, one_object and not automatic, rng)
        if not automatic:
            user.start(may_correct=example.kind != "segments")
        tokens = self.tokens[example.offset : example.offset + np.prod(example.grid)].reshape(*example.grid, -1)
        return Visit(tokens, image, user, automatic)


def as_batch(visits: list[Visit]) -> tuple[Tensor, ...]:
    """Tokens, pixels, prompts and target masks."""
    columns = zip(*((v.tokens, v.image, v.user.planes(), v.user.target()[None]) for v in visits), strict=True)
    tokens, images, prompts, targets = (torch.from_numpy(np.stack(column)) for column in columns)
    pixels = images.permute(0, 3, 1, 2).bfloat16().sub_(128).div_(64)
    prompts = prompts.bfloat16().contiguous(memory_format=torch.channels_last)
    return tokens.bfloat16().mul_(TOKEN_STEP), pixels, prompts, targets.float()


def mask_loss(log_odds: Tensor, target: Tensor, weight: Tensor | float = 1.0) -> Tensor:
    """Cross-entropy plus 1 − IoU, for each example and mask."""
    chance, target = log_odds.sigmoid(), target.expand_as(log_odds)
    entropy = (weight * F.binary_cross_entropy_with_logits(log_odds, target, reduction="none")).mean((2, 3))
    both, either = (weight * chance * target).sum((2, 3)), (weight * (chance + target)).sum((2, 3))
    return entropy + 1 - (both + 1) / (either - both + 1)


def loss_of(head: SubjectHead, batch: tuple[Tensor, ...], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The loss, and the masks at a quarter of the size."""
    tokens, pixels, prompts, target = batch
    tokens = tokens * F.dropout(torch.ones_like(tokens[:, :1, :1]), TOKEN_DROPOUT)
    small = F.avg_pool2d(target, PROMPT_CELL)
    outline = (F.avg_pool2d(small, 7, 1, 3, count_include_pad=False) - small).abs()
    corners = [_crop_corner(each[0].numpy(), rng) for each in outline]

    def crops(planes: Tensor, scale: int = 1) -> Tensor:
        boxes = (np.s_[scale * r : scale * (r + CROP), scale * c : scale * (c + CROP)] for r, c in corners)
        cut = [each[box] for each, box in zip(planes.permute(0, 2, 3, 1).unbind(), boxes, strict=True)]
        return torch.stack(cut).permute(0, 3, 1, 2)

    with torch.autocast("cpu", torch.bfloat16):
        quarter, coarse, alternatives = head.coarse(tokens, pixels, prompts)
        fine = head.fine(crops(quarter), crops(coarse), crops(pixels, PROMPT_CELL))
    clicked = prompts[:, [PLANES.index("inside"), PLANES.index("outside")]].sum(1, keepdim=True).float()
    latest = prompts[:, [PLANES.index("latest click")]].float()
    coarse = coarse.float()
    losses = mask_loss(coarse, small, 1 + 5 * outline + 10 * clicked + 3 * latest)[:, 0]
    losses = losses + 0.7 * mask_loss(fine.float(), crops(target, PROMPT_CELL))[:, 0]
    rivals = mask_loss(alternatives.float(), F.avg_pool2d(small, 2))
    return (losses + 0.3 * rivals.amin(1) + 0.01 * rivals.mean(1)).mean(), coarse.detach()[:, 0].sigmoid()


def _crop_corner(outline: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A crop is centred near the outline, where the last stage has work to do."""
    weights = np.cumsum(outline + 1e-4)
    centre = np.unravel_index(np.searchsorted(weights, rng.random() * weights[-1]), outline.shape)
    return np.clip(np.subtract(centre, CROP // 2), 0, np.subtract(outline.shape, CROP))


@torch.no_grad()
def validate(head: SubjectHead, cache: Cache, every: int) -> str:
    """Mean IoU on held-out pictures: with no prompt, and after 1, 3 and 5 prompts."""
    rng, rows = np.random.default_rng(0), []
    for example in [example for example in cache.examples if example.kind == "held out"][::every]:
        automatic, prompted = (cache.visit(example, automatic, rng) for automatic in (True, False))
        rows.append([])
        for visit in [automatic, *[prompted] * 5]:
            *inputs, target = as_batch([visit])
            with torch.autocast("cpu", torch.bfloat16):
                mask = head(*inputs)[0] > 0
            rows[-1].append(float((mask * target).sum() / (mask | target.bool()).sum().clamp(1)))
            visit.user.correct(F.avg_pool2d(mask.float(), PROMPT_CELL)[0, 0].numpy())
    return f"IoU {np.mean(rows, 0)[[0, 1, 3, 5]].round(4)}"


def repeats_of(example: Example) -> float:
    """How often an example is seen in one pass. Small subjects among clutter are rare in DUTS-TR and common in life."""
    if example.kind not in ("whole", "close"):
        return 1
    area = (np.asarray(Image.open(io.BytesIO(example.objects))) > 0).mean()
    return float(np.clip(0.25 / max(area, 1e-3), 0.5, 5))


def train(head: SubjectHead, cache: Cache, steps: int, checkpoint: Path) -> None:
    rng, optimiser = np.random.default_rng(0), Optimiser(head.parameters(), rate=2e-3, decay=0.08)
    by_grid: dict[tuple[int, int], list[Example]] = {}
    for example in cache.examples:
        if example.kind != "held out":
            by_grid.setdefault(example.grid, []).append(example)
    grids = list(by_grid)
    repeats = {grid: np.array([repeats_of(example) for example in by_grid[grid]]) for grid in grids}
    shares = np.array([len(by_grid[grid]) * np.prod(grid) ** 0.6 for grid in grids])
    unseen, returning = {grid: [] for grid in grids}, {grid: [] for grid in grids}
    start, losses = time.process_time(), []
    for step in range(steps):
        grid = grids[rng.choice(len(grids), p=shares / shares.sum())]
        size, waiting = BATCH_TOKENS // np.prod(grid), returning[grid]
        visits = [waiting.pop(rng.integers(len(waiting))) for _ in range(min(len(waiting) - 40, size - 2))]
        while len(visits) < size:
            if not unseen[grid]:
                counts = (repeats[grid] + rng.random(len(repeats[grid]))).astype(int)
                unseen[grid] = rng.permutation(np.repeat(np.arange(len(counts)), counts)).tolist()
            visits.append(cache.visit(by_grid[grid][unseen[grid].pop()], rng.random() < AUTOMATIC_SHARE, rng))
        loss, masks = loss_of(head, as_batch(visits), rng)
        loss.backward()
        optimiser.step(step / steps)
        for visit, mask in zip(visits, masks.numpy(), strict=True):
            if not visit.automatic and rng.random() < PERSISTENCE and visit.user.correct(mask):
                waiting.append(visit)
        losses.append(loss.item())
        if (step + 1) % 1000 == 0:
            torch.save(head.state_dict(), checkpoint)
            minutes = (time.process_time() - start) / 60
            print(f"{step + 1}, {minutes:.1f} min: {np.mean(losses[-1000:]):.3f}", validate(head, cache, 5), flush=True)


class Deployed(torch.nn.Module):
    """The head as sspx calls it: on the backbone's own tokens and an (H, W, 3) uint8 picture."""

    def __init__(self, head: SubjectHead, cache: Cache) -> None:
        super().__init__()
        self.head, self.mean, self.deviation = head, torch.tensor(cache.mean), torch.tensor(cache.deviation)

    def forward(self, tokens: Tensor, picture: Tensor, prompts: Tensor) -> tuple[Tensor, Tensor]:
        tokens = ((tokens - self.mean) / self.deviation).clip(-127 * TOKEN_STEP, 127 * TOKEN_STEP)
        return self.head(tokens, (picture.permute(0, 3, 1, 2).float() - 128) / 64, prompts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--steps", type=int, default=17_000, help="a multiple of 1,000")
    parser.add_argument("--resume", action="store_true", help="start from the last checkpoint")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    cache, checkpoint = Cache(options.cache), options.cache / "subject.pt"
    head = SubjectHead().to(memory_format=torch.channels_last)
    if options.resume:
        head.load_state_dict(torch.load(checkpoint))
    train(head, cache, options.steps, checkpoint)
    picture, prompts = torch.zeros(1, 48, 64, 3, dtype=torch.uint8), torch.zeros(1, len(PLANES), 12, 16)
    inputs = {"tokens": torch.zeros(1, 3, 4, len(cache.mean)), "picture": picture, "prompts": prompts}
    export(Deployed(head, cache), SUBJECT_HEAD, inputs)


if __name__ == "__main__":
    main()
