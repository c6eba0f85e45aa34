"""Paths as annotation files write them, and the images that end in the same way."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from .folders import is_image


def as_written(name: str) -> PurePosixPath:
    """A path from an annotation file, which may have been written on Windows."""
    return PurePosixPath(name.strip().replace("\\", "/"))


def folded(name: str) -> str:
    # macOS stores accents decomposed, and Windows ignores case.
    return unicodedata.normalize("NFC", name).casefold()


def folded_stem(name: PurePosixPath) -> str:
    """A name need not have a suffix, so only an image's is taken off."""
    return folded(name.stem if is_image(Path(name.name)) else name.name)


class ImageIndex:
    """Finds images by name, whatever their case or suffix."""

    def __init__(self, images: Iterable[Path]) -> None:
        self.images = list(images)
        # For a stem and the folders above it, its images by the next folder up. Filled on demand.
        self._branches: dict[tuple[str, ...], dict[str, list[Path]]] = {}

    def namesakes(self, name: PurePosixPath) -> list[list[Path]]:
        """Ever wider groups: from the images that share most of the name's folders, to all."""
        ending = (folded_stem(name), *map(folded, reversed(name.parent.parts)))
        groups, group = [], self.images
        for depth, part in enumerate(ending):
            if ending[:depth] not in self._branches:
                self._branches[ending[:depth]] = _by_part(group, depth)
            if not (group := self._branches[ending[:depth]].get(part, [])):
                break
            groups.append(group)
        return groups[::-1]


def _by_part(images: list[Path], depth: int) -> dict[str, list[Path]]:
    """Grouped by stem, or by the name of the folder that is `depth` levels up."""
    groups = defaultdict(list)
    for path in images:
        if depth < len(path.parts):
            groups[folded(path.parts[-1 - depth] if depth else path.stem)].append(path)
    return groups
