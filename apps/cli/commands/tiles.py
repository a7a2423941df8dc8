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
    image: Annotated[Path, Argument(help="An image file, a Zarr array or an OME-Zarr image, of any size.")],
    *,
    n_segments: Annotated[int, Option("--n-segments", "-n", min=1, help="Superpixels in the whole image.")],
    labels: Annotated[Path | None, Option("--output", "-o", help="The labels: .zarr, or a tiled .tif.")] = None,
    regions: Annotated[Path | None, Option(help="Statistics of each band, as .csv.")] = None,
    tile_size: Annotated[int | None, Option(help="The longest side of a tile. Memory grows with its square.")] = None,
    method: options.Method = "geodesic",
    engine: EngineOptions,
    mask: Annotated[
        Path | None, Option(help="An image, or a thumbnail, that is black where pixels are to be left out.")
    ] = None,
    no_data: options.NoData = None,
    start_label: options.StartLabel = 0,
    level: Annotated[int, Option(min=0, help="Which level of a pyramid, from 0 for the largest.")] = 0,
    channel_axis: Annotated[
        int | None, Option(help="Where the channels are in an array that does not name its axes.", show_default="last")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, max=1024, help="Tiles to work on at once.", show_default="the cores")
    ] = None,
    cluster: options.Cluster = None,
) -> None:
    """Segment an image too large for memory, tile by tile and with no seam.

    The labels are always written: beside the image, unless -o says where.
    """
    labels = labels or image.with_name(f"{image.stem}-labels.zarr")
    check_suffix(labels, (".zarr", ".tif", ".tiff"))
    check_suffix(regions, (".csv",))
    outputs = given(labels=labels, regions=regions)
    settings = engine.settings() | given(
        method=method,
        tile_size=tile_size,
        mask=mask,
        no_data=no_data,
        start_label=start_label,
        level=level,
        channel_axis=channel_axis,
    )
    check_outputs(outputs.values(), [image, *settings.values()], force=force)
    jobs = jobs or (1 if cluster or engine.workers else options.cores())
    start = time.perf_counter()
    with cluster_client(cluster) as client, working("tiles") as progress:
        running = {
            "overwrite": force,
            "jobs": jobs,
            "workers": engine.workers or 1,
            "client": client,
            "progress": progress,
        }
        result = sspx.segment_tiled(image, n_segments, labels, regions=regions, **settings, **running)
    seconds = time.perf_counter() - start
    if json:
        facts = {"status": "done", "shape": result.shape, "n_segments": n_segments, "seconds": round(seconds, 4)}
        say_json("tiles", settings | {"n_segments": n_segments}, input=image, outputs=outputs, **facts)
    else:
        names, megapixels = ", ".join(map(str, outputs.values())), math.prod(result.shape) / 1e6
        say(f"{names}: {n_segments:,} superpixels on {megapixels:.1f} megapixels in {seconds:.1f} s")
