"""Every instruction set passes the scalar code's windows. Needs no OpenCV, so it runs on Arm."""

import numpy as np
import pytest

from cascades import random_cascade, texture
from haar_rs import _core, opencv


@pytest.mark.parametrize("most_nodes", [1, 4])
@pytest.mark.parametrize("kind, may_tilt", [("HAAR", False), ("HAAR", True), ("LBP", False)])
def test_windows_and_weights_equal_the_scalar_ones(
    save, instruction_set, kind, may_tilt, most_nodes
):
    rng, windows = np.random.default_rng(0), 0
    for _ in range(8):
        xml = random_cascade(rng, kind, rng.integers(10, 28, 2), most_nodes, may_tilt)
        cascade = opencv.CascadeClassifier(save(xml))
        image, results = texture(rng, *rng.integers(30, 150, 2)), []
        for name in instruction_set, "scalar":
            _core.choose_instruction_set(name)
            results.append(cascade.detectMultiScale3(image, 1.3, 0, outputRejectLevels=True))
        np.testing.assert_equal(*results)
        windows += len(results[0][0])
    assert windows > 100
