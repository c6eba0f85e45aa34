"""What a few of the objects show: whether they have colour, and which symmetries."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ... import _core
from ...datasets import Photo
from ...errors import FAULTS_OF_ONE_FILE
from ...images import load_image, read_colour
from ..data.boxes import box_rows, log_aspects

_MOST_PHOTOS, _MOST_PIXELS, _MOST_BOXES, _MOST_OTHER_LABELS = 32, 5e7, 96, 8
_SIDE = 16
_MOST_AGREEMENT = 0.15
"""The mean correlation between two objects' lopsidedness, above which they all face one way."""
_MOST_TURN_AGREEMENT = 0.12
"""The same for turns. A wrong turn costs more than a wrong mirror, so it takes less to refuse."""
_MOST_BIAS = 0.1
"""The mean logarithm of the aspect, past which the boxes lie one way."""
_MOST_GREY_TINT = 12
_MOST_MISTAKEN = 0.2
"""The share of the objects that may look like another label only when they are mirrored."""

Thumbnails = NDArray[np.float64]
Change = Callable[[Thumbnails], Thumbnails]


def _cut(photo: Photo, chosen: NDArray[np.intp]) -> Iterator[NDArray[np.uint8]]:
    rows = box_rows(photo.boxes[chosen])
    shrink = float(rows[:, 2:4].min()) / _SIDE
    image = Image.fromarray(photo.grey(lambda width, height: shrink))
    scaled = rows[:, :4] * (image.width / photo.size[0])
    for (x, y, width, height), roll in zip(scaled.tolist(), photo.rolls[chosen], strict=True):
        sin, cos = np.sin(np.radians(roll)), np.cos(np.radians(roll))
        # Four times too fine and then reduced, as a transform does no smoothing.
        turn = np.array([[cos, -sin], [sin, cos]]) * (width, height) / (4 * _SIDE)
        matrix = np.column_stack([turn, (x, y) - turn.sum(axis=1) * 2 * _SIDE]).ravel().tolist()
        cut = image.transform(
            (4 * _SIDE,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        yield np.asarray(cut.reduce(4))


def _thumbnails(photos: Sequence[Photo], label: str) -> Thumbnails:
    """Some of the label's objects, upright and normalised."""
    own = [photo for photo in photos if label in photo.labels]
    pixels = np.mean([photo.size[0] * photo.size[1] for photo in own])
    count = min(len(own), int(np.clip(_MOST_PIXELS / pixels, 8, _MOST_PHOTOS)))
    cuts: list[NDArray[np.uint8]] = []
    for photo in (own[number * len(own) // count] for number in range(count)):
        with suppress(*FAULTS_OF_ONE_FILE):
            cuts += _cut(photo, np.flatnonzero(photo.labels == label)[: _MOST_BOXES // count])
    plain = np.array(cuts, float).reshape(-1, _SIDE, _SIDE)
    plain -= plain.mean(axis=(1, 2), keepdims=True)
    return np.asarray(plain / np.sqrt((plain**2).sum(axis=(1, 2), keepdims=True) + 4096))


def _agreement(objects: Thumbnails, changed: Thumbnails) -> float:
    """How alike the objects are in the way that they differ from their changed selves."""
    lopsided = (objects - changed).reshape(len(objects), -1)
    # Light that falls from one side is not the object's own lopsidedness.
    slope = np.tile(np.linspace(-1, 1, _SIDE), _SIDE)
    lopsided -= np.outer(lopsided @ slope, slope) / (slope @ slope)
    # The floor keeps the faint noise of symmetrical objects from counting.
    lopsided /= np.sqrt((lopsided**2).sum(axis=1, keepdims=True) + 0.02)
    products = lopsided @ lopsided.T
    return float(products.sum() - products.trace()) / (len(objects) * (len(objects) - 1))


def _share_mistaken(tried: Thumbnails, fellows: Thumbnails, others: Thumbnails) -> float:
    """The share of `tried` that is nearer to one of the others than to any other fellow."""
    alike, unlike = (np.einsum("ayx,byx->ab", tried, each) for each in (fellows, others))
    np.fill_diagonal(alike, -1)
    return float(np.mean(unlike.max(axis=1, initial=-1) > alike.max(axis=1)))


class Appearance:
    """Thumbnails of some objects of each label."""

    def __init__(self, photos: Sequence[Photo], labels: Sequence[str]) -> None:
        self.photos, self.labels = photos, labels

    @cached_property
    def _seen(self) -> dict[str, Thumbnails]:
        photos, labels = self.photos, self.labels
        counts = Counter(name for photo in photos for name in photo.labels.tolist())
        others = [name for name, _ in counts.most_common() if name not in labels]
        names = [*labels, *others[:_MOST_OTHER_LABELS]]
        return {name: _thumbnails(photos, name) for name in names}

    def _survives(self, label: str, change: Change, most_agreement: float) -> bool:
        """Whether changed objects look like those of their label, and not like another's."""
        if len(own := self._seen[label]) < 2:
            return False
        rest = np.concatenate(
            [own[:0], *(self._seen[name] for name in self._seen if name != label)]
        )
        mistaken = _share_mistaken(change(own), own, rest) - _share_mistaken(own, own, rest)
        return _agreement(own, change(own)) <= most_agreement and mistaken <= _MOST_MISTAKEN

    def mirrored(self) -> frozenset[str]:
        """Leaves out labels that face one way, as lettering does, or mirror into another label."""
        return frozenset(
            label
            for label in self.labels
            if self._survives(label, lambda own: own[..., ::-1], _MOST_AGREEMENT)
        )

    def turned(self) -> frozenset[str]:
        """The labels whose objects lie any way up, as things seen from above do."""

        def turns(label: str) -> bool:
            boxes = np.concatenate([photo.boxes[photo.labels == label] for photo in self.photos])
            aspects = log_aspects(box_rows(boxes))
            is_balanced = abs(aspects.mean()) <= _MOST_BIAS + aspects.std()
            return is_balanced and all(
                self._survives(label, partial(np.rot90, k=k, axes=(1, 2)), _MOST_TURN_AGREEMENT)
                for k in (1, 2)
            )

        return frozenset(filter(turns, self.labels))


def _previews(photos: Sequence[Photo]) -> Iterator[NDArray[np.uint8]]:
    """Small colour copies of some of the photos that have boxes."""
    labelled = [photo for photo in photos if len(photo.boxes)]
    for photo in labelled[:: 1 + len(labelled) // _MOST_PHOTOS]:
        with suppress(*FAULTS_OF_ONE_FILE):
            yield np.asarray(read_colour(photo.source, shrink=lambda *size: min(size) / 128))


def have_colour(photos: Sequence[Photo]) -> bool:
    """Whether any of some photos with boxes is more than grey."""
    return any(np.ptp(each[::2, ::2], axis=2).max() > _MOST_GREY_TINT for each in _previews(photos))


def are_mostly_in_colour(photos: Sequence[Photo]) -> bool:
    """Whether under half of them are monochrome, as the engine judges it."""
    pyramids = (_core.Pyramid(load_image(each), True, True) for each in _previews(photos))
    return sum(-1 if each.is_monochrome else 1 for each in pyramids) > 0
