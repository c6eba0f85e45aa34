"""The published experiments, rerun. Each module's `run` writes its part of docs/experiments.md."""

PAGE = "experiments.md"
