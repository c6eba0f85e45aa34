"""Recognising a run's own checkpoint, and taking up the finished tasks in it."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ... import _core
from ...datasets import Photo
from ...detection.landmarks import LANDMARK_COLUMNS
from ...errors import ArgumentError, ModelError
from ...model import Estimator, Label, Model, Regressor, View, storage
from ...support.files import read_limited
from ..config.classic import LayeredConfig
from ..config.plan import Plan
from ..config.settings import Settings
from ..planning.common import PAIR_TABLES
from ..stages.judges import assemble
from .assembly import regressions, views_from
from .tasks import Checkpoint, Kind, Result, Task, tasks_of

_SAMPLED_BYTES = 1 << 16
_LOGITS = {Kind.CLASSIFIER: "expert", Kind.LABELLER: "label"}


def _content(photo: Photo) -> bytes:
    """An array's pixels, or a file's length and the bytes in its middle."""
    if isinstance(photo.source, np.ndarray):
        return photo.source.tobytes()
    # Training itself reports a file that cannot be read.
    with suppress(OSError), photo.source.open("rb") as file:
        length = file.seek(0, 2)
        file.seek(max(0, length - _SAMPLED_BYTES) // 2)
        return b"%d " % length + file.read(_SAMPLED_BYTES)
    return b""


def fingerprint(
    groups: Sequence[Sequence[Photo]], labels: Sequence[str], settings: Settings, budget: float
) -> str:
    """Depends on what the user gave, and on nothing that a later release may choose otherwise."""
    usual = asdict(Settings())
    given = {name: value for name, value in asdict(settings).items() if value != usual[name]}
    described = [list(labels), given, budget, list(map(len, groups))]
    digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
    for photo in (photo for group in groups for photo in group):
        columns = [photo.boxes, photo.labels, photo.rolls, photo.ignored]
        columns += [
            photo.extras[name]
            for name in ("yaw", "group", *LANDMARK_COLUMNS)
            if name in photo.extras
        ]
        described = [
            photo.name,
            [int(side) for side in photo.size],
            *(each.tolist() for each in columns),
        ]
        digest.update(json.dumps(described, default=str).encode())
        digest.update(_content(photo))
    return digest.hexdigest()


def frame_of(task: Task, plan: Plan) -> int:
    """A checksum of the window that a task's features refer to."""
    group = plan.groups[task.group]
    if task.patch is None:
        window, box = plan.screen.window, group.boxes[task.index]
    else:
        window, box = task.patch.window, task.patch.box
    margin = -1 if window.margin is None else window.margin
    numbers = np.array([*window.cells, *box, margin, group.mirror], "<f4")
    channels = "".join(f"{each.source} {each.zoom:g}" for each in window.channels)
    # Format 1's layered views are in floating point and cannot join new ones, so they are redone.
    channels += "integers" * isinstance(group.screen, LayeredConfig)
    return zlib.crc32(numbers.tobytes() + window.steps.tobytes() + channels.encode())


def _alone(task: Task, result: Result, plan: Plan) -> Model:
    """A model that holds one result and nothing else."""
    group = plan.groups[task.group]
    model = Model((Label(""),), plan.screen, plan.defaults)
    if isinstance(result, View):
        if (result.label, result.pose, result.box) != (
            task.group,
            task.pose,
            group.boxes[task.index],
        ):
            raise ValueError("it is of another view")
        if (result.cascade.features.dtype == np.uint8) == isinstance(group.screen, LayeredConfig):
            raise ValueError("its features are of another kind")
        # The view is checked before others are derived from it.
        _core.Engine(replace(model, screen=replace(plan.screen, views=(replace(result, label=0),))))
        views = tuple(views_from(replace(result, label=0), group, plan))
        return replace(model, screen=replace(plan.screen, views=views))
    if isinstance(result, Regressor):
        known = task.regressor.quantities if task.regressor else (_LOGITS[task.kind],)
        if any(each.quantity not in known or each.unit <= 0 for each in result.outputs):
            raise ValueError("it is of other quantities")
        if (result.features.shape[1:], result.bits) != (
            (PAIR_TABLES.features, 8),
            PAIR_TABLES.bits,
        ):
            raise ValueError("its tables are of another form")
    if isinstance(result, Estimator) or task.kind in (Kind.CLASSIFIER, Kind.REGRESSOR):
        return replace(model, judges=tuple(assemble(group.judges[task.index], [result])))
    if task.kind is Kind.LABELLER and group.labeller:
        labeller = regressions(group.labeller, result)[0]
        return replace(model, labels=tuple(map(Label, group.labels)), labeller=labeller)
    aligners = tuple(regressions(group.aligners[task.index], result))
    return replace(model, labels=(Label("", aligners=aligners),))


def read_checkpoint(path: Path, fingerprint: str) -> Checkpoint:
    """What the file holds of this run. A file that does not exist holds nothing."""
    if not path.exists():
        return Checkpoint(fingerprint)
    if not path.is_file():
        raise ModelError(f"{path}: this is not a file, so it is no checkpoint")
    saved = storage.decode(
        read_limited(path, storage.MOST_BYTES, ModelError), Checkpoint, str(path)
    )
    if saved.fingerprint != fingerprint:
        raise ArgumentError(
            f"{path}: this checkpoint is of a run with other data or settings. "
            "Repeat that run to finish it, or delete the file to start anew"
        )
    return saved


def resumed(saved: Checkpoint, plan: Plan, path: Path | None) -> Checkpoint:
    """The saved results, but for any whose window another release has since changed."""
    done = Checkpoint(saved.fingerprint, began_in_format=saved.began_in_format)
    for own, task in ((run, task) for run in plan.runs for task in tasks_of(run)):
        if saved.frames.get(task.name) == (frame := frame_of(task, own)):
            try:
                result = task.result_in(saved)
                _core.Engine(_alone(task, result, own))
                done = done.with_result(task.name, result, saved.remarks[task.name], frame)
            except (LookupError, ValueError, TypeError, OverflowError) as fault:
                raise ModelError(
                    f"{path}: the checkpoint is damaged at {task.name} ({fault}); delete it"
                ) from None
    return done
