"""The options that several commands share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..detector import Detector

_OPTIONS: dict[str, tuple[type, str, str]] = {
    "min_size": (float, "PIXELS", "the smallest box, by its shorter side (default: by image size)"),
    "max_size": (float, "PIXELS", "the largest box (default: the whole image)"),
    "max_yaw": (float, "DEGREES", "how far a face may be turned; 20 is frontal only (default: 90)"),
    "max_roll": (
        float,
        "DEGREES",
        "how far it may be tilted; 180 is any rotation (default: {max_roll})",
    ),
    "min_score": (float, "SCORE", "the lowest score to report, 0 to 1 (default: the model's own)"),
    "threads": (int, "N", "how many threads to use (default: all usable cores)"),
}
_SWITCHES = {
    "thorough": "spend many times as long, to find more of the hard objects",
    "expect_small": "ask less of small objects, as in crowds and surveillance",
    "pose_estimation": "let only the likeliest view finish each window (default: the model's own)",
    "multi_resolution": "search a coarse grid first (default: the model's own)",
}


def add_detector_options(parser: argparse.ArgumentParser, max_roll: float | None = None) -> None:
    """`max_roll` is the default that the help shows, for a command that has its own."""
    group = parser.add_argument_group("detection")
    group.add_argument(
        "--model", metavar="FILE", help="a .haar model or an OpenCV XML cascade (default: faces)"
    )
    for name, (kind, unit, meaning) in _OPTIONS.items():
        described = meaning.format(max_roll=max_roll or "45 for faces")
        group.add_argument(_flag(name), type=kind, metavar=unit, help=described)
    for name, meaning in _SWITCHES.items():
        group.add_argument(_flag(name), action=argparse.BooleanOptionalAction, help=meaning)


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def pixels(text: str) -> tuple[int, int]:
    """Read a size that is one side, or a width and a height."""
    width, cross, height = text.lower().partition("x")
    try:
        return int(width), int(height if cross else width)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 256 or 320x180") from None


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force",
        action="store_true",
        help="replace an output file even if haar-rs did not write it, or it was edited since",
    )


def detector_from(arguments: argparse.Namespace) -> Detector:
    from ..detector import Detector

    return Detector.faces() if arguments.model is None else Detector.load(arguments.model)


def detect_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `Detector.detect` that the user gave."""
    given = {name: getattr(arguments, name) for name in (*_OPTIONS, *_SWITCHES)}
    return {name: value for name, value in given.items() if value is not None}
