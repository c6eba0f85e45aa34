"""A thorough search, and the shortcut that a wide range of roll turns on."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from haar_rs import Detector, _core
from haar_rs.model import NEVER, Label, Merging
from haar_rs.model.strictness import raised, thorough
from portraits import detections as made_up
from random_models import (
    KINDS,
    constant_judge,
    generators,
    hints_only,
    pick,
    picture,
    random_model,
    shared_model,
    with_screen,
)


@settings(max_examples=15)
@given(generators)
def test_a_thorough_screen_passes_more_windows_and_the_usual_search_stays_as_it_was(random):
    model, grey = shared_model(random, pick(random, KINDS)), picture(random, 60, 70)
    pyramid = _core.Pyramid((grey, False, (70, 60), 1, None), True, False)
    usual, more = (
        _core.Engine(each).mine([(pyramid, (12, np.inf), [0, 1, 2])], True, 1, 1)[0][1]
        for each in (model, thorough(model))
    )
    assert more > usual
    detector = Detector.from_model(model)
    before = detector.detect(grey, min_score=0).scores
    expected = Detector.from_model(thorough(model)).detect(grey, min_score=0).scores
    assert np.array_equal(detector.detect(grey, min_score=0, thorough=True).scores, expected)
    assert np.array_equal(detector.detect(grey, min_score=0).scores, before)


def test_more_looks_at_the_same_evidence_leave_a_score_as_it_was():
    judge = replace(constant_judge(logit=1), carry=0.5, merging=Merging(0.4, softness=2))
    detector = Detector.from_model(hints_only(Label("a", (judge,) * 3, midpoint=1, slope=0.5)))
    image, near = np.zeros((100, 100), np.uint8), made_up([[30, 30, 70, 70]], labels="a")
    usual, careful = (detector.detect(image, near=near, thorough=each) for each in (False, True))
    assert len(usual) == 1
    np.testing.assert_allclose(careful.scores, usual.scores, atol=1e-5)


def test_only_a_last_judge_that_moves_boxes_runs_twice():
    still, moving = constant_judge(), constant_judge([("x", 0.1)])
    image, near = np.zeros((100, 100), np.uint8), made_up([[30, 30, 70, 70]], labels="a")
    for judge, moved in (still, 0), (moving, 4):
        looking = replace(judge, looks=judge.looks * 3)
        detector = Detector.from_model(hints_only(Label("a", (looking,))))
        usual, careful = (detector.detect(image, near=near, thorough=on) for on in (False, True))
        np.testing.assert_allclose(careful.xyxy - usual.xyxy, [[moved, 0, moved, 0]], atol=1e-3)


def test_a_threshold_that_rejects_nothing_cannot_be_lowered_until_it_wraps():
    cascade = random_model(np.random.default_rng(0)).screen.views[0].cascade
    lenient = replace(cascade, thresholds=np.full_like(cascade.thresholds, NEVER))
    assert set(raised(lenient, -1e6).thresholds.tolist()) == {NEVER}


@pytest.mark.parametrize(("max_roll", "is_on"), [(45, False), (180, True)])
def test_pose_estimation_is_the_default_only_past_the_models_roll(max_roll, is_on):
    random = np.random.default_rng(3)
    model = with_screen(random_model(random, passing=0.3, views=12, labels=1), first_layers=1)
    defaults = replace(model.defaults, best_view_past_roll=45.0)
    detector, grey = Detector.from_model(replace(model, defaults=defaults)), picture(random, 60, 70)
    default, same, other = (
        detector.detect(grey, min_score=0, max_roll=max_roll, pose_estimation=each)
        for each in (None, is_on, not is_on)
    )
    assert default == same != other
