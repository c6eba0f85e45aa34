"""OpenCV 4's `CascadeClassifier`, with the same results and without OpenCV."""

from . import data
from .classifier import CascadeClassifier, getNumThreads, setNumThreads
from .errors import error
from .grouping import groupRectangles

# Accepted as `flags`, on which no result depends: OpenCV 4 ignores them too.
CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8

__all__ = [
    "CASCADE_DO_CANNY_PRUNING",
    "CASCADE_DO_ROUGH_SEARCH",
    "CASCADE_FIND_BIGGEST_OBJECT",
    "CASCADE_SCALE_IMAGE",
    "CascadeClassifier",
    "data",
    "error",
    "getNumThreads",
    "groupRectangles",
    "setNumThreads",
]
