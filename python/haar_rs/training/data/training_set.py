"""Photos, decoded once, as what the cascades learn from and what is held out from them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...datasets import Photo
from ...errors import FAULTS_OF_ONE_FILE, DatasetError
from ...images import read_colour
from ...support.parallel import map_on_threads
from ..config.plan import Group, Plan
from ..progress import Progress
from .boxes import LABEL, LANDMARKS, LEAST_SIDE, WEIGHT, Floats, rescaled
from .copy_paste import staged
from .head_pose import are_fitted_squares, as_tight_boxes
from .negatives import Negatives
from .patches import Bytes, Cuts, PatchShape
from .positives import Positives, Symmetries
from .scenes import (
    MOST_COPIES,
    Scene,
    crop_around,
    halvings_within,
    objects_of,
    reduced,
    scenes_of,
)
from .splitting import NO_NEGATIVES, Split, groups_of

_STRESSED_SHARE, _MOST_REPEATS = 0.2, 200
"""Stressed backgrounds are repeated until they are this share of the scenes."""
_WEIGHT_OF_A_MODELS_BOX = 0.5
"""A model finds the easier objects, so its boxes are drawn less often."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """One group's share of the data."""

    pyramids: Sequence[_core.Pyramid]
    labels: Sequence[int]
    shapes: Sequence[tuple[float, float]]
    symmetries: Symmetries
    positives: Positives
    held_positives: Positives
    negatives: Negatives
    held_negatives: Negatives
    least_sizes: tuple[float, float]
    threads: int

    @cached_property
    def all_positives(self) -> Positives:
        both = self.positives, self.held_positives
        images = np.concatenate([each.images for each in both])
        return Positives(images, np.concatenate([each.objects for each in both]), self.symmetries)

    def patches(self, cuts: Cuts, shape: PatchShape) -> Bytes:
        return cuts.patches(self.pyramids, shape, self.threads)

    def least_size(self, random: np.random.Generator) -> float:
        """Where a scan starts. Small sizes are slow and give many candidates, so they are rare."""
        low, high = self.least_sizes
        return float(high * (low / high) ** (random.random() ** 2))


class _Use(NamedTuple):
    photo: Photo
    is_held: bool
    copies: int
    """How many times it serves as a scene. With none, its objects are cropped."""
    shrink: int
    gives_objects: bool = True
    gives_negatives: bool = True
    is_tile: bool = False
    is_model_labelled: bool = False


def _shrink(photo: Photo, plan: Plan) -> int:
    boxes = photo.boxes[np.isin(photo.labels, plan.labels)]
    smallest = (boxes[:, 2:] - boxes[:, :2]).min(initial=np.inf) / plan.data.sharp_size
    # Faces are sought at any size, so a background is not reduced for them.
    is_whole = plan.data.are_faces and not len(boxes)
    return 1 if is_whole else halvings_within(min(plan.data.most_shrink, smallest))


def _scene_pixels(photo: Photo, plan: Plan) -> float:
    return photo.size[0] * photo.size[1] / _shrink(photo, plan) ** 2


def _uses(data: Split, plan: Plan) -> Iterator[_Use]:
    """The photos that fit the memory budget, in an order in which any first part is a fair one."""
    config, random = plan.data, np.random.default_rng([plan.seed, 1])
    entries = [(photo, data.is_held(photo)) for photo in data.photos]
    entries += [(photo, at in data.held_backgrounds) for at, photo in enumerate(data.backgrounds)]
    entries += [(photo, at in data.held_partly) for at, photo in enumerate(data.partly_labelled)]
    (photos, backgrounds), partly = data.trained, set(data.partly_labelled)
    labelled = {*data.photos, *partly}
    whole = [photo for photo in photos if not (config.tiles or photo.is_crop)]
    crops = [photo for photo in photos if photo.is_crop]
    stages = staged(crops, backgrounds, config.sharp_size * 1.5, random)
    supply = sum(
        _scene_pixels(each, plan) for each in [*whole, *backgrounds, *stages, *data.stressed]
    )
    copies = int(np.clip(config.ample_pixels / max(1, supply), 1, MOST_COPIES))

    pixels = {False: 0.0, True: 0.0}
    for photo in [*data.stressed, *stages]:
        if pixels[False] <= config.scene_pixels / 2:
            pixels[False] += _scene_pixels(photo, plan)
            yield _Use(photo, False, 1, _shrink(photo, plan), gives_objects=False)
    cropped: Counter[str] = Counter()
    for photo, is_held in (entries[index] for index in random.permutation(len(entries))):
        room = config.scene_pixels * (config.held_out if is_held else 1 - config.held_out)
        is_tile = photo in labelled and (config.tiles or photo.is_crop)
        is_tile |= config.are_faces and photo in partly and are_fitted_squares(photo)
        names = [name for name in photo.labels.tolist() if name in plan.labels]
        if pixels[is_held] <= room and not is_tile:
            pixels[is_held] += _scene_pixels(photo, plan)
            count = 1 if is_held or photo in partly else copies
            yield _Use(photo, is_held, count, _shrink(photo, plan), True, photo not in partly)
        elif any(cropped[name] < config.most_crops / len(plan.labels) for name in set(names)):
            cropped.update(names)
            yield _Use(photo, is_held, 0, _shrink(photo, plan), is_tile=is_tile)
    for photo in (data.model_labelled[at] for at in random.permutation(len(data.model_labelled))):
        if sum(pixels.values()) <= config.scene_pixels and not config.tiles:
            pixels[False] += _scene_pixels(photo, plan)
            yield _Use(photo, False, 1, _shrink(photo, plan), is_model_labelled=True)


def _read(plan: Plan, use: _Use) -> list[Scene] | str:
    """A photo's scenes or its objects' crops, or why it cannot be read."""
    photo = use.photo

    def shrink(width: int, height: int) -> int:
        return use.shrink

    try:
        if plan.data.in_colour:
            pixels = np.asarray(read_colour(photo.source, shrink=shrink))
        else:
            pixels = photo.grey(shrink)
    except FAULTS_OF_ONE_FILE as fault:
        return str(fault)
    pixels = reduced(pixels, round(use.shrink * pixels.shape[1] / photo.size[0]))
    objects = rescaled(objects_of(photo, plan), pixels.shape[1] / photo.size[0])
    if use.is_model_labelled:
        # The landmarks have given a pose, but they are not exact enough to learn from.
        objects[:, LANDMARKS] = np.nan
        objects[:, WEIGHT] *= _WEIGHT_OF_A_MODELS_BOX
    scenes = _scenes(pixels, objects, use, plan)
    return [each for each in scenes if not (plan.for_grey and each.pyramid.is_monochrome)]


def _scenes(pixels: Bytes, objects: Floats, use: _Use, plan: Plan) -> list[Scene]:
    photo = use.photo
    if use.copies:
        return list(scenes_of(pixels, objects, use.copies, use.gives_negatives, plan))
    if use.is_tile and plan.data.are_faces and not plan.data.tiles and are_fitted_squares(photo):
        objects = as_tight_boxes(objects)
    wanted = np.flatnonzero(objects[:, WEIGHT])
    return [crop_around(pixels, objects[[index]], use.is_tile, plan) for index in wanted]


class _Collection:
    """The scenes and crops that have been read, and what each is for."""

    def __init__(self, data: Split, plan: Plan) -> None:
        self.data, self.plan, self.is_stressed = data, plan, set(data.stressed).__contains__
        self.scenes: list[Scene] = []
        self.members: dict[str, list[int]] = {"trained": [], "held": [], "stressed": []}
        self.objects: list[tuple[NDArray[np.intp], Floats, NDArray[np.bool_]]] = []
        """For each photo: its objects' scenes, their rows, and whether each is held out."""
        self.trained_labels: set[float] = set()

    def add(self, use: _Use, scenes: Sequence[Scene]) -> None:
        numbers = range(len(self.scenes), len(self.scenes) + len(scenes))
        self.scenes += scenes
        if use.copies:
            side = "held" if use.is_held else "trained"
            self.members["stressed" if self.is_stressed(use.photo) else side] += numbers
        if not (use.gives_objects and len(use.photo.boxes) and scenes):
            return
        rows = np.concatenate([scene.objects for scene in scenes])
        images = np.repeat(numbers, [len(scene.objects) for scene in scenes])
        images, rows = images[rows[:, WEIGHT] > 0], rows[rows[:, WEIGHT] > 0]
        held = np.full(len(rows), use.is_held)
        if not use.copies and use.is_held and self.plan.data.tiles:
            # A sheet of tiles holds groups of both sides.
            wanted = objects_of(use.photo, self.plan)[: len(use.photo.boxes), WEIGHT] > 0
            held = np.isin(groups_of(use.photo)[wanted], list(self.data.held_groups))
        self.objects.append((images, rows, held))
        self.trained_labels.update(rows[~held, LABEL].tolist())

    def is_enough(self) -> bool:
        return self._gives_negatives("trained") and len(self.trained_labels) == len(
            self.plan.labels
        )

    def _gives_negatives(self, *sides: str) -> bool:
        return any(self.scenes[at].gives_negatives for side in sides for at in self.members[side])

    def training_sets(self, threads: int) -> Iterator[TrainingSet]:
        labels = {label for _, rows, _ in self.objects for label in rows[:, LABEL].tolist()}
        for number, name in enumerate(self.plan.labels):
            if number not in labels:
                raise DatasetError(
                    f"no photo with a box of {name!r} of {LEAST_SIDE} pixels or more could be read"
                )
        if not self._gives_negatives(*self.members):
            raise DatasetError(f"no background could be read, so {NO_NEGATIVES}")
        trained, held, stressed = self.members.values()
        repeats = _STRESSED_SHARE * len(trained) / max(1, len(stressed))
        trained = trained + stressed * int(np.clip(repeats, 1, _MOST_REPEATS))
        for group in self.plan.groups:
            yield self._for_group(group, trained or held, held or trained, threads)

    def _for_group(
        self, group: Group, trained: Sequence[int], held: Sequence[int], threads: int
    ) -> TrainingSet:
        labels, mirrored, turned = (
            sorted(map(self.plan.labels.index, names))
            for names in (group.labels, group.mirrored, group.turned)
        )
        images, rows, is_held = map(np.concatenate, zip(*self.objects, strict=True))
        numbers, symmetries = rows[:, LABEL].astype(int), Symmetries(mirrored, turned)
        # Rare labels are drawn more often than their share, or they would be the first to be lost.
        rows[:, WEIGHT] /= np.sqrt(np.bincount(numbers)[numbers])
        is_own = np.isin(numbers, labels)

        def side(chosen: NDArray[np.bool_]) -> Positives:
            """With a single photo, both sides are the same."""
            chosen = chosen & is_own if (chosen & is_own).any() else is_own
            return Positives(images[chosen], rows[chosen], symmetries)

        return TrainingSet(
            [scene.pyramid for scene in self.scenes],
            labels,
            group.boxes,
            symmetries,
            side(~is_held),
            side(is_held),
            Negatives(self.scenes, trained, labels, threads),
            Negatives(self.scenes, held, labels, threads),
            self.plan.data.least_sizes,
            threads,
        )


def gather(
    data: Split, plan: Plan, threads: int, progress: Progress, skipped: Callable[[str], object]
) -> list[TrainingSet]:
    """Decode the photos, and give each group its training set."""
    uses, collection = list(_uses(data, plan)), _Collection(data, plan)
    with closing(map_on_threads(partial(_read, plan), uses, threads)) as results:
        for done, (use, result) in enumerate(results, 1):
            if isinstance(result, str):
                skipped(result)
                continue
            collection.add(use, result)
            if not progress.goes_on(done / len(uses)) and collection.is_enough():
                break
    return list(collection.training_sets(threads))
