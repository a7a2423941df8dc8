"""``sspx evaluate``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, check_suffix, drafts_for
from sspx.apps.cli.batches.running import cluster_client
from sspx.apps.cli.options import given
from sspx.apps.cli.printing import say, say_json, working


def evaluate(
    images: Annotated[Path, Argument(help="A folder of images.")],
    truth: Annotated[Path, Argument(help="A folder of BSDS .mat files or label images, named like the images.")],
    *,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            help="A method of `sspx segment`, or geodesic+learned for learned edges. Repeatable.",
            show_default="geodesic and flic, unless there are --labels",
        ),
    ] = None,
    labels: Annotated[
        list[Path] | None,
        Option(help="A folder of someone else's label images, or of one such folder per setting. Repeatable."),
    ] = None,
    counts: Annotated[
        str, Option("--counts", "-n", metavar="N,N,...", help="The numbers of superpixels to ask for.")
    ] = "100,200,400,600,800,1000",
    table: Annotated[Path, Option("--output", "-o", help="Every score, as CSV.")] = Path("evaluation.csv"),
    plot: Annotated[
        Path | None, Option(help="The paper's three plots.", show_default="the CSV's name, as .png")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Use only the first so many images.")] = None,
    force: options.Force = False,
    json: Annotated[bool, Option("--json", help="Print the means as JSON lines.")] = False,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """Score superpixels against human segmentations."""
    if not all(word.strip().isdecimal() for word in counts.split(",")):
        raise BadParameter(f"it takes whole numbers with commas between them, got {counts}", param_hint="--counts")
    check_suffix(table, (".csv",))
    plot = plot or table.with_suffix(".png")
    check_suffix(plot, FIGURE_SUFFIXES)
    methods: dict[str, Any] = {name: name for name in method or ([] if labels else ["geodesic", "flic"])}
    for folder in labels or []:
        methods[folder.name if folder.name and folder.name not in methods else str(folder.absolute())] = folder
    settings = given(counts=[int(word) for word in counts.split(",")], limit=limit)
    read = [images, truth, *(path for folder in labels or [] for path in (folder, *folder.glob("*/")))]
    with (
        drafts_for([table, plot], read, force=force) as (table_draft, plot_draft),
        cluster_client(cluster) as client,
        working("evaluate") as progress,
    ):
        result = sspx.evaluate(methods, images, truth, **settings, jobs=jobs, client=client, progress=progress)
        result.write_csv(table_draft)
        sspx.plots.save(result.plot(), plot_draft)
    if json:
        for mean in result.means():
            say_json("evaluate", settings, **mean._asdict())
        return
    for line in repr(result).splitlines():
        say(line)
    say(f"{table}, {plot}: {len({score.image for score in result.scores})} images")
