"""Many images: finding them, spreading them over threads or machines, and writing the results."""

from .many import detect_many

__all__ = ["detect_many"]
