"""How large an image may be."""

from ..errors import ImageError

MAX_PIXELS = 250_000_000  # The largest phone cameras give 200 million.
MAX_SIDE = 500_000  # Every row costs memory, however narrow it is.
MAX_JPEG_SCANS = 100  # A progressive JPEG has about ten.


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS or width > MAX_SIDE or height > MAX_SIDE:
        raise ImageError(
            f"{name}: {width} x {height} pixels is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"
        )
