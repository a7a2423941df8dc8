"""Images, label maps and clips on disk. Every write is all or nothing."""

from sspx.files.atomic import atomic_path

__all__ = ["atomic_path"]
