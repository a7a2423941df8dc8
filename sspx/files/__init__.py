"""Images, label maps and clips on disk. Every write is all or nothing."""

from .atomic import atomic_path

__all__ = ["atomic_path"]
