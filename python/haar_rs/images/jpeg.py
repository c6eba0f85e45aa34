"""Decoding no more of a JPEG than a scan needs, and no JPEG that is built to take for ever."""

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from ..errors import ImageError
from .limits import MAX_JPEG_SCANS


def draft(jpeg: JpegImageFile, allowed: float, colour: bool) -> int:
    """Ask for luma alone unless `colour`, at 1/2, 1/4 or 1/8 size if allowed; returns that step."""
    scale = next((step for step in (8, 4, 2) if step <= min(allowed, *jpeg.size)), 1)
    jpeg.draft(None if colour else "L", (jpeg.width // scale, jpeg.height // scale))
    return scale


def limit_scans(jpeg: JpegImageFile, name: str) -> None:
    """Count scans as the decoder is fed: each takes ten bytes, and a pass over the whole image."""
    file = jpeg.fp
    assert file is not None
    header_end, scans, last_byte = file.tell(), 0, b""

    def read_counting(read_bytes: int) -> bytes:
        nonlocal scans, last_byte
        header_left = max(0, header_end - file.tell())
        block = file.read(read_bytes)
        codes = np.frombuffer(last_byte + block[header_left:], np.uint8)
        scans += int(np.count_nonzero((codes[:-1] == 0xFF) & (codes[1:] == 0xDA)))
        last_byte = block[-1:]
        if scans > MAX_JPEG_SCANS:
            raise ImageError(f"{name}: this JPEG is past the limit of {MAX_JPEG_SCANS} scans")
        return block

    jpeg.load_read = read_counting  # type: ignore[method-assign]
