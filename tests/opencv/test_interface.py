"""The drop-in's arguments, getters, errors and stock folders."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import haar_rs
from cascades import passing_everything, stock
from haar_rs import opencv
from haar_rs.opencv import CascadeClassifier, data, error, groupRectangles

GREY = np.zeros((40, 40), np.uint8)


@pytest.fixture
def classifier(save):
    return CascadeClassifier(save(passing_everything((24, 20))))


def test_getters(classifier):
    assert not classifier.empty()
    assert classifier.getOriginalWindowSize() == (24, 20)
    assert classifier.getFeatureType() == 1
    old = CascadeClassifier(next(stock("haarcascade_eye").parent.glob("*_16stages.xml")))
    assert (old.getFeatureType(), old.isOldFormatCascade()) == (0, False)


@pytest.mark.parametrize("image", [None, GREY[:0], GREY[0], GREY[:10]])
def test_nothing_found_is_the_empty_tuple(classifier, image):
    assert classifier.detectMultiScale(image) == ()
    assert classifier.detectMultiScale2(image) == ((), ())
    assert classifier.detectMultiScale3(image, outputRejectLevels=True) == ((), (), ())


def test_arguments_by_keyword_as_none_or_as_numpy_numbers(classifier):
    expected = classifier.detectMultiScale(GREY, 1.1, 3, 0, (0, 0), (0, 0))
    assert len(expected)
    by_name = classifier.detectMultiScale(
        image=GREY,
        scaleFactor=np.float64(1.1),
        minNeighbors=np.int8(3),
        flags=opencv.CASCADE_SCALE_IMAGE | opencv.CASCADE_FIND_BIGGEST_OBJECT,
        minSize=np.array([-1, 0]),
        maxSize=[40, 40],
    )
    np.testing.assert_array_equal(by_name, expected)
    np.testing.assert_array_equal(classifier.detectMultiScale(GREY, *[None] * 5), expected)


@pytest.mark.parametrize(
    "options, code, cause",
    [
        ({"scaleFactor": 1}, -215, "above 1"),
        ({"scaleFactor": float("nan")}, -215, "above 1"),
        ({"scaleFactor": "1.1"}, -5, "scaleFactor must be a number"),
        ({"minNeighbors": 3.0}, -5, "minNeighbors must be an integer"),
        ({"minNeighbors": True}, -5, "minNeighbors must be an integer"),
        ({"minNeighbors": 2**40}, -5, "32 bits"),
        ({"minSize": (30.5, 30)}, -5, "minSize's width"),
        ({"maxSize": 30}, -5, "maxSize must be two integers"),
        ({"image": GREY.astype(np.float32)}, -215, "uint8"),
        ({"image": GREY.astype(bool)}, -5, "uint8"),
        ({"image": GREY.tolist()}, -5, "NumPy array"),
        ({"image": np.dstack([GREY, GREY])}, -15, "shape"),
    ],
)
def test_bad_arguments_are_named(classifier, options, code, cause):
    with pytest.raises(error, match=cause) as caught:
        classifier.detectMultiScale(**{"image": GREY, **options})
    assert isinstance(caught.value, haar_rs.Error)
    assert pickle.loads(pickle.dumps(caught.value)).code == code


@pytest.mark.parametrize("rects", [[[1, 2, 3]], [[1.5, 2, 3, 4]], [[2**40] * 4], [[1], [1, 2]]])
def test_bad_rectangles_are_refused(rects):
    with pytest.raises(error, match="four 32-bit integers"):
        groupRectangles(rects, 1)


def test_rectangles_of_any_32_bit_size_are_grouped():
    rects = [[2**31 - 1] * 4, [-(2**31)] * 4, [5, 5, 10, 10], [5, 5, 10, 10]]
    assert groupRectangles(rects, 1)[0].tolist() == [[5, 5, 10, 10]]


def test_a_missing_file_empties_the_classifier_and_is_named_later(classifier, tmp_path):
    assert classifier.load(tmp_path / "absent.xml") is False
    assert classifier.empty() and CascadeClassifier().empty() and CascadeClassifier("").empty()
    with pytest.raises(error, match=r"absent\.xml: No such file.*!empty\(\)"):
        classifier.detectMultiScale(GREY)


def test_a_path_may_be_text_bytes_or_an_object(tmp_path):
    path = tmp_path / "лицо é.xml"
    path.write_text(passing_everything())
    assert all(CascadeClassifier().load(name) for name in (path, str(path), os.fsencode(path)))
    with pytest.raises(error, match="filename"):
        CascadeClassifier(3)


def test_thread_counts_follow_opencv():
    everything = opencv.getNumThreads()
    for asked, given in [(3, 3), (0, 1), (-1, everything)]:
        opencv.setNumThreads(asked)
        assert opencv.getNumThreads() == given


def test_stock_cascades_are_found_without_importing_opencv():
    script = (
        "import sys, haar_rs.opencv as o; print(o.data.haarcascades); print('cv2' in sys.modules)"
    )
    expected = f"{stock('haarcascade_eye').parent}{os.sep}\nFalse\n"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == expected


def test_an_empty_wheel_folder_gives_way_to_conda_and_then_to_advice(tmp_path, monkeypatch):
    (tmp_path / "cv2" / "data").mkdir(parents=True)
    (tmp_path / "cv2" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(data, "_SYSTEM_PREFIXES", ())
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    with pytest.raises(error, match=r"1\. .*CascadeClassifier\.faces\(\)"):
        _ = data.haarcascades
    conda = tmp_path / "share" / "opencv4" / "haarcascades"
    conda.mkdir(parents=True)
    (conda / "haarcascade_eye.xml").touch()
    assert data.haarcascades == f"{conda}{os.sep}"
