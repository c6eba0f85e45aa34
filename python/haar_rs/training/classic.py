"""The published layered cascade."""

import numpy as np

from ..model import Cascade


def empty_cascade() -> Cascade:
    features, tables = np.empty((0, 1, 22), np.float32), np.empty((0, 2), np.int8)
    return Cascade(features, 1, tables, np.empty(0, np.int32), np.empty(0, np.int16), restarts=True)
