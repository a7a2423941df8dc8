"""``sspx demo`` and ``sspx warmup``."""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, check_suffix, drafts_for
from sspx.apps.cli.printing import say, working

_LONGEST_SIDE = 900  # a larger photograph would take longer and show no more
_SUPERPIXELS = 400
_BITS_PER_PIXEL = 0.12
_LEAST_BYTES = 400
_TITLE = "sspx demo"
_WARMUP_CROP = (slice(60, 160), slice(230, 370))


def demo(
    photo: Annotated[Path | None, Argument(help="Your own photograph, instead of the bundled one.")] = None,
    figure: Annotated[Path, Option("--output", "-o", help="The figure. An earlier demo's is replaced.")] = Path(
        "sspx-demo.png"
    ),
    force: options.Force = False,
) -> None:
    """Segment, compress and outline a photograph, and save one figure."""
    check_suffix(figure, FIGURE_SUFFIXES)
    with drafts_for([figure], [photo], force=force or _is_from_a_demo(figure)) as (draft,), working("demo") as progress:
        from sspx.apps import closure, compression, saliency

        image = _reduced(sspx.plots.as_rgb(sspx.read_image(photo or _bundled_photograph())))
        height, width = image.shape[:2]
        count, budget = min(_SUPERPIXELS, height * width), max(int(_BITS_PER_PIXEL * height * width / 8), _LEAST_BYTES)
        say(f"{photo or 'A bundled photograph'} at {width} × {height}: {image.size:,} bytes of pixels")
        timed = partial(_timed, progress, iter(range(1, 7)))

        labels = timed(lambda: sspx.segment(image, count), lambda _: f"geodesic    {count} superpixels")
        quick = timed(lambda: sspx.segment(image, count, method="flic"), lambda _: f"flic        {count} superpixels")
        data = timed(
            lambda: compression.compress(image, max_bytes=budget),
            lambda data: f"compress    {len(data):,} bytes, {image.size / len(data):.0f} times fewer",
        )
        psnr = partial(sspx.metrics.psnr, image)
        decoded = timed(lambda: compression.decompress(data), lambda result: f"decompress  PSNR {psnr(result):.2f} dB")
        attention = timed(lambda: saliency.gbvs(image), lambda _: "saliency    where people look")
        figures = timed(lambda: closure.extract(image), lambda figures: f"closure     {len(figures)} ranked figures")

        panels = {
            "photograph": image,
            f"{count} geodesic superpixels": sspx.plots.draw_boundaries(image, labels),
            f"{count} FLIC superpixels": sspx.plots.draw_boundaries(image, quick),
            f"from {len(data):,} bytes, at {psnr(decoded):.1f} dB": decoded,
            "saliency": attention,
            "foreground": closure.cutout(image, figures[0]) if figures else 0 * attention,
        }
        sheet, axes = sspx.plots.panels(2, 3, image.shape, width=4.6)
        for ax, (title, picture) in zip(axes.flat, panels.items(), strict=True):
            sspx.plots.show(picture, ax=ax, title=title)
        sspx.plots.save(sheet, draft, metadata={"Title": _TITLE} if figure.suffix.lower() == ".png" else None)
    say(f"Saved {figure}")


def _timed(
    progress: Callable[[float], None], steps: Any, action: Callable[[], Any], describe: Callable[[Any], str]
) -> Any:
    """Run an action twice, because the first run loads or compiles its kernels, and print both times."""
    times = [time.perf_counter()]
    for _ in range(2):
        result = action()
        times.append(time.perf_counter())
    say(f"  {describe(result):<48}{1000 * (times[2] - times[1]):8.1f} ms   (first call {times[1] - times[0]:.1f} s)")
    progress(next(steps) / 6)
    return result


def _reduced(image: Any) -> Any:
    import numpy as np
    from PIL import Image

    picture = Image.fromarray(image)
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return np.array(picture)


def _bundled_photograph() -> Path:
    import skimage.data

    return Path(skimage.data.data_dir, "coffee.png")  # CC0, by Rachel Michetti; it ships inside scikit-image


def _is_from_a_demo(path: Path) -> bool:
    from PIL import Image

    with contextlib.suppress(OSError, ValueError), Image.open(path) as picture:
        return picture.info.get("Title") == _TITLE
    return False


def warmup() -> None:
    """Compile everything ahead of time and download DINOv2's weights, so that later runs start quickly."""
    with working("warmup") as progress:
        steps = warmup_steps()
        for number, (name, step) in enumerate(steps.items(), 1):
            start = time.perf_counter()
            step()
            say(f"{name:<16}{time.perf_counter() - start:6.1f} s")
            progress(number / len(steps))


def warmup_steps() -> dict[str, Callable[[], object]]:
    """Small calls that between them reach every kernel, with every type of argument."""
    import numpy as np

    from sspx.apps import closure, compression, saliency

    photo = sspx.read_image(_bundled_photograph())
    colour = photo[_WARMUP_CROP].copy()
    images = [colour, colour[..., 1].copy(), np.dstack([colour, colour[..., 0]]), colour.astype(np.uint16) * 257]
    disc = np.hypot(*np.indices(colour.shape[:2]) - 50) < 45
    labels = np.indices(colour.shape[:2])[1] // 20

    def segment(method: str) -> None:
        for image in [*images, photo]:
            sspx.segment(image, 30, method=method)
        sspx.segment(colour, 30, method=method, mask=disc)

    def measure() -> None:
        for image in [*images, colour / 255]:
            sspx.measure_regions(image, labels)
            sspx.paint(sspx.pool(image, labels), labels)
            sspx.region_table(image, labels, statistics=["median", "majority"])
        sspx.trace_polygons(labels, tolerance=1)

    def segment_volumes() -> None:
        volume, ball = np.stack([colour[:40, :40], colour[2:42, :40]] * 8), np.stack([disc[20:60, :40]] * 16)
        for method, voxels, mask in product(("flic", "geodesic"), (volume, volume[..., 1]), (None, ball)):
            supervoxels = sspx.segment_volume(voxels, 20, method=method, mask=mask)
            sspx.measure_regions(voxels, supervoxels)

    def propagate() -> None:
        sspx.propagate(colour, np.where(labels % 3, 0, labels + 1))
        sspx.propagate(colour, colour / 255)

    def code() -> None:
        for image in images:
            compression.approximate(image, labels)
            for target in ({"max_bytes": 400}, {"psnr": 45}, {"quality": 90}, {"labels": labels, "saliency": disc}):
                compression.decompress(data := compression.compress(image, **target))
            compression.read_model(data)

    def code_exactly() -> None:
        grey = colour[..., 1]
        for samples in [*images, labels.astype(np.uint8), grey.astype(np.int32) << 16, np.sqrt(grey, dtype=np.float32)]:
            for max_error in (0, 2):
                compression.decompress(compression.compress(samples, max_error=max_error))

    def outline() -> None:
        on_white = np.where(disc[..., None], colour // 2, np.uint8(255))
        for image in [*images, on_white]:
            closure.cutout(image, closure.extract(image, model="light", inside=[(50, 50)], n_figures=1)[0])
        closure.cutout(photo, closure.extract(photo, n_figures=1)[0])

    return {
        **{name: partial(segment, name) for name in ("flic", "geodesic", "flic-paper", "geodesic-paper")},
        "learned edges": lambda: [sspx.segment(image, 30, edges="learned") for image in images],
        "regions": measure,
        "video": lambda: list(sspx.segment_video([colour, np.roll(colour, 2, 1), colour], 30)),
        "volumes": segment_volumes,
        "propagate": propagate,
        "compression": code,
        "lossless": code_exactly,
        "DINOv2": saliency.default_model,
        "saliency": lambda: [saliency.segment(image, 30) for image in images],
        "closure": outline,
    }
