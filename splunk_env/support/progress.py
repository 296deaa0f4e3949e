"""Progress on stderr: a bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from splunk_env.support.errors import escaped

if TYPE_CHECKING:
    import rich.progress

_QUIET_START = 1.0  # seconds; work that ends sooner shows nothing
_LINE_EVERY = 5.0


class Progress(ExitStack[None]):
    """Shows how many `unit` are done, of `total` if that is known. Use it in a `with` block."""

    def __init__(self, title: str, total: int | None, unit: str, shown: bool = True) -> None:
        super().__init__()
        self._title, self._total, self._shown = escaped(title), total, shown
        self._out_of = unit if total is None else f"of {total:,} {unit}"
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._due = time.monotonic() + (_QUIET_START if self._on_terminal else _LINE_EVERY)
        self._bar: rich.progress.Progress | None = None

    def update(self, done: int) -> None:
        """Say that `done` of the total are finished."""
        if not self._shown or time.monotonic() < self._due:
            return
        if self._on_terminal:
            bar = self._bar or self._start_bar(done)
            bar.update(bar.task_ids[0], completed=done, refresh=True)
        else:
            self.say(f"{self._title}: {done:,} {self._out_of}")
        self._due = time.monotonic() + (0.1 if self._on_terminal else _LINE_EVERY)

    def say(self, line: str) -> None:
        """Print a line that stays."""
        line = escaped(line, keep="\n")
        if self._bar:
            self._bar.console.print(line, markup=False, highlight=False)
        elif self._shown:
            print(line, file=sys.stderr, flush=True)
            self._due = max(self._due, time.monotonic() + _LINE_EVERY * (not self._on_terminal))

    def _start_bar(self, done: int) -> "rich.progress.Progress":
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.completed:,} " + self._out_of),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(self._title, total=self._total, completed=done)
        return self.enter_context(self._bar)
