"""Frames' pixels as a player shows them: upright, unmirrored and square."""

import re
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from ..errors import ImageError
from .reading import MOST_PIXELS

# By the top left of the display matrix, (a, b, c, d): it shows (x, y) at (ax + cy, bx + dy).
_TURNS = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}


class Display:
    """How one video's frames are to be shown."""

    def __init__(self, path: Path, first: av.VideoFrame, pixel_aspect: Fraction) -> None:
        self._path = path
        self._turn = _turn_of(first)
        self._pixel_aspect = pixel_aspect
        # One each, since a reformatter sets itself up again whenever its job changes.
        self._to_grey, self._to_colour = VideoReformatter(), VideoReformatter()

    def grey(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        """The frame's brightness: for most videos, a view of the decoder's own luma plane."""
        width, bits = self._width(frame), _luma_bits(frame.format.name)
        if bits is None or width != frame.width or frame.planes[0].line_size < 0:
            frame, bits = self._to_grey.reformat(frame, width, frame.height, "gray"), 8
        plane = frame.planes[0]
        samples = np.dtype(np.uint8 if bits == 8 else "<u2")
        strides = plane.line_size, samples.itemsize
        luma: NDArray[np.uint8] = np.ndarray(
            (frame.height, width), samples, memoryview(plane), strides=strides
        )
        if bits > 8:
            luma = np.right_shift(
                luma, bits - 8, out=np.empty_like(luma, np.uint8), casting="unsafe"
            )
        if self._turn is None:
            return luma
        # Pillow transposes in blocks, several times as fast as NumPy copies a turned view.
        return np.asarray(Image.fromarray(np.ascontiguousarray(luma)).transpose(self._turn))

    def colour(self, frame: av.VideoFrame) -> Image.Image:
        converted = self._to_colour.reformat(frame, self._width(frame), frame.height, "rgb24")
        picture = Image.fromarray(converted.to_ndarray())
        return picture if self._turn is None else picture.transpose(self._turn)

    def _width(self, frame: av.VideoFrame) -> int:
        width = max(1, round(frame.width * self._pixel_aspect))
        if width * frame.height > MOST_PIXELS:
            raise ImageError(
                f"{self._path}: a frame of {width}x{frame.height} is past the limit of "
                f"{MOST_PIXELS:,} pixels"
            )
        return width


@cache
def _luma_bits(pixel_format: str) -> int | None:
    """The depth of a format whose first plane is luma alone, in the low bits of its samples."""
    match = re.fullmatch(r"(?:yuv[aj]?\d{3}p|gray)(?:(9|1\d)le)?", pixel_format)
    return int(match[1] or 8) if match else None


def _turn_of(frame: av.VideoFrame) -> Image.Transpose | None:
    """The nearest of the eight orientations. `VideoFrame.rotation` leaves out mirroring."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
    straight = np.abs(corner[[0, 3]]).sum() >= np.abs(corner[[1, 2]]).sum()
    a, b, c, d = map(int, np.sign(corner))
    return _TURNS.get((a, 0, 0, d) if straight else (0, b, c, 0))
