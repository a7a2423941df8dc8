"""The kinds of field that headers are made of."""

import struct

from sspx.apps.compression.format.errors import FormatError

_MAX_VARINT_BYTES = 7  # 49 bits, which a float64 holds exactly
_MAX_WHOLE_NUMBER = 1 << 46


def varint(count: int) -> bytes:
    """Seven bits a byte, the lowest first; the top bit says that more follow."""
    return bytes([count]) if count < 128 else bytes([128 | count & 127]) + varint(count >> 7)


def number(value: float) -> bytes:
    """A float64, in few bytes if it is whole: as a varint of twice its zigzag code, or else 1 and its eight bytes."""
    if abs(value) < _MAX_WHOLE_NUMBER and value == int(value):
        return varint(4 * int(value) if value >= 0 else -4 * int(value) - 2)
    return b"\1" + struct.pack(">d", value)


def counted(data: bytes) -> bytes:
    """Bytes after their count."""
    return varint(len(data)) + data


def malformed(what: str) -> FormatError:
    """The error for a file that arrived as it was written, and was written wrongly."""
    return FormatError(f"data has a valid checksum but a malformed {what}")


def newer(what: str) -> FormatError:
    """The error for a file that needs something from a later sspx."""
    return FormatError(f"data has {what} that this sspx does not know; it is newer, and needs an upgrade of sspx")


class Fields:
    """Reads fields in turn, and raises EOFError past the end. Each method undoes the function of its name."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.rest = memoryview(data)

    def take(self, count: int) -> memoryview:
        if count > len(self.rest):
            raise EOFError
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def byte(self) -> int:
        return self.take(1)[0]

    def varint(self) -> int:
        count = 0
        for place in range(_MAX_VARINT_BYTES):
            byte = self.byte()
            count |= (byte & 127) << 7 * place
            if byte < 128:
                return count
        raise FormatError("data is damaged: it has a malformed number")

    def number(self) -> float:
        code = self.varint()
        if code & 1:
            return float(struct.unpack(">d", self.take(8))[0])
        return float(-(code + 2) // 4 if code & 2 else code // 4)

    def counted(self) -> bytes:
        return bytes(self.take(self.varint()))
