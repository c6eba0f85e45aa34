"""Types of the Rust module, in the order of the files in rust/bindings/src."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .detection.backends import Query
from .images import Picture
from .model import Cascade, Model, Window
from .training.config.plan import Fitting
from .training.data.patches import PatchShape

# adaboost.rs

_Values = NDArray[np.float32] | NDArray[np.float64]

class RoundWeights:
    def __init__(self, logarithms: NDArray[np.float64]) -> None: ...
    @property
    def log_total(self) -> float: ...
    def fractions(self) -> NDArray[np.float64]: ...

class StumpSearch:
    def __init__(self, values: _Values, positive: NDArray[np.uint8], threads: int) -> None: ...
    def best(self, weights: RoundWeights) -> tuple[int, tuple[int, int] | None, int, float]: ...

class TableSearch:
    def __init__(
        self, values: _Values, positive: NDArray[np.uint8], bins: int, threads: int
    ) -> None: ...
    def best(self, weights: RoundWeights) -> tuple[int, float, float, list[list[float]]]: ...

# engine.rs

_Floats = NDArray[np.float32]
_Bytes = NDArray[np.uint8]

class Pyramid:
    def __init__(self, picture: Picture, in_colour: bool, evens_exposure: bool) -> None: ...
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def is_monochrome(self) -> bool: ...

class Engine:
    uses_colour: bool
    def __init__(self, model: Model) -> None: ...
    def detect(
        self, picture: Picture, query: Query, views: bytes
    ) -> tuple[_Floats, _Floats, _Floats, _Floats, NDArray[np.intp], _Floats, _Floats, _Floats]: ...
    def mine(
        self,
        scans: Sequence[tuple[Pyramid, tuple[float, float], list[int]]],
        screen_only: bool,
        most: int,
        threads: int,
    ) -> list[tuple[_Floats, int]]: ...

# haar.rs

class HaarSamples:
    def __init__(self, patches: _Bytes, threads: int) -> None: ...
    def fill_values(self, features: NDArray[np.int32], values: _Floats) -> None: ...
    def rate(self, features: NDArray[np.int32]) -> _Floats: ...

def layered_scores(cascade: Cascade, patches: _Bytes, threads: int) -> NDArray[np.int32]: ...

# runtime.rs

__version__: str

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def choose_instruction_set(name: str) -> None: ...
def release_memory() -> None: ...
def usable_cores() -> int: ...
def to_grey(pixels: NDArray[np.uint8], blue_first: bool) -> NDArray[np.uint8]: ...

# paint.rs

def paint(
    pixels: NDArray[np.uint8],
    strokes: NDArray[np.float32],
    masks: Sequence[tuple[bytes, int, int, int, int]],
    palette: NDArray[np.uint8],
    step: int,
) -> None: ...

# ycbcr.rs

def split_ycbcr(
    pixels: NDArray[np.uint8], swapped: bool, rows_reversed: bool, columns_reversed: bool
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]: ...

# opencv.rs

_Hits = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]

class OpenCvCascade:
    window_size: tuple[int, int]
    is_lbp: bool
    stage_count: int
    tree_count: int
    @staticmethod
    def read(content: bytes) -> OpenCvCascade | None: ...
    def detect(
        self,
        pixels: NDArray[np.uint8],
        blue_first: bool,
        search: tuple[float, tuple[int, int], tuple[int, int]],
        min_neighbours: int,
        threads: int,
    ) -> _Hits: ...

def group_rectangles(rects: NDArray[np.int32], threshold: int, eps: float) -> _Hits: ...

# training.rs

_State = tuple[_Floats, _Floats, NDArray[np.int32]]

class Pool:
    def fill(self, window: Window, taps: _Bytes, patches: _Bytes, threads: int) -> None: ...
    def search(
        self, settings: Fitting, state: _State, count: int, seed: int, threads: int
    ) -> _Bytes: ...

def cut_patches(
    shape: PatchShape,
    pyramids: Sequence[Pyramid],
    images: NDArray[np.int64],
    boxes: _Floats,
    out: _Bytes,
    threads: int,
) -> None: ...
def augment_patches(
    shape: PatchShape,
    patches: _Bytes,
    augmentations: _Floats,
    covers: _Bytes,
    seed: int,
    threads: int,
) -> None: ...
def score_patches(
    window: Window, cascade: Cascade, patches: _Bytes, threads: int
) -> NDArray[np.int32]: ...
def table_indices(window: Window, cascade: Cascade, patches: _Bytes, threads: int) -> _Bytes: ...
def sum_tables(
    tables: _Floats, indices: _Bytes, first: int, count: int, threads: int
) -> _Floats: ...
def descend(
    tables: _Floats,
    indices: _Bytes,
    first: int,
    slopes: _Floats,
    gains: _Floats,
    smoothing: float,
    threads: int,
) -> None: ...
def fit_tables(
    settings: Fitting, state: _State, indices: _Bytes
) -> tuple[NDArray[np.int8], NDArray[np.int32]]: ...
