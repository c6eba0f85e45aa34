"""The training loop: tasks in order or on an executor, with checkpoints and a time budget."""

import gc
import threading
import time
import uuid
from concurrent.futures import BrokenExecutor, Executor, as_completed
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ... import _core
from ...errors import Error
from ...model import storage
from ...support.files import write_whole
from ..config.plan import Plan
from ..data.splitting import Split
from ..data.training_set import gather
from ..progress import Progress
from .checkpoints import frame_of
from .console import Console
from .tasks import Checkpoint, Result, Task, task_in_words, tasks_of
from .worker import Worker

_TIME_FOR_TASKS, _TIME_FOR_READING = 0.7, 0.4
"""The share of a time budget that leaves enough for validation, and of that for the photos."""
_IDLE_SECONDS = 120
"""A worker frees a run's photos when it has had no task of that run for so long."""


@dataclass
class _Loaded:
    """A run's photos in a worker's memory."""

    worker: Worker
    unread: list[str]
    remark: str
    timer: threading.Timer | None = None

    def keep_for(self, seconds: float | None, run: str) -> None:
        if self.timer:
            self.timer.cancel()
        if seconds is not None:
            self.timer = threading.Timer(seconds, _LOADED.pop, (run, None))
            self.timer.daemon = True
            self.timer.start()


_LOADED: dict[str, _Loaded] = {}
_LOADED_LOCK = threading.Lock()


@dataclass(frozen=True)
class _Remote:
    """What a worker needs. It reads the photos itself, once for all of a run's tasks."""

    run: str
    data: Split
    plan: Plan
    threads: int | None
    reading_seconds: float

    def __call__(
        self, task: Task, done: Checkpoint, seconds: float
    ) -> tuple[Result, str, list[str]]:
        with _LOADED_LOCK:
            if (loaded := _LOADED.get(self.run)) is None:
                _LOADED.clear()
                unread: list[str] = []
                progress, threads = (
                    Progress(self.reading_seconds),
                    self.threads or _core.usable_cores(),
                )
                worker = Worker(
                    self.plan, gather(self.data, self.plan, threads, progress, unread.append)
                )
                loaded = _LOADED[self.run] = _Loaded(worker, unread, progress.outcome)
            loaded.keep_for(None, self.run)
        try:
            progress = Progress(seconds)
            return (
                loaded.worker.do(task, done, progress),
                progress.outcome or loaded.remark,
                loaded.unread,
            )
        finally:
            with _LOADED_LOCK:
                loaded.keep_for(_IDLE_SECONDS, self.run)


class Run:
    def __init__(
        self,
        data: Split,
        plan: Plan,
        done: Checkpoint,
        checkpoint: Path | None,
        console: Console,
        deadline: float,
    ) -> None:
        self.data, self.plan, self.checkpoint, self.console = data, plan, checkpoint, console
        self.deadline = time.monotonic() + (deadline - time.monotonic()) * _TIME_FOR_TASKS
        self.done, tasks = done, list(tasks_of(plan))
        self.left = [task for task in tasks if task.name not in done.remarks]
        if finished := len(tasks) - len(self.left):
            console.say(f"Resuming from {checkpoint}: {finished} of {len(tasks)} steps are done")

    def here(self, threads: int) -> Checkpoint:
        if not self.left:
            return self.done
        # An earlier run's photos may be waiting to be freed, and these need the room.
        gc.collect()
        _core.release_memory()
        self.console.begin("Reading the photos")
        reading = Progress(self._seconds_left() * _TIME_FOR_READING, self.console.show)
        worker = Worker(
            self.plan, gather(self.data, self.plan, threads, reading, self.console.skipped)
        )
        self.console.begin("Training", self._work_left())
        for task in list(self.left):
            self.console.rename(task_in_words(task, self.plan))
            progress = Progress(self._seconds_for(task), partial(self._show, task))
            self._finish(
                task, worker.do(task, self.done, progress), progress.outcome or reading.outcome
            )
        return self.done

    def on(self, executor: Executor, threads: int | None) -> Checkpoint:
        self.console.begin("Training on the workers", self._work_left())
        reading_seconds = self._seconds_left() * _TIME_FOR_READING
        remote = _Remote(
            uuid.uuid4().hex, self.data.anchored(), self.plan, threads, reading_seconds
        )
        try:
            for stage in sorted({task.stage for task in self.left}):
                self._stage_on(
                    executor, remote, [each for each in self.left if each.stage == stage]
                )
        except BrokenExecutor as error:
            raise Error(f"a worker died, perhaps for want of memory: {error}") from error
        finally:
            # An executor of threads works in this process.
            _LOADED.pop(remote.run, None)
        return self.done

    def _stage_on(self, executor: Executor, remote: _Remote, tasks: list[Task]) -> None:
        futures = {
            executor.submit(remote, task, self.done, self._seconds_for(task)): task
            for task in tasks
        }
        try:
            for future in as_completed(futures):
                result, remark, unread = future.result()
                for fault in unread:
                    self.console.skipped(fault)
                self._finish(futures[future], result, remark)
        finally:
            for future in futures:
                future.cancel()

    def _work_left(self) -> float:
        return sum(task.work for task in self.left)

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _seconds_for(self, task: Task) -> float:
        return self._seconds_left() * task.work / self._work_left()

    def _show(self, task: Task, share_done: float) -> None:
        self.console.show_left(self._work_left() - share_done * task.work)

    def _finish(self, task: Task, result: Result, remark: str) -> None:
        self.done = self.done.with_result(task.name, result, remark, frame_of(task, self.plan))
        if self.checkpoint is not None:
            write_whole(self.checkpoint, storage.encode(self.done))
        self.left.remove(task)
        self._show(task, 0)
