"""Joins and narrows data sets without losing the account of how they were read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import DatasetError
from ..text import some
from .dataset import Dataset
from .photo import Photo
from .remarks import Remark
from .sources import nothing_usable

# Two exports of one box differ by rounding, and by VOC's counting from one.
SAME_BOX_PIXELS = 2.01
# Shorter labels may well be letters, whose case matters.
SHORTEST_WORD = 3


def merged(parts: Sequence[Dataset]) -> Dataset:
    """One data set. A photo that several parts describe is taken once, if they agree on it."""
    if not any(part.photos for part in parts):
        raise nothing_usable(parts)
    first_seen: dict[object, tuple[Photo, Dataset]] = {}
    notes = [note for part in parts for note in part.notes]
    for part in parts:
        for photo in part.photos:
            key = photo.source if isinstance(photo.source, Path) else id(photo)
            earlier, its_part = first_seen.setdefault(key, (photo, part))
            if earlier is photo:
                continue
            if not _agree(earlier, photo):
                raise DatasetError(
                    f"{its_part.origin} and {part.origin} give {photo.name} different boxes. "
                    "Pass just one of them, or move the other out of the folder"
                )
            notes.append(Remark("photo is labelled alike in two places, and read once", photo.name))
    return Dataset(
        (photo for photo, _ in first_seen.values()),
        backgrounds={id(p): p for part in parts for p in part.backgrounds}.values(),
        skipped=(remark for part in parts for remark in part.skipped),
        notes=notes,
        origin=some(dict.fromkeys(part.origin for part in parts if part.photos), 3, " and "),
    )


def _agree(first: Photo, second: Photo) -> bool:
    # Formats differ in whether they can mark a box as ignored, or let it overhang.
    one, other = (
        np.sort(np.concatenate([photo.boxes, photo.ignored]).clip(0, photo.size * 2), axis=0)
        for photo in (first, second)
    )
    return one.shape == other.shape and bool((np.abs(one - other) <= SAME_BOX_PIXELS).all())


def with_photos(data: Dataset, photos: Sequence[Photo]) -> Dataset:
    return Dataset(
        photos,
        backgrounds=data.backgrounds,
        skipped=data.skipped,
        notes=data.notes,
        origin=data.origin,
    )


def narrowed(data: Dataset, keep: Callable[[Path], bool]) -> Dataset:
    return with_photos(
        data, [p for p in data.photos if isinstance(p.source, Path) and keep(p.source)]
    )


def with_one_spelling(data: Dataset) -> Dataset:
    """Labels that differ only in case are one label, or "Car" would be background to "car"."""
    spellings = defaultdict(list)
    for name, _ in Counter(data.labels.tolist()).most_common():
        if len(name) >= SHORTEST_WORD:
            spellings[name.casefold()].append(name)
    usual = {name: names[0] for names in spellings.values() for name in names[1:]}
    if not usual:
        return data
    photos = [
        replace(photo, labels=np.array([usual.get(n, n) for n in photo.labels.tolist()], np.str_))
        for photo in data.photos
    ]
    data = with_photos(data, photos)
    data.notes += [Remark("label was respelt", f"{old} as {new}") for old, new in usual.items()]
    return data
