"""The detectors that haar_rs is measured against. Each takes an RGB array and gives Detections."""

from functools import cache

import cv2
import numpy as np
import onnxruntime

from haar_rs import Detections

from .common import DATA


class YuNet:
    """YuNet-n on ONNX Runtime, optionally on a copy `shrink` times smaller, or turned four ways."""

    STRIDES = (8, 16, 32)
    LEAST_SCORE = MOST_OVERLAP = 0.3

    def __init__(self, shrink=1.0, quarter_turns=False, threads=1):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle workers would otherwise spin, and slow whatever is timed next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(DATA / "peers" / "yunet_n.onnx", options)
        self.input = self.session.get_inputs()[0].name
        self.outputs = [f"{head}_{s}" for s in self.STRIDES for head in ("cls", "obj", "bbox")]
        self.shrink, self.turns, self.threads = shrink, range(4 if quarter_turns else 1), threads

    def __call__(self, image, channels="rgb", longest_side=None, resampling=cv2.INTER_LINEAR):
        """`longest_side` shrinks a larger image to that many pixels, in place of `shrink`."""
        cv2.setNumThreads(self.threads)
        full = np.array(image.shape[1::-1])
        shrink = max(1, full.max() / longest_side) if longest_side else self.shrink
        size = np.maximum(1, np.rint(full / shrink)).astype(int)
        if shrink != 1:
            image = cv2.resize(image, size.tolist(), interpolation=resampling)
        planes = cv2.split(image)[:: -1 if channels == "rgb" else 1]
        found = np.concatenate([self._turned(planes, turn) for turn in self.turns])
        corners, sizes = found[:, :2] - found[:, 2:4] / 2, found[:, 2:4]
        kept = cv2.dnn.NMSBoxes(np.hstack([corners, sizes]), found[:, 4], 0, self.MOST_OVERLAP)
        xyxy = np.hstack([corners, corners + sizes]) * np.tile(full / size, 2)
        return _detections(xyxy[list(kept)], found[list(kept), 4])

    def _turned(self, planes, turn):
        """Candidates from the image turned anticlockwise, in the frame of the image as it is."""
        if turn == 0:
            return self._candidates(planes)
        code = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)[turn - 1]
        planes = [cv2.rotate(plane, code) for plane in planes]
        found = self._candidates(planes)
        height, width = planes[0].shape
        for _ in range(turn):
            x, y, across, down, score = found.T
            found = np.column_stack([height - y, x, down, across, score])
            height, width = width, height
        return found

    def _candidates(self, planes):
        """Rows of centre x, centre y, width, height and score."""
        height, width = planes[0].shape
        padded = np.zeros((1, 3, -(-height // 32) * 32, -(-width // 32) * 32), np.float32)
        for target, plane in zip(padded[0], planes, strict=True):
            target[:height, :width] = plane
        heads = self.session.run(self.outputs, {self.input: padded})
        found = []
        for level, stride in enumerate(self.STRIDES):
            kind, presence, boxes = heads[3 * level : 3 * level + 3]
            squared = (kind * presence).ravel()
            cells = np.flatnonzero(squared > self.LEAST_SCORE**2)
            rows = np.empty((len(cells), 5), np.float32)
            rows[:, 1], rows[:, 0] = np.divmod(cells, padded.shape[3] // stride)
            rows[:, :2] += boxes[0, cells, :2]
            rows[:, 2:4] = np.exp(boxes[0, cells, 2:])
            rows[:, :4] *= stride
            rows[:, 4] = np.sqrt(squared[cells])
            found.append(rows)
        return np.concatenate(found)


def opencv_alt2(image, threads=1):
    """OpenCV's best stock cascade, scored by its count of neighbours."""
    cv2.setNumThreads(threads)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    boxes, neighbours = _alt2().detectMultiScale2(grey, 1.1, 1, minSize=(24, 24))
    xyxy = np.array(boxes, np.float32).reshape(-1, 4)
    xyxy[:, 2:] += xyxy[:, :2]
    return _detections(xyxy, np.ravel(neighbours) / (np.ravel(neighbours) + 10.0))


def dlib_hog(image):
    """dlib's HOG detector, upsampled once, with a low threshold so that it gives a curve."""
    boxes, margins, _ = _hog().run(image, 1, -0.5)
    xyxy = [(box.left(), box.top(), box.right() + 1, box.bottom() + 1) for box in boxes]
    return _detections(xyxy, 1 / (1 + np.exp(-np.array(margins))))


@cache
def _alt2():
    return cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")


@cache
def _hog():
    import dlib

    return dlib.get_frontal_face_detector()


def _detections(xyxy, scores):
    order = np.argsort(-scores, kind="stable")
    level = np.zeros(len(order), np.float32)
    return Detections(
        np.asarray(xyxy, np.float32).reshape(-1, 4)[order],
        scores[order].astype(np.float32),
        level,
        level,
        np.full(len(order), "face"),
    )
