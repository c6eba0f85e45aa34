"""Decoding no more of a JPEG than a scan needs, and no JPEG that is built to take for ever."""

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from ..errors import ImageError
from .limits import MAX_JPEG_SCANS

_SCAN_MARKER = b"\xff\xda"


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
        body = block[header_left:]
        scans += _count_scans(body) + (last_byte + body[:1] == _SCAN_MARKER)
        last_byte = block[-1:]
        if scans > MAX_JPEG_SCANS:
            raise ImageError(f"{name}: this JPEG is past the limit of {MAX_JPEG_SCANS} scans")
        return block

    jpeg.load_read = read_counting  # type: ignore[method-assign]


def _count_scans(block: bytes) -> int:
    """Pairs of bytes are compared in place. Copies cost page faults, and `bytes.count` is slow."""
    marker = np.frombuffer(_SCAN_MARKER, np.uint16)[0]
    even_and_odd = memoryview(block), memoryview(block)[1:]
    pairs = (np.frombuffer(codes, np.uint16, len(codes) // 2) for codes in even_and_odd)
    return sum(int(np.count_nonzero(each == marker)) for each in pairs)
