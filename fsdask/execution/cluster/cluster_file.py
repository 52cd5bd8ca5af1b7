"""Reading a cluster file, which names a Dask cluster class with its arguments and size."""

import inspect
import pkgutil
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster

from fsdask.errors import Mistakes, RunError, StudyError
from fsdask.execution.cluster.connect import LOOPBACK, own_cluster
from fsdask.study.tables_and_grids import as_table, known_keys, read_toml

_EXTRAS = {"dask_jobqueue": "jobqueue"}


@dataclass(frozen=True)
class ClusterFile:
    path: Path
    make: Callable[..., Any]
    arguments: dict[str, Any]
    workers: int | None
    adapt: dict[str, Any] | None

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "ClusterFile":
        """Check a file. Nothing starts yet."""
        path, mistakes = Path(path), Mistakes()
        keys = read_toml(path, "cluster file")
        keys = known_keys(keys, ("class", "workers", "adapt", "arguments"), "", mistakes)
        workers, adapt, arguments = keys.get("workers"), None, {}
        if workers is not None and (type(workers) is not int or workers < 1):
            mistakes.add("", f"workers = {workers!r}, but it should be a whole number from 1.")
        with mistakes.at(""):
            adapt = as_table(keys["adapt"], "adapt") if "adapt" in keys else None
            if adapt is not None and workers is not None:
                raise StudyError("it has both 'workers' and 'adapt'. Keep one.")
        with mistakes.at(""):
            make = _find_class(keys.get("class"))
            arguments = _kept_private(make, as_table(keys.get("arguments", {}), "arguments"))
        mistakes.raise_as(StudyError, str(path))
        return cls(path, make, arguments, workers, adapt)

    def connect(self) -> AbstractContextManager[Client]:
        return own_cluster(self._start)

    def _start(self, stack: ExitStack) -> Any:
        try:
            cluster = stack.enter_context(self.make(**self.arguments))
            if self.workers is not None:
                cluster.scale(self.workers)
            if self.adapt is not None:
                cluster.adapt(**self.adapt)
        except Exception as error:
            cause = error.__cause__ or error  # Dask wraps what goes wrong as a cluster starts
            problem = f"the cluster did not start ({type(cause).__name__}: {cause})"
            if isinstance(cause, TypeError | ValueError):
                raise StudyError(f"{self.path}: {problem}. Check its arguments.") from None
            raise RunError(problem) from error
        return cluster


def _find_class(name: Any) -> Callable[..., Any]:
    advice = 'Write it like class = "dask_jobqueue.SLURMCluster".'
    if not isinstance(name, str):
        raise StudyError(f"'class' should name a Dask cluster class. {advice}")
    try:
        found = pkgutil.resolve_name(name)
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(error.name or "")
        remedy = f"Install fsdask's '{extra}' extra." if extra else f"Install it. {advice}"
        raise StudyError(f"class = {name!r} needs the module {error.name}. {remedy}") from None
    except (AttributeError, ValueError):
        found = None
    if not callable(found):
        raise StudyError(f"class = {name!r} names no class. {advice}")
    return found


def _kept_private(make: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Put the dashboard on loopback unless the file places it, since it has no authentication."""
    private = {"dashboard_address": f"{LOOPBACK}:0"}
    if isinstance(make, type) and issubclass(make, LocalCluster):
        return private | {"host": LOOPBACK} | arguments
    if "scheduler_options" in inspect.signature(make).parameters:
        options = as_table(arguments.get("scheduler_options", {}), "scheduler_options")
        return arguments | {"scheduler_options": private | options}
    return arguments
