"""The windows that one view learns from: jittered objects, and the negatives that it passes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...model import Cascade, Defaults, Label, Model, Screen, View
from ...model.poses import Symmetry
from ..data.boxes import HEIGHT, ROLL, VIEW, WIDTH, YAW, log_aspects, reshaped, shifted
from ..data.negatives import Mined, Negatives, Quota, Scan
from ..data.patches import Bytes, Cuts, PatchShape
from ..data.positives import Examples, Positives
from ..data.training_set import TrainingSet
from ..progress import Progress

_YAW_OVERLAP = 6.0
"""Neighbouring views share this many degrees, since the labels are no more exact."""
_PROFILE_WEIGHT = 3
"""Profiles are scarce in photographs, and would be the first that a threshold loses."""
_SHAPE_OVERLAP, _MOST_MISFIT = 0.3, 0.7
"""In logarithms of the aspect: how much further off than the nearest view's shape a view's may
be for an object to suit it, and the most that an object is left to differ from a view's shape."""
_PLENTIFUL = 0.02
"""A cascade that passes more than this share of windows is mined on one level at a time."""

Derive = Callable[[Cascade, tuple[int, int], Symmetry], Cascade]
"""Gives the cascade for mirrored or turned windows of some cells."""


class Windows:
    """Patches of `shape` for `view`. Negatives are mined under each of `symmetries`."""

    def __init__(
        self,
        screen: Screen,
        view: View,
        data: TrainingSet,
        shape: PatchShape,
        derive: Derive,
        symmetries: Sequence[Symmetry],
        random: np.random.Generator,
    ) -> None:
        self.screen, self.view, self.data, self.shape = screen, view, data, shape
        self.derive, self.symmetries, self.random = derive, symmetries, random
        self._log_aspect = math.log(view.box[0] / view.box[1])

    def _suitability(self, examples: Examples) -> NDArray[np.floating]:
        """1 for the examples of the view's yaw and shape. Others stand in only if it has none."""
        pose, yaws = self.view.pose, examples.sides * np.nan_to_num(examples.objects[:, YAW])
        beyond = np.maximum(0, np.abs(yaws - pose.yaw) - pose.yaw_spread - _YAW_OVERLAP)
        aspects = log_aspects(examples.objects)
        nearest = np.min([abs(aspects - math.log(w / h)) for w, h in self.data.shapes], axis=0)
        misfit = (np.abs(aspects - self._log_aspect) - nearest) / _SHAPE_OVERLAP
        return np.asarray(np.exp(-(misfit**2) / 2).clip(1e-4) / (1 + 1e4 * beyond**2))

    def share_of(self, source: Positives) -> float:
        """The share of the objects that this view is for."""
        return source.share(self._suitability)

    def positives(
        self,
        source: Positives,
        count: int,
        upright_share: float = 0.0,
        warp: float = 0.0,
        clear_size: float = 1.0,
    ) -> Bytes:
        """Objects as the nearest window of the nearest level and view sees them."""
        pose = self.view.pose

        def weigh(examples: Examples) -> NDArray[np.floating]:
            profile = np.abs(np.nan_to_num(examples.objects[:, YAW])) / 90
            clarity = np.minimum(1, examples.objects[:, WIDTH:ROLL].prod(axis=1) / clear_size**2)
            weights = self._suitability(examples) * (1 + _PROFILE_WEIGHT * profile)
            return np.asarray(weights * clarity)

        images, objects, sides = source.choose(count, self.random, weigh)
        x, y, size, roll, stretch, shear = self.random.uniform(-1, 1, (6, count)).astype(np.float32)
        roll *= np.where(self.random.random(count) < upright_share, roll**2, 1)
        aspects = log_aspects(objects)
        misfit = (self._log_aspect - aspects).clip(-_MOST_MISFIT, _MOST_MISFIT)
        boxes = reshaped(objects, aspects + misfit + 2 * warp * stretch)
        boxes[:, WIDTH:ROLL] *= self.screen.scale_step ** (size[:, None] / 2)
        boxes[:, ROLL] -= sides * (pose.roll + roll * pose.roll_spread)
        half_stride = self.screen.stride / 2
        across, down = half_stride * boxes[:, [WIDTH, HEIGHT]].T / np.array(self.view.box)[:, None]
        boxes = shifted(boxes, x * across, y * down)
        shears = warp * shear * min(1, self.view.box[0] / self.view.box[1])
        return self.data.patches(Cuts(images, boxes, sides, shears), self.shape)

    def negatives(
        self,
        source: Negatives,
        cascade: Cascade,
        wanted: int,
        most_pixels: float,
        rate: float,
        progress: Progress | None = None,
    ) -> tuple[Bytes, Mined]:
        """About `wanted` windows that the cascade passes. `rate` is roughly the share that pass."""
        cells, least = self.screen.window.cells, self.data.least_sizes[1]
        views = tuple(
            replace(self.view, label=0, cascade=self.derive(cascade, cells, each))
            for each in self.symmetries
        )
        screen = replace(self.screen, views=views, pool=0)
        engine = _core.Engine(Model((Label(""),), screen, Defaults(0)))
        upright = [number for number, each in enumerate(self.symmetries) if not each.quarter_turns]
        turned = list(range(len(upright), len(views)))

        def scan_for(scene: int) -> Scan:
            if rate > _PLENTIFUL:
                room = max(1.0, float(source.sizes[scene].min()) / least)
                size = least * room ** self.random.triangular(0, 0, 1)
                return (size, size), [int(self.random.choice(upright))]
            others = self.random.permutation(turned)[:2].tolist()
            return (least * self.random.uniform(0.75, 1), math.inf), upright + others

        most_each = max(1, wanted // min(len(source), 1000))
        quota = Quota(wanted, most_each, most_pixels, screen_only=True)
        mined = source.mine(engine, scan_for, quota, self.random, progress)
        boxes = mined.negatives.rows
        mirrored, quarter_turns = np.array(self.symmetries)[boxes[:, VIEW].astype(int)].T
        boxes[:, ROLL] = 90 * quarter_turns
        cuts = Cuts(mined.negatives.scenes, boxes, (1 - 2 * mirrored).astype(np.float32))
        return self.data.patches(cuts, self.shape), mined
