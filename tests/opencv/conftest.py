"""Fixtures for the drop-in's tests."""

import numpy as np
import pytest
from skimage import data

from haar_rs import opencv


@pytest.fixture(scope="session")
def cv2():
    """The reference, on one thread, where its order is fixed."""
    module = pytest.importorskip("cv2")
    if not hasattr(module, "CascadeClassifier"):
        pytest.skip("needs OpenCV 4")
    module.setNumThreads(1)
    return module


@pytest.fixture(scope="session")
def portrait():
    """The astronaut's head and shoulders, as BGR. Her face is centred near (124, 115)."""
    return np.ascontiguousarray(data.astronaut()[:260, 100:380, ::-1])


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "cascade.xml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(autouse=True)
def default_threads():
    yield
    opencv.setNumThreads(-1)
