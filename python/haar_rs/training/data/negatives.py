"""Hard-negative mining: scanning scenes, and sorting the candidates by the true objects there."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...support.boxes import areas, intersections
from ..config.augmentation import Jitter
from ..progress import Progress
from .augmentation import jittered
from .boxes import (
    IGNORED,
    LABEL,
    LANDMARKS,
    ROLL_WEIGHT,
    SCORE,
    VIEW,
    WEIGHT,
    YAW,
    Floats,
    corners_of,
    roll_gaps,
)
from .scenes import Scene

Scan = tuple[tuple[float, float], list[int]]
"""The sizes and the views to look for in one scene."""
_SCENES_AT_ONCE, _PIXELS_AT_ONCE, _PAIRS_AT_ONCE = 64, 1 << 24, 1 << 20
_MOST_SCANS, _MOST_CANDIDATES = 40, 100_000
_MOST_ON_IGNORED = 0.3
_MOST_ROLL_GAP = 60
_NEAR_MISS = Jitter(shift=0.25, size=0.35, roll=0, stretch=0.2)


@dataclass(frozen=True, eq=False)
class Candidates:
    scenes: NDArray[np.intp]
    rows: Floats
    """A near miss, which no view proposed, has a score that is not a number."""
    objects: Floats
    """For positives, the true object of each, with its weight shared among its candidates."""
    overlaps: Floats
    """For positives, the overlap with that object."""

    def __len__(self) -> int:
        return len(self.scenes)

    def overlapping(self, least: float) -> "Candidates":
        return Candidates(*(column[self.overlaps >= least] for column in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Candidates"]) -> "Candidates":
        columns = zip(*(vars(part).values() for part in [_NONE, *parts]), strict=True)
        return Candidates(*map(np.concatenate, columns))


_NO_OBJECTS = np.empty((0, LANDMARKS.stop), np.float32)
_NO_OVERLAPS = np.empty(0, np.float32)
_NONE = Candidates(
    np.empty(0, np.intp), np.empty((0, VIEW + 1), np.float32), _NO_OBJECTS, _NO_OVERLAPS
)


@dataclass(frozen=True, eq=False)
class Mined:
    negatives: Candidates
    positives: Candidates
    found: int = 0
    """How many negatives there were, before any were thinned out."""
    pixels: float = 0
    """How many pixels were scanned to find them."""

    def joined(self, other: "Mined") -> "Mined":
        negatives = Candidates.joined([self.negatives, other.negatives])
        positives = Candidates.joined([self.positives, other.positives])
        return replace(self, negatives=negatives, positives=positives)


@dataclass(frozen=True)
class Quota:
    """What one round of mining collects. It ends at `wanted` negatives or at `most_pixels`."""

    wanted: int
    most_each: int
    """Of negatives from one scan."""
    most_pixels: float
    overlaps: tuple[float, float] = (0.3, math.inf)
    """A candidate is a negative under the first overlap, and is matched from the second."""
    near_misses: int = 0
    rejects_wrong_rolls: bool = False
    screen_only: bool = False


def _best_matches(
    candidates: Floats, objects: Floats, labels: Collection[int]
) -> tuple[Floats, NDArray[np.intp], NDArray[np.bool_]]:
    """Each candidate's greatest overlap with an object of the labels, that object's row, and
    whether the candidate lies on an ignored region."""
    count = len(candidates)
    overlaps, rows, ignored = (
        np.zeros(count, np.float32),
        np.zeros(count, np.intp),
        np.zeros(count, bool),
    )
    if not len(objects):
        return overlaps, rows, ignored
    corners, is_own = corners_of(objects), np.isin(objects[:, LABEL], list(labels))
    is_region, step = objects[:, LABEL] == IGNORED, 1 + _PAIRS_AT_ONCE // len(objects)
    for part in (slice(first, first + step) for first in range(0, count, step)):
        boxes = corners_of(candidates[part])[:, None]
        shared = intersections(boxes, corners)
        ious = shared / (areas(boxes) + areas(corners) - shared)
        rows[part], overlaps[part] = (ious * is_own).argmax(axis=1), (ious * is_own).max(axis=1)
        on_regions = (ious > _MOST_ON_IGNORED) | (shared > areas(boxes) / 2)
        ignored[part] = (on_regions & is_region).any(axis=1)
    return overlaps, rows, ignored


class Negatives:
    """Some of a training set's scenes, to be mined for a group of labels."""

    def __init__(
        self, scenes: Sequence[Scene], members: Sequence[int], labels: Collection[int], threads: int
    ) -> None:
        self.scenes, self.members, self.labels, self.threads = scenes, members, labels, threads
        self.sizes = np.array([scene.pyramid.size for scene in scenes]).reshape(-1, 2)

    def __len__(self) -> int:
        return len(self.members)

    def mine(
        self,
        engine: _core.Engine,
        scan_for: Callable[[int], Scan],
        quota: Quota,
        random: np.random.Generator,
        progress: Progress | None = None,
    ) -> Mined:
        """Scan scenes in random order, more than once if need be, until the quota is reached."""
        negatives: list[Candidates] = []
        positives: list[Candidates] = []
        order: list[int] = []
        kept, found, pixels = 0, 0, 0.0
        wants_positives = quota.overlaps[1] <= 1
        members = [at for at in self.members if wants_positives or self.scenes[at].gives_negatives]
        all_areas = self.sizes.prod(axis=1).clip(4096)
        # A few small photos have nothing new to give after many scans.
        most_pixels = min(quota.most_pixels, _MOST_SCANS * float(all_areas[members].sum()))
        most_each = _MOST_CANDIDATES if wants_positives else quota.most_each
        while kept < quota.wanted and pixels < most_pixels:
            order = order or random.permutation(members).tolist()
            # Large photos go a few at a time, so that progress and Ctrl-C stay prompt.
            running = all_areas[order[:_SCENES_AT_ONCE]].cumsum()
            count = max(2, int(running.searchsorted(_PIXELS_AT_ONCE)))
            chosen, order = order[:count], order[count:]
            scans = [(self.scenes[index].pyramid, *scan_for(index)) for index in chosen]
            results = engine.mine(scans, quota.screen_only, most_each, self.threads)
            for index, (rows, total) in zip(chosen, results, strict=True):
                clear, matched = self._sorted(index, rows, quota, random)
                found += total * len(clear) // max(1, len(rows))
                if len(clear) > quota.most_each:
                    clear = clear[random.permutation(len(clear))[: quota.most_each]]
                negatives.append(
                    Candidates(np.full(len(clear), index), clear, _NO_OBJECTS, _NO_OVERLAPS)
                )
                positives.append(matched)
                kept += len(clear)
            pixels += float(all_areas[chosen].sum())
            if progress and not progress.goes_on(0):
                break
        return Mined(Candidates.joined(negatives), Candidates.joined(positives), found, pixels)

    def _sorted(
        self, index: int, rows: Floats, quota: Quota, random: np.random.Generator
    ) -> tuple[Floats, Candidates]:
        """A scene's negatives, and its positives."""
        scene = self.scenes[index]
        if not len(objects := scene.objects):
            return rows[: len(rows) * scene.gives_negatives], _NONE
        proposed = len(rows)
        if quota.near_misses:
            own = objects[np.isin(objects[:, LABEL], list(self.labels)) & (objects[:, WEIGHT] > 0)]
            misses = jittered(own[:, : VIEW + 1].repeat(quota.near_misses, 0), _NEAR_MISS, random)
            misses[:, SCORE], misses[:, YAW] = np.nan, np.nan_to_num(misses[:, YAW])
            rows = np.concatenate([rows, misses])
        overlaps, nearest, is_ignored = _best_matches(rows, objects, self.labels)
        gaps = np.abs(roll_gaps(rows, objects[nearest]))
        is_wrong = overlaps < quota.overlaps[0]
        if quota.rejects_wrong_rolls:
            is_wrong |= (gaps > _MOST_ROLL_GAP) & (objects[nearest, ROLL_WEIGHT] == 1)
        clear = rows[is_wrong & ~is_ignored & scene.gives_negatives]
        on_objects = np.flatnonzero(overlaps[:proposed] >= quota.overlaps[1])
        matched = objects[nearest[on_objects]]
        matched[:, WEIGHT] /= np.bincount(nearest[on_objects])[nearest[on_objects]]
        is_usable = (matched[:, WEIGHT] > 0) & (gaps[on_objects] <= _MOST_ROLL_GAP)
        scenes = np.full(np.count_nonzero(is_usable), index)
        usable = on_objects[is_usable]
        return clear, Candidates(scenes, rows[usable], matched[is_usable], overlaps[usable])
