"""Every ordinary array gives the pixels of its clean 8-bit version, and an unclear one an error."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import haar_rs
from haar_rs.images import load_image, read_colour, read_grey
from portraits import portrait

RGB = np.array(portrait())
GREY = read_grey(RGB)

FORMS = {
    "float32 to 1": lambda a: (a / 255).astype(np.float32),
    "float16 to 1": lambda a: (a / 255).astype(np.float16),
    "float64 to 255": lambda a: a.astype(float),
    "int64": lambda a: a.astype(np.int64),
    "16 bits": lambda a: a.astype(np.uint16) * 257,
    "16 bits, shifted": lambda a: a.astype(np.uint16) << 8,
    "16 bits, big-endian": lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
    "12 bits in 16": lambda a: a.astype(np.uint16) << 4,
    "8 bits in 16": lambda a: a.astype(np.uint16),
    "column order": np.asfortranarray,
    "read-only": lambda a: np.frombuffer(a.tobytes(), np.uint8).reshape(a.shape),
    "with alpha": lambda a: np.dstack([a, np.full(a.shape[:2], 77, np.uint8)]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("clean", [RGB, GREY], ids=["colour", "grey"])
def test_ordinary_arrays_equal_their_clean_version(form, clean):
    assert np.array_equal(read_grey(FORMS[form](clean)), GREY)
    assert haar_rs.detect_faces(FORMS[form](clean)) == haar_rs.detect_faces(clean)


@given(st.lists(st.sampled_from([-3, -2, -1, 1, 2]), min_size=2, max_size=2), st.booleans())
def test_any_strides(steps, reversed_channels):
    view = RGB[:: steps[0], :: steps[1], :: -1 if reversed_channels else 1]
    assert np.array_equal(read_grey(view), read_grey(view.copy()))
    assert np.array_equal(read_colour(view), view)


def test_clean_arrays_and_reversed_channels_are_not_copied():
    assert load_image(RGB).pixels is RGB
    assert np.shares_memory(load_image(RGB[..., ::-1]).pixels, RGB)


def test_blue_first():
    bgr = RGB[..., ::-1].copy()
    assert np.array_equal(read_colour(bgr, "bgr"), RGB)
    assert np.array_equal(read_colour(np.dstack([bgr, GREY]), "bgr"), RGB)
    assert haar_rs.detect_faces(bgr, channels="bgr") == haar_rs.detect_faces(RGB)


def test_booleans_are_black_and_white():
    assert np.array_equal(read_grey(GREY > 99), (GREY > 99) * 255)


def test_rounding_past_the_range_is_clipped():
    assert read_grey(np.array([[-1e-3, 0.2, 1.001]])).tolist() == [[0, 51, 255]]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (RGB.transpose(2, 0, 1), "channels first"),
        (GREY[None], "channels first"),
        (RGB[None], "several images"),
        (RGB.ravel(), "flat"),
        (np.zeros((9, 9, 9)), "1 to 4 channels"),
        (np.where(GREY > 250, np.nan, GREY), "NaN"),
        (np.where(GREY > 250, np.inf, GREY), "infinite"),
        (RGB / 127.5 - 1, "from -1 to 1"),
        (RGB / 100, "not clear"),
        (RGB * 257.0, "not clear"),
        (RGB.astype(int) - 128, "from -128"),
        (RGB.astype(int) << 20, "not clear"),
        (GREY.astype(complex), "real numbers"),
        (np.array([["a"]]), "real numbers"),
    ],
)
def test_ambiguous_arrays_are_refused_by_cause(array, cause):
    with pytest.raises(haar_rs.ImageError, match=cause):
        load_image(array)


@pytest.mark.parametrize("shape", [(0, 0), (0, 50, 3), (50, 0), (1, 1), (3, 3, 3), (2, 900)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, float])
def test_tiny_and_empty_images_give_an_empty_result(shape, dtype):
    found = haar_rs.detect_faces(np.zeros(shape, dtype))
    assert found.xyxy.shape == (0, 4)
    assert found.crops() == []
    assert found.draw().size == shape[1::-1]


@pytest.mark.parametrize("thing", [None, 3, [[0, 1]], io.BytesIO()])
def test_what_is_no_image_is_a_type_error(thing):
    with pytest.raises(haar_rs.ArgumentTypeError, match=type(thing).__name__):
        load_image(thing)


def test_unknown_channel_order():
    with pytest.raises(haar_rs.ArgumentError, match="'rgb' or 'bgr'"):
        load_image(RGB, "gbr")
