"""Reads a folder without annotations, in which each image is one object."""

from pathlib import Path

from ..errors import DatasetError
from .arrays import as_crop
from .backgrounds import open_photos
from .combine import merged
from .dataset import Dataset
from .folders import IMAGE_FOLDERS, split_named
from .photo import UNLABELLED
from .recognise import FORMAT_NAMES, Format
from .remarks import Remarks
from .survey import Survey


def read_crops(survey: Survey, images: list[Path]) -> Dataset:
    """Each image is one object. Where there are several folders of them, each is a label."""
    refuse_unknown_annotations(survey)

    def label_of(image: Path) -> str:
        parts = image.parts[len(survey.folder.parts) : -1]
        names = (p for p in parts if p.lower() not in IMAGE_FOLDERS and split_named(p) != p.lower())
        return next(names, UNLABELLED)

    remarks = Remarks()
    objects = [image for image in images if not survey.is_background(image)]
    if not objects:
        raise DatasetError(f"{survey.folder}: there are only backgrounds, and no annotations")
    has_labels = len(set(map(label_of, objects))) > 1
    photos = [
        as_crop(photo, label_of(image) if has_labels else UNLABELLED)
        for image in objects
        for photo in open_photos([image], remarks)
    ]
    origin = f"{survey.folder} (no annotations, so each image is one object)"
    return merged([Dataset(photos, skipped=remarks.skipped, origin=origin)])


def refuse_unknown_annotations(survey: Survey) -> None:
    """Whole photos must not pass for crops just because their annotations are unreadable."""
    named_alike = {image.with_suffix(".txt") for image in survey.images} & set(survey.formats)
    for file in (*survey.with_format(Format.UNKNOWN), *sorted(named_alike)):
        raise DatasetError(
            f"{file}: this holds no boxes in a format that is read ({FORMAT_NAMES}). "
            "If the images are crops of the object, move it out of their folder"
        )
