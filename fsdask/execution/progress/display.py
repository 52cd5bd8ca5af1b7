"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from datetime import timedelta
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from fsdask.execution.progress.time_left import TimeLeft

_SECONDS_PER_LINE = 10.0
_SECONDS_PER_REDRAW = 0.25


class Progress:
    """Shows a run's messages, and while it is entered, how far the run has come."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        console = Console(stderr=True)
        self._bar = None
        if shown and (sys.stderr.isatty() or console.is_jupyter):
            columns = BarColumn(), TextColumn("{task.description}", markup=False)
            self._bar = Bar(*columns, console=console, auto_refresh=False, redirect_stdout=False)
            self._task = self._bar.add_task("", total=1.0)
        self._started = self._drawn = time.monotonic()

    def say(self, message: str) -> None:
        if self._shown:
            print(message, file=sys.stderr, flush=True)

    def update(self, time_left: TimeLeft, final: bool = False) -> None:
        now = time.monotonic()
        wait = _SECONDS_PER_REDRAW if self._bar else _SECONDS_PER_LINE
        if not self._shown or (now - self._drawn < wait and not final):
            return
        self._drawn, elapsed = now, now - self._started
        fraction = 1.0 if final else time_left.fraction_done
        line = f"{time_left.done_cells:,} of {time_left.total_cells:,} cells in {_clock(elapsed)}"
        seconds_left = time_left.seconds_left(elapsed)
        if seconds_left is not None and not final:
            line += f", about {_clock(seconds_left)} left"
        if self._bar:
            self._bar.update(self._task, completed=fraction or 0, description=line, refresh=True)
        else:
            self.say(line)

    def __enter__(self) -> Self:
        self._started = self._drawn = time.monotonic()
        if self._bar:
            self._bar.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._bar:
            self._bar.stop()


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
