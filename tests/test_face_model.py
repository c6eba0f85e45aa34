"""The bundled model on the public test sets. The bounds sit a little under its figures."""

import numpy as np
import pytest

from haar_rs import Detector, evaluate
from haar_rs.model.poses import wrapped


def report_on(shared, name, **options):
    return evaluate(Detector.faces(), shared / "test" / f"{name}.csv", min_size=24, **options)


@pytest.mark.parametrize(
    ("name", "options", "false_alarms", "least_recall"),
    [
        ("fddb", {}, 29, 88),
        ("cmu-frontal", {}, 10, 93),
        ("cmu-frontal", {"thorough": True}, 57, 96),
        ("cmu-frontal", {"max_yaw": 20, "max_roll": 15}, 10, 88),
        ("wider-profile", {}, 34, 73),
        ("cmu-rotated", {"max_roll": 180}, 10, 95),
    ],
)
def test_recall(shared, name, options, false_alarms, least_recall):
    assert report_on(shared, name, **options).recall_at(false_alarms) >= least_recall


def test_the_default_threshold(shared):
    point = evaluate(Detector.faces(), shared / "test" / "fddb.csv").operating_point
    assert point.recall >= 91.5
    # Most of these are real heads that FDDB does not label.
    assert point.false_alarms <= 120


def test_roll_agrees_with_the_landmarks(shared):
    errors = [
        abs(wrapped(roll - match.photo.rolls[box]))
        for match in report_on(shared, "cmu-rotated", max_roll=180).matches
        for box, roll in zip(match.true_box, match.roll, strict=True)
        if box >= 0
    ]
    assert len(errors) > 200
    assert np.median(errors) <= 7
