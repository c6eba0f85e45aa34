"""Drawing positive examples: which objects, and whether each is mirrored or turned."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .boxes import LABEL, WEIGHT, Floats, quarter_turned

_TURN_SHARES = (0.49, 0.17, 0.17, 0.17)
"""Of each number of quarter turns. Objects that seem to lie any way up may still favour one."""


class Examples(NamedTuple):
    images: NDArray[np.intp]
    objects: Floats
    sides: Floats
    """-1 where the object is to be seen in a mirror."""

    def some(self, chosen: NDArray[np.intp]) -> "Examples":
        return Examples(self.images[chosen], self.objects[chosen], self.sides[chosen])


Weigh = Callable[[Examples], NDArray[np.floating]]
"""How well each example suits a purpose."""


def draw_evenly(
    weights: NDArray[np.floating], count: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """`count` indices in random order, each as nearly as often as its weight asks for."""
    totals = np.cumsum(weights, dtype=float)
    places = (np.arange(count) + random.random(count)) * (totals[-1] / count)
    return random.permutation(totals.searchsorted(places, "right").clip(max=len(totals) - 1))


class Symmetries(NamedTuple):
    """The numbers of the labels that may be mirrored, and of those that may be turned."""

    mirrored: Collection[int]
    turned: Collection[int]

    def sides(self, labels: Floats, random: np.random.Generator) -> Floats:
        flips = np.isin(labels, list(self.mirrored)) & (random.random(len(labels)) < 0.5)
        return np.where(flips, np.float32(-1), np.float32(1))

    def turns(self, labels: Floats, random: np.random.Generator) -> NDArray[np.int64]:
        return np.asarray(
            np.isin(labels, list(self.turned)) * random.choice(4, len(labels), p=_TURN_SHARES)
        )


class Positives:
    def __init__(self, images: NDArray[np.intp], objects: Floats, symmetries: Symmetries) -> None:
        self.images, self.objects = images, objects
        mirrored, turned = (np.isin(objects[:, LABEL], list(labels)) for labels in symmetries)
        weights = objects[:, WEIGHT] / (1 + mirrored)
        parts = []
        for side, turns in [(side, turns) for side in (1, -1) for turns in range(4)]:
            rows = np.flatnonzero((mirrored | (side > 0)) & (turned | (turns == 0)))
            own = quarter_turned(objects[rows], np.full(len(rows), turns))
            shares = weights[rows] * np.where(turned[rows], _TURN_SHARES[turns], 1)
            parts.append((images[rows], own, np.full(len(rows), side, np.float32), shares))
        *columns, self.weights = map(np.concatenate, zip(*parts, strict=True))
        self.variants = Examples(*columns)

    def __len__(self) -> int:
        return len(self.objects)

    def share(self, weigh: Weigh) -> float:
        return float(np.average(weigh(self.variants), weights=self.weights))

    def choose(
        self, count: int, random: np.random.Generator, weigh: Weigh | None = None
    ) -> Examples:
        weights = self.weights if weigh is None else self.weights * weigh(self.variants)
        return self.variants.some(draw_evenly(weights, count, random))
