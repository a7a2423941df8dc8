"""Which files a batch reads, and the name of each one's outputs."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from sspx.files import list_files, suffix_of


class Task(NamedTuple):
    """One input, and its outputs by role."""

    source: Path
    outputs: dict[str, Path]


def find_inputs(
    inputs: Sequence[Path], suffixes: Collection[str], *, recursive: bool, apart_from: Callable[[Path], bool]
) -> dict[Path, PurePath]:
    """Expand files and folders. Each file comes once, with its path below the folder that holds all the inputs."""
    folders = [_absolute(path if path.is_dir() else path.parent) for path in inputs]
    below_root = relative_to_common_root(folders)
    found: dict[PurePath, Path] = {}
    for path in inputs:
        for file in list_files(path, suffixes, recursive=recursive) if path.is_dir() else [path]:
            if not apart_from(file):
                found.setdefault(below_root(_absolute(file)), file)
    return {file: relative for relative, file in found.items()}


def relative_to_common_root(folders: Sequence[PurePath]) -> Callable[[PurePath], PurePath]:
    """A function that shortens absolute paths by what these folders share. On two drives, C:/a.png becomes C/a.png."""
    shared = 0
    for parts in zip(*(folder.parts for folder in folders), strict=False):
        if len({type(folders[0])(part) for part in parts}) > 1:  # as paths, which on Windows ignore case
            break
        shared += 1
    if shared:
        return lambda path: PurePath(*path.parts[shared:])
    return lambda path: PurePath(*filter(None, path.drive.replace(":", "").split("\\")), *path.parts[1:])


def name_outputs(
    inputs: Mapping[Path, PurePath], targets: Mapping[str, tuple[Path, Callable[[Path], str]]]
) -> list[Task]:
    """Put each input's relative path in each role's folder, with the role's ending in place of its suffix.

    Files that differ only in their suffix keep it: a.jpg and a.png become a.jpg.npy and a.png.npy.
    """
    stems = Counter(folded(relative.parent / stem_of(relative)) for relative in inputs.values())
    tasks = []
    for file, relative in inputs.items():
        stem = stem_of(relative) if stems[folded(relative.parent / stem_of(relative))] == 1 else relative.name
        outputs = {role: folder / relative.parent / (stem + ending(file)) for role, (folder, ending) in targets.items()}
        tasks.append(Task(file, outputs))
    return tasks


def stem_of(path: PurePath) -> str:
    """A file's name without its suffix, or both of those of scan.nii.gz."""
    return path.name[: len(path.name) - len(suffix_of(path))]


def folded(path: PurePath) -> str:
    """A path without its case, because macOS and Windows take A.png and a.png for one file."""
    return str(path).casefold()


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))  # links keep their own names
