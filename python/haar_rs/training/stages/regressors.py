"""Training the tables that estimate quantities: corrections to a box, a pose, or landmarks."""

from collections.abc import Callable, Iterator

import numpy as np

from ...model import Output, Regressor
from ..config.plan import RegressorConfig
from ..data.boxes import ROLL_WEIGHT
from ..progress import Progress
from .descent import Descender, Lesson
from .losses import Quantities
from .sampling import Labelled, Sampler


def _outputs(quantities: list[str], samples: Labelled) -> Iterator[Output]:
    """Each quantity that some sample knows, with its spread and its mean."""
    for quantity in quantities:
        if len(known := (values := samples.targets[quantity])[np.isfinite(values)]):
            yield Output(quantity, max(float(known.std()), 0.01), float(known.mean()))


def train_regressor(
    config: RegressorConfig,
    sampler: Sampler,
    make: Callable[[], Labelled],
    start: Regressor | None,
    progress: Progress,
) -> Regressor:
    """`make` gives fresh samples. With `start`, its tables are fitted again."""
    first, random = make(), sampler.random
    quantities = [each.quantity for each in start.outputs] if start else list(config.quantities)
    loss = Quantities(list(_outputs(quantities, first)))

    def lesson(samples: Labelled) -> Lesson:
        count, targets = len(samples.patches), dict(samples.targets)
        is_sure = random.random(count) < samples.objects[:, ROLL_WEIGHT]
        targets["roll"] = np.where(is_sure, targets["roll"], np.float32("nan"))
        columns = np.stack([targets[output.quantity] for output in loss.outputs], axis=1)
        return Lesson(samples.patches, columns, np.ones(count, np.float32))

    descender = Descender(config.descent, loss, sampler.booster, random, start)
    descender.train(lambda: lesson(make()), progress, lesson(first))
    return descender.finished()
