"""Score superpixel methods against human segmentations, and draw the paper's Fig. 16."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import sspx
from sspx import metrics, plots
from sspx.errors import ArgumentError
from sspx.files.atomic import PathLike
from sspx.files.formats import IMAGE_SUFFIXES, LABEL_SUFFIXES, list_files
from sspx.files.label_maps import read_ground_truth
from sspx.files.reading import read_image, read_labels
from sspx.inputs.gate import as_count, as_labels
from sspx.scheduling import run_all
from sspx.tables import write_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Method = Callable[[np.ndarray, int], Any] | str | Path

COUNTS = (100, 200, 400, 600, 800, 1000)
_FIGURE_16 = {
    "undersegmentation_error": "under-segmentation error (lower is better)",
    "boundary_recall": "boundary recall",
    "achievable_accuracy": "achievable segmentation accuracy",
}


class Score(NamedTuple):
    """One method at one setting on one image. `n_segments` counts the 8-connected components that it really made."""

    method: str
    setting: str
    image: str
    n_segments: float
    undersegmentation_error: float
    boundary_recall: float
    achievable_accuracy: float
    explained_variation: float
    compactness: float
    seconds: float


class Evaluation(NamedTuple):
    """The scores of `evaluate`. ``pandas.DataFrame(evaluation.scores)`` makes a table of them."""

    scores: list[Score]

    def __repr__(self) -> str:
        """The means, as a table."""
        width = max(map(len, ["method", *(score.method for score in self.scores)]))
        lines = [f"{'method':<{width}}  superpixels  under-segmentation  boundary recall     ASA"]
        for mean in self.means():
            scores = f"{mean.undersegmentation_error:18.4f}  {mean.boundary_recall:15.4f}"
            lines.append(f"{mean.method:<{width}}  {mean.n_segments:11.0f}  {scores}  {mean.achievable_accuracy:.4f}")
        return "\n".join(lines)

    def means(self) -> list[Score]:
        """The mean over the images for each method and setting, by rising count. Its `image` is "mean"."""
        groups: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for score in self.scores:
            groups[score.method][score.setting].append(score[3:])
        means = []
        for method, settings in groups.items():
            curve = [Score(method, setting, "mean", *np.mean(rows, 0).tolist()) for setting, rows in settings.items()]
            means += sorted(curve, key=lambda score: score.n_segments)
        return means

    def write_csv(self, path: PathLike) -> None:
        """Write one row per score. A name that a spreadsheet would run as a formula gets a leading apostrophe."""
        rows = ([*score[:4], *(float(f"{x:.6g}") for x in score[4:])] for score in self.scores)
        write_rows(path, [Score._fields], rows)

    def plot(self) -> "Figure":
        """Under-segmentation error, boundary recall and ASA against the number of superpixels (Fig. 16)."""
        figure, axes = plots.panels(1, len(_FIGURE_16), (5, 6), width=4.2)
        curves = {name: list(rows) for name, rows in itertools.groupby(self.means(), lambda score: score.method)}
        for ax, (field, title) in zip(axes[0], _FIGURE_16.items(), strict=True):
            for curve, marker in zip(curves.values(), itertools.cycle("os^vDP*")):
                ax.plot([s.n_segments for s in curve], [getattr(s, field) for s in curve], marker=marker, markersize=4)
            ax.set(xlabel="superpixels", title=title)
            ax.grid(alpha=0.3)
        for text in axes[0, 0].legend(axes[0, 0].lines, [f" {name}" for name in curves]).get_texts():
            text.set_parse_math(False)
        return figure


class _Case(NamedTuple):
    """One image, its truth, and the label files of other people's methods by (method, setting)."""

    image: Path
    truth: Path
    label_files: dict[tuple[str, str], Path]


def evaluate(
    methods: Mapping[str, Method] | Sequence[str],
    images: PathLike,
    truth: PathLike,
    *,
    counts: Iterable[int] = COUNTS,
    limit: int | None = None,
    jobs: int = 1,
    client: Any = None,
    progress: Callable[[float], object] | None = None,
) -> Evaluation:
    """Score methods on a folder of images.

    For every method, each 8-connected component of its labels counts as a superpixel, negative
    labels included, and curves are drawn against that count, not the one asked for.

    Parameters
    ----------
    methods
        By name. Each is a method of `segment`, optionally with its edges, as in "geodesic+learned"; any function of
        (image, n_segments) that returns labels; or a ``Path`` to a folder of label images named like the images, or
        to a folder of such folders, one per setting. A plain list of sspx's methods also works.
    images, truth
        Folders whose files pair up by name. The truth is BSDS ``.mat`` files or label images.
    counts
        The values of `n_segments` to ask for.
    limit
        Use only the first so many images.
    jobs, client
        Threads here, or a ``dask.distributed.Client`` whose workers see the same files.
    progress
        Called with the share of the images that is done.

    Examples
    --------
    >>> import tempfile
    >>> halves = np.uint8([[0, 0, 9, 9]] * 4)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sspx.write_image(Path(folder, "a.png"), halves)
    ...     result = evaluate({"rows": lambda image, n: np.indices(image.shape)[0]}, folder, folder, counts=[4])
    >>> result.scores[0].achievable_accuracy
    0.5
    """
    named = dict(methods) if isinstance(methods, Mapping) else {m: m for m in np.atleast_1d(methods).tolist()}
    counts = list(dict.fromkeys(as_count(count, "counts") for count in counts))
    if not named or not counts:
        raise ArgumentError("counts" if named else "methods", "must not be empty")
    files = list(_by_stem(Path(images), IMAGE_SUFFIXES).values())[: None if limit is None else as_count(limit, "limit")]
    truths = _paired_files(files, Path(truth), (".mat", *LABEL_SUFFIXES))
    others = {
        (name, setting.name): _paired_files(files, setting, LABEL_SUFFIXES)
        for name, folder in named.items()
        if isinstance(folder, Path)
        for setting in _settings(folder)
    }
    cases = [_Case(file, truths[file], {key: found[file] for key, found in others.items()}) for file in files]
    functions = {name: method for name, method in named.items() if not isinstance(method, Path)}

    done = itertools.count(1)
    scores = run_all(
        partial(_score_case, functions, counts),
        cases,
        jobs=jobs,
        client=client,
        tick=lambda: progress and progress(next(done) / len(cases)),
    )
    return Evaluation(sorted(itertools.chain(*scores), key=lambda score: list(named).index(score.method)))


def _settings(folder: Path) -> list[Path]:
    inner = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    return inner if inner and not list_files(folder, LABEL_SUFFIXES) else [folder]


def _by_stem(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in list_files(folder, suffixes):
        if path.stem in found:
            raise ValueError(f"{folder} holds both {found[path.stem].name} and {path.name}; keep one file per name")
        found[path.stem] = path.absolute()
    if not found:
        raise ValueError(f"{folder} holds no {', '.join(sorted(suffixes))} file; name the folder that does")
    return found


def _paired_files(files: list[Path], folder: Path, suffixes: Collection[str]) -> dict[Path, Path]:
    """Means over different images could not be compared, so an image without its file is an error."""
    found = _by_stem(folder, suffixes)
    if missing := [file.name for file in files if file.stem not in found]:
        raise ValueError(f"{folder} has no file for {missing[0]} ({len(missing)} of {len(files)} images lack one)")
    return {file: found[file.stem] for file in files}


def _score_case(functions: dict[str, Any], counts: list[int], case: _Case) -> list[Score]:
    image, truths = read_image(case.image), read_ground_truth(case.truth)
    for truth in truths:
        _check_shape(truth, image, case.truth)
    scores = []
    for (name, method), count in itertools.product(functions.items(), counts):
        method = _built_in(method) if isinstance(method, str) else method
        pixels, start = image.copy(), time.perf_counter()  # a copy, in case the method draws on it
        labels = np.asarray(method(pixels, count))
        seconds = time.perf_counter() - start
        _check_shape(labels, image, f"the result of {name}")
        scores.append(Score(name, str(count), case.image.name, *_measure(image, labels, truths), seconds))
    for (name, setting), file in case.label_files.items():
        labels = read_labels(file)
        _check_shape(labels, image, file)
        scores.append(Score(name, setting, case.image.name, *_measure(image, labels, truths), np.nan))
    return scores


@cache
def _built_in(name: str) -> Callable[[np.ndarray, int], np.ndarray]:
    method, _, edges = name.partition("+")
    segment = partial(sspx.segment, method=method, edges=edges or "gradient", channel_axis=-1)
    segment(np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8), 20)  # loads the kernels, untimed
    return segment


def _check_shape(labels: np.ndarray, image: np.ndarray, name: object) -> None:
    if labels.shape != image.shape[:2]:
        raise ValueError(f"{name} has shape {labels.shape}, but its image has {image.shape[:2]}")


def _measure(
    image: np.ndarray, labels: np.ndarray, truths: list[np.ndarray]
) -> tuple[int, float, float, float, float, float]:
    from skimage.measure import label

    components, count = label(as_labels(labels)[0] + 2, connectivity=2, return_num=True)
    components -= 1
    return (
        count,
        metrics.undersegmentation_error(components, truths),
        metrics.boundary_recall(components, truths),
        metrics.achievable_accuracy(components, truths),
        metrics.explained_variation(image, components),
        metrics.compactness(components),
    )
