"""What the log says of how each run went, and whether it is still going."""

import os
import shlex
import socket
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from fsdask.archive.log.entries import Entry

HEARTBEAT_SECONDS = 30  # a run writes at least this often, unless it is one of very many shards
_MISSED_HEARTBEATS = 4


@dataclass
class Activity:
    first: int  # this and the next are entries; -1 for a run that a merge brought in
    last: int
    started: str
    last_write: str
    process: dict[str, Any] = field(default_factory=dict)  # see `this_process`; not in format 1
    replaced: list[str] = field(default_factory=list)
    progress: dict[str, Any] = field(default_factory=dict)  # as last logged
    outcome: str = ""  # empty until it ends
    publishes_from: int | None = None  # the entry from which it may have written to results.zarr
    is_settled: bool = False  # whether what it wrote there is known not to hide newer results

    def note(self, entry: Entry, number: int, format: int) -> None:
        self.last = number
        self.last_write = max(self.last_write, entry["time"])
        self.process = entry.get("process", self.process)
        self.replaced = entry.get("replaces", self.replaced)
        self.progress = entry.get("progress", self.progress)
        self.is_settled = False
        if self.publishes_from is None and (format == 1 or entry.get("publishes")):
            self.publishes_from = number
        if "end" in entry:
            self.outcome = "finished" if format == 1 else entry["end"]

    @property
    def is_in_doubt(self) -> bool:
        """Whether it may have left old chunks of results.zarr over newer ones."""
        return self.publishes_from is not None and not self.is_settled

    @property
    def silent_seconds(self) -> float:
        return (datetime.now(UTC) - datetime.fromisoformat(self.last_write)).total_seconds()

    def is_alive(self) -> bool:
        """Whether it has not ended, has written lately, and is not known to have died."""
        process = self.process
        if self.outcome or not process or self.first < 0:
            return False
        if self.silent_seconds > _MISSED_HEARTBEATS * process["heartbeat"]:
            return False
        if process["host"] != socket.gethostname():
            return True
        try:
            return psutil.Process(process["pid"]).status() != psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return isinstance(error, psutil.AccessDenied)


def this_process(heartbeat: float) -> dict[str, Any]:
    return {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "command": _command(),
        "heartbeat": heartbeat,
    }


def _command() -> str:
    """The command line. Another program's arguments are left out, as they may hold secrets."""
    program = Path(sys.argv[0] if sys.argv else "")
    if program.stem == "fsdask" or program.parts[-2:] == ("fsdask", "__main__.py"):
        return shlex.join(["fsdask", *sys.argv[1:]])
    return f"python {program.name}".strip()
