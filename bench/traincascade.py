"""OpenCV's own trainer on the same data, as the peer of trained models.

`opencv_traincascade` is in OpenCV 3.4 (conda-forge's `opencv=3.4`), and must be on the PATH the
first time. The cascades are then kept in the user's cache folder.
"""

import math
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "haar_rs-bench"


def _write_inputs(folder, photos, label):
    """Writes the lists of objects and of backgrounds, in which the objects are painted over."""
    objects, backgrounds = [], []
    for number, photo in enumerate(photos):
        grey = photo.grey().copy()
        Image.fromarray(grey).save(folder / f"{number}.pgm")
        boxes = photo.boxes[photo.labels == label].clip(0, photo.size * 2).astype(int).tolist()
        for left, top, right, bottom in boxes:
            objects.append(f"{number}.pgm 1 {left} {top} {right - left} {bottom - top}\n")
            grey[top:bottom, left:right] = 128
        if not photo.is_crop:
            Image.fromarray(grey).save(folder / f"{number}-empty.pgm")
            backgrounds.append(f"{number}-empty.pgm\n")
    (folder / "info.dat").write_text("".join(objects))
    (folder / "bg.txt").write_text("".join(backgrounds))
    return len(objects)


def lbp_cascade(name, photos, label, window, stages):
    """The path of an LBP cascade, or None if there is none and no program to train it.

    OpenCV stops early once its false alarm rate is 0.5 to the power of `stages`.
    """
    path = CACHE / f"{name}-lbp.xml"
    if path.exists():
        return path
    if not shutil.which("opencv_traincascade"):
        return None
    with TemporaryDirectory() as scratch:
        count, size = _write_inputs(Path(scratch), photos, label), "-w {} -h {}".format(*window)
        for command in [
            f"opencv_createsamples -info info.dat -vec objects.vec -num {count} {size}",
            f"opencv_traincascade -data . -vec objects.vec -bg bg.txt {size} -featureType LBP "
            f"-numPos {math.floor(0.9 * count)} -numNeg 1000 -numStages {stages} "
            "-precalcValBufSize 256 -precalcIdxBufSize 256",
        ]:
            subprocess.run(command.split(), cwd=scratch, check=True, capture_output=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        shutil.move(Path(scratch) / "cascade.xml", path)
    return path
