"""Gradient descent: its kernels, and what its three losses can learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.running import everywhere
from haar_rs import _core
from haar_rs.model import Output
from haar_rs.model.channels import Bank, boxes
from haar_rs.training.config.plan import Descent
from haar_rs.training.planning.common import PAIR_TABLES, as_regression
from haar_rs.training.progress import Progress
from haar_rs.training.stages.boosting import TableBooster
from haar_rs.training.stages.descent import Descender, Lesson
from haar_rs.training.stages.losses import Experts, Labels, Quantities, pooled
from random_models import generators
from reference.descent import descended, sums

BANK, CELLS = Bank(boxes(["grey"], [(2, 2)])), (4, 4)
SCHEDULE = Descent(96, PAIR_TABLES, rounds=12, samples=2048, passes=2, batch=128)


@given(generators, st.sampled_from([0, 1, 3, 130]), st.sampled_from([1, 70]))
def test_the_kernels(random, length, count):
    tables = random.standard_normal((length, 64, 8), np.float32)
    indices = random.integers(64, size=(length, count + 5), dtype=np.uint8)
    slopes = random.standard_normal((count, 8), np.float32)
    gains, own = random.random((length, 64), np.float32), indices[:, 3 : 3 + count]

    def step(threads):
        _core.descend(changed := tables.copy(), indices, 3, slopes, gains, 0.4, threads)
        return changed

    found = everywhere(lambda threads: _core.sum_tables(tables, indices, 3, count, threads))
    np.testing.assert_allclose(found, sums(tables, own), atol=1e-4)
    expected = descended(tables, own, slopes, gains, 0.4)
    np.testing.assert_allclose(everywhere(step), expected, atol=1e-4)


def test_the_kernels_refuse_arrays_that_do_not_match():
    tables, indices = np.zeros((2, 64, 8), np.float32), np.zeros((2, 4), np.uint8)
    slopes, gains = np.zeros((4, 8), np.float32), np.zeros((2, 64), np.float32)
    for call in [
        lambda: _core.sum_tables(tables, indices, 1, 4, 1),
        lambda: _core.sum_tables(tables, indices[:1], 0, 4, 1),
        lambda: _core.sum_tables(tables[:, :32].copy(), indices, 0, 4, 1),
        lambda: _core.descend(tables, indices, 2**64 - 1, slopes, gains, 0, 1),
        lambda: _core.descend(tables, indices, 0, slopes, gains[:1], 0, 1),
        lambda: _core.descend(tables[::-1], indices, 0, slopes, gains, 0, 1),
    ]:
        with pytest.raises(ValueError):
            call()


def patches_of(levels):
    return levels.clip(0, 255).astype(np.uint8).reshape(-1, *CELLS).repeat(2, 1).repeat(2, 2)


def trained(schedule, loss, make, start=None):
    booster = TableBooster(BANK.window(CELLS, 0), BANK.taps(CELLS), 1)
    descender = Descender(schedule, loss, booster, np.random.default_rng(0), start)
    descender.train(make, Progress())
    # What is saved is what is measured.
    return Descender(schedule, loss, booster, np.random.default_rng(0), descender.finished())


def kinds_of_object(count):
    """Samples of `count` patterns, each blurred by noise."""
    random = np.random.default_rng(1)
    patterns = random.choice([-35, 35], (count, 16))

    def make():
        kinds = random.integers(count, size=2048)
        levels = 128 + patterns[kinds] + random.normal(0, 12, (2048, 16))
        return Lesson(patches_of(levels), kinds, np.ones(2048, np.float32))

    return make


@pytest.mark.parametrize("count", [2, 11])
def test_labels_are_told_apart(count):
    make = kinds_of_object(count)
    model, unseen = trained(SCHEDULE, Labels(count), make), make()
    assert np.mean(model.values(unseen.patches).argmax(axis=1) == unseen.targets) > 0.98


def test_experts_share_out_the_looks_of_an_object():
    objects, random = kinds_of_object(6), np.random.default_rng(2)

    def make():
        lesson, signs = objects(), np.tile(np.float32([1, -1]), 1024)
        lesson.patches[1::2] = patches_of(128 + random.choice([-35, 35], (1024, 16)))
        return lesson._replace(targets=signs)

    model, unseen = trained(SCHEDULE, Experts(giving_up=100), make), make()
    scores, shares = pooled(model.values(unseen.patches))
    assert np.mean(np.sign(scores) == unseen.targets) > 0.97
    assert len(set(shares[::2].argmax(axis=1))) >= 4


def test_a_quantity_is_estimated_though_half_of_its_targets_are_unknown():
    random = np.random.default_rng(3)

    def make():
        levels = 128 + random.normal(0, 25, (2048, 16))
        targets = np.float32(5 + (levels[:, [1]] - levels[:, [10]]) / 10)
        targets[::2] = np.nan
        return Lesson(patches_of(levels), targets, np.ones(2048, np.float32))

    loss, schedule = Quantities([Output("x", 3.5, 5)]), as_regression(SCHEDULE, 64, 2048)
    model, unseen = trained(schedule, loss, make), make()
    errors = model.values(unseen.patches) * 3.5 + 5 - unseen.targets
    assert np.nanmean(np.abs(errors)) < 0.9
