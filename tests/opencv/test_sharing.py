"""One classifier among threads and processes."""

import copy
import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cascades import stock
from haar_rs import opencv


@pytest.fixture
def classifier():
    return opencv.CascadeClassifier(stock("haarcascade_frontalface_alt2"))


def test_sixteen_threads_share_a_classifier(classifier, portrait):
    images = [portrait[:, : 190 + 5 * index] for index in range(16)]
    expected = [classifier.detectMultiScale(image, 1.2, 0).tolist() for image in images]
    with ThreadPoolExecutor(16) as pool:
        found = pool.map(lambda image: classifier.detectMultiScale(image, 1.2, 0), images * 4)
    assert [rects.tolist() for rects in found] == expected * 4


def test_a_pickle_holds_the_cascade_and_not_its_path(portrait, tmp_path):
    path = shutil.copy(stock("haarcascade_frontalface_alt2"), tmp_path / "gone.xml")
    original = opencv.CascadeClassifier(path)
    path.unlink()
    for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
        assert (
            twin.detectMultiScale(portrait).tolist() == original.detectMultiScale(portrait).tolist()
        )
    assert pickle.loads(pickle.dumps(opencv.CascadeClassifier())).empty()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_workers_started_after_threads_have_run(classifier, portrait, method):
    opencv.setNumThreads(2)
    expected = classifier.detectMultiScale(portrait)
    assert len(expected) == 1
    with multiprocessing.get_context(method).Pool(1) as pool:
        found = pool.apply_async(classifier.detectMultiScale, (portrait,)).get(timeout=60)
    np.testing.assert_array_equal(found, expected)
