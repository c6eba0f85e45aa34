"""Reads a data set, in whichever format it is."""

import os
from typing import Any

from ..errors import DatasetError
from ..files import as_path, naming_faults
from .arrays import as_crop, from_memory
from .assemble import assemble
from .backgrounds import open_photos
from .dataset import Dataset
from .folders import is_image, walk
from .formats import table, voc
from .locate import ImageFinder
from .remarks import Remarks, tally


def load_dataset(source: Any) -> Dataset:
    """Read a CSV file, a folder of VOC files or a folder of crops."""
    if isinstance(source, Dataset):
        return source
    if not isinstance(source, str | os.PathLike):
        return from_memory(source)
    path, remarks = as_path(source), Remarks()
    with naming_faults(path):
        path.stat()
    if not path.is_dir():
        photos = assemble(table.read(path, remarks), ImageFinder(path.parent), remarks)
    elif files := [file for file in walk(path) if file.suffix.lower() == ".xml"]:
        entries = [entry for file in files for entry in voc.read(file, remarks)]
        photos = assemble(entries, ImageFinder(path), remarks)
    else:
        photos = list(map(as_crop, open_photos(filter(is_image, walk(path)), remarks)))
    if not photos:
        raise DatasetError(f"{path}: nothing could be read. {'; '.join(tally(remarks.skipped))}")
    return Dataset(photos, skipped=remarks.skipped, notes=remarks.notes, origin=str(path))
