"""OpenCV's `groupRectangles`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from . import arguments
from .errors import BAD_ARGUMENT, error


def groupRectangles(
    rectList: ArrayLike | None, groupThreshold: int, eps: float | None = 0.2
) -> tuple[Any, Any]:
    """Merge similar `(x, y, w, h)` rectangles, and keep the groups of more than `groupThreshold`.

    Returns the groups' rectangles and counts as int32 arrays, or `((), ())` if there are none.
    """
    threshold = arguments.integer(groupThreshold, "groupThreshold")
    tolerance = arguments.real(eps, "eps", 0.2)
    fault = error("rectList must hold rectangles of four 32-bit integers", BAD_ARGUMENT)
    try:
        given = np.asarray(() if rectList is None else rectList)
    except ValueError:
        raise fault from None
    if given.size == 0:
        return (), ()
    if given.dtype.kind not in "iu" or given.shape[1:] != (4,):
        raise fault
    rects = given.astype(np.int32, order="C")
    if (rects != given).any():
        raise fault
    rects, counts, _ = _core.group_rectangles(rects, threshold, tolerance)
    return (rects, counts) if len(rects) else ((), ())
