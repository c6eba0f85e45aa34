"""The training loop: pieces in order or on an executor, with checkpoints and a time budget."""

import hashlib
import math
import threading
import time
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from .. import _core, storage
from ..errors import ArgumentError, ModelError
from ..files import naming_faults, read_limited, write_whole
from ..model import Estimator, View
from .console import Console
from .material import Split, gather
from .pace import Pace
from .pieces import Checkpoint, Piece, Workshop, pieces_of
from .recipes import Plan

_TIME_FOR_PIECES = 0.85
"""The share of a time budget that leaves enough for validation."""


def fingerprint(data: Split, plan: Plan) -> str:
    """Changes with the settings, the boxes, or any image's name, size or length."""
    digest = hashlib.sha256(repr((plan.labels, plan.intake, plan.defaults, plan.seed)).encode())
    for photo in [*data.photos, *data.backgrounds]:
        source = photo.source
        with naming_faults(photo.name):
            content = (
                source.tobytes()
                if isinstance(source, np.ndarray)
                else b"%d" % source.stat().st_size
            )
        described = (Path(photo.name).name, photo.size, photo.labels.tolist())
        extras = [photo.extras[name].tolist() for name in ("yaw", "group") if name in photo.extras]
        for part in (
            repr((described, extras)).encode(),
            content,
            photo.boxes.tobytes(),
            photo.rolls.tobytes(),
            photo.ignored.tobytes(),
        ):
            digest.update(part)
    return digest.hexdigest()


def resumed(path: Path | None, fingerprint: str) -> Checkpoint:
    if path is None or not path.exists():
        return Checkpoint(fingerprint)
    done = storage.decode(read_limited(path, storage.MOST_BYTES, ModelError), Checkpoint, str(path))
    if done.remarks.keys() != done.views.keys() | done.estimators.keys():
        raise ModelError(f"{path}: the checkpoint's list of pieces is damaged")
    if done.fingerprint != fingerprint:
        raise ArgumentError(
            f"{path}: this checkpoint is of a run with other data or settings. "
            "Repeat that run to finish it, or delete the file to start anew"
        )
    return done


@dataclass(frozen=True)
class _Remote:
    """What a worker needs. It reads the photos itself, once for all of a run's pieces."""

    data: Split
    plan: Plan
    threads: int | None

    def __call__(
        self, piece: Piece, done: Checkpoint, seconds: float
    ) -> tuple[View | Estimator, str]:
        with _WORKSHOP_LOCK:
            if done.fingerprint not in _WORKSHOP:
                _WORKSHOP.clear()
                materials = gather(
                    self.data, self.plan, self.threads or _core.usable_cores(), float, str
                )
                _WORKSHOP[done.fingerprint] = Workshop(self.plan, materials)
            workshop = _WORKSHOP[done.fingerprint]
        pace = Pace(seconds)
        return workshop.make(piece, done, pace), pace.remark


_WORKSHOP: dict[str, Workshop] = {}
_WORKSHOP_LOCK = threading.Lock()


class Run:
    def __init__(
        self,
        data: Split,
        plan: Plan,
        checkpoint: Path | None,
        console: Console,
        deadline: float = math.inf,
    ) -> None:
        self.data, self.plan, self.checkpoint, self.console = data, plan, checkpoint, console
        self.deadline = time.monotonic() + (deadline - time.monotonic()) * _TIME_FOR_PIECES
        self.done = resumed(checkpoint, fingerprint(data, plan))
        self.left = [piece for piece in pieces_of(plan) if piece.name not in self.done.remarks]
        if self.done.remarks:
            console.say(f"Resuming from {checkpoint}, with {len(self.done.remarks)} pieces done")

    def here(self, threads: int) -> Checkpoint:
        if self.left:
            self.console.begin("Reading photos", 1)
            materials = gather(
                self.data, self.plan, threads, self.console.show, self.console.skipped
            )
            workshop = Workshop(self.plan, materials)
        self.console.begin("Training", sum(piece.work for piece in self.left))
        for piece in list(self.left):
            pace = Pace(self._seconds_for(piece), partial(self._show, piece))
            self._finish(piece, workshop.make(piece, self.done, pace), pace.remark)
        return self.done

    def on(self, executor: Executor, threads: int | None) -> Checkpoint:
        self.console.begin("Training", sum(piece.work for piece in self.left))
        remote = _Remote(self.data, self.plan, threads)
        for _, group in groupby(
            sorted(self.left, key=lambda piece: piece.stage), lambda piece: piece.stage
        ):
            stage = list(group)
            futures = {
                executor.submit(remote, piece, self.done, self._seconds_for(piece)): piece
                for piece in stage
            }
            try:
                for future in as_completed(futures):
                    self._finish(futures[future], *future.result())
            finally:
                for future in futures:
                    future.cancel()
        _WORKSHOP.clear()
        return self.done

    def _seconds_for(self, piece: Piece) -> float:
        share = piece.work / sum(each.work for each in self.left)
        return (self.deadline - time.monotonic()) * share

    def _show(self, piece: Piece, share_done: float) -> None:
        self.console.show_left(sum(each.work for each in self.left) - share_done * piece.work)

    def _finish(self, piece: Piece, result: View | Estimator, remark: str) -> None:
        self.done = self.done.with_piece(piece.name, result, remark)
        if self.checkpoint is not None:
            write_whole(self.checkpoint, storage.encode(self.done))
        self.left.remove(piece)
        self._show(piece, 0)
        self.console.step(f"Trained {piece.name}: {len(result.cascade)} tables")
