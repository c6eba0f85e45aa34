"""Finds the image that an annotation names, even after the files have moved."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from .entries import Entry
from .folders import (
    ANNOTATION_FOLDERS,
    IMAGE_FOLDERS,
    absolute,
    children,
    counterparts,
    is_file,
    is_image,
    names_backgrounds,
    split_named,
    walk,
)
from .names import ImageIndex, as_written, folded, folded_stem

# Bounds the search when an annotation file lies in, say, a home folder.
MOST_FILES_SEARCHED = 1_000_000


class ImageFinder:
    """Looks for images near their annotations, and then anywhere under `root`."""

    def __init__(self, root: Path) -> None:
        self._root = absolute(root)
        self._under = cache(lambda folder: _index(islice(walk(folder), MOST_FILES_SEARCHED)))
        self._directly_in = cache(lambda folder: _index(children(folder)))
        self._image_folders_in = cache(_image_folders_in)
        self._areas = cache(self._areas_around)

    def find(self, entry: Entry) -> list[Path]:
        """The images that an entry may mean. More than one makes it ambiguous."""
        file, written = absolute(entry.file), as_written(entry.image)
        names = [written, *map(as_written, entry.aliases)]
        own_names = folded_stem(written), folded(written.name)
        if entry.named_after_image and folded(file.stem) not in own_names:
            # People rename a photo and its file together, which leaves a stale name inside.
            suffix = written.suffix if is_image(Path(written)) else ""
            names.insert(0, PurePosixPath(file.stem + suffix))
        for name in names:
            # Lists are often relative to the folder that a program was run in.
            for base in file.parents[: 3 if len(name.parts) > 1 else 1]:
                if is_file(path := base / name):
                    return [absolute(path)]
            role = file.parent if entry.named_after_image else file.with_suffix("")
            for index in self._indexes(name, file.parent, entry.named_after_image):
                for namesakes in index.namesakes(name):
                    if found := _likeliest(namesakes, name, role):
                        return found
        return []

    def _indexes(self, name: PurePosixPath, folder: Path, per_image: bool) -> Iterator[ImageIndex]:
        named_folder = self._directly_in(absolute(folder / name.parent))
        yield named_folder
        # If the named folder is there without the image, a namesake elsewhere is another photo.
        if len(name.parts) == 1 or not named_folder.images:
            yield from map(self._under, self._areas(folder, per_image))

    def _areas_around(self, folder: Path, per_image: bool) -> list[Path]:
        own = [*counterparts(folder, ANNOTATION_FOLDERS, IMAGE_FOLDERS), folder]
        areas = own + self._image_folders_in(folder.parent)
        if folder.name.lower() in ANNOTATION_FOLDERS:
            areas.append(folder.parent)
        # Where its fellows have their images, a file without one has outlived a deleted photo.
        if not (per_image and any(self._directly_in(area).images for area in own)):
            areas.append(self._root)
        return list(dict.fromkeys(areas))


def _index(paths: Iterable[Path]) -> ImageIndex:
    return ImageIndex(filter(is_image, paths))


def _image_folders_in(folder: Path) -> list[Path]:
    return [path for path in children(folder) if path.name.lower() in IMAGE_FOLDERS]


def _likeliest(namesakes: list[Path], name: PurePosixPath, role: Path) -> list[Path]:
    """The namesakes that best fit `name` and `role`, which is the annotations' own path."""
    ranked = defaultdict(list)
    for path in namesakes:
        shared = len(list(takewhile(bool, map(operator.eq, path.parent.parts, role.parts))))
        its_own, wanted = path.parent.parts[shared:], (*role.parts[shared:], *name.parts[-3:-1])
        split, wanted_split = split_named(*its_own), split_named(*wanted)
        # Splits, and positives and negatives, often number their images alike.
        if split and wanted_split and wanted_split not in split and split not in wanted_split:
            continue
        if any(map(names_backgrounds, its_own)) and not any(map(names_backgrounds, wanted)):
            continue
        rank = (
            folded(path.name) == folded(name.name),
            path.name == name.name,
            split == wanted_split,
            path.parent.name.lower() in re.split(r"[\W_]", role.name.lower()),
            path.parent.name.lower() in IMAGE_FOLDERS,
        )
        ranked[rank].append(path)
    return ranked[max(ranked)] if ranked else []
