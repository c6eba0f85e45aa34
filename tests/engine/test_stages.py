"""Shared judges, the labeller, aligners, hints and the rules for reporting."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.running import EVERYTHING, assert_nearly_the_same, candidates, detections
from haar_rs import Detector
from haar_rs.model import Label, Merging, Regression, Reporting
from portraits import detections as made_up
from random_models import (
    colour_picture,
    constant_judge,
    constant_regression,
    generators,
    hints_only,
    pick,
    picture,
    random_judge,
    random_model,
    random_regressor,
    random_window,
    shared_model,
    with_judges,
    with_screen,
)
from reference.judges import apply_judge
from reference.octaves import pyramid_of
from reference.reporting import Wanted, promising, report
from reference.scan import UNLABELLED

BLANK = np.zeros((100, 200), np.uint8)


@settings(max_examples=10)
@given(generators)
def test_shared_judges_get_only_the_candidates_that_have_no_label(random):
    model, pixels, sizes = shared_model(random), colour_picture(random, 36, 44), (12, np.inf)
    before = candidates(replace(model, judges=()), pixels, sizes)
    is_open, pyramid = before[:, 7] == UNLABELLED, pyramid_of(pixels, evens_exposure=True)
    expected = np.vstack([before[~is_open], apply_judge(model.judges[0], pyramid, before[is_open])])
    assert_nearly_the_same(candidates(model, pixels, sizes), expected)


def assert_same_report(model, pixels, sizes, wanted):
    pyramid = pyramid_of(pixels, evens_exposure=model.evens_exposure)
    passed = candidates(model, pixels, sizes)
    expected = report(model, passed, pixels.shape[1::-1], sizes, wanted, pyramid)
    found = detections(model, pixels, sizes, wanted)
    assert (np.diff(found[:, 6]) <= 0).all()
    assert_nearly_the_same(found, expected)
    return found


@settings(max_examples=20)
@given(generators, st.booleans(), st.sampled_from([1, 4]))
def test_labels_landmarks_and_reporting(random, has_labeller, dimming):
    model = shared_model(random)
    model = model if has_labeller else replace(model, labeller=None)
    wanted = pick(
        random,
        [EVERYTHING, Wanted(90, 100, 0.1, True, 20), Wanted(usual_size=30, penalty_share=0.6)],
    )
    pixels = colour_picture(random, *random.integers(24, 44, 2)) // dimming
    assert_same_report(model, pixels, (12, pick(random, [16, np.inf])), wanted)


def test_more_looks_than_a_large_window_has_lanes():
    random = np.random.default_rng(3)
    window = random_window(random, False, 100, 110, with_channels=True)
    regressor = random_regressor(random, window, ["x", "pitch", "landmark 2 y"])
    looks = tuple(map(tuple, random.uniform(-0.3, 0.3, (20, 6)).tolist()))
    aligner = Regression(window, (200.0, 200.0), True, regressor, looks)
    model = hints_only(Label("a", (constant_judge(),), aligners=(aligner,)))
    pixels, rows = colour_picture(random, 60, 60), np.float32([[30, 30, 40, 40, 0, 0, 0, 0]])
    found = detections(model, pixels, (6, np.inf), near=np.float32([[10, 10, 50, 50, 0, 0, 0]]))
    expected = report(model, rows, (60, 60), (6, np.inf), EVERYTHING, pyramid_of(pixels))
    assert_nearly_the_same(found, expected)


def test_more_objects_than_a_batch_holds():
    random = np.random.default_rng(0)
    model = with_judges(replace(shared_model(random), judges=()), lambda label: ())
    found = assert_same_report(model, colour_picture(random, 24, 300), (14, 14), EVERYTHING)
    assert len(found) > 64 and set(found[:, 7]) == {0, 1, 2}


@settings(max_examples=15)
@given(generators, st.booleans())
def test_hints_are_judged_like_candidates_with_no_evidence(random, is_shared):
    judge, pixels = random_judge(random, with_channels=True), colour_picture(random, 50, 60)
    model = hints_only(Label("a"), Label("b"), judges=(judge,) * is_shared)
    model = model if is_shared else with_judges(model, lambda label: [judge])
    rows = np.zeros((8, 8), np.float32)
    rows[:, :6] = random.integers([0, 0, 8, 8, -179, -90], [60, 50, 30, 30, 180, 90], (8, 6))
    rows[:, 7] = random.integers(2, size=8)
    halves = rows[:, 2:4] / 2
    near = np.column_stack([rows[:, :2] - halves, rows[:, :2] + halves, rows[:, [4, 5, 7]]])
    rows[:, 7] = UNLABELLED if is_shared else rows[:, 7]
    passed = apply_judge(judge, pyramid_of(pixels), rows)
    expected = report(model, passed, (60, 50), (6, np.inf), EVERYTHING)
    assert_nearly_the_same(detections(model, pixels, (6, np.inf), near=near.copy()), expected)


def seen_at(model, boxes, labels="a", image=BLANK, **options):
    """What a model with no screen reports of some hints."""
    near = made_up(boxes, labels=labels)
    return Detector.from_model(model).detect(image, near=near, min_score=0, **options)


def test_a_hint_needs_a_judge_and_a_label_of_the_model():
    model, boxes = hints_only(Label("a", (constant_judge(),)), Label("b")), [[10, 10, 40, 50]] * 3
    found = seen_at(model, boxes, ["other", "b", "a"])
    assert found.labels.tolist() == ["a"] and found.xyxy.tolist() == boxes[:1]
    assert len(seen_at(model, [])) == len(seen_at(model, [[np.nan, 0, 9, 9], [9, 9, 0, 0]])) == 0


def test_no_hints_change_nothing():
    random = np.random.default_rng(1)
    detector, grey = Detector.from_model(random_model(random, judges=1)), picture(random, 60, 60)
    found = detector.detect(grey, min_score=0)
    assert len(found) and detector.detect(grey, min_score=0, near=found[:0]) == found


def test_a_likely_second_label_is_reported_under_a_half_and_an_unlikely_one_is_not():
    labeller = constant_regression([("label", 0), ("label", 1), ("label", -9)])
    model = hints_only(*map(Label, "abc"), judges=(constant_judge(logit=30),), labeller=labeller)
    found = seen_at(model, [[10, 10, 40, 40]])
    assert found.labels.tolist() == ["b", "a"]
    np.testing.assert_allclose(found.scores, [1, 0.99 / (1 + np.e)], atol=1e-4)


def test_a_labels_own_least_size_applies_unless_the_caller_gives_one():
    labels, labeller = (Label("a"), Label("b", min_size=40)), [("label", 0), ("label", 9)]
    model = hints_only(*labels, judges=(constant_judge(),), labeller=constant_regression(labeller))
    small, large = [[10, 10, 30, 30]], [[10, 10, 50, 50]]
    assert seen_at(model, small).labels.tolist() == ["a"]
    assert seen_at(model, large).labels.tolist() == ["b"]
    assert seen_at(model, small, min_size=15).labels.tolist() == ["b"]


def reported(boxes, min_size=None, image=BLANK, size_share=0.0, expect_small=False, **rules):
    model = hints_only(Label("a", (constant_judge(),)), reporting=Reporting(**rules))
    model = replace(model, defaults=replace(model.defaults, min_size_share=size_share))
    return seen_at(model, boxes, image=image, min_size=min_size, expect_small=expect_small)


@pytest.mark.parametrize(("keeps_shape", "sides"), [(True, [50, 20]), (False, [40, 20])])
def test_a_box_a_little_under_the_least_size_grows(keeps_shape, sides):
    (box,) = reported([[50, 50, 90, 66]], 20, keeps_shape=keeps_shape).xyxy
    np.testing.assert_allclose(box[2:] - box[:2], sides)


@pytest.mark.parametrize(("most_outside", "count"), [(0.2, 0), (0.5, 1), (0.7, 2)])
def test_how_much_of_a_box_may_lie_outside(most_outside, count):
    assert len(reported([[-12, 9, 18, 39], [188, 59, 218, 89]], most_outside=most_outside)) == count


@pytest.mark.parametrize(
    ("shape", "usual_size", "share"),
    [
        ((100, 200), 60, 0),
        ((2160, 7680), 60, 0),
        ((4320, 4320), 60 / 3**0.5, 0.001),
        ((100, 256), 240, 0.001),
    ],
)
def test_an_object_under_the_usual_size_needs_more_evidence(shape, usual_size, share):
    boxes, image = [[10, 10, 70, 70], [110, 10, 125, 25]], np.zeros(shape, np.uint8)
    found = reported(boxes, None, image, share, small_penalty=0.5, usual_size=usual_size)
    np.testing.assert_allclose(found.scores, [0.5, 1 / (1 + np.exp(0.5 * 2))], atol=1e-5)


def test_a_small_object_needs_less_where_small_ones_are_expected():
    boxes, rules = [[10, 10, 70, 70], [110, 10, 125, 25]], {"small_penalty": 0.5, "usual_size": 60}
    found = reported(boxes, expect_small=True, **rules)
    np.testing.assert_allclose(found.scores, [0.5, 1 / (1 + np.exp(0.65 * 0.5 * 2))], atol=1e-5)


@pytest.mark.parametrize(
    ("neighbour", "logit", "gain"),
    [
        ([100, 10, 120, 30], 15, 3),
        ([100, 10, 120, 30], 10, 1.5),
        ([100, 34, 120, 54], 15, 2.25),
        ([100, 10, 120, 30], 5, 0),
        ([100, 60, 120, 80], 15, 0),
        ([100, 0, 140, 40], 15, 0),
        ([25, 10, 45, 30], 15, 0),
    ],
    ids=["clear", "less clear", "lower", "doubtful", "far below", "larger", "overlapping"],
)
def test_a_clear_object_vouches_for_one_of_its_size_beside_it(neighbour, logit, gain):
    label = Label("a", (constant_judge(logit=logit),), slope=0.1)
    model = hints_only(label, reporting=Reporting(company=3))
    found = seen_at(model, [[10, 10, 30, 30], neighbour])
    assert len(found) == 2
    np.testing.assert_allclose(found.scores, 1 / (1 + np.exp(-0.1 * (logit + gain))), atol=1e-5)


@settings(max_examples=10)
@given(generators)
def test_small_lone_candidates_need_more_to_go_on_to_each_judge(random):
    model = random_model(random, labels=1, judges=2, passing=0.05)
    pixels, sizes, wanted = colour_picture(random, 40, 60), (10, np.inf), Wanted(usual_size=24)
    # The floors lie so far down that the stronger candidates count as clear.
    screen, *judges = (
        replace(stage, merging=replace(stage.merging, floor=-6.0))
        for stage in (model.screen, *model.labels[0].judges)
    )
    model = replace(model, screen=screen, reporting=Reporting(small_thrift=random.uniform(2, 6)))
    pyramid, left = pyramid_of(pixels), candidates(with_judges(model, lambda _: ()), pixels, sizes)
    model = with_judges(model, lambda _: judges)
    for number, judge in enumerate(judges, 1):
        left = apply_judge(judge, pyramid, promising(model, left, -6, wanted.usual_size, number))
    expected = report(model, left, (60, 40), sizes, wanted)
    assert_nearly_the_same(detections(model, pixels, sizes, wanted), expected)


@pytest.mark.parametrize(
    ("logit", "others", "count"),
    [(6.1, [], 1), (5.9, [], 0), (5.9, [[100, 10, 120, 30]], 2), (5.9, [[100, 70, 120, 90]], 0)],
    ids=["strong", "weak", "in company", "far from company"],
)
def test_a_neighbour_waives_a_small_candidates_margin(logit, others, count):
    first = replace(constant_judge(logit=logit), merging=Merging(0.9, floor=0))
    model = hints_only(Label("a", (first, constant_judge())), reporting=Reporting(small_thrift=3))
    near = np.array([[*box, 0, 0, 0] for box in [[10, 10, 30, 30], *others]], np.float32)
    assert len(detections(model, BLANK, (8, np.inf), Wanted(usual_size=40), near=near)) == count


def test_a_model_reads_colour_if_any_of_its_stages_does():
    random = np.random.default_rng(2)
    grey, colour = random_model(random), random_model(random, colour=True)
    judge = replace(constant_judge(), window=colour.screen.window)
    aligner = replace(constant_regression([("label", 0)] * 2), window=colour.screen.window)
    variants = [
        with_screen(grey, window=colour.screen.window, views=()),
        with_judges(grey, lambda label: [judge]),
        replace(grey, judges=(judge,)),
        replace(grey, labeller=aligner),
        replace(grey, labels=(grey.labels[0], Label("b", aligners=(aligner,)))),
    ]
    assert not Detector.from_model(grey).uses_colour
    assert all(Detector.from_model(model).uses_colour for model in variants)
