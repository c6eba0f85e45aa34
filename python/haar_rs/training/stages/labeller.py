"""Training the stage that chooses among the labels."""

import numpy as np

from ...model import Regressor
from ..config.plan import LabellerConfig
from ..data.boxes import LABEL
from ..data.positives import Positives
from ..progress import Progress
from .descent import Descender, Lesson
from .losses import Labels
from .sampling import Hardness, Sampler


def train_labeller(
    config: LabellerConfig,
    sampler: Sampler,
    positives: Positives,
    start: Regressor | None,
    progress: Progress,
) -> Regressor:
    """With `start`, its tables are fitted again."""
    origins, labels = sampler.origins(positives, None, 0), sampler.data.labels
    hardness = Hardness(origins.weights)

    def lesson() -> Lesson:
        chosen, importance = hardness.draw(config.classifier.samples, sampler.random)
        cuts, objects = sampler.positive_cuts(origins, chosen, config.jitter)
        classes = np.searchsorted(labels, objects[:, LABEL])
        return Lesson(
            sampler.augmented(cuts),
            classes,
            importance,
            lambda errors: hardness.note(chosen, errors),
        )

    loss = Labels(len(labels))
    descender = Descender(config.classifier, loss, sampler.booster, sampler.random, start)
    descender.train(lesson, progress)
    return descender.finished()
