"""The parameters of a lossy stream."""

from dataclasses import dataclass
from pathlib import Path

from sspx.apps.compression.format.errors import FormatError

MAX_REGIONS = 2_000_000  # each takes a kilobyte to decode
WEIGHTS = Path(__file__).with_name("weights")  # the trained networks, which are part of the format


@dataclass(frozen=True)
class LossyHeader:
    """What the layers of a lossy picture need to know. Version 1 keeps these in the file's header."""

    shape: tuple[int, int]
    n_planes: int  # 1 or 3
    version: int = 2
    is_perceptual: bool = False  # XYB colours and the filter trained on them, instead of YCC
    is_adaptive: bool = False  # whether the quantiser's step varies
    cell: int = 4  # regions are made of square cells of this many pixels a side, 1 to 4
    softness: int = 0  # the usual one of a border, as context; in version 1, `upsampling` in eighths
    region_qp: int = 160  # quantisation parameters; see `quantisation.STEPS`
    residual_qp: int | None = None  # None if there is no residual
    strengths: tuple[int, int] = (0, 0)  # of the restoration filter on luma and on chroma, in eighths

    @property
    def grid_shape(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.cell), -(-self.shape[1] // self.cell)

    @property
    def upsampling(self) -> float:
        """Mitchell's B of the filter that takes the region layer from cells to pixels."""
        return self.softness / 8 if self.version == 1 else 0.25 * (self.cell > 1)

    @property
    def priors(self) -> Path:
        """The file of the probability networks."""
        return WEIGHTS / f"priors-{self.version}.npz"

    def to_bytes(self) -> bytes:
        """The start of a version 2 stream."""
        has_residual = self.residual_qp is not None
        flags = self.cell - 1 | has_residual << 2 | self.is_perceptual << 3 | self.is_adaptive << 4 | self.softness << 5
        fields = flags, self.strengths[0] | self.strengths[1] << 4, self.region_qp, self.residual_qp
        return bytes(field for field in fields if field is not None)


def partition_header(shape: tuple[int, ...]) -> LossyHeader:
    """The header with which a lossless stream codes outlines between pixels. Its QP tells the network so."""
    return LossyHeader((shape[0], shape[1]), 1, cell=1, region_qp=80)


def split_lossy_stream(stream: bytes, shape: tuple[int, ...]) -> tuple[LossyHeader, bytes]:
    """The header and the range-coded bytes of a version 2 stream whose planes have `shape` (C, H, W)."""
    has_residual = bool(stream and stream[0] & 4)
    if len(stream) < 3 + has_residual:
        raise FormatError("data has a valid checksum, but a lossy stream ends inside its header")
    flags, strengths, region_qp = stream[:3]
    header = LossyHeader(
        (shape[1], shape[2]),
        shape[0],
        is_perceptual=bool(flags & 8),
        is_adaptive=bool(flags & 16),
        cell=(flags & 3) + 1,
        softness=flags >> 5,
        region_qp=region_qp,
        residual_qp=stream[3] if has_residual else None,
        strengths=(strengths & 15, strengths >> 4),
    )
    return header, stream[3 + has_residual :]
