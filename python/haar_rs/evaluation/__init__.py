"""How good a detector is: recall against false alarms, average precision and a report."""

from .evaluating import evaluate
from .matching import Match, Outcome
from .report import Report
from .scoring import score_detections

__all__ = ["Match", "Outcome", "Report", "evaluate", "score_detections"]
