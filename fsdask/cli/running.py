"""The command that computes."""

import signal
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from fsdask.cli.app import Exit, app, tell
from fsdask.errors import StudyError


class _Terminated(KeyboardInterrupt):
    """SIGTERM, raised like Ctrl-C so that finished work is stored on the way out."""


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


@app.command()
def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A TOML study file.")],
    archive: Annotated[
        str, typer.Option(metavar="PATH", help="The folder for the results, new or existing.")
    ],
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Size of the local cluster; one per core if unset."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this running Dask scheduler.")
    ] = None,
    fuse: Annotated[
        bool, typer.Option("--fuse", help="Run each trial's cells as one task: less overhead.")
    ] = False,
) -> None:
    """Compute whatever of a study the archive lacks."""
    if workers is not None and scheduler is not None:
        raise StudyError(
            "--workers sizes a local cluster, and --scheduler names another. Give one."
        )
    signal.signal(signal.SIGTERM, _terminate)
    try:
        from fsdask.archive.storage import open_storage
        from fsdask.execution.clusters import existing_cluster, local_cluster
        from fsdask.execution.job import execute
        from fsdask.execution.progress import Progress
        from fsdask.study import Study

        outcome = execute(
            Study.from_file(study),
            open_storage(archive),
            partial(local_cluster, workers)
            if scheduler is None
            else partial(existing_cluster, scheduler),
            fuse=fuse,
            progress=Progress(shown=True),
            warn=lambda message: tell(f"Note: {message}"),
        )
    except KeyboardInterrupt as stop:
        tell("Interrupted. Finished work is stored; the same command continues from there.")
        terminated = isinstance(stop, _Terminated)
        raise typer.Exit(Exit.TERMINATED if terminated else Exit.INTERRUPTED) from None
    tell(f"The archive is in {archive}")
    if outcome.failures:
        tell(outcome.describe_failures())
        raise typer.Exit(Exit.FAILED_TRIALS)
