"""`train`: from labelled photos to a detector."""

import math
import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..datasets import UNLABELLED, Photo, load_backgrounds, load_dataset
from ..detector import Detector
from ..errors import ArgumentError, ArgumentTypeError, DatasetError
from ..evaluation.report import check_page_name
from ..support.checks import number, thread_count
from ..support.files import PathLike, as_path, check_writable
from ..support.limits import LONGEST_LABEL
from ..support.parallel import as_executor
from ..support.text import counted, some
from . import summary as account
from .calibration.fitting import calibrated, with_calibration
from .config.plan import Plan
from .config.settings import Settings
from .data.boxes import LEAST_SIDE
from .data.splitting import split, with_duplicates_grouped
from .planning.faces import face_plan
from .planning.objects import object_plan
from .planning.papers import PAPERS, paper_plan
from .planning.per_label import per_label_plan
from .progress import Progress
from .run.assembly import model_of, with_grey_stages
from .run.checkpoints import fingerprint, read_checkpoint, resumed
from .run.console import Console
from .run.runner import Run
from .run.tasks import Checkpoint

_TIME_FOR_MEASURING = 0.35
"""The share of the time that is left after training. Scoring and the report take the rest."""
_TIME_FOR_GROUPING = 0.1
_MOST_FAULTS_REPORTED = 200
_FEWEST_BOXES, _PLENTY_OF_BOXES = 4, 12
"""A label with fewer boxes than the first is left out, if another has as many as the second."""
_FIXED_FOR_FACES = ("window", "mirror", "jitter", "length", "memory_budget", "variant")


def train(
    data: Any,
    label: str | Iterable[str] | None = None,
    backgrounds: PathLike | Iterable[Any] | None = None,
    seed: int = 0,
    *,
    partly_labelled: Any = None,
    model_labelled: Any = None,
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
        label: The label to find, or several. By default, all of them.
        backgrounds: Images without the object: a folder, a `bg.txt`, or a list of paths or arrays.
        seed: The same seed, data and choices give the same model, on any number of threads.
        partly_labelled: More data in which some objects have no box, or a list of the paths of
            such data sets. It gives no negatives.
        model_labelled: More data, in the same forms, whose boxes a model drew. It counts for less,
            and none of it is held out.
        report: An HTML file for the result on the held-out images.
        checkpoint: A file that keeps finished work, from which the same call resumes.
        time_budget: Seconds. The cascades are cut short to fit.
        threads: By default, all usable cores.
        verbose: Whether to tell the choices, the progress and the result on standard error.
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
    check_outputs(report, checkpoint)

    console, dataset = Console(verbose), load_dataset(data)
    console.say(*dataset.summary().split("\n"))
    extra = [] if backgrounds is None else load_backgrounds(backgrounds)
    partly, unsure = _photos_of(partly_labelled), _photos_of(model_labelled)
    asked = dataset.choose_labels(label)
    path, saved = None if checkpoint is None else as_path(checkpoint), Checkpoint("")
    if path is not None:
        given = [dataset.photos, dataset.backgrounds, extra, partly, unsure]
        given = given[: 5 if unsure else 4 if partly else 3]
        saved = read_checkpoint(path, fingerprint(given, asked, settings, budget))
    is_per_label = saved.began_in_format == 1 or settings.classic is not None
    kept, left_out = (asked, []) if is_per_label else _learnable(dataset.photos, asked)
    photos, labels = _named(dataset.photos, kept, settings)
    partly, unsure = (_named(each, kept, settings)[0] for each in (partly, unsure))
    plan = _planned(photos, [*dataset.backgrounds, *extra], labels, settings, is_per_label)
    if plan.data.held_out and not (dataset.are_crops or saved.began_in_format == 1):
        seconds = (deadline - time.monotonic()) * _TIME_FOR_GROUPING
        photos = with_duplicates_grouped(photos, cores, Progress(seconds))
    parts = replace(split(photos, dataset.backgrounds, plan, extra, partly), model_labelled=unsure)
    done = resumed(saved, plan, path)
    chosen, unused = (
        list(account.choices(plan, parts, settings)),
        [*left_out, *account.unused_boxes(plan, parts)],
    )
    console.say(
        "Chosen, with the options that override them:", *(f"  {line}" for line in chosen), *unused
    )

    results, models = [], []
    with console.showing():
        for done_runs, own in enumerate(plan.runs):
            end = time.monotonic() + (deadline - time.monotonic()) / (len(plan.runs) - done_runs)
            run = Run(parts, own, done, path, console, end)
            done = run.here(cores) if executor is None else run.on(executor, threads)
            console.begin("Measuring the model")
            progress = Progress((end - time.monotonic()) * _TIME_FOR_MEASURING, console.show)
            unrefitted = model_of(own, done, False)
            results.append(calibrated(unrefitted, parts, own, cores, progress, console.skipped))
            models.append(with_calibration(model_of(own, done, True), results[-1].model))
    result, ended = results[0], account.ending(done, progress.outcome)
    card = account.card(plan, parts, result, chosen, ended)
    model = with_grey_stages(*models) if plan.for_grey else models[0]
    detector = Detector.from_model(replace(model, card=card))

    ended, advice = (
        f"Training ended: {ended}.",
        list(account.advice(plan, parts, done, result, console.unread)),
    )
    console.say(ended, *account.measurement(parts, result), *advice)
    if report is not None:
        unread = (f"Skipped: {fault}" for fault in list(console.unread)[:_MOST_FAULTS_REPORTED])
        notes = [account.basis(parts, result) + ".", ended, *chosen, *unused, *unread]
        result.report.save_html(report, detector, [*notes, *dataset.summary().split("\n")], advice)
        console.say(f"Wrote {report}")
    return detector


def check_outputs(*paths: PathLike | None) -> None:
    """Raise now, and not after the run, unless each path is writable and is no other's."""
    places = set()
    for path in (path for path in paths if path is not None):
        check_writable(path)
        if (place := as_path(path).resolve()) in places:
            raise ArgumentError(
                f"{path}: the model, the report and the checkpoint need a file each"
            )
        places.add(place)


def _photos_of(given: Any) -> Sequence[Photo]:
    """Those of none, of one data set, or of a list of the paths of several."""
    are_paths = isinstance(given, list | tuple) and all(
        isinstance(each, str | os.PathLike) for each in given
    )
    data_sets = [] if given is None else given if are_paths else [given]
    return [photo for each in data_sets for photo in load_dataset(each).photos]


def _learnable(photos: Sequence[Photo], labels: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """The labels that have enough boxes, and a line about any others."""
    counts, tiny = Counter[str](), Counter[str]()
    for photo in photos:
        is_tiny = (photo.boxes[:, 2:] - photo.boxes[:, :2]).min(axis=1) < LEAST_SIDE
        counts.update(photo.labels[~is_tiny].tolist())
        tiny.update(photo.labels[is_tiny].tolist())

    def described(name: str) -> str:
        small = f", {tiny[name]:,} under {LEAST_SIDE} pixels" * bool(tiny[name])
        return f"{name} ({counted(counts[name] + tiny[name], 'box')}{small})"

    has_plenty = max(counts[name] for name in labels) >= _PLENTY_OF_BOXES
    rare = [name for name in labels if has_plenty and counts[name] < _FEWEST_BOXES]
    named = some(map(described, rare))
    told = [f"Left out, with too few boxes to learn from: {named}"] if rare else []
    return [name for name in labels if name not in rare], told


def _named(
    photos: Sequence[Photo], labels: Sequence[str], settings: Settings
) -> tuple[Sequence[Photo], Sequence[str]]:
    """Faces are called faces, if the data gives them no name."""
    if len(longest := max(labels, key=len)) > LONGEST_LABEL:
        raise DatasetError(f"the label {longest[:40]!r}... is over {LONGEST_LABEL} characters")
    if settings.preset == "object":
        return photos, labels
    if len(labels) > 1:
        raise ArgumentError(f"the {settings.preset} preset trains one label; choose it with label")
    name = "face" if labels[0] == UNLABELLED else labels[0]
    named = [np.where(photo.labels == UNLABELLED, name, photo.labels) for photo in photos]
    return [replace(photo, labels=own) for photo, own in zip(photos, named, strict=True)], [name]


def _planned(
    photos: Sequence[Photo],
    backgrounds: Sequence[Photo],
    labels: Sequence[str],
    settings: Settings,
    is_per_label: bool,
) -> Plan:
    if settings.preset == "object":
        planner = per_label_plan if is_per_label else object_plan
        return planner(photos, backgrounds, labels, settings)
    if settings.preset in PAPERS:
        return paper_plan(photos, labels[0], settings)
    settings.check_unset(_FIXED_FOR_FACES)
    return face_plan(photos, labels[0], settings)
