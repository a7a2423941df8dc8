"""One COCO file for a whole batch."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from sspx.apps.cli.batches.naming import Task
from sspx.files import atomic_path


class JointCoco:
    """A COCO file that is merged from one part per input, so that an interrupted batch can go on.

    The parts lie in a folder beside it, with the checksums of what was written. A rerun replaces the file only
    if nobody has changed it since, and if none of its images would be dropped.
    """

    def __init__(self, path: Path, *, force: bool) -> None:
        self.path, self.parts, self._force = path, path.with_name(f"{path.stem}-parts"), force
        self._checksum = self.parts / ".merged.sha256"
        self._refuse_a_foreign_file()

    def write(self, finished: Sequence[Task]) -> None:
        """Merge the parts of these tasks. Images are named by their paths below the folder of the inputs."""
        from sspx.apps import closure

        data_sets = []
        for task in finished:
            data_sets.append(json.loads(task.outputs["coco"].read_bytes()))
            name = task.outputs["coco"].relative_to(self.parts).with_name(task.source.name)
            data_sets[-1]["images"][0]["file_name"] = name.as_posix()
        merged = closure.merge_coco(data_sets)
        self._refuse_a_foreign_file()
        self._refuse_to_drop_images({image["file_name"] for image in merged["images"]})
        data = json.dumps(merged).encode()
        with self._checksum.open("a") as checksums:
            print(hashlib.sha256(data).hexdigest(), file=checksums)
        with atomic_path(self.path) as draft:
            draft.write_bytes(data)

    def _refuse_a_foreign_file(self) -> None:
        if self.path.exists() and not self._force:
            ours = self._checksum.read_text().split() if self._checksum.exists() else []
            if hashlib.sha256(self.path.read_bytes()).hexdigest() not in ours:
                raise ValueError(f"{self.path} exists, and is not as sspx wrote it; --force replaces it")

    def _refuse_to_drop_images(self, kept: set[str]) -> None:
        if self.path.exists() and not self._force:
            listed = [image["file_name"] for image in json.loads(self.path.read_bytes())["images"]]
            if dropped := [name for name in listed if name not in kept]:
                raise ValueError(
                    f"{self.path} is kept, as this run lacks {len(dropped):,} of its images, such as {dropped[0]}; "
                    "give those inputs too, or remove the file and run again"
                )
