"""Photos, decoded once, as what the cascades learn from and what is held out from them."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .. import _core
from ..datasets import Photo
from ..errors import DatasetError, FileError, ImageError
from .negatives import Negatives, Scene
from .objects import LABEL, Objects, box_rows, groups_of, objects_in
from .positives import Positives
from .recipes import Plan

_PHOTOS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Material:
    """One label's share of the data."""

    label: int
    mirror: bool
    positives: Positives
    held_positives: Positives
    negatives: Negatives
    held_negatives: Negatives
    least_size: float
    threads: int


@dataclass(frozen=True, eq=False)
class Split:
    """The data with the groups that are held out. It is small enough to send to a worker."""

    photos: Sequence[Photo]
    backgrounds: Sequence[Photo]
    held_groups: frozenset[int]
    held_backgrounds: frozenset[int]

    def is_held(self, photo: Photo) -> bool:
        return not self.held_groups.isdisjoint(groups_of(photo).tolist())

    def held_photos(self) -> list[Photo]:
        backgrounds = [self.backgrounds[index] for index in sorted(self.held_backgrounds)]
        return [photo for photo in self.photos if self.is_held(photo)] + backgrounds


def split(photos: Sequence[Photo], backgrounds: Sequence[Photo], plan: Plan) -> Split:
    """Hold out a share of each label's groups, starting with the rarest label."""
    random, share = np.random.default_rng([plan.seed, 0]), plan.intake.held_out
    by_label = [
        {
            group
            for photo in photos
            for group in groups_of(photo)[photo.labels == label.name].tolist()
        }
        for label in plan.labels
    ]
    held: set[int] = set()
    decided: set[int] = set()
    for groups in sorted(by_label, key=len):
        wanted = min(math.ceil(share * len(groups)), len(groups) - 1) - len(groups & held)
        held.update(random.permutation(sorted(groups - decided))[: max(0, wanted)].tolist())
        decided |= groups
    others = [photo for photo in photos if decided.isdisjoint(groups_of(photo).tolist())]
    photos = [photo for photo in photos if not decided.isdisjoint(groups_of(photo).tolist())]
    backgrounds = [*backgrounds, *others]
    count = min(math.ceil(share * len(backgrounds)), max(0, len(backgrounds) - 1))
    held_backgrounds = random.permutation(len(backgrounds))[:count].tolist()
    return Split(photos, backgrounds, frozenset(held), frozenset(held_backgrounds))


def _scene(photo: Photo, grey: np.ndarray, plan: Plan) -> Scene:
    factor = max(1, round(plan.intake.scene_shrink * grey.shape[1] / photo.size[0]))
    if factor > 1:
        grey = np.asarray(Image.fromarray(grey).reduce(min(factor, *grey.shape)))
    names = [label.name for label in plan.labels]
    known = np.isin(photo.labels, names)
    rows = box_rows(
        np.concatenate([photo.boxes[known], photo.ignored]) * (grey.shape[1] / photo.size[0])
    )
    rows[:, LABEL] = [*map(names.index, photo.labels[known]), *[-1] * len(photo.ignored)]
    return Scene(_core.Pyramid(grey), rows)


def _read(
    photo: Photo, as_objects: bool, as_scene: bool, plan: Plan
) -> tuple[list[Objects], Scene | None]:
    intake = plan.intake
    wanted = photo.boxes[np.isin(photo.labels, [label.name for label in plan.labels])]
    shrinks = [intake.scene_shrink] * as_scene
    if as_objects:
        shrinks.append(float((wanted[:, 2:] - wanted[:, :2]).min()) / intake.crop_size)
    grey = photo.grey(lambda width, height: min(shrinks))
    objects = (
        [objects_in(photo, grey, label, intake) for label in plan.labels] if as_objects else []
    )
    return objects, _scene(photo, grey, plan) if as_scene else None


def _needs(data: Split, plan: Plan) -> Iterator[tuple[Photo, bool, bool, bool]]:
    """Each photo that fits the budgets: whether it is held out, gives objects, and is a scene."""
    intake = plan.intake
    entries = [(photo, data.is_held(photo), True) for photo in data.photos]
    entries += [
        (photo, index in data.held_backgrounds, False)
        for index, photo in enumerate(data.backgrounds)
    ]
    pixels, objects = (
        {False: 0.0, True: 0.0},
        dict.fromkeys((label.name for label in plan.labels), 0),
    )
    for index in np.random.default_rng([plan.seed, 1]).permutation(len(entries)):
        photo, is_held, is_labelled = entries[index]
        names = [name for name in photo.labels.tolist() if name in objects]
        as_objects = is_labelled and any(objects[name] < intake.most_objects for name in set(names))
        for name in names * as_objects:
            objects[name] += 1
        room = intake.scene_pixels * (intake.held_out if is_held else 1 - intake.held_out)
        as_scene = pixels[is_held] <= room and not (is_labelled and (intake.tiles or photo.is_crop))
        pixels[is_held] += as_scene * photo.size[0] * photo.size[1] / intake.scene_shrink**2
        if as_objects or as_scene:
            yield photo, is_held, as_objects, as_scene


def gather(
    data: Split,
    plan: Plan,
    threads: int,
    advance: Callable[[float], object],
    skipped: Callable[[str], object],
) -> list[Material]:
    """Decode the photos, keeping only crops of the objects and reduced scenes."""
    needs = list(_needs(data, plan))
    parts: list[list[Objects]] = [[] for _ in plan.labels]
    scenes: dict[bool, list[Scene]] = {False: [], True: []}
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(needs), _PHOTOS_AT_ONCE):
            some = needs[first : first + _PHOTOS_AT_ONCE]
            futures = [pool.submit(_read, photo, *uses, plan) for photo, _, *uses in some]
            for (_, is_held, _, _), future in zip(some, futures, strict=True):
                try:
                    objects, scene = future.result()
                except (FileError, ImageError) as fault:
                    skipped(str(fault))
                    continue
                for label_parts, part in zip(parts, objects, strict=False):
                    label_parts.append(part)
                scenes[is_held] += [scene] if scene else []
            advance(first / len(needs))
    if not scenes[False] + scenes[True]:
        raise DatasetError(
            "there is nothing to learn the background from: the images are all crops of the "
            "object. Add backgrounds (--backgrounds), a folder of photos without it"
        )
    negatives = Negatives(scenes[False] or scenes[True], threads)
    held_negatives = Negatives(scenes[True], threads) if scenes[True] else negatives
    materials = []
    for number, (label, label_parts) in enumerate(zip(plan.labels, parts, strict=True)):
        if not sum(map(len, label_parts)):
            raise DatasetError(f"no photo with a usable box of {label.name!r} could be read")
        objects = Objects.joined(label_parts)
        held = np.isin(objects.groups, list(data.held_groups))
        # With a single photo, there is nothing to hold out.
        sides = [objects[side] if side.any() else objects for side in (~held, held)]
        positives, held_positives = (Positives(side, label.mirror, threads) for side in sides)
        least_size = plan.intake.least_size
        materials.append(
            Material(
                number,
                label.mirror,
                positives,
                held_positives,
                negatives,
                held_negatives,
                least_size,
                threads,
            )
        )
    return materials
