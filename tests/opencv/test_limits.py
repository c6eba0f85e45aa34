"""The drop-in's stated limits, and its cost on the largest inputs."""

import gzip
import subprocess
import sys

import numpy as np
import pytest

from cascades import cascade_xml, haar_xml, passing_everything, stock
from haar_rs.opencv import CascadeClassifier, error, groupRectangles


def blank(height, width):
    return np.broadcast_to(np.uint8(0), (height, width))


def test_file_size_limit(save):
    path = save("")
    with path.open("r+b") as file:
        file.truncate((32 << 20) + 1)
    with pytest.raises(error, match="limit of 32 MiB"):
        CascadeClassifier(path)


def test_gzip_bomb_is_refused(save):
    # Unpacked in full, this would be 20 GiB.
    with pytest.raises(error, match="limit of 32 MiB"):
        CascadeClassifier(save(gzip.compress(bytes(1 << 24)) * 1280))


def test_window_size_limit(save):
    largest = CascadeClassifier(save(passing_everything((256, 256))))
    assert largest.detectMultiScale(blank(256, 256), 1.1, 0).tolist() == [[0, 0, 256, 256]]
    with pytest.raises(error, match="3 to 256 pixels"):
        CascadeClassifier(save(passing_everything((257, 24))))


def test_node_limit(save):
    def stumps(count):
        stage = (0, [([0, -1, 0, 0], [1, 2])] * count)
        return save(cascade_xml((4, 4), [stage], [haar_xml([(0, 0, 2, 2, -1), (0, 0, 1, 2, 2)])]))

    image = np.eye(4, dtype=np.uint8) * 255
    _, _, weights = CascadeClassifier(stumps(65_536)).detectMultiScale3(image, 2, 0)
    assert weights.tolist() == [2 * 65_536]
    with pytest.raises(error, match="limit of 65536 nodes"):
        CascadeClassifier(stumps(65_537))


def test_image_size_limits(save):
    classifier = CascadeClassifier(save(passing_everything()))
    with pytest.raises(error, match="250 megapixels"):
        classifier.detectMultiScale(blank(20_000, 20_000))
    with pytest.raises(error, match="65536 pixels a side"):
        classifier.detectMultiScale(blank(24, 65_537))
    assert len(classifier.detectMultiScale(blank(24, 65_536), 1.1, 0)) == (65_536 - 24) // 2 + 1


def test_scale_count_limit(save):
    classifier = CascadeClassifier(save(passing_everything()))
    with pytest.raises(error, match="limit of 10000 scales"):
        classifier.detectMultiScale(blank(100, 100), np.nextafter(1, 2))
    assert len(classifier.detectMultiScale(blank(24, 24), float("inf"), 0)) == 1


def test_passing_window_limit(save):
    with pytest.raises(error, match="limit of 4000000 windows"):
        CascadeClassifier(save(passing_everything())).detectMultiScale(blank(6000, 6000))


def test_grouping_half_a_million_windows(save):
    # Comparing every pair would take many minutes.
    classifier = CascadeClassifier(save(passing_everything()))
    windows = classifier.detectMultiScale(blank(480, 640), 1.1, 0)
    assert len(windows) > 500_000
    assert classifier.detectMultiScale2(blank(480, 640))[1].tolist() == [len(windows)]


def test_grouping_very_many_separate_groups():
    corners = np.indices((400, 400)).reshape(2, -1).T * 30
    rects = np.hstack([corners, np.full_like(corners, 20)])
    np.testing.assert_array_equal(groupRectangles(np.vstack([rects, rects]), 1)[0], rects)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_memory_on_a_100_megapixel_image():
    script = """
import re, sys, numpy as np
from haar_rs import opencv
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
image, classifier = np.full((10_000, 10_000), 9, np.uint8), opencv.CascadeClassifier(sys.argv[1])
opencv.setNumThreads(2)
before = peak()
classifier.detectMultiScale(image, 4.0)
print((peak() - before) // 1024)
"""
    path = stock("haarcascade_frontalface_default")
    assert int(subprocess.check_output([sys.executable, "-c", script, path])) < 60
