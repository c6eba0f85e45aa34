"""A fast object detector for the CPU that is easy to train."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import (
    ArgumentError,
    ArgumentTypeError,
    DatasetError,
    Error,
    FileError,
    ImageError,
    MissingExtraError,
    MissingFileError,
    ModelError,
)

if TYPE_CHECKING:
    from ._core import __version__ as __version__
    from .datasets import Dataset as Dataset
    from .datasets import load_dataset as load_dataset
    from .detections import Detections as Detections
    from .evaluation import Report as Report
    from .evaluation import evaluate as evaluate
    from .video import detect_video as detect_video

# Each name's module is imported on first use, so that a short command starts quickly.
_HOMES = {
    "__version__": "_core",
    "Dataset": "datasets",
    "load_dataset": "datasets",
    "Detections": "detections",
    "Report": "evaluation",
    "evaluate": "evaluation",
    "detect_video": "video",
}

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "DatasetError",
    "Error",
    "FileError",
    "ImageError",
    "MissingExtraError",
    "MissingFileError",
    "ModelError",
]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
