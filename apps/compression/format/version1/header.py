"""The parameters of a version 1 file, and their limits."""

from dataclasses import dataclass, field
from enum import IntEnum

from sspx.apps.compression.format.lossy_header import LossyHeader

MAX_PIXELS, MAX_SIDE = 100_000_000, 1 << 20


class Method(IntEnum):
    """What follows the region layer."""

    QUADRATICS = 0  # nothing
    RESIDUAL = 1
    SAMPLES = 2  # every sample within `max_error`; the region layer is then only for `read_model`
    LZMA = 3  # every sample exactly, for pictures that repeat themselves


@dataclass(frozen=True)
class Header:
    """Everything in a file but the coded streams."""

    shape: tuple[int, ...]
    depth: int  # 0 for uint8; for uint16, the bits in use, 8 to 16
    method: Method = Method.QUADRATICS
    downscale: int = 1  # colour is coded at the picture's size divided by this
    cell: int = 4  # regions are made of square cells of this many coded pixels a side, 1 to 4
    softness: int = 0  # Mitchell's B, in eighths, of the filter that upsamples the region layer
    has_aq_map: bool = False  # whether there is an adaptive quantisation map
    region_qp: int = 160  # quantisation parameters; see `quantisation.qp_to_step`
    residual_qp: int = 0
    strength: int = 0  # of the restoration filter, in eighths
    max_error: int = 0  # of SAMPLES
    alpha_steps: int = 1  # alpha is quantised to this many equal steps from clear to opaque
    metadata: dict[str, bytes] = field(default_factory=dict)

    @property
    def peak(self) -> int:
        return (1 << (self.depth or 8)) - 1

    @property
    def dtype(self) -> str:
        return "uint16" if self.depth else "uint8"

    @property
    def n_channels(self) -> int:
        return self.shape[2] if len(self.shape) == 3 else 1

    @property
    def n_planes(self) -> int:
        return 3 if self.n_channels > 2 else 1

    @property
    def has_alpha(self) -> bool:
        return self.n_channels % 2 == 0

    @property
    def has_extra(self) -> bool:
        return self.has_alpha or self.method == Method.LZMA

    @property
    def lossy(self) -> LossyHeader:
        """What the layers that both versions share need to know."""
        return LossyHeader(
            (-(-self.shape[0] // self.downscale), -(-self.shape[1] // self.downscale)),
            self.n_planes,
            version=1,
            is_adaptive=self.has_aq_map,
            cell=self.cell,
            softness=self.softness,
            region_qp=self.region_qp,
            residual_qp=self.residual_qp if self.method == Method.RESIDUAL else None,
            strengths=(self.strength, self.strength),
        )


def size_problem(height: int, width: int) -> str | None:
    """Why the format cannot hold a picture, as the rest of a sentence about it; None if it can."""
    if min(height, width) > 0 and max(height, width) <= MAX_SIDE and height * width <= MAX_PIXELS:
        return None
    return (
        f"has {height} x {width} pixels, which is outside the limits of .sspx files: sides of 1 to {MAX_SIDE:,} "
        f"and {MAX_PIXELS:,} pixels in all"
    )
