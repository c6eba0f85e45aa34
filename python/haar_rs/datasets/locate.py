"""Finds the image that an annotation names, even after the files have moved."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from .folders import (
    ANNOTATION_FOLDERS,
    IMAGE_FOLDERS,
    absolute,
    children,
    counterparts,
    is_file,
    is_image,
    split_named,
    walk,
)

# Bounds the search when an annotation file lies in, say, a home folder.
MOST_FILES_SEARCHED = 1_000_000


def _key(name: str) -> str:
    # macOS stores accents decomposed, and Windows ignores case.
    return unicodedata.normalize("NFC", name).casefold()


def as_written(name: str) -> PurePosixPath:
    """A path from an annotation file, which may have been written on Windows."""
    return PurePosixPath(name.strip().replace("\\", "/"))


class ImageFinder:
    """Looks for images near their annotations, and then anywhere under `root`."""

    def __init__(self, root: Path) -> None:
        self._root = absolute(root)
        self._index = cache(_index_by_stem)
        self._areas = cache(self._areas_around)

    def find(self, name: str, file: Path, named_after_image: bool = False) -> list[Path]:
        """The images that `name`, in `file`, may mean. More than one makes it ambiguous."""
        file, written = absolute(file), as_written(name)
        names = [written]
        if named_after_image:
            # People rename a photo and its file together, which leaves a stale name inside.
            own = PurePosixPath(file.stem + (written.suffix if is_image(Path(written)) else ""))
            if _key(file.stem) not in (_key(written.stem), _key(written.name)):
                names.insert(0, own)
        for each in names:
            if is_file(path := file.parent / each):
                return [absolute(path)]
            if found := self._search(each, file, named_after_image):
                return found
        return []

    def _search(self, name: PurePosixPath, file: Path, named_after_image: bool) -> list[Path]:
        if len(name.parts) > 1:
            # Lists are often relative to the folder that a program was run in.
            for base in file.parents[1:3]:
                if is_file(base / name):
                    return [absolute(base / name)]
        stem = _key(name.stem if is_image(Path(name)) else name.name)
        own_split = self._split(file.parent, "" if named_after_image else file.stem)
        split = split_named(*name.parts[-3:-1]) or own_split
        # If the named folder is there without the image, a namesake elsewhere is another photo.
        named_folder = absolute(file.parent / name.parent)
        is_rooted = len(name.parts) > 1 and any(self._index(named_folder).values())
        for area in [named_folder] if is_rooted else self._areas(file.parent):
            ranked = defaultdict(list)
            for path in self._index(area).get(stem, ()):
                its_split = self._split(path.parent)
                if its_split and split and its_split != split and path.parent != file.parent:
                    continue
                rank = (
                    _key(path.name) == _key(name.name),
                    _shared_ending(path.parent, name.parent),
                    path.name == name.name,
                    path.parent == area,
                    its_split == split,
                    path.parent.name.lower() in IMAGE_FOLDERS,
                    path.parent.name.lower() in file.stem.lower(),
                )
                ranked[rank].append(path)
            if ranked:
                return ranked[max(ranked)]
        return []

    @staticmethod
    def _split(folder: Path, stem: str = "") -> str | None:
        """The split that a folder stands for. Names further up say nothing about the data."""
        is_generic = folder.name.lower() in IMAGE_FOLDERS | ANNOTATION_FOLDERS
        names = [folder.parent.name if is_generic else folder.name]
        plain = [name for name in names if len(name) <= len("validation_images")]
        return split_named(*plain, stem)

    def _areas_around(self, folder: Path) -> list[Path]:
        def areas() -> Iterator[Path]:
            yield from counterparts(folder, ANNOTATION_FOLDERS, IMAGE_FOLDERS)
            yield folder
            if folder.name.lower() in ANNOTATION_FOLDERS:
                yield folder.parent
            yield from (p for p in children(folder.parent) if p.name.lower() in IMAGE_FOLDERS)
            yield self._root

        return list(dict.fromkeys(areas()))


def _index_by_stem(folder: Path) -> dict[str, list[Path]]:
    index = defaultdict(list)
    if children(folder):
        for path in filter(is_image, islice(walk(folder), MOST_FILES_SEARCHED)):
            index[_key(path.stem)].append(path)
    return dict(index)


def _shared_ending(found: Path, named: PurePosixPath) -> int:
    pairs = zip(reversed(found.parts), reversed(named.parts), strict=False)
    return len(list(takewhile(lambda pair: _key(pair[0]) == _key(pair[1]), pairs)))
