"""The families of Haar features, their values, and the enlarged-detector scan."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.data import lfw_subset

import haar_rs
from haar_rs import feature_values, haar_features, mirror_features, turn_features
from haar_rs.published.families import FAMILIES
from reference import enlarged
from reference.haar import feature_value


@st.composite
def patches_and_features(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    width, height = draw(st.integers(3, 14)), draw(st.integers(3, 14))
    patches = rng.integers(0, 256, (draw(st.integers(1, 35)), height, width), np.uint8)
    patches[1::7] = 93
    features = rng.choice(haar_features("wu", (width, height)), 6)
    features[0, 0, 4] = draw(st.integers(-128, 128))
    return patches, features


@given(patches_and_features())
def test_values_match_the_reference(instruction_set, case):
    patches, features = case
    expected = [[feature_value(patch, feature) for feature in features] for patch in patches]
    np.testing.assert_allclose(feature_values(patches, features), expected, rtol=1e-6)


@given(patches_and_features(), st.integers(-4, 4))
def test_mirrored_and_turned_features_follow_their_patches(case, turns):
    patches, features = case
    window, expected = patches.shape[:0:-1], feature_values(patches, features)
    mirrored = feature_values(patches[:, :, ::-1], mirror_features(features, window))
    turned = feature_values(
        np.rot90(patches, -turns, (1, 2)), turn_features(features, window, turns)
    )
    assert np.array_equal(mirrored, expected)
    assert np.array_equal(turned, expected)


def test_threads_and_instruction_sets_change_no_bit(instruction_set):
    patches = np.random.default_rng(0).integers(0, 256, (50, 8, 8), np.uint8)
    features = haar_features("wu", 8)
    values = feature_values(patches, features, threads=3)
    haar_rs._core.choose_instruction_set("scalar")
    assert np.array_equal(values, feature_values(patches, features, threads=1))


def test_the_largest_patch_and_weights_do_not_overflow():
    patch = np.full((128, 128), 255, np.uint8)
    patch[0, 0] = 0
    feature = [(0, 0, 128, 128, 128)] * 4
    assert feature_values(patch, feature) == pytest.approx(feature_value(patch, feature))


def test_the_pools_have_the_known_sizes():
    assert [len(types) for types in FAMILIES.values()] == [4, 5, 12]
    counts = [len(haar_features(name)) for name in FAMILIES["xu"]]
    assert counts == [43_200, 43_200, 27_600, 20_736, 8_464]
    assert len(haar_features("xu")) == sum(counts)


def test_features_are_distinct_balanced_and_thinned_by_their_whole_size():
    pool = haar_features("wu", (9, 7))
    assert len(np.unique(pool, axis=0)) == len(pool)
    assert not pool[..., 2:].prod(axis=2).sum(axis=1).any()
    starts = np.where(pool[..., 4:] != 0, pool[..., :2], 99).min(axis=1)
    sizes = (pool[..., :2] + pool[..., 2:4]).max(axis=1) - starts
    assert np.array_equal(haar_features("wu", (9, 7), 4), pool[sizes.min(axis=1) >= 4])


def test_the_twelve_types_are_closed_under_mirroring_and_turning():
    patch, pool = np.random.default_rng(0).integers(0, 256, (6, 6)), haar_features("wu", 6)
    sizes = np.sort(abs(feature_values(patch, pool)))
    for moved in mirror_features(pool, 6), turn_features(pool, 6):
        assert np.array_equal(np.sort(abs(feature_values(patch, moved))), sizes)


def test_an_integral_image_sums_what_is_above_and_to_the_left():
    assert haar_rs.integral_image([[1, 2], [3, -4]]).tolist() == [[0, 0, 0], [0, 1, 3], [0, 4, 2]]
    assert haar_rs.integral_image(np.full((2, 2), 0.25))[-1, -1] == 1
    assert haar_rs.integral_image(np.full((2, 2), 2**31, np.uint32))[-1, -1] == 2**33
    assert haar_rs.integral_image(Image.new("RGB", (3, 2), "white"))[2, 3] == 6 * 255


def test_a_drawing_is_yellow_where_it_adds_and_blue_where_it_subtracts():
    feature = [(0, 0, 3, 3, 1), (1, 1, 1, 1, -9)]
    for window in (4, 3), np.zeros((3, 4), np.uint8):
        pixels = np.asarray(haar_rs.draw_feature(feature, window, zoom=2)).astype(int)
        assert pixels.shape == (6, 8, 3)
        assert np.sign(pixels[2, ::2, 0] - pixels[2, ::2, 2]).tolist() == [1, -1, 1, 0]


BLACK, PIXEL = np.zeros((4, 4), np.uint8), [(0, 0, 1, 1, 1)]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: haar_features("lienhart"), "'lecture', 'xu', 'wu'"),
        (lambda: haar_features("wu", 24, 25), "holds 0 features"),
        (lambda: haar_features("wu", 64), "5,000,000"),
        (lambda: haar_features("wu", 129), "from 1 to 128"),
        (lambda: feature_values(np.zeros((129, 4)), PIXEL), "from 1 to 128"),
        (lambda: feature_values(BLACK, [(3, 0, 2, 1, 1)]), "not inside a 4x4"),
        (lambda: feature_values(BLACK, [(2**31 - 1, 0, 2, 1, 1)]), "not inside"),
        (lambda: feature_values(BLACK, [(0, 0, 1, 1, 129)]), "±128"),
        (lambda: feature_values(BLACK, PIXEL * 5), "up to four"),
        (lambda: feature_values(BLACK + 0.5, PIXEL), "whole numbers from 0 to 255"),
        (lambda: feature_values(np.zeros((40_000, 1, 1)), haar_features()), "4,294,967,296"),
        (lambda: haar_rs.draw_feature([(3, 0, 2, 1, 1)], 4), "not inside"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(haar_rs.Error, match=cause):
        call()


@pytest.fixture(scope="module")
def small_cascade():
    """Features, a layer of stumps and one of tables, and the 25-pixel patches behind them."""
    patches = (lfw_subset() * 255).astype(np.uint8)
    features = haar_features("xu", 25, 6)[::100]
    values, is_face = feature_values(patches, features), np.arange(200) < 100
    models = [haar_rs.AdaBoost("discrete", 3), haar_rs.AdaBoost("real", 20)]
    return features, [model.fit(values, is_face) for model in models], patches


def test_the_enlarged_scan_at_its_own_size_classifies_every_window(small_cascade):
    features, models, patches = small_cascade
    grey = np.hstack(patches[[0, 100, 1]])
    hits = enlarged.scan(grey, features, [(model.learners_, 0) for model in models], 25)
    values = feature_values([grey[:, left : left + 25] for left in range(51)], features)
    first, second = (model.decision_function(values) for model in models)
    passed = (first >= 0) & (second >= 0)
    assert 0 < passed.sum() < 51
    assert hits[:, 0].tolist() == np.flatnonzero(passed).tolist()
    assert hits[:, 4] == pytest.approx(second[passed])


def test_a_doubled_detector_scores_a_doubled_face_the_same(small_cascade):
    features, models, patches = small_cascade
    layers, doubled = (
        [(model.learners_, 0) for model in models],
        patches[0].repeat(2, 0).repeat(2, 1),
    )
    (hit,) = enlarged.scan_at_scale(doubled, features, layers, 25, 2)
    (score,) = models[1].decision_function(feature_values(patches[:1], features))
    assert hit == pytest.approx([0, 0, 50, 50, score])


def test_the_enlarged_scan_covers_each_size_and_finds_an_enlarged_face(small_cascade):
    features, models, patches = small_cascade
    grey = np.array(Image.fromarray(patches[0]).resize((49, 49)))
    windows = enlarged.scan(grey, features, [(models[0].learners_, -np.inf)], 25)
    sides, counts = np.unique(windows[:, 2] - windows[:, 0], return_counts=True)
    assert (sides.tolist(), counts.tolist()) == ([25, 31, 39, 49], [25**2, 19**2, 11**2, 1])
    hits = enlarged.scan(grey, features, [(model.learners_, 0) for model in models], 25)
    assert [0, 0, 49, 49] in hits[:, :4].tolist()
    assert len(hits) < len(windows) / 2
