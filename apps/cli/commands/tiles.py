"""``sspx tiles``."""

import math
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.outputs import check_outputs, check_suffix
from sspx.apps.cli.batches.running import cluster_client
from sspx.apps.cli.options import EngineOptions, given
from sspx.apps.cli.printing import say, say_json, working


def tiles(
    image: Annotated[Path, Argument(help="A TIFF, a Zarr array or a .npy file, of any size.")],
    *,
    n_segments: Annotated[int, Option("--n-segments", "-n", min=1, help="Superpixels in the whole image.")],
    labels: Annotated[Path | None, Option("--output", "-o", help="The labels: a .zarr folder.")] = None,
    tile_size: Annotated[int | None, Option(help="The longest side of a tile. Memory grows with its square.")] = None,
    method: options.Method = "geodesic",
    engine: EngineOptions,
    mask: options.Mask = None,
    no_data: options.NoData = None,
    start_label: options.StartLabel = 0,
    channel_axis: Annotated[int, Option(help="Where a Zarr or .npy array has its channels.")] = -1,
    force: options.Force = False,
    json: options.Json = False,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """Segment an image too large for memory, tile by tile and with no seam."""
    labels = labels or image.with_name(f"{image.stem}-labels.zarr")
    check_suffix(labels, (".zarr",))
    settings = engine.settings() | given(
        method=method,
        tile_size=tile_size,
        mask=mask,
        no_data=no_data,
        start_label=start_label,
        channel_axis=channel_axis,
    )
    check_outputs([labels], [image, *settings.values()], force=force)
    start = time.perf_counter()
    with cluster_client(cluster) as client, working("tiles") as progress:
        running = {"overwrite": force, "jobs": jobs, "client": client, "progress": progress}
        result = sspx.segment_tiled(image, n_segments, labels, **settings, **running)
    count, seconds = result.attrs["n_segments"], time.perf_counter() - start
    if json:
        facts = {"shape": result.shape, "n_segments": count, "seconds": seconds}
        say_json(
            "tiles",
            settings | {"n_segments": n_segments},
            input=image,
            outputs={"labels": labels},
            status="done",
            **facts,
        )
    else:
        say(f"{labels}: {count:,} superpixels on {math.prod(result.shape) / 1e6:.1f} megapixels in {seconds:.1f} s")
