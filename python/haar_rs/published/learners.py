"""The weak classifiers. Each is also a table: `votes[clamp(floor((value - low) * scale))]`."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Stump:
    """Votes `sign * alpha` where its feature is above `threshold`, and the opposite elsewhere.

    Attributes:
        feature: A column of the matrix.
        threshold: Midway between two training values, or -inf where a constant vote was best.
        error: The weight of the samples that it got wrong in its round.
        normaliser: The sum of the weights after its round, before they were normalised.
    """

    feature: int
    threshold: float
    sign: int
    alpha: float
    error: float
    normaliser: float = math.nan

    def vote(self, values: ArrayLike) -> NDArray[np.float64]:
        """What it adds to the score of each value of its feature."""
        above = np.asarray(values, np.float64) > self.threshold
        return np.where(above, self.sign * self.alpha, -self.sign * self.alpha)

    @property
    def votes(self) -> NDArray[np.float64]:
        return self.vote([self.threshold, math.inf] if self.scale else [0.0, 0.0])

    @property
    def scale(self) -> float:
        # Bins as wide as the threshold is large keep the cut as precise as the threshold itself.
        return 1 / (abs(self.threshold) or 1.0)

    @property
    def low(self) -> float:
        return self.threshold - 1 / self.scale if self.scale else 0.0


@dataclass(frozen=True)
class LookupTable:
    """Votes `alpha` times the confidence of the bin that its feature falls in.

    Attributes:
        feature: A column of the matrix.
        low: Where the first bin starts. Values outside the table count in its end bins.
        scale: Bins per unit of the feature.
        confidences: Half the logarithm of each bin's smoothed odds.
        alpha: 1 in Real AdaBoost, and Xu's β in the improved variant.
        z: The cost by which it was chosen.
        normaliser: The sum of the weights after its round, before they were normalised.
    """

    feature: int
    low: float
    scale: float
    confidences: tuple[float, ...]
    alpha: float
    z: float
    normaliser: float = math.nan

    def vote(self, values: ArrayLike) -> NDArray[np.float64]:
        """What it adds to the score of each value of its feature."""
        with np.errstate(over="ignore"):
            places = (np.asarray(values, np.float64) - self.low) * self.scale
        bins = np.clip(places, 0, len(self.confidences) - 1).astype(np.intp)
        return np.asarray(self.votes[bins])

    @property
    def votes(self) -> NDArray[np.float64]:
        return np.asarray(np.multiply(self.alpha, self.confidences))


Learner = Stump | LookupTable
