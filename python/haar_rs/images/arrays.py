"""Arrays of any layout and number type, as contiguous bytes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ImageError
from .limits import check_size

_STRIP_PIXELS = 1 << 16  # Larger copies come as fresh pages, which the system must clear.
_BIT_DEPTHS = (8, 10, 12, 14, 16)
_ROUNDING_SLACK = 0.01  # The share of a float range by which arithmetic may overshoot it.
_DIMMEST_PEAK = 16  # Floats that peak between 1 and this could be on either scale.


def strips(width: int, height: int) -> Iterator[slice]:
    """Runs of rows, so that a conversion's temporary copies stay small."""
    step = max(1, _STRIP_PIXELS // max(1, width))
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def clean_array(array: NDArray[Any], name: str) -> NDArray[np.uint8]:
    """C-contiguous uint8 of shape (h, w) or (h, w, 3 or 4); `array` itself if it is that."""
    if not (array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)):
        raise ImageError(f"{name}: its shape is {array.shape}, {_shape_advice(array.shape)}")
    check_size(array.shape[1], array.shape[0], name)
    if array.ndim == 3 and array.shape[2] < 3:
        array = array[..., 0]
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    if array.dtype.kind not in "biuf":
        raise ImageError(f"{name}: its type is {array.dtype}, but pixels must be real numbers")
    return _to_bytes(np.asarray(array if array.ndim == 2 else array[..., :3]), name)


def _shape_advice(shape: tuple[int, ...]) -> str:
    if len(shape) == 3 and shape[0] <= 4:
        return "which seems to have channels first; pass array.transpose(1, 2, 0)"
    if len(shape) == 4:
        return "which seems to be several images; pass one, or use detect_many"
    if len(shape) == 1:
        return "which is flat; if it holds an encoded file, pass array.tobytes()"
    return "but an image is (height, width) or (height, width, 1 to 4 channels)"


def _to_bytes(array: NDArray[Any], name: str) -> NDArray[np.uint8]:
    pixels = np.empty(array.shape, np.uint8)
    if array.size == 0:
        return pixels
    low, high = float(array.min()), float(array.max())
    rows = strips(array.shape[1], array.shape[0])
    if array.dtype.kind in "iu":
        shift = _bit_depth(low, high, name) - 8
        for strip in rows:
            pixels[strip] = array[strip] >> shift
    else:
        gain = 255 / _white_level(low, high, name)
        for strip in rows:
            pixels[strip] = np.rint(array[strip].astype(np.float32) * gain).clip(0, 255)
    return pixels


def _bit_depth(low: float, high: float, name: str) -> int:
    """Cameras keep 10 to 14 bits in a 16-bit type, whose top byte alone would be nearly black."""
    if low < 0 or high >= 1 << 16:
        raise ImageError(
            f"{name}: its integers run from {low:.0f} to {high:.0f}, so the range from black "
            "to white is not clear; scale them to 0..255"
        )
    return next(depth for depth in _BIT_DEPTHS if high < 1 << depth)


def _white_level(low: float, high: float, name: str) -> int:
    if not np.isfinite([low, high]).all():
        raise ImageError(f"{name}: it holds NaN or infinite values")
    white = 255 if high >= _DIMMEST_PEAK else 1
    if low < -_ROUNDING_SLACK * white or high > (1 + _ROUNDING_SLACK) * white:
        raise ImageError(
            f"{name}: its floats run from {low:g} to {high:g}, so the range from black to white "
            "is not clear; clip or scale them to 0..1, or pass uint8"
        )
    return white
