"""Labelled photos, read from the formats that labelling programs write."""

from .backgrounds import load_backgrounds
from .dataset import Dataset
from .load import load_dataset
from .photo import UNLABELLED, Photo
from .remarks import Remark

__all__ = ["UNLABELLED", "Dataset", "Photo", "Remark", "load_backgrounds", "load_dataset"]
