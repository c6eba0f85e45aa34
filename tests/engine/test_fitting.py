"""The training kernels: table fitting, the feature search and augmentation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.running import everywhere
from haar_rs import _core
from haar_rs.model import NEVER, Cascade, Channel
from haar_rs.model.channels import Bank, boxes
from haar_rs.training.config.plan import Fitting
from haar_rs.training.data.patches import PatchShape
from random_models import SHAPES, generators, pick, picture
from reference.features import plane_bins
from reference.fitting import unrounded_table
from reference.layers import table_indices


@given(generators, st.sampled_from(SHAPES), st.sampled_from([1, 7, 255, 257, 3000]), st.booleans())
def test_tables(random, shape, count, regression):
    fitting = Fitting(
        *shape,
        scale=pick(random, [16.0, 100.0]),
        shrinkage=random.uniform(0.1, 1),
        smoothing=pick(random, [0.0, 0.3]),
        prior=random.uniform(0.5, 3),
        largest_entry=pick(random, [31, 127]),
        residual_limit=0.7 if regression else None,
    )
    indices = random.integers(2 ** (shape[0] * shape[1]), size=(4, count), dtype=np.uint8)
    targets = np.float32(np.sin(indices.astype(float)).sum(axis=0) + random.normal(size=count))
    importance = random.uniform(0.1, 3, count).astype(np.float32)
    scores = random.integers(-60, 60, count, np.int32)
    state = targets, importance, scores
    tables = everywhere(lambda _: _core.fit_tables(fitting, state, indices)[0])
    for table, row in zip(tables, indices, strict=True):
        exact = unrounded_table(fitting, targets, importance, scores, row)
        assert abs(table - exact).max() < 0.505
        scores = scores + table[row]
    np.testing.assert_array_equal(_core.fit_tables(fitting, state, indices)[1], scores)


@pytest.mark.parametrize(("features", "bits", "lean"), [(1, 4, True), (2, 3, False), (3, 2, False)])
def test_the_search_finds_a_planted_mark(features, bits, lean):
    random, bank = np.random.default_rng(0), Bank(boxes(["grey", "across"], [(2, 2), (4, 4)]))
    window, count = bank.window((6, 6), margin=0), 2112
    patches = random.integers(100, 140, (count, 12, 12), np.uint8)
    marked = random.random(count) < 0.5
    patches[marked, 4:8, 2:6] += 40
    state = np.float32(2.0 * marked - 1), np.ones(count, np.float32), np.zeros(count, np.int32)
    fitting = Fitting(features, bits, scale=16, shrinkage=0.5, lean=lean, candidates=60)

    def search(threads):
        pool = _core.Pool()
        pool.fill(window, bank.taps(window.cells), patches, threads)
        return pool.search(fitting, state, 2, 1, threads)

    tables = np.zeros((2, 2 ** (features * bits)), np.int8)
    cascade = Cascade(everywhere(search), bits, tables, np.int32([2]), np.int16([NEVER]))
    indices = table_indices(cascade, plane_bins(window, cascade, patches)).reshape(2, count)
    (first, second), _ = _core.fit_tables(fitting, state, indices.astype(np.uint8))
    assert np.mean((first[indices[0]] + second[indices[1]] > 0) == marked) > 0.98


SHAPE = PatchShape((14, 10), (8, 8), (Channel("cb"), Channel("cr"), Channel("luma", 2.2)))
# No cover, blur or tone, full light, no noise, far edges, no sketch, and the same colours.
NO_CHANGE = np.array([*[0] * 8, 1, 0, 0, 0, *[1e4] * 4, 0, 1, 0, 0, 0, 1, 0])


def augmented(patches, rows):
    rows = np.broadcast_to(rows, (len(patches), len(NO_CHANGE))).astype(np.float32, order="C")

    def call(threads):
        out = patches.copy()
        _core.augment_patches(SHAPE, out, rows, patches[::-1].copy(), 3, threads)
        return out

    return everywhere(call)


def test_augmentation_is_the_same_everywhere_and_none_changes_nothing():
    random = np.random.default_rng(1)
    patches = picture(random, *SHAPE.empty(1100).shape)
    np.testing.assert_array_equal(augmented(patches, NO_CHANGE), patches)
    spans = [1100, 7, 5, 5, 5, 2, 2, 0.5, 0.2, 0.3, 0.3, 9, 9, 9, 9, 9, 40, *[0.5] * 6]
    rows = NO_CHANGE % 1e4 + random.random((len(patches), len(spans))) * spans
    rows[::2, 16] = 0
    assert (augmented(patches, rows) != patches).any(axis=1).all()


def test_a_change_of_colour_changes_only_the_chroma():
    patches = picture(np.random.default_rng(2), *SHAPE.empty(5).shape)
    grey, cb, cr, wide = np.split(patches, [140, 175, 210], axis=1)
    exchanged = augmented(patches, [*NO_CHANGE[:17], 0, 1, 0, 1, 0, 0])
    np.testing.assert_array_equal(exchanged, np.hstack([grey, cr, cb, wide]))
    greyed = augmented(patches, [*NO_CHANGE[:17], *[0] * 6])
    np.testing.assert_array_equal(greyed, np.hstack([grey, np.full((5, 70), 128), wide]))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_cover_shows_inside_its_ellipse_or_with_negative_radii_outside(sign):
    patches = np.repeat(np.array([[0], [200]], np.uint8), SHAPE.empty(1).shape[1], axis=1)
    covered = augmented(patches, [0, 0, 0, 4 * sign, 4 * sign, *NO_CHANGE[5:]])
    grey = covered[0, :140].reshape(SHAPE.pixels[::-1])
    middle, corner = grey[grey.shape[0] // 2, grey.shape[1] // 2], grey[0, 0]
    assert [middle, corner] == [200, 0][::sign]
