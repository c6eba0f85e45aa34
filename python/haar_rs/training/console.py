"""What a training run tells on standard error: its choices, a bar with the time left, its result."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console as Terminal
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from ..text import printable


class Console:
    def __init__(self, verbose: bool) -> None:
        self._terminal = Terminal(
            stderr=True,
            quiet=not verbose,
            soft_wrap=True,
            markup=False,
            highlight=False,
            emoji=False,
        )
        self._has_bar = verbose and (sys.stderr.isatty() or self._terminal.is_jupyter)
        columns = (
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}"),
        )
        self._bar = Progress(
            *columns, console=self._terminal, transient=True, disable=not self._has_bar
        )
        self._task = self._bar.add_task("", left="")
        self._total, self._began, self._time_left = 1.0, time.monotonic(), ""
        self.unread: list[str] = []

    @contextmanager
    def showing(self) -> Iterator[None]:
        with self._bar:
            yield

    def say(self, text: str) -> None:
        self._terminal.print("\n".join(map(printable, text.split("\n"))))

    def skipped(self, fault: str) -> None:
        self.unread.append(fault)
        self.say(f"Skipped: {fault}")

    def step(self, text: str) -> None:
        """A line of progress, where there is no terminal for a bar."""
        if not self._has_bar:
            self.say(f"{text} ({self._time_left})")

    def begin(self, activity: str, total: float = 1.0) -> None:
        self._total, self._began = total or 1.0, time.monotonic()
        self._bar.update(self._task, description=activity, total=self._total, completed=0, left="")

    def show(self, done: float) -> None:
        if done > 0:
            seconds = (time.monotonic() - self._began) * max(0, self._total / done - 1)
            self._time_left = (
                f"about {seconds:.0f} s left"
                if seconds < 90
                else f"about {seconds / 60:.0f} min left"
            )
        self._bar.update(self._task, completed=done, left=self._time_left)

    def show_left(self, left: float) -> None:
        self.show(self._total - left)
