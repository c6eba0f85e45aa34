"""Track numbers stay with objects that move, cross and vanish for a moment."""

import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from haar_rs.video.tracking import Tracker


def update(tracker, time, centres, size=40, labels=None):
    centres = np.array(centres, np.float32).reshape(-1, 2)
    xyxy = np.hstack([centres - size / 2, centres + size / 2])
    return tracker.update(time, xyxy, np.array(labels or ["face"] * len(centres), str)).tolist()


def test_objects_that_cross_keep_their_numbers_in_any_order():
    tracker, random = Tracker(), np.random.default_rng(0)
    assert update(tracker, 0, [(0, 100), (300, 104)]) == [1, 2]
    for step in range(1, 40):
        places = np.array([(8 * step, 100), (300 - 8 * step, 104)]) + random.normal(0, 1, (2, 2))
        order = random.permutation(2)
        assert update(tracker, step / 25, places[order]) == list(order + 1)


def test_a_moving_object_is_found_again_after_being_hidden():
    tracker = Tracker()
    for step in range(40):
        places = [] if 10 <= step < 30 else [(10 * step, 50)]
        assert update(tracker, step / 25, places) == [1] * len(places)


def test_an_object_may_turn_back_while_hidden():
    tracker = Tracker()
    for step in range(30):
        update(tracker, step / 25, [(10 * step, 50)] if step < 10 else [])
    assert update(tracker, 30 / 25, [(85, 50)]) == [1]


def test_a_number_is_retired_after_a_second_unseen():
    tracker = Tracker()
    for step in range(30):
        update(tracker, step / 25, [] if step else [(50, 50)])
    assert update(tracker, 30 / 25, [(50, 50)]) == [2]


def test_a_time_lapse_keeps_its_tracks():
    tracker = Tracker()
    assert [update(tracker, 5 * step, [(50 + step, 50)]) for step in range(4)] == [[1]] * 4


def test_another_place_size_or_label_is_another_object():
    tracker = Tracker()
    assert update(tracker, 0.0, [(50, 50)]) == [1]
    assert update(tracker, 0.1, [(50, 120)]) == [2]
    assert update(tracker, 0.2, [(50, 50)], size=100) == [3]
    assert update(tracker, 0.3, [(50, 50)], labels=["sign"]) == [4]
    assert update(tracker, 0.4, [(50, 50)]) == [1]


@given(st.lists(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), max_size=8)))
def test_no_frame_repeats_a_number_and_none_is_skipped(frames):
    tracker, issued = Tracker(), set()
    for step, places in enumerate(frames):
        numbers = update(tracker, step / 25, places)
        assert len(set(numbers)) == len(places)
        issued.update(numbers)
    assert issued == set(range(1, len(issued) + 1))


def test_a_crowd_is_not_compared_pair_by_pair():
    tracker, crowd = Tracker(), 45 * np.mgrid[:100, :50].reshape(2, -1).T
    numbers = update(tracker, 0, crowd)
    tracemalloc.start()
    again = update(tracker, 0.04, crowd + 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert again == numbers
    assert peak < 4 * len(crowd) ** 2
