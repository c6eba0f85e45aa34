"""Which images are trained on, and which are held out to set thresholds and measure the model."""

import math
import zlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...datasets import Photo
from ...datasets.duplicates import Signature, group_duplicates, signature
from ...errors import FAULTS_OF_ONE_FILE, DatasetError
from ...support.parallel import map_on_threads
from ..config.plan import Plan
from ..progress import Progress

NO_NEGATIVES = (
    "there is nothing to learn the background from. "
    "Add backgrounds (--backgrounds), a folder of photos without the object"
)


def groups_of(photo: Photo) -> NDArray[np.int64]:
    """A number for each box's group: its `group` column, or else its photo."""
    names = photo.extras["group"].tolist() if "group" in photo.extras else [photo.name]
    numbers = [zlib.crc32(str(name).encode(errors="replace")) for name in names]
    return np.resize(np.array(numbers, np.int64), len(photo.boxes))


def _signature(photo: Photo) -> Signature | None:
    try:
        return signature(photo)
    except FAULTS_OF_ONE_FILE:
        return None  # Training reports it.


def with_duplicates_grouped(
    photos: Sequence[Photo], threads: int, progress: Progress
) -> list[Photo]:
    """The photos, with one `group` for near-duplicates and for neighbouring frames of a video."""
    ungrouped = [each for each in photos if len(each.boxes) and "group" not in each.extras]
    signed: dict[Photo, Signature] = {}
    with closing(map_on_threads(_signature, ungrouped, threads)) as results:
        for done, (photo, result) in enumerate(results, 1):
            signed |= {photo: result} if result else {}
            if not progress.goes_on(done / len(ungrouped)):
                break
    names: dict[int, str] = {}
    grouped = {}
    for photo, group in zip(signed, group_duplicates(list(signed.values())).tolist(), strict=True):
        column = np.full(len(photo.boxes), names.setdefault(group, photo.name))
        grouped[photo] = replace(photo, extras=photo.extras | {"group": column})
    return [grouped.get(photo, photo) for photo in photos]


def _anchored(photo: Photo) -> Photo:
    source = photo.source
    return photo if isinstance(source, np.ndarray) else replace(photo, source=source.absolute())


@dataclass(frozen=True, eq=False)
class Split:
    """The data with the groups that are held out. It is small enough to send to a worker."""

    photos: Sequence[Photo]
    backgrounds: Sequence[Photo]
    held_groups: frozenset[int]
    held_backgrounds: frozenset[int]
    stressed: Sequence[Photo] = ()
    """Backgrounds that were added to whole photos, most likely for the false alarms in them."""
    partly_labelled: Sequence[Photo] = ()
    """Photos in which some objects have no box. They give no negatives."""
    held_partly: frozenset[int] = frozenset()
    model_labelled: Sequence[Photo] = ()
    """Photos whose boxes are too unsure to measure by. None is held out."""

    def is_held(self, photo: Photo) -> bool:
        return not self.held_groups.isdisjoint(groups_of(photo).tolist())

    @cached_property
    def held(self) -> tuple[list[Photo], list[Photo]]:
        """The photos and the backgrounds that are held out."""
        return self._side(True)

    @cached_property
    def trained(self) -> tuple[list[Photo], list[Photo]]:
        return self._side(False)

    def anchored(self) -> "Split":
        """With absolute paths, for a worker whose working folder is another."""
        lists = "photos", "backgrounds", "stressed", "partly_labelled", "model_labelled"
        moved: dict[str, Any] = {name: [*map(_anchored, getattr(self, name))] for name in lists}
        return replace(self, **moved)

    def _side(self, held: bool) -> tuple[list[Photo], list[Photo]]:
        return [photo for photo in self.photos if self.is_held(photo) == held], [
            photo
            for index, photo in enumerate(self.backgrounds)
            if (index in self.held_backgrounds) == held
        ]


def _held_groups(photos: Sequence[Photo], plan: Plan, random: np.random.Generator) -> set[int]:
    """A share of each label's groups, starting with the rarest label."""
    by_label: list[set[int]] = [set() for _ in plan.labels]
    for photo in photos:
        own = groups_of(photo)
        for groups, label in zip(by_label, plan.labels, strict=True):
            groups.update(own[photo.labels == label].tolist())
    held: set[int] = set()
    decided: set[int] = set()
    for groups in sorted(by_label, key=len):
        wanted = min(math.ceil(plan.data.held_out * len(groups)), len(groups) - 1)
        wanted = max(0, wanted - len(groups & held))
        held.update(random.permutation(sorted(groups - decided))[:wanted].tolist())
        decided |= groups
    return held


def _place(photo: Photo) -> object:
    return id(photo.source) if isinstance(photo.source, np.ndarray) else photo.source.resolve()


def split(
    photos: Sequence[Photo],
    backgrounds: Sequence[Photo],
    plan: Plan,
    extra: Sequence[Photo] = (),
    partly_labelled: Sequence[Photo] = (),
) -> Split:
    """`backgrounds` came with the photos, and `extra` ones were added by the user."""
    random, names = np.random.default_rng([plan.seed, 0]), set(plan.labels)
    held = _held_groups(photos, plan, random)
    others = [photo for photo in photos if names.isdisjoint(photo.labels.tolist())]
    photos = [photo for photo in photos if not names.isdisjoint(photo.labels.tolist())]
    # A folder of backgrounds may also hold photos of the object, whose boxes say so.
    labelled = set(map(_place, photos)) if extra else set()
    extra = [photo for photo in extra if _place(photo) not in labelled]
    if plan.data.tiles:
        others = [photo for photo in others if not len(photo.boxes)]
    if not (plan.data.tiles or all(photo.is_crop for photo in photos)):
        backgrounds, stressed = [*backgrounds, *others], extra
        if plan.data.are_faces:
            backgrounds, stressed = [*backgrounds, *extra], []
    elif backgrounds := [*backgrounds, *extra, *others]:
        stressed = []
    else:
        cause = "the photos give no negatives" if plan.data.tiles else "each image is a crop"
        raise DatasetError(f"{cause}, so {NO_NEGATIVES}")
    count = min(math.ceil(plan.data.held_out * len(backgrounds)), max(0, len(backgrounds) - 1))
    held_backgrounds = random.permutation(len(backgrounds))[:count].tolist()
    count = int(plan.data.held_out * len(partly_labelled))
    held_partly = frozenset(random.permutation(len(partly_labelled))[:count].tolist())
    held_photos = frozenset(held), frozenset(held_backgrounds)
    return Split(photos, backgrounds, *held_photos, stressed, partly_labelled, held_partly)
