"""What one label's cascades learn from, and what is held out to set their thresholds."""

from dataclasses import dataclass

from .negatives import Negatives
from .positives import Positives


@dataclass(frozen=True, eq=False)
class Material:
    positives: Positives
    held_positives: Positives
    negatives: Negatives
    held_negatives: Negatives
    least_size: float
    """The smallest negative to mine, in the scenes' pixels."""
    threads: int
