"""A report as one HTML file, with no script and nothing to fetch."""

from .writing import write_page

__all__ = ["write_page"]
