"""Generated pictures of the kinds that are kept without loss: screenshots, plots, drawings, scans, depth and masks."""

import io
from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from pictures import log_uniform, smooth_noise
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Rng = np.random.Generator
Photograph = Callable[[int, int], np.ndarray]  # gives a random crop of this height and width
FONTS = Path(mpl.get_data_path()) / "fonts" / "ttf"
FACES = ("DejaVuSans", "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "STIXGeneral", "cmss10")
LETTERS = "eeeeetttaaaooiiinnnsssrrhhllddcumfpgwybvkx.,01259TSA"


def colour(rng: Rng) -> tuple[int, ...]:
    return tuple(rng.integers(0, 256, 3).tolist())


class Typesetter:
    """One font as a screen draws it: each glyph is rendered once for each of a few sub-pixel positions."""

    def __init__(self, rng: Rng) -> None:
        self.size, self.n_phases = int(log_uniform(rng, 10, 36)), rng.choice([1, 1, 3, 4, 16])
        self.font = ImageFont.truetype(FONTS / f"{rng.choice(FACES)}.ttf", self.size)
        self.words = ["".join(rng.choice(list(LETTERS), rng.integers(1, 10))) for _ in range(rng.integers(20, 200))]
        self.has_fringes, self.glyphs = rng.random() < 0.15, {}

    def glyph(self, letter: str, phase: int) -> np.ndarray:
        """The coverage of red, green and blue."""
        if (letter, phase) not in self.glyphs:
            side, wide = 3 * self.size // 2, Image.new("L", (3 * self.size // 2,) * 2)
            ImageDraw.Draw(wide).text((2, 0), letter, 255, self.font)
            shifts = phase / self.n_phases + self.has_fringes * np.array([-1, 0, 1]) / 3
            moves = [(1, 0, -shift, 0, 1, 0) for shift in shifts]
            planes = [wide.transform((side, side), Image.Transform.AFFINE, m, Image.Resampling.BILINEAR) for m in moves]
            self.glyphs[letter, phase] = np.dstack(planes) / 255
        return self.glyphs[letter, phase]

    def write_line(self, area: np.ndarray, ink: tuple[int, ...], rng: Rng) -> None:
        """Blend random words into the top of `area`."""
        x = 0.0
        for letter in " ".join(
            self.words[int(len(self.words) ** rng.random()) - 1] for _ in range(rng.integers(1, 25))
        ):
            glyph = self.glyph(letter, int(x % 1 * self.n_phases))
            target = area[: len(glyph), int(x) : int(x) + len(glyph)]
            target[:] = np.rint(target + (np.array(ink) - target) * glyph[: len(target), : target.shape[1]])
            x += self.font.getlength(letter) * (1.013 if self.n_phases > 1 else 1)


def screenshot(rng: Rng, photograph: Photograph) -> np.ndarray:
    """Panels with borders, shadows or gradients, which hold text, icons, rules and photographs."""
    height, width = rng.integers(300, 700), rng.integers(400, 1100)
    is_dark, fonts = rng.random() < 0.3, [Typesetter(rng) for _ in range(rng.integers(1, 4))]
    papers = [tuple(np.abs(255 * (not is_dark) - rng.integers(0, k, 3)).tolist()) for k in (1, 12, 40)]
    inks = [(int(abs(255 * is_dark - rng.integers(60))),) * 3] * 4 + [colour(rng)]
    icons = [drawing(rng, int(log_uniform(rng, 12, 64))) for _ in range(3)]
    screen = np.full((height, width, 3), papers[0], np.uint8)
    for index in range(rng.integers(1, 8)):
        top, left = rng.integers(0, (height - 60, width - 100)) // (1 if index else 10)
        panel = screen[top : top + rng.integers(60, 2 * height), left : left + rng.integers(100, 2 * width)]
        _draw_panel(panel, papers[rng.integers(3)] if rng.random() < 0.8 else colour(rng), rng)
        if rng.random() < 0.12:
            inset = panel[8:158, 8:208]
            inset[:] = photograph(*inset.shape[:2])
            continue
        font, has_icons, has_rules = fonts[rng.integers(len(fonts))], rng.random() < 0.3, rng.random() < 0.3
        for y in range(12, len(panel) - 12, int(font.size * rng.uniform(1.2, 3))):
            font.write_line(panel[y:-8, 12 + 70 * has_icons : -8], inks[rng.integers(5)], rng)
            if has_icons:
                icon = icons[rng.integers(3)][: len(panel) - y]
                panel[y : y + len(icon), 12 : 12 + icon.shape[1]] = icon
            if has_rules:
                panel[y - 2] = panel[:, 90 :: width // 3] = papers[2]
    return screen


def _draw_panel(panel: np.ndarray, paper: tuple[int, ...], rng: Rng) -> None:
    height, width = panel.shape[:2]
    mask = Image.new("L", (2 * width, 2 * height))
    ImageDraw.Draw(mask).rounded_rectangle((12, 12, 2 * width - 13, 2 * height - 13), rng.choice([0, 8, 24]), 255)
    mask = mask.reduce(2)
    shadow = np.asarray(mask.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 3))))[..., None] / 255
    slopes = rng.normal(0, 40, (2, 3)) * (rng.random((2, 1)) < 0.12)
    fill = paper + np.arange(height)[:, None, None] / height * slopes[0] + np.arange(width)[:, None] / width * slopes[1]
    behind = panel * (1 - rng.choice([0, 0.2, 0.6]) * shadow)
    panel[:] = np.rint(behind + (fill - behind) * (np.asarray(mask)[..., None] / 255)).clip(0, 255)


def shapes(rng: Rng, side: int, zoom: int = 1, outline: int = 0) -> np.ndarray:
    """Labels of random polygons, discs and strokes, with label 1 for their outlines."""
    canvas = Image.new("L", (side * zoom,) * 2)
    draw, edge = ImageDraw.Draw(canvas), 1 if outline else None
    for label in range(2, 2 + int(log_uniform(rng, 2 + side / 25, side / 2))):
        spread = rng.normal(0, log_uniform(rng, 3, side / 3), (rng.integers(3, 7), 2))
        points = (rng.uniform(0, side, 2) + spread) * zoom
        box = [*points.min(0), *points.max(0)]
        match rng.integers(8):
            case 0:
                draw.rectangle(box, label, edge, outline)
            case 1 | 2 | 3:
                draw.ellipse(box, label, edge, outline)
            case 4:
                draw.line(points.ravel().tolist(), label, int(zoom * log_uniform(rng, 1, 9)), "curve")
            case _:
                draw.polygon(points.ravel().tolist(), label)
                draw.line(points.ravel().tolist(), edge or label, outline, "curve")
    return np.asarray(canvas)


def warp(labels: np.ndarray, rng: Rng, ragged: float) -> np.ndarray:
    """Bend the outlines, and fray them by about `ragged` pixels."""
    side = len(labels)
    moves = [side / 50 * smooth_noise(12, rng, side) + ragged * smooth_noise(side // 3, rng, side) for _ in range(2)]
    return labels[tuple(np.rint(np.indices(labels.shape) + moves).astype(int).clip(0, side - 1))]


def drawing(rng: Rng, side: int = 256) -> np.ndarray:
    """Flat or shaded colours, often outlined, and mostly antialiased or resampled."""
    zoom = rng.choice([1, 2, 3, 4])
    labels = warp(shapes(rng, side, zoom, int(zoom * rng.choice([0, 1, 2]))), rng, 0)
    palette = rng.choice(rng.integers(0, 256, (rng.integers(2, 40), 3)), 256)
    palette[:2] = [(255, 255, 255), (0, 0, 0)] if rng.random() < 0.6 else palette[:2]
    shade = (rng.normal(0, 25, 256) * (rng.random(256) < rng.choice([0, 0, 0.5])))[labels]
    shaded = palette[labels] + (shade * smooth_noise(4, rng, len(labels)))[..., None]
    resampling = rng.choice([Image.Resampling.BOX, Image.Resampling.BOX, Image.Resampling.LANCZOS])
    return np.asarray(Image.fromarray(shaded.clip(0, 255).astype(np.uint8)).resize((side, side), resampling))


def plot(rng: Rng) -> np.ndarray:
    """A chart with lines, marks, bars or filled contours."""
    figure = Figure((5, 4), dpi=rng.integers(60, 150))
    axes = figure.subplots()
    for _ in range(rng.integers(1, 4)):
        y = rng.normal(size=int(log_uniform(rng, 8, 200))).cumsum()
        x = np.linspace(0, 1, len(y))
        [axes.plot, axes.scatter, axes.fill_between, axes.step][rng.integers(4)](x, y, label=f"series {len(y)}")
    if rng.random() < 0.2:
        axes.contourf(smooth_noise(5, rng, 50), extent=(0, 1, -3, 3))
    axes.grid(rng.random() < 0.5), axes.legend(loc=1), axes.set_title("".join(rng.choice(list(LETTERS), 25)))
    figure.savefig(file := io.BytesIO(), dpi="figure")
    picture = Image.open(file).convert("RGB")
    return np.asarray(picture.resize((400, 320), Image.Resampling.LANCZOS) if rng.random() < 0.25 else picture)


def scan(picture: np.ndarray, rng: Rng) -> np.ndarray:
    """A picture in black and white, by a noisy threshold or by error diffusion."""
    grey = Image.fromarray(picture[:400, :500]).convert("L").rotate(rng.normal(), Image.Resampling.BILINEAR)
    if rng.random() < 0.25:
        return np.asarray(grey.convert("1"), np.uint8)
    return (np.asarray(grey) + rng.normal(0, log_uniform(rng, 1, 20), grey.size[::-1]) > 128).astype(np.uint8)


def class_map(rng: Rng) -> np.ndarray:
    """Regions of a few classes, or a mask of two or three values."""
    labels = warp(shapes(rng, 320), rng, log_uniform(rng, 0.05, 1.5))
    return rng.integers(0, rng.choice([2, 3, 20, 250]), 256)[labels]


def depth_frame(rng: Rng) -> np.ndarray:
    """Surfaces with ragged edges and holes of 0: as disparities, or as distances from a camera that measures those."""
    labels = warp(shapes(rng, 256), rng, log_uniform(rng, 0.05, 1.2))
    surfaces = np.dstack([np.ones(labels.shape)] + [smooth_noise(n, rng, 256) for n in (2, 3, 6, 14)])
    amounts = rng.normal(size=(256, 5)) * [35, 14, 7, 2.5, 0.7] * rng.uniform(0.2, 1.3)
    noise = log_uniform(rng, 0.02, 0.8) * smooth_noise(rng.integers(50, 256), rng, 256)
    depth = (130 + (surfaces * amounts[labels]).sum(-1) + noise).clip(20, 255)
    match rng.integers(4):
        case 0 | 1:  # structured light: whole disparities, then a calibration that varies over the frame
            gain = 1 + rng.choice([0, 0.002, 0.01]) * smooth_noise(2, rng, 256)
            depth = log_uniform(rng, 1e5, 8e5) / depth.round() * gain
        case 2:  # time of flight
            depth *= log_uniform(rng, 2, 40)
    near_edge = labels != np.roll(labels, rng.integers(1, 8), 1)
    holes = smooth_noise(10, rng, 256) + 0.3 * smooth_noise(120, rng, 256) + 1.5 * near_edge
    return np.where(holes > rng.uniform(0.6, 3.5), 0, depth.round()).astype(np.uint16)


def pattern(rng: Rng, photograph: Photograph) -> np.ndarray:
    """A tiled texture, a grid, a map of sprites, or enlarged pixels."""
    side = int(log_uniform(rng, 3, 48))
    match rng.integers(4):
        case 0:
            return np.tile(photograph(side, side), (300 // side, 500 // side, 1))
        case 1:
            grid = np.full((400, 600, 3), colour(rng), np.uint8)
            grid[:: side + 1] = grid[:, :: side + 1] = colour(rng)
            return grid
        case 2:
            sprites = np.array([drawing(rng, side + 12) for _ in range(6)])
            return np.hstack(np.hstack(sprites[rng.integers(0, 6, (10, 10))]))
    return photograph(48, 64).repeat(side % 4 + 2, 0).repeat(side % 4 + 2, 1)
