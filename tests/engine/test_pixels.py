"""Grey conversion, octaves and turned patches against the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from engine.running import everywhere
from haar_rs import _core
from random_models import generators, picture
from reference.grey import to_grey
from reference.octaves import octaves_of
from reference.resampling import patch


def cut(grey, placements, size):
    placements = np.array(placements, np.float32)

    def call(threads):
        out = np.empty((len(placements), size[1], size[0]), np.uint8)
        images = np.zeros(len(placements), np.int64)
        _core.cut_patches([_core.Pyramid(grey)], images, placements, out, threads)
        return out

    return everywhere(call)


@given(generators, st.integers(1, 5), st.integers(1, 200), st.sampled_from([3, 4]), st.booleans())
def test_grey(random, height, width, channels, blue_first):
    pixels = random.integers(256, size=(height, width, channels), dtype=np.uint8)
    grey = everywhere(lambda _: _core.to_grey(pixels, blue_first))
    np.testing.assert_array_equal(grey, to_grey(pixels, blue_first))


def test_grey_keeps_every_grey_level_and_agrees_with_pillow():
    levels = np.arange(256, dtype=np.uint8)[None]
    np.testing.assert_array_equal(_core.to_grey(np.dstack([levels] * 3), False), levels)
    colours = np.random.default_rng(0).integers(256, size=(50, 50, 3), dtype=np.uint8)
    theirs = np.asarray(Image.fromarray(colours).convert("L"), int)
    assert abs(_core.to_grey(colours, False) - theirs).max() <= 1


@pytest.mark.parametrize("shape", [(5, 5), (9, 127), (10, 128), (11, 129), (37, 511), (1030, 1021)])
def test_octaves(shape):
    """A patch whose samples fall on an octave's pixels is that octave."""
    grey = picture(np.random.default_rng(1), *shape)
    for index, octave in enumerate(octaves_of(grey)):
        part = octave[-512:, -512:]
        centre = (np.array(octave.shape) - np.array(part.shape) / 2)[::-1] * 2**index
        (found,) = cut(grey, [[*centre, 2**index, 2**index, 0]], part.shape[::-1])
        np.testing.assert_array_equal(found, part)


@given(generators, st.integers(1, 90), st.integers(1, 90), st.tuples(*[st.integers(2, 37)] * 2))
def test_patches_at_any_place_scale_and_roll(random, height, width, size):
    grey = picture(random, height, width)
    centres = random.uniform(-0.3, 1.3, (6, 2)) * (width, height)
    steps = np.exp(random.uniform(-1.5, 3, (6, 1)) + random.uniform(-0.3, 0.3, (6, 2)))
    steps[::2, 0] *= -1
    rolls = random.uniform(-400, 400, (6, 1))
    rolls[:3] = random.choice([0, 0, 90, 180], (3, 1))
    placements = np.float32(np.hstack([centres, steps, rolls]))
    expected = [patch(octaves_of(grey), placement, size) for placement in placements]
    np.testing.assert_array_equal(cut(grey, placements, size), expected)


def test_a_patch_undoes_a_clockwise_roll_and_a_negative_step_mirrors():
    grey = picture(np.random.default_rng(2), 12, 12)
    turned = np.ascontiguousarray(np.rot90(grey, -1))
    upright, mirrored = cut(turned, [[6, 6, 1, 1, 90], [6, 6, -1, 1, 90]], (12, 12))
    np.testing.assert_array_equal(upright, grey)
    np.testing.assert_array_equal(mirrored, grey[:, ::-1])


@pytest.mark.parametrize("shape", [(7, 9), (2100, 2050)])
def test_wild_placements_read_only_the_image(shape):
    wild = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**27, 2.0**15, 0, 1]
    placements = np.random.default_rng(3).choice(wild, (1100, 5))
    assert (cut(np.full(shape, 77, np.uint8), placements, (6, 4)) == 77).all()
