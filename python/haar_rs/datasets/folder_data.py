"""Reads a folder as people keep one: annotated photos, crops, splits and backgrounds."""

from pathlib import Path

from ..errors import DatasetError
from ..text import some
from .arrays import as_crop
from .assemble import NOT_FOUND
from .backgrounds import add_backgrounds, open_photos
from .combine import merged, narrowed
from .dataset import Dataset
from .folders import IMAGE_FOLDERS, absolute, names_backgrounds, split_named
from .formats.yolo_project import Project
from .locate import ImageFinder, as_written
from .photo import UNLABELLED
from .reading import read_bytes, read_lines
from .recognise import ONE_FILE_PER_IMAGE, WITH_BOXES, Format
from .remarks import Remark, Remarks
from .sources import Source
from .splits import EVERYTHING, Wish
from .survey import Survey

FORMAT_NAMES = ", ".join(kind.value for kind in WITH_BOXES)
NAMES_SOUGHT = 20


def read_folder(folder: Path, wish: Wish, project: Project | None = None) -> Dataset:
    survey = Survey.of(absolute(folder))
    finder = ImageFinder(survey.folder)
    if sources := survey.sources():
        data, images = _annotated_within(survey, sources, wish, finder, project)
    elif survey.images:
        splits, notes = wish.choose(set(map(survey.split_of, survey.images)), folder)
        images = [image for image in survey.images if survey.split_of(image) in splits]
        nearby = _annotated_nearby(survey, images, finder, project)
        if nearby is None and project:
            raise DatasetError(f"{folder}: there are no label files for {project.file}'s classes")
        data = nearby or _crops(survey, images)
        data.notes += notes
    else:
        _refuse_unknown_annotations(survey)
        raise DatasetError(f"{folder}: there are no images or annotations in this folder")
    beside = [survey.folder, survey.folder.parent] if data.are_crops else [survey.folder]
    add_backgrounds(data, beside, [image for image in images if _is_background(survey, image)])
    _account_for_unused(data, images)
    return data


def _annotated_within(
    survey: Survey,
    sources: dict[str | None, list[Source]],
    wish: Wish,
    finder: ImageFinder,
    project: Project | None,
) -> tuple[Dataset, list[Path]]:
    """The chosen split's photos, and the images that are known to belong to no other split."""
    lists = survey.split_lists()
    if set(sources) == {None} and len(lists) > 1 and wish.splits != EVERYTHING.splits:
        splits, notes = wish.choose(lists, survey.folder)
        data = listed_in(lists[str(splits[0])], _read_all(sources[None], finder, project))
        images = []
    else:
        splits, notes = wish.choose(sources, survey.folder)
        _refuse_test_data_for_training(survey, wish, splits)
        data = _read_all([each for split in splits for each in sources[split]], finder, project)
        is_all = len(splits) == len(sources)
        images = [image for image in survey.images if is_all or survey.split_of(image) in splits]
    data.notes += notes
    return data, images


def _account_for_unused(data: Dataset, images: list[Path]) -> None:
    """Nobody has said what is in an image with no annotation, so it is not a background."""
    used = {p.source for p in data.photos + data.backgrounds if isinstance(p.source, Path)}
    folders = {path.parent for path in used}
    if not data.are_crops:
        unused = (image for image in images if image.parent in folders and image not in used)
        data.skipped += [Remark("image has no usable annotation", path.name) for path in unused]


def listed_in(file: Path, data: Dataset) -> Dataset:
    """The photos that a list names, by path or by bare name."""
    names = [as_written(line) for _, line in read_lines(file)]
    wanted = {text.casefold() for name in names for text in (name.name, name.stem)}
    part = narrowed(data, lambda path: path.stem.casefold() in wanted)
    if not part.photos:
        raise DatasetError(f"{file}: none of the images that it lists is there with annotations")
    return part


def _read_all(sources: list[Source], finder: ImageFinder, project: Project | None) -> Dataset:
    parts = [source.read(finder, project) for source in sources if source.format is not Format.VEC]
    # A .vec is made from the photos, which teach more, so it stands in only for absent ones.
    if not any(len(part.boxes) for part in parts):
        parts += [source.read(finder) for source in sources if source.format is Format.VEC]
    return merged(parts)


def _refuse_test_data_for_training(survey: Survey, wish: Wish, splits: list[str | None]) -> None:
    """Where only the test photos have annotation files, the training images may be crops."""
    if "train" in wish.splits and set(splits) <= {"test", "val"}:
        crops = (image for image in survey.images if not _is_background(survey, image))
        folders = {str(image.parent) for image in crops if survey.split_of(image) == "train"}
        if folders:
            files = (str(source) for split in splits for source in survey.sources()[split])
            raise DatasetError(
                f"{survey.folder}: only the {splits[0]} split has annotations. To train on crops, "
                f"pass their folder ({some(sorted(folders))}); to test, pass {some(files)}"
            )


def _annotated_nearby(
    survey: Survey, images: list[Path], finder: ImageFinder, project: Project | None
) -> Dataset | None:
    parts, own = [], set(images)
    for source in survey.sources_nearby():
        try:
            whole = source.read(finder, project)
        except DatasetError:
            if _concerns(source, images):
                raise
        else:
            part = narrowed(whole, own.__contains__)
            if part.photos or (not whole.photos and _names_one(part.skipped, images)):
                parts.append(part)
    return merged(parts) if parts else None


def _names_one(skipped: list[Remark], images: list[Path]) -> bool:
    """Whether annotations led to these images, but did not fit them."""
    places = "\n".join(where for reason, where in skipped if reason != NOT_FOUND)
    return any(image.stem in places for image in images[:NAMES_SOUGHT])


def _concerns(source: Source, images: list[Path]) -> bool:
    """Whether a damaged file that lies nearby is about these images."""
    if source.format in ONE_FILE_PER_IMAGE or source.files[0].stem == images[0].parent.name:
        return True
    content = read_bytes(source.files[0])
    sought = images[:: 1 + len(images) // NAMES_SOUGHT]
    return any(image.name.encode(errors="replace") in content for image in sought)


def _refuse_unknown_annotations(survey: Survey) -> None:
    """Whole photos must not pass for crops just because their annotations are unreadable."""
    named_alike = {image.with_suffix(".txt") for image in survey.images} & set(survey.formats)
    for file in (*survey.with_format(Format.UNKNOWN), *sorted(named_alike)):
        raise DatasetError(
            f"{file}: this holds no boxes in a format that is read ({FORMAT_NAMES}). "
            "If the images are crops of the object, move it out of their folder"
        )


def _is_background(survey: Survey, image: Path) -> bool:
    return any(map(names_backgrounds, image.parts[len(survey.folder.parts) : -1]))


def _crops(survey: Survey, images: list[Path]) -> Dataset:
    """Each image is one object. Where there are several folders of them, each is a label."""
    _refuse_unknown_annotations(survey)

    def label_of(image: Path) -> str:
        parts = image.parts[len(survey.folder.parts) : -1]
        names = (p for p in parts if p.lower() not in IMAGE_FOLDERS and split_named(p) != p.lower())
        return next(names, UNLABELLED)

    remarks = Remarks()
    objects = [image for image in images if not _is_background(survey, image)]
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
