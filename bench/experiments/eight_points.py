"""The Lecture's worked example of discrete AdaBoost."""

import numpy as np

from haar_rs import AdaBoost

from ..common import publish, table
from . import PAGE

E1 = [0.3, 0.5, 0.7, 0.6, 0.2, -0.8, 0.4, 0.2]
E2 = [-0.6, -0.5, -0.1, -0.4, 0.4, -0.1, -0.9, 0.5]
LABELS = [1, 1, 1, 1, -1, -1, -1, -1]
PUBLISHED = [("E1 > 0.45", 0.125, 0.97), ("E1 > 0.25", 0.074, 1.26)]


def run() -> None:
    model = AdaBoost("discrete", len(PUBLISHED)).fit(np.transpose([E1, E2]), LABELS)
    rows = []
    for number, (stump, published) in enumerate(zip(model.learners_, PUBLISHED, strict=True), 1):
        rule = f"E{stump.feature + 1} {'>' if stump.sign > 0 else '≤'} {stump.threshold:.2f}"
        rows.append([number, "Lecture", *published])
        rows.append([number, "haar_rs", rule, f"{stump.error:.3f}", f"{stump.alpha:.2f}"])
    publish(PAGE, "eight-points", table(["Round", "Source", "Stump", "Error", "Alpha"], rows))
