"""`train`: from labelled photos to a detector."""

import math
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..batch.many import as_executor
from ..checks import number, thread_count
from ..datasets import UNLABELLED, Photo, load_backgrounds, load_dataset
from ..detector import Detector
from ..errors import ArgumentError, ArgumentTypeError
from ..evaluation.report import check_page_name
from ..files import PathLike, as_path
from . import account
from .automatic import object_plan
from .calibration import calibrated
from .console import Console
from .faces import face_plan
from .material import Split, split
from .pieces import model_of
from .recipes import Plan
from .run import Run
from .settings import Settings

_MOST_HELD_OUT_PHOTOS = 1000
_FIXED_FOR_FACES = ("window", "mirror", "jitter", "length", "memory_budget", "variant")


def train(
    data: Any,
    label: str | Iterable[str] | None = None,
    backgrounds: PathLike | Iterable[Any] | None = None,
    seed: int = 0,
    *,
    report: PathLike | None = None,
    checkpoint: PathLike | None = None,
    time_budget: float | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    verbose: bool = True,
    **choices: Any,
) -> Detector:
    """Train a detector. Every choice is made from the data, and printed.

    Args:
        data: A data set, or anything that `load_dataset` reads.
        label: The label to find, or several. Not needed where the data has one or none.
        backgrounds: Images without the object: a folder, a `bg.txt`, or a list of paths or arrays.
        seed: The same seed, data and choices give the same model, on any number of threads.
        report: An HTML file for the result on the held-out images.
        checkpoint: A file that keeps finished work, from which the same call resumes.
        time_budget: Seconds. The cascades are cut short to fit.
        executor: A `concurrent.futures` executor or a Dask client, to train the views on.
        **choices: Overrides: `window`, `min_size`, `mirror`, `max_roll`, `views`, `jitter`,
            `validation`, `negatives_from_photos`, `length`, `min_score`, `memory_budget`,
            `variant` and `preset`. See docs/training.md.
    """
    budget = math.inf if time_budget is None else number("time_budget", time_budget, 1)
    deadline, cores = time.monotonic() + budget, thread_count(threads)
    if unknown := choices.keys() - {field.name for field in fields(Settings)}:
        raise ArgumentTypeError(f"train has no option {min(unknown)!r}")
    settings, executor = Settings(seed, **choices), as_executor(executor)
    if report is not None:
        check_page_name(report)
    console = Console(verbose)
    dataset = load_dataset(data)
    console.say(dataset.summary())
    extra = [] if backgrounds is None else load_backgrounds(backgrounds)
    photos, plan = _planned(dataset.photos, dataset.choose_labels(label), settings)
    parts = split(photos, dataset.backgrounds + extra, plan)
    chosen, unused = (
        list(account.choices(plan, parts, settings)),
        list(account.unused_boxes(plan, parts)),
    )
    console.say("\n  ".join(["Chosen, with the options that override them:", *chosen]))
    for line in unused:
        console.say(f"Skipped: {line}")

    run = Run(
        parts, plan, None if checkpoint is None else Path(as_path(checkpoint)), console, deadline
    )
    with console.showing():
        done = run.here(cores) if executor is None else run.on(executor, threads)
        console.begin("Scanning the held-out images")
        model, result = calibrated(
            model_of(plan, done), _held_out(parts, plan), cores, console.show
        )
    detector = Detector.from_model(
        replace(model, card=account.card(plan, parts, done, result, chosen))
    )

    ended, advice = (
        f"Training ended: {account.ending(done)}.",
        list(account.advice(plan, parts, result)),
    )
    measured = (
        ["On images held out from training: " + result.summary()]
        if result and result.true_boxes
        else []
    )
    console.say("\n".join([ended, *measured, *advice]))
    if report is not None and result is not None:
        notes = [
            "These images were held out from training.",
            ended,
            *chosen,
            *unused,
            *console.unread,
        ]
        result.save_html(report, detector, notes, advice)
        console.say(f"Wrote {report}")
    return detector


def _planned(
    photos: Sequence[Photo], labels: Sequence[str], settings: Settings
) -> tuple[Sequence[Photo], Plan]:
    if settings.preset == "object":
        return photos, object_plan(photos, labels, settings)
    for name in _FIXED_FOR_FACES:
        if getattr(settings, name) != getattr(Settings, name):
            raise ArgumentError(f"the faces preset fixes {name}")
    if len(labels) > 1:
        raise ArgumentError("the faces preset trains one label")
    if labels[0] != UNLABELLED:
        return photos, face_plan(labels[0], settings)
    named = [replace(photo, labels=["face"] * len(photo.boxes)) for photo in photos]  # type: ignore[arg-type]
    return named, face_plan("face", settings)


def _held_out(parts: Split, plan: Plan) -> list[Photo]:
    """The images to scan. A sheet of tiles is no photo, and holds groups of both sides."""
    photos = [
        photo for photo in parts.held_photos() if not (plan.intake.tiles and len(photo.boxes) > 100)
    ]
    return photos[:: 1 + len(photos) // _MOST_HELD_OUT_PHOTOS]
