"""Track numbers: each detection joins the nearest object that earlier frames predict."""

import numpy as np
from numpy.typing import NDArray

# How long an unseen object keeps its number, in seconds.
MEMORY = 1.0
# How far a box may be from its track, in box sizes, and how many times larger or smaller.
REACH = 1.0
MOST_GROWTH = 2.0
# The time over which velocity is averaged, in seconds. Boxes jitter from frame to frame.
SMOOTHING = 0.15
# A second unseen costs this many box sizes, so a stale track cannot steal from a fresh one.
STALENESS = 1.0

_TRACK = np.dtype(
    [
        ("number", np.int64),
        ("label", object),
        ("centre", float, 2),
        ("size", float, 2),
        ("velocity", float, 2),
        ("first_seen", float),
        ("last_seen", float),
    ]
)
Tracks = NDArray[np.void]
Indices = NDArray[np.intp]


class Tracker:
    """Follows objects by position, size and speed. It knows nothing of who or what they are."""

    def __init__(self) -> None:
        self._tracks: Tracks = np.empty(0, _TRACK)
        self._issued = 0
        self._time = 0.0

    def update(
        self, time: float, xyxy: NDArray[np.floating], labels: NDArray[np.str_]
    ) -> NDArray[np.int64]:
        """The track number of each box in the next frame, which is shown at `time` seconds."""
        # Age counts to the previous frame, so that tracks also survive in a time-lapse.
        tracks = self._tracks[self._time - self._tracks["last_seen"] <= MEMORY]
        self._time = time
        seen = np.zeros(len(xyxy), _TRACK)
        seen["label"] = labels
        seen["centre"] = (xyxy[:, :2] + xyxy[:, 2:]) / 2
        seen["size"] = np.maximum(xyxy[:, 2:] - xyxy[:, :2], 1e-6)
        seen["first_seen"] = seen["last_seen"] = time

        old, new = _cheapest_first(*_candidates(tracks, seen, time))
        seen["number"][new] = tracks["number"][old]
        seen["first_seen"][new] = tracks["first_seen"][old]
        seen["velocity"][new] = _velocities(tracks[old], seen["centre"][new], time)

        arrivals = np.flatnonzero(seen["number"] == 0)
        seen["number"][arrivals] = self._issued + 1 + np.arange(len(arrivals))
        self._issued += len(arrivals)
        self._tracks = np.concatenate([seen, np.delete(tracks, old)])
        return seen["number"].copy()


def _candidates(
    tracks: Tracks, seen: Tracks, time: float
) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """The pairs of a track and a box that may be one object, and the cost of each."""
    unseen = time - tracks["last_seen"]
    expected = tracks["centre"] + tracks["velocity"] * np.minimum(unseen, MEMORY)[:, None]
    # An object may also have stopped or turned back, so it is sought where it was last seen too.
    ends = np.stack([expected, tracks["centre"]])

    # Only boxes in a track's own column are compared with it, which keeps crowds cheap.
    order = np.argsort(seen["centre"][:, 0], kind="stable")
    across, reach = seen["centre"][order, 0], REACH * tracks["size"][:, 0]
    starts = np.searchsorted(across, ends[..., 0].min(axis=0) - reach, "left")
    counts = np.searchsorted(across, ends[..., 0].max(axis=0) + reach, "right") - starts
    old = np.repeat(np.arange(len(tracks)), counts)
    new = order[np.arange(len(old)) + (starts + counts - np.cumsum(counts))[old]]

    sizes = tracks["size"][old]
    distances = np.linalg.norm((seen["centre"][new] - ends[:, old]) / sizes, axis=2)
    growth = np.abs(np.log(seen["size"][new] / sizes).mean(axis=1))
    possible = (
        (distances.min(axis=0) <= REACH)
        & (growth <= np.log(MOST_GROWTH))
        & (tracks["label"][old] == seen["label"][new])
    )
    costs = distances[0] + growth + STALENESS * unseen[old]
    return old[possible], new[possible], costs[possible]


def _cheapest_first(
    old: Indices, new: Indices, costs: NDArray[np.float64]
) -> tuple[list[int], list[int]]:
    """Choose pairs in order of cost, using each track and each box at most once."""
    order = np.argsort(costs, kind="stable")
    box_of: dict[int, int] = {}
    taken = set()
    for track, box in zip(old[order].tolist(), new[order].tolist(), strict=True):
        if track not in box_of and box not in taken:
            box_of[track] = box
            taken.add(box)
    return list(box_of), list(box_of.values())


def _velocities(tracks: Tracks, centres: NDArray[np.float64], time: float) -> NDArray[np.float64]:
    """Each track's velocity, averaged with its step to `centres`."""
    history = np.minimum(tracks["last_seen"] - tracks["first_seen"], SMOOTHING)[:, None]
    travelled = tracks["velocity"] * history + centres - tracks["centre"]
    velocities: NDArray[np.float64] = travelled / (history + time - tracks["last_seen"][:, None])
    return velocities
