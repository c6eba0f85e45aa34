"""Divides annotated photos into splits, by lists of images or by the images' folders."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .folders import absolute
from .formats.yolo_project import Project, project_in
from .names import ImageIndex, as_written
from .photo import Photo, image_paths
from .reading import read_lines
from .recognise import Format
from .splits import FOR_TESTING, FOR_TRAINING
from .survey import Survey

Parts = dict[str | None, list[Photo]]


def partition(photos: list[Photo], survey: Survey, project: Project | None) -> Parts:
    """Each split's photos. Unless some are held out, all are under None, which is no split."""
    parts = _by_places(photos, survey, project) or _by_folders(photos, survey)
    return parts if any(split in parts for split in FOR_TESTING.splits) else {None: photos}


def photos_in(places: Iterable[Path], photos: list[Photo]) -> list[Photo]:
    """Those under a folder, or that a list names by path or by bare name."""
    index, chosen = ImageIndex(image_paths(photos)), set()
    for place in map(absolute, places):
        if place.is_dir():
            chosen |= {path for path in index.images if path.is_relative_to(place)}
        else:
            for _, line in read_lines(place):
                chosen.update(*index.namesakes(as_written(line.strip('"')))[:1])
    return [photo for photo in photos if isinstance(photo.source, Path) and photo.source in chosen]


def _by_places(photos: list[Photo], survey: Survey, project: Project | None) -> Parts:
    places = {split: [file] for split, file in survey.split_lists().items()}
    if Format.YOLO in survey.formats.values():
        places |= (project or project_in(survey.folder)).splits
    parts: Parts = {split: photos_in(its_places, photos) for split, its_places in places.items()}
    if len(parts) == 1 and not any(parts.values()):
        return {}  # A lone list of other photos, such as some to try the detector on.
    if parts and not any(split in parts for split in FOR_TRAINING.splits):
        listed = {photo for part in parts.values() for photo in part}
        if rest := [photo for photo in photos if photo not in listed]:
            parts[None] = rest
    return parts


def _by_folders(photos: list[Photo], survey: Survey) -> Parts:
    parts: Parts = defaultdict(list)
    inside = set(survey.images)
    for photo in photos:
        path = photo.source if isinstance(photo.source, Path) else None
        parts[survey.split_of(path) if path in inside else None].append(photo)
    return parts
