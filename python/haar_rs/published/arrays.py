"""Checks on the arrays that boosting, features and templates take."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import ArgumentError, ArgumentTypeError

Matrix = NDArray[np.float32] | NDArray[np.float64]


def real_array(name: str, values: ArrayLike) -> NDArray[Any]:
    """`values` as an array of real numbers, in their own type where NumPy has one."""
    if hasattr(values, "nnz"):
        raise ArgumentTypeError(f"{name} is sparse; pass {name}.toarray()")
    if np.ma.is_masked(values):
        raise ArgumentError(f"{name} has masked values; fill them first")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufc":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        fault = ArgumentTypeError if isinstance(error, TypeError) else ArgumentError
        raise fault(f"{name} must be an array of numbers: {error}") from error
    if array.dtype.kind == "c":
        raise ArgumentError(f"Complex data not supported in {name}")
    return array


def feature_matrix(X: ArrayLike) -> Matrix:
    """Samples by features. Contiguous float32 and float64, in either order, are not copied."""
    array = real_array("X", X)
    if array.ndim != 2:
        raise ArgumentError(
            f"X has shape {array.shape}. Reshape your data to a row a sample and a column a feature"
        )
    if array.shape[1] == 0:
        raise ArgumentError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    precision = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    matrix: Matrix = np.require(array, precision, ["A", "F" if array.flags.f_contiguous else "C"])
    return matrix


def sample_weights(weights: ArrayLike | None, count: int) -> NDArray[np.float64]:
    if weights is None:
        return np.ones(count)
    array = real_array("sample_weight", weights).astype(np.float64)
    if array.shape != (count,):
        raise ArgumentError(f"sample_weight has shape {array.shape}, but there are {count} samples")
    if not (np.isfinite(array).all() and (array >= 0).all() and array.any()):
        raise ArgumentError("sample weights must be finite, not negative and not all zero")
    return array
