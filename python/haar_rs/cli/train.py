"""`haar-rs train`: a detector from labelled photos."""

import argparse
import sys
import time
import warnings
from dataclasses import fields
from pathlib import Path

from ..model.storage import is_model_file
from ..published.booster import VARIANTS
from ..published.families import FAMILIES
from ..support.files import PathLike, as_path, check_replaceable
from ..support.text import printable
from ..training.config.classic import ClassicRecipe
from ..training.config.settings import PRESETS, Settings
from ..training.trainer import check_outputs, train
from .cluster import connected
from .options import add_force_option
from .terminal import complain


def _window(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.lower().split("x")))


def _views(text: str) -> str | tuple[float, ...]:
    return text if text.isalpha() else tuple(map(float, text.split(",")))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("data", metavar="DATA", help="an annotation file, a folder of them, or a folder of crops")
    add("-o", "--output", metavar="FILE.haar", required=True, help="where to save the model")
    add("--label", action="append", help="a label to find (default: all); repeat it for several")
    add("--backgrounds", action="append", metavar="PATH", help="images without the object")
    add(
        "--partly-labelled",
        action="append",
        metavar="DATA",
        help="more data, in which some objects have no box; it gives no negatives",
    )
    add(
        "--model-labelled",
        action="append",
        metavar="DATA",
        help="more data, whose boxes a model drew; none of it is held out",
    )
    add(
        "--report",
        metavar="FILE.html",
        help="where to write the report (default: beside the model)",
    )
    add("--seed", type=int, help="the same seed gives the same model (default: 0)")
    add_force_option(parser)

    add = parser.add_argument_group("choices, which are otherwise made from the data").add_argument
    add("--window", type=_window, metavar="WxH", help="the object's size in the screen's window")
    add("--min-size", type=float, metavar="PIXELS", help="the model's default smallest object")
    add("--mirror", action=switch, help="whether mirror images are the same object")
    add(
        "--max-roll", type=float, metavar="DEGREES", help="find tilted objects; 180 is any rotation"
    )
    add(
        "--views",
        type=_views,
        metavar="CUTS",
        help="split by a yaw column: wu, xu, or degrees as 20,50",
    )
    add("--jitter", type=float, metavar="FACTOR", help="more or less than the usual jitter (1)")
    add("--validation", type=float, metavar="SHARE", help="the share of images to hold out")
    add(
        "--negatives-from-photos", action=switch, help="turn this off if not every object has a box"
    )
    add("--length", type=int, metavar="TABLES", help="the last judge's length")
    add("--min-score", type=float, metavar="SCORE", help="the model's default threshold (0.5)")
    add("--preset", choices=PRESETS, help="faces is the bundled model, and wu and xu the papers'")

    add = parser.add_argument_group("the published layered cascade").add_argument
    add("--variant", choices=VARIANTS, help="train it, by this kind of AdaBoost")
    for name, kind, metavar, meaning in [
        ("false_alarm_rate", float, "SHARE", "of the negatives, the most that a layer passes"),
        ("detection_rate", float, "SHARE", "of the objects, the least that a layer passes"),
        ("overall_false_alarm_rate", float, "SHARE", "add layers until fewer windows pass"),
        ("family", str, "NAME", f"the Haar features: {', '.join(FAMILIES)}"),
        ("min_feature_size", int, "PIXELS", "a feature's least width and height"),
    ]:
        described = f"{meaning} ({getattr(ClassicRecipe, name)})"
        add("--" + name.replace("_", "-"), type=kind, metavar=metavar, help=described)

    add = parser.add_argument_group("resources").add_argument
    add("--time-budget", type=float, metavar="SECONDS", help="cut the cascades short to fit")
    add("--memory-budget", type=float, metavar="GB", help="use fewer samples and photos to fit (3)")
    add("--threads", type=int, metavar="N", help="default: all usable cores")
    add("--scheduler", metavar="ADDRESS", help="train the views on this Dask cluster")


def _check_replaceable(output: Path, report: PathLike, force: bool) -> None:
    """Only haar-rs writes models, so any model counts as its own."""
    check_replaceable(output, force or is_model_file(output))
    check_replaceable(report, force)


def run(arguments: argparse.Namespace) -> int:
    output, start = as_path(arguments.output), time.perf_counter()
    check_outputs(output)
    checkpoint = output.with_name(output.name + ".checkpoint")
    report = arguments.report or output.with_name(output.name + ".html")
    check_outputs(output, report, checkpoint)
    _check_replaceable(output, report, arguments.force)
    given = {field.name: getattr(arguments, field.name) for field in fields(Settings)}
    with connected(arguments.scheduler) as executor, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain(message)
        try:
            detector = train(
                arguments.data,
                arguments.label,
                arguments.backgrounds,
                partly_labelled=arguments.partly_labelled,
                model_labelled=arguments.model_labelled,
                report=report,
                checkpoint=checkpoint,
                time_budget=arguments.time_budget,
                threads=arguments.threads,
                executor=executor,
                **{name: value for name, value in given.items() if value is not None},
            )
        except KeyboardInterrupt:
            if checkpoint.exists():
                print("Run the same command again to resume.", file=sys.stderr)
            raise
    _check_replaceable(output, report, arguments.force)
    detector.save(output)
    checkpoint.unlink(missing_ok=True)
    print(printable(f"Wrote {output}, in {time.perf_counter() - start:.0f} s"), file=sys.stderr)
    return 0
