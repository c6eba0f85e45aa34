"""Finds the annotations that belong to a folder, and the split that each is part of."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .folders import (
    ANNOTATION_FOLDERS,
    IMAGE_FOLDERS,
    children,
    counterparts,
    is_image,
    is_readable,
    names_backgrounds,
    split_named,
    walk,
)
from .recognise import ONE_FILE_PER_IMAGE, WITH_BOXES, Format, recognise
from .sources import Source

_BESIDE_IMAGES = {*ANNOTATION_FOLDERS, "data"}
# COCO ships these beside its boxes.
_NOT_BOXES = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")


@dataclass(frozen=True)
class Survey:
    """The files under a folder, by kind."""

    folder: Path
    images: list[Path]
    formats: dict[Path, Format]

    @classmethod
    def of(cls, folder: Path) -> "Survey":
        files = list(walk(folder))
        others = (file for file in files if not is_image(file))
        return cls(folder, list(filter(is_image, files)), {f: recognise(f) for f in others})

    def split_of(self, path: Path) -> str | None:
        """Going by the folders below this one and, for a file that lists images, by its name."""
        is_list = path in self.formats and self.formats[path] not in ONE_FILE_PER_IMAGE
        parts = path.parts[len(self.folder.parts) : -1]
        return split_named(*parts, path.stem if is_list else "")

    def is_background(self, image: Path) -> bool:
        return any(map(names_backgrounds, image.parts[len(self.folder.parts) : -1]))

    def sources(self) -> dict[str | None, list[Source]]:
        """For each split, where None stands for files that name none."""
        by_split: dict[str | None, dict[Path, Format]] = defaultdict(dict)
        for file, kind in self.formats.items():
            if kind in WITH_BOXES:
                by_split[self.split_of(file)][file] = kind
        return {split: _grouped(formats) for split, formats in by_split.items()}

    def split_lists(self) -> dict[str, Path]:
        """Text files that name each split's images, as Darknet and VOC keep them."""
        return {
            split: file
            for file, kind in self.formats.items()
            if (kind is Format.IMAGE_LIST or file.parent.parts[-2:] == ("ImageSets", "Main"))
            and file.stem.isalpha()
            and (split := split_named(file.stem))
        }

    def sources_nearby(self) -> list[Source]:
        """Annotations outside the folder, where those of a folder of images are usually kept."""
        stems = {image.stem for image in self.images}
        mirrored = counterparts(self.folder, IMAGE_FOLDERS, ANNOTATION_FOLDERS)
        files = [file for folder in mirrored for file in walk(folder)]
        is_within_images = self.folder.parent.name.lower() in IMAGE_FOLDERS
        for level in self.folder.parents[: 1 + is_within_images]:
            for path in children(level):
                files += children(path) if path.name.lower() in _BESIDE_IMAGES else [path]
        return _grouped(
            {
                file: kind
                for file in files
                if is_readable(file)
                and (kind := recognise(file)) in WITH_BOXES
                and kind is not Format.VEC
                and (kind not in ONE_FILE_PER_IMAGE or file.stem in stems)
            }
        )

    def with_format(self, *kinds: Format) -> Iterable[Path]:
        return (file for file, kind in self.formats.items() if kind in kinds)


def _grouped(formats: dict[Path, Format]) -> list[Source]:
    if any(file.name.startswith("instances_") for file in formats):
        formats = {f: kind for f, kind in formats.items() if not f.name.startswith(_NOT_BOXES)}
    sources = []
    for kind in WITH_BOXES:
        files = tuple(file for file in formats if formats[file] is kind)
        if kind in ONE_FILE_PER_IMAGE or kind is Format.VEC:
            sources += [Source(kind, files)] if files else []
        else:
            sources += [Source(kind, (file,)) for file in files]
    return sources
