"""The drop-in gives OpenCV 4's results, to the bit and in order, on every instruction set."""

import platform

import numpy as np
import pytest

from cascades import passing_everything, random_cascade, stock, texture
from haar_rs import _core, opencv

pytestmark = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"),
    reason="OpenCV's own rounding differs on other processors",
)


@pytest.fixture(autouse=True)
def best_instruction_set_afterwards():
    before = _core.instruction_set()
    yield
    _core.choose_instruction_set(before)


def assert_same(ours, theirs, context=""):
    assert type(ours) is type(theirs), context
    if isinstance(theirs, tuple):
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert_same(our_part, their_part, context)
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=context, strict=True)


def compare(cv2, path, image, *options):
    """Checks the three methods, and returns how many windows passed."""
    ours, theirs = opencv.CascadeClassifier(path), cv2.CascadeClassifier(str(path))
    context = f"{path.name} {image.shape} {options}"
    ungrouped = (options[0], 0, *options[2:], True)
    windows = theirs.detectMultiScale3(image, *ungrouped)
    for threads, name in enumerate(reversed(_core.instruction_sets()), 1):
        _core.choose_instruction_set(name)
        opencv.setNumThreads(threads)
        assert_same(ours.detectMultiScale3(image, *ungrouped), windows, f"{context} {name}")
    # OpenCV's grouping is quadratic.
    if len(windows[0]) < 3000:
        rects, counts = theirs.detectMultiScale2(image, *options)
        assert_same(ours.detectMultiScale(image, *options), rects, context)
        assert_same(ours.detectMultiScale2(image, *options), (rects, counts), context)
        expected = theirs.detectMultiScale3(image, *options, True)
        assert_same(ours.detectMultiScale3(image, *options, True), expected, context)
    return len(windows[0])


def random_options(rng):
    least = tuple(rng.integers(-5, 60, 2)) if rng.random() < 0.3 else (0, 0)
    most = tuple(rng.integers(0, 150, 2)) if rng.random() < 0.3 else (0, 0)
    factor = rng.choice([1.1, 1.25, 2.0, rng.uniform(1.07, 1.6), rng.uniform(1.6, 6)])
    return float(factor), int(rng.integers(-1, 5)), int(rng.integers(16)), least, most


def compare_files(cv2, paths, portrait):
    rng, windows = np.random.default_rng(1), 0
    for path in paths:
        windows += compare(cv2, path, portrait, 1.15, 2, 0, (0, 0), (0, 0))
        for _ in range(2):
            image = texture(rng, *rng.integers(10, 150, 2))
            windows += compare(cv2, path, image, *random_options(rng))
    assert windows > 5 * len(paths)


@pytest.mark.parametrize("member", ["haarcascade_eye", "lbpcascade_frontalface"])
def test_stock_cascades(cv2, portrait, member):
    compare_files(cv2, sorted(stock(member).parent.glob("*.xml")), portrait)


def test_users_cascades(cv2, portrait, shared):
    paths = sorted(shared.glob("user-files/cascades/*/*.xml"))
    compare_files(cv2, [path for path in paths if b">HOG<" not in path.read_bytes()], portrait)


@pytest.mark.parametrize("most_nodes", [1, 4])
@pytest.mark.parametrize("kind, may_tilt", [("HAAR", False), ("HAAR", True), ("LBP", False)])
def test_random_cascades(cv2, save, kind, may_tilt, most_nodes):
    rng, windows = np.random.default_rng(2), 0
    for largest in [8, 16, 24, 24, 24, 40, 40, 64, 100, 256] * 2:
        size = rng.integers(max(3, largest // 3), largest + 1, 2)
        path = save(random_cascade(rng, kind, size, most_nodes, may_tilt))
        image = texture(rng, *(size + rng.integers(0, (150, 70))))
        windows += compare(cv2, path, image, *random_options(rng))
    assert windows > 1000


@pytest.mark.parametrize("name", ["haarcascade_lefteye_2splits", "lbpcascade_frontalface"])
def test_an_image_of_several_strips(cv2, portrait, name):
    image = np.tile(portrait[60:170, 70:170], (5, 11, 1))[:-3, :-1]
    assert compare(cv2, stock(name), image, 1.45, 3, 0, (0, 0), (0, 0)) > 50


def test_every_window_is_tried_where_opencv_tries_it(cv2, save):
    rng, path = np.random.default_rng(3), save(passing_everything((9, 6)))
    for _ in range(60):
        image = np.zeros(rng.integers(5, 80, 2), np.uint8)
        compare(cv2, path, image, *random_options(rng))
    assert compare(cv2, path, image, 1.1, 3, 0, (10**5, 10**5), (0, 0)) > 0


def test_any_strides_and_channels(cv2, portrait):
    path, small = stock("haarcascade_frontalface_alt2"), portrait[::2, ::2]
    with_alpha = np.dstack([small, small[..., 0]])
    for image in [small[:, ::-1], small[..., 1], small[..., :1], small.copy("F"), with_alpha]:
        assert compare(cv2, path, image, 1.2, 3, 0, (0, 0), (0, 0)) > 0


def test_group_rectangles(cv2):
    rng = np.random.default_rng(4)
    for _ in range(300):
        centres = rng.integers((-20, -20, 1, 1), (100, 100, 90, 90), (rng.integers(1, 12), 4))
        rects = centres[rng.integers(len(centres), size=rng.integers(150))]
        rects = (rects + rng.integers(-6, 7, rects.shape)).tolist()
        options = int(rng.integers(-1, 5)), float(rng.choice([0, 0.05, 0.2, 0.5, 1.5, -0.2]))
        assert_same(opencv.groupRectangles(rects, *options), cv2.groupRectangles(rects, *options))
