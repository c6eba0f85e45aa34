"""Eigenfaces and template matching."""

import numpy as np
import pytest
from PIL import Image
from skimage import feature
from skimage.data import lfw_subset

from haar_rs import AdaBoost, Eigenfaces, Error, heat_map, match_template

FACES, OTHERS = np.split(lfw_subset(), 2)
MODEL = Eigenfaces(FACES[:50], 10)


def test_components_are_the_leading_eigenvectors_and_the_first_is_a_typical_face():
    rows = FACES[:50].reshape(50, -1)
    rows = (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
    energies, vectors = np.linalg.eigh(rows.T @ rows)
    agreement = MODEL.components.reshape(10, -1) @ vectors[:, :-11:-1]
    assert abs(agreement) == pytest.approx(np.eye(10), abs=1e-6)
    assert MODEL.explained == pytest.approx(energies[:-11:-1] / energies.sum())
    assert np.corrcoef(MODEL.typical_face.ravel(), rows.mean(axis=0))[0, 1] > 0.99


def test_projections_ignore_brightness_and_contrast():
    assert MODEL.project(FACES * 80 + 30) == pytest.approx(MODEL.project(FACES))
    assert not MODEL.project(np.full((1, 25, 25), 0.1)).any()


def test_stumps_on_projections_tell_unseen_faces_from_other_patches():
    labels = [True] * 50 + [False] * 50
    seen, unseen = (MODEL.project([*FACES[s], *OTHERS[s]]) for s in (np.s_[:50], np.s_[50:]))
    assert AdaBoost("discrete", 20).fit(seen, labels).score(unseen, labels) > 0.85


def test_a_heat_map_is_the_normalised_correlation():
    grey = np.random.default_rng(0).integers(0, 256, (41, 53), np.uint8)
    grey[:30, :30] = 77
    template = MODEL.typical_face[:, 3:]
    expected = feature.match_template(grey.astype(float), template)
    assert heat_map(grey, template) == pytest.approx(expected, abs=1e-6)
    assert heat_map(grey, template)[0, 0] == 0


@pytest.mark.parametrize("roll", [0, 30, -90])
def test_matching_finds_a_faces_place_size_and_roll(roll):
    face = Image.fromarray((FACES[0] * 255).astype(np.uint8))
    grey = np.random.default_rng(0).integers(90, 130, (100, 120), np.uint8)
    grey[20:69, 35:84] = face.resize((49, 49)).rotate(-roll, fillcolor=110)
    found = match_template(grey, FACES[0], rolls=range(0, 360, 30), count=3)
    assert found.xyxy[0] == pytest.approx([35, 20, 84, 69], abs=2)
    assert found.roll[0] == roll
    assert found.scores[0] > 0.7 > found.scores[1] >= found.scores[2] > 0


def test_flat_and_tiny_images_hold_no_match():
    for grey in np.full((40, 40), 9, np.uint8), np.eye(5, dtype=np.uint8):
        assert match_template(grey, FACES[0]).xyxy.shape == (0, 4)
    for side in 0, 5:
        assert heat_map(np.eye(side, dtype=np.uint8), FACES[0]).size == 0


GREY = np.zeros((30, 30), np.uint8)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Eigenfaces(FACES[:5], 6), "from 1 to 5"),
        (lambda: Eigenfaces(FACES * 0), "flat"),
        (lambda: Eigenfaces(FACES * np.nan), "NaN"),
        (lambda: MODEL.project(FACES[:, 1:]), r"\(24, 25\)"),
        (lambda: heat_map(GREY, np.ones((3, 3))), "not flat"),
        (lambda: heat_map(GREY, FACES[0], [0, 90]), "one angle"),
        (lambda: match_template(GREY, FACES[0], rolls=[]), "angles"),
        (lambda: match_template(GREY, FACES[0], min_size=6), "min_size must be at least 7"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(Error, match=cause):
        call()
