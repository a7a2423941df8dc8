"""The ``--regions`` output, of an image or a volume."""

from pathlib import Path
from typing import Any

import sspx
from sspx.files import atomic_path


def write_regions(path: Path, stored: Any, image: Any, labels: Any) -> None:
    """The table measures the stored samples, and the graph the image that was segmented."""
    import numpy as np

    if path.suffix.lower() == ".csv":
        sspx.write_table(path, sspx.region_table(stored, labels, channel_axis=-1))
        return
    with atomic_path(path) as draft, draft.open("wb") as file:
        np.savez(file, **sspx.measure_regions(image, labels, channel_axis=-1)._asdict())
