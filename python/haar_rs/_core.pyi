"""Types of the Rust module, in the order of the files in rust/bindings/src."""

import numpy as np
from numpy.typing import NDArray

# adaboost.rs

_Values = NDArray[np.float32] | NDArray[np.float64]

class RoundWeights:
    def __init__(self, logarithms: NDArray[np.float64]) -> None: ...
    @property
    def log_total(self) -> float: ...
    def fractions(self) -> NDArray[np.float64]: ...

class StumpSearch:
    def __init__(self, values: _Values, positive: NDArray[np.bool_], threads: int) -> None: ...
    def best(self, values: _Values, weights: RoundWeights) -> tuple[int, float, int, float]: ...

class TableSearch:
    def __init__(
        self, values: _Values, positive: NDArray[np.bool_], bins: int, threads: int
    ) -> None: ...
    def best(self, weights: RoundWeights) -> tuple[int, float, float, list[list[float]]]: ...

# haar.rs

def fill_haar_values(
    patches: NDArray[np.uint8],
    features: NDArray[np.int32],
    values: NDArray[np.float32],
    threads: int,
) -> None: ...

# runtime.rs

__version__: str

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def choose_instruction_set(name: str) -> None: ...
def usable_cores() -> int: ...
def to_grey(pixels: NDArray[np.uint8], blue_first: bool) -> NDArray[np.uint8]: ...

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
