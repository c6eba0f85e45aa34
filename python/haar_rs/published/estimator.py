"""scikit-learn's conventions for a classifier of two classes, without scikit-learn."""

import inspect
import sys
import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import ArgumentError
from .arrays import Matrix, feature_matrix

Classifier = TypeVar("Classifier", bound="BinaryClassifier")


class NotFittedError(ArgumentError, AttributeError):
    """A model was used before `fit`."""


class BinaryClassifier:
    """Parameters, tags and the checks that new data matches the training data."""

    # What scikit-learn read before version 1.6 brought `__sklearn_tags__`.
    _estimator_type = "classifier"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Classifier, **parameters: Any) -> Classifier:
        known = self.get_params()
        if unknown := parameters.keys() - known.keys():
            raise ArgumentError(f"no parameter {min(unknown)!r}; there are {', '.join(known)}")
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        utils = sys.modules["sklearn.utils"]  # Only scikit-learn calls this.
        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(multi_class=False),
        )

    def _remember(self, X: ArrayLike, features: int, classes: NDArray[Any]) -> None:
        self.classes_ = classes
        self.n_features_in_ = features
        vars(self).pop("feature_names_in_", None)
        if names := _column_names(X):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _require_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            fault = _also_scikit_learns(NotFittedError)
            raise fault(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _like_training(self, X: ArrayLike) -> Matrix:
        self._require_fitted()
        names, fitted = _column_names(X), list(getattr(self, "feature_names_in_", []))
        if names and fitted and names != fitted:
            raise ArgumentError(f"X has the columns {names}, but fit was given {fitted}")
        values = feature_matrix(X)
        if values.shape[1] != self.n_features_in_:
            raise ArgumentError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return values


class DataConversionWarning(UserWarning):
    """Labels came as a column, and were flattened."""


def class_labels(y: ArrayLike, count: int) -> NDArray[Any]:
    try:
        labels = np.asarray(y)
    except ValueError as error:
        raise ArgumentError(f"y must hold one label a sample: {error}") from error
    if labels.shape == (count, 1):
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, _also_scikit_learns(DataConversionWarning), stacklevel=3)
        labels = labels[:, 0]
    if labels.shape != (count,):
        raise ArgumentError(
            f"y should be a 1d array of {count} labels, not of shape {labels.shape}"
        )
    if count == 0:
        raise ArgumentError("X has no samples")
    return labels


def two_classes(labels: NDArray[Any]) -> NDArray[Any]:
    try:
        classes = np.unique(labels)
    except TypeError as error:
        raise ArgumentError(f"y has missing labels, or labels of mixed types: {error}") from error
    if any(isinstance(label, float) and not np.isfinite(label) for label in classes.tolist()):
        raise ArgumentError("y holds NaN or infinity")
    if len(classes) == 1:
        raise ArgumentError(f"y holds one class, {classes[0]}, and boosting needs two")
    if len(classes) > 2:
        continuous = classes.dtype.kind == "f" and (classes % 1).any()
        raise ArgumentError(
            f"Only binary classification is supported, and y has {len(classes)} "
            + ("continuous values" if continuous else "classes; wrap it in OneVsRestClassifier")
        )
    return classes


def _column_names(X: ArrayLike) -> list[str]:
    names = list(getattr(X, "columns", []))
    return names if all(isinstance(name, str) for name in names) else []


def _also_scikit_learns(kind: type[Any]) -> type[Any]:
    """`kind`, made a subclass of scikit-learn's namesake too if the caller could be catching it."""
    namesake = getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, None)
    pickles_as_kind = {"__reduce__": lambda fault: (kind, fault.args)}
    return type(kind.__name__, (kind, namesake), pickles_as_kind) if namesake else kind
