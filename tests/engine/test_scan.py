"""The screen against a reference that scans whole levels, so tiles must change nothing."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.running import (
    EVERYTHING,
    assert_nearly_the_same,
    candidates,
    core_pyramid,
    detections,
    in_order,
)
from haar_rs import Detector, _core
from haar_rs.model import Merging
from haar_rs.model.channels import CHANNELS, Bank, boxes
from random_models import (
    KINDS,
    colour_picture,
    generators,
    pick,
    picture,
    random_cascade,
    random_model,
    with_screen,
)
from reference.octaves import pyramid_of
from reference.reporting import report
from reference.scan import scan

SHORTCUTS = list(product([False, True], repeat=2))


def unmerged_model(random, kind, passing):
    """Each view has its own label and neighbours overlap too little, so every hit is reported."""
    model = random_model(random, kind, passing, views=3, labels=3, colour=True)
    return with_screen(model, merging=Merging(overlap=0.9))


def assert_same_hits(model, pixels, sizes):
    expected = scan(model.screen, pyramid_of(pixels), sizes)
    found = candidates(model, pixels, sizes, screen_only=True)
    np.testing.assert_array_equal(in_order(found), in_order(expected))
    return expected


def assert_same_detections(model, pixels, sizes, shortcuts, wanted=EVERYTHING, blue_first=False):
    hits = scan(model.screen, pyramid_of(pixels, blue_first), sizes, *shortcuts)
    expected = in_order(report(model, hits, pixels.shape[1::-1], sizes, wanted))
    found = detections(model, pixels, sizes, wanted, shortcuts, blue_first)
    assert (np.diff(found[:, 6]) <= 0).all()
    # One unit of a table moves a score by far more than this.
    np.testing.assert_allclose(in_order(found), expected, rtol=1e-6, atol=0)
    return expected


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=20)
@given(random=generators)
def test_hits_at_awkward_sizes(kind, random):
    model = random_model(random, kind)
    grey = picture(random, *np.exp(random.uniform(0.5, 4.7, 2)).astype(int))
    least = model.screen.object_size * random.uniform(0.5, 2)
    assert_same_hits(model, grey, (least, least * pick(random, [1, 1.1, 3, np.inf])))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(411, 23), (21, 701), (203, 333)])
def test_hits_across_tiles(kind, shape):
    random = np.random.default_rng(shape)
    model = random_model(random, kind, views=2)
    sizes = 0.7 * model.screen.object_size, np.inf
    assert len(assert_same_hits(model, picture(random, *shape), sizes)) > 100


@settings(max_examples=25)
@given(generators, st.sampled_from(KINDS[:2]), st.booleans())
def test_a_screen_with_chroma_in_colour_and_in_grey(random, kind, in_colour):
    model = random_model(random, kind, colour=True)
    shape = np.exp(random.uniform(1.5, 4.7, 2)).astype(int)
    pixels = colour_picture(random, *shape) if in_colour else picture(random, *shape)
    assert_same_hits(model, pixels, (model.screen.object_size * random.uniform(0.5, 2), np.inf))


@pytest.mark.parametrize("shape", [(411, 23), (21, 701)])
def test_chroma_across_tiles(shape):
    random = np.random.default_rng(shape)
    model = random_model(random, views=2, colour=True)
    sizes = 0.7 * model.screen.object_size, np.inf
    assert len(assert_same_hits(model, colour_picture(random, *shape), sizes)) > 100


@pytest.mark.parametrize("kind", KINDS[:2])
@settings(max_examples=10)
@given(random=generators)
def test_planes_that_are_skipped_or_fused_change_nothing(kind, random):
    """A short cascade reads few of these planes, among them pairs that edges are made from."""
    local = [name for name in CHANNELS if not name.startswith(("wide", "far", "aspect"))]
    window = Bank(boxes(local, [(2, 2)])).window((7, 6))
    model = random_model(random, kind, views=1, labels=1)
    view = replace(model.screen.views[0], cascade=random_cascade(random, window, kind, 0.3))
    model = with_screen(model, window=window, views=(view,))
    assert len(assert_same_hits(model, colour_picture(random, 40, 50), (8, 20)))


def test_lean_and_general_views_in_one_screen():
    random = np.random.default_rng(6)
    model = random_model(random, "lean")
    first, *others = model.screen.views
    doubled = replace(first.cascade, tables=first.cascade.tables * 4)
    model = with_screen(model, views=(*others, replace(first, cascade=doubled)))
    assert len(assert_same_hits(model, picture(random, 50, 70), (10, 40))) > 100


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("level", [0, 255])
def test_flat_images(kind, level):
    model = random_model(np.random.default_rng(7), kind, passing=1)
    assert len(assert_same_hits(model, np.full((31, 40), level, np.uint8), (10, 40))) > 100


@settings(max_examples=30)
@given(generators, st.sampled_from(KINDS), st.sampled_from(SHORTCUTS))
def test_shortcuts_and_what_is_reported(random, kind, shortcuts):
    model = unmerged_model(random, kind, 0.2)
    height, width = random.integers(10, 80, 2)
    pixels = colour_picture(random, height, width, pick(random, [3, 4]))
    least = model.screen.object_size * random.uniform(0.7, 2)
    sizes = least, least * pick(random, [1, 2, np.inf])
    wanted = pick(random, [EVERYTHING, (25.0, 100.0, 0.0), (90.0, 180.0, 0.45)])
    assert_same_detections(model, pixels, sizes, shortcuts, wanted, bool(random.integers(2)))


@settings(max_examples=20)
@given(generators, st.sampled_from(KINDS), st.sampled_from(SHORTCUTS))
def test_later_levels_with_their_own_step_and_a_head_start(random, kind, shortcuts):
    later = {"later_scale_step": random.uniform(1.3, 2), "leniency": random.uniform(0, 1)}
    model = with_screen(unmerged_model(random, kind, 0.1), **later)
    pixels, least = colour_picture(random, 60, 70), model.screen.object_size
    assert_same_detections(model, pixels, (least, pick(random, [3 * least, np.inf])), shortcuts)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "classic"])
def test_levels_under_the_usual_size_start_with_a_handicap(kind):
    random = np.random.default_rng(12)
    model, grey = unmerged_model(random, kind, 0.2), picture(random, 60, 70)
    sizes = model.screen.object_size, np.inf
    wanted = EVERYTHING._replace(usual_size=3 * sizes[0])
    thrifty = with_screen(model, small_thrift=0.1)
    hits = scan(thrifty.screen, pyramid_of(grey), sizes, usual_size=wanted.usual_size)
    found = detections(thrifty, grey, sizes, wanted)
    assert 0 < len(found) < len(detections(model, grey, sizes, wanted))
    assert_nearly_the_same(found, report(thrifty, hits, (70, 60), sizes, wanted))


@pytest.mark.parametrize("kind", KINDS)
def test_shortcuts_across_tiles(kind):
    random = np.random.default_rng(8)
    model = with_screen(unmerged_model(random, kind, 0.2), first_layers=2)
    grey, sizes = picture(random, 407, 45), (model.screen.object_size,) * 2
    counts = {len(assert_same_detections(model, grey, sizes, each)) for each in SHORTCUTS}
    assert len(counts) == len(SHORTCUTS)


@pytest.mark.parametrize("pool", [1, 2, 3, 8])
@pytest.mark.parametrize("shape", [(45, 407), (407, 45)])
def test_pools_join_views_that_differ_in_yaw_alone_and_tiles_split_none(pool, shape):
    random = np.random.default_rng(11)
    model = unmerged_model(random, "lean", 0.1)
    first, second, third = model.screen.views
    turned = replace(first, cascade=second.cascade, pose=replace(first.pose, yaw=33))
    rolled = replace(turned, pose=replace(first.pose, roll=first.pose.roll / 2 + 50))
    model = with_screen(model, views=(first, third, turned, rolled))
    grey, sizes = picture(random, *shape), (model.screen.object_size,) * 2
    pooled = with_screen(model, pool=pool)
    found = candidates(pooled, grey, sizes, screen_only=True)
    assert 0 < len(found) < len(candidates(model, grey, sizes, screen_only=True))
    assert_nearly_the_same(found, scan(pooled.screen, pyramid_of(grey), sizes))


def test_a_view_skips_the_levels_under_its_own_size_unless_the_caller_gives_one():
    random = np.random.default_rng(10)
    model, grey = unmerged_model(random, "lean", 0.2), picture(random, 60, 70)
    screen, sizes = model.screen, (model.screen.object_size, np.inf)
    first, second, third = screen.views
    limited = with_screen(model, views=(first, replace(second, min_size=2 * sizes[0]), third))

    hits = scan(screen, pyramid_of(grey), sizes)
    level_sizes = hits[:, 2] / second.box[0] * screen.object_size
    is_skipped = (hits[:, 7] == 1) & (level_sizes * screen.scale_step**0.5 < 2 * sizes[0])
    assert 0 < is_skipped.sum() < (hits[:, 7] == 1).sum()
    for own_sizes, kept in (True, hits[~is_skipped]), (False, hits):
        wanted = EVERYTHING._replace(own_sizes=own_sizes)
        expected = in_order(report(model, kept, (70, 60), sizes, wanted))
        found = in_order(detections(limited, grey, sizes, wanted))
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=0)


def test_only_the_chosen_views_are_searched_and_mining_thins_evenly():
    random = np.random.default_rng(9)
    model, grey = unmerged_model(random, "lean", 0.2), picture(random, 40, 50)
    everything = candidates(model, grey, (10, 30), screen_only=True)
    scans = [(core_pyramid(grey), (10, 30), views) for views in ([0, 2], [1], [])]
    found = _core.Engine(model).mine(scans, True, 10, 2)
    for (rows, count), (_, _, views) in zip(found, scans, strict=True):
        own = everything[np.isin(everything[:, 7], views)]
        assert count == len(own)
        middles = np.arange(1, 20, 2) * count // 20 if count else []
        np.testing.assert_array_equal(rows[:, :8], own[middles])
        # Each view has the label of its own number.
        np.testing.assert_array_equal(rows[:, 8], rows[:, 7])


@settings(max_examples=15)
@given(generators, st.sampled_from([(), (3,), (4,)]))
def test_strides_change_nothing(random, channels):
    detector = Detector.from_model(random_model(random, colour=True))
    whole = random.integers(256, size=(90, 130, *channels), dtype=np.uint8)
    rows, columns = slice(3, -3), slice(None, None, pick(random, [-2, -1, 3]))
    for view in whole[rows, columns], whole[columns, rows], whole.swapaxes(0, 1), whole[..., ::-1]:
        found, expected = (detector.detect(each, min_score=0) for each in (view, view.copy()))
        np.testing.assert_array_equal(found.xyxy, expected.xyxy)
        np.testing.assert_array_equal(found.scores, expected.scores)
