"""Arrays of small numbers at two to a byte, which is how long tables are stored."""

import numpy as np
from numpy.typing import NDArray

_LEAST_LENGTH, _MOST_OUTLIERS = 1 << 14, 0.02
_OUTLIER = np.dtype([("place", "<u4"), ("value", "i1")])


def packed(array: np.ndarray) -> tuple[bytes, int] | None:
    """The bytes and the number of outliers, if the array gains by it."""
    if array.dtype != np.int8 or array.size < _LEAST_LENGTH or array.size % 2:
        return None
    values = array.ravel()
    places = np.flatnonzero((values < -8) | (values > 7))
    if len(places) > _MOST_OUTLIERS * len(values):
        return None
    outliers = np.empty(len(places), _OUTLIER)
    outliers["place"], outliers["value"] = places, values[places]
    return (values[::2] << 4 | values[1::2] & 15).tobytes() + outliers.tobytes(), len(places)


def unpacked(content: memoryview, length: int, outliers: int, at: int) -> NDArray[np.int8]:
    pairs = np.frombuffer(content, np.uint8, length // 2, at)
    # The product puts each half of a byte at the top of a byte, and the shift keeps its sign.
    values = np.multiply(pairs, 0x1001, dtype=np.uint16).astype("<u2", copy=False).view(np.int8)
    values >>= 4
    rest = np.frombuffer(content, _OUTLIER, outliers, at + len(pairs))
    if length % 2 or (rest["place"] >= length).any():
        raise ValueError("a packed array does not match its shape")
    values[rest["place"]] = rest["value"]
    return values
