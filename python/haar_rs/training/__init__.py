"""Training a detector. docs/architecture.md follows a run through these modules."""
