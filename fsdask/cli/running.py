"""The commands that take a study."""

import signal
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from fsdask.cli.app import Exit, app, tell
from fsdask.errors import StudyError

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="A TOML study file.")]
Replace = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LABEL", help="Let this label's changed definition replace the stored one."
    ),
]


class _Terminated(KeyboardInterrupt):
    """SIGTERM, raised like Ctrl-C so that finished work is stored on the way out."""


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


def _note(message: str) -> None:
    tell(f"Note: {message}")


@app.command()
def run(
    study: StudyFile,
    archive: Annotated[
        str, typer.Option(metavar="PATH", help="A folder or s3://BUCKET/PREFIX, new or existing.")
    ],
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Size of the local cluster; one per core if unset."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this running Dask scheduler.")
    ] = None,
    cluster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Start the cluster that this file describes."),
    ] = None,
    fuse: Annotated[
        bool, typer.Option("--fuse", help="Run each trial's cells as one task: less overhead.")
    ] = False,
    replace: Replace = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try the failed trials again.")
    ] = False,
) -> None:
    """Compute whatever of a study the archive lacks."""
    if sum(each is not None for each in (workers, scheduler, cluster)) > 1:
        raise StudyError("--workers, --scheduler and --cluster each say where to run. Give one.")
    signal.signal(signal.SIGTERM, _terminate)
    try:
        from fsdask.archive.locations import open_storage
        from fsdask.execution.cluster_file import ClusterFile
        from fsdask.execution.clusters import existing_cluster, local_cluster
        from fsdask.execution.job import Job
        from fsdask.execution.progress import Progress
        from fsdask.study import Study

        connect = existing_cluster(scheduler) if scheduler else partial(local_cluster, workers)
        outcome = Job(
            study=Study.from_file(study),
            storage=open_storage(archive),
            connect=connect if cluster is None else ClusterFile.read(cluster).connect,
            progress=Progress(shown=True),
            warn=_note,
            fuse=fuse,
            replace=replace or (),
            retry_failed=retry_failed,
        ).run()
    except KeyboardInterrupt as stop:
        tell("Interrupted. Finished work is stored; the same command continues from there.")
        terminated = isinstance(stop, _Terminated)
        raise typer.Exit(Exit.TERMINATED if terminated else Exit.INTERRUPTED) from None
    tell(f"The archive is in {archive}")
    if outcome.failures:
        tell(outcome.describe_failures())
        raise typer.Exit(Exit.FAILED_TRIALS)


@app.command()
def plan(
    study: StudyFile,
    archive: Annotated[
        str | None, typer.Option(metavar="PATH", help="Count what this archive already holds.")
    ] = None,
    replace: Replace = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Time a few trials here, for a rough cost.")
    ] = False,
) -> None:
    """Check a study and count its cells, writing nothing."""
    from fsdask.archive.locations import open_storage
    from fsdask.archive.writer import Writer
    from fsdask.execution.estimate import estimate as estimate_cost
    from fsdask.execution.survey import survey
    from fsdask.plan import blocks_of
    from fsdask.study import Study

    checked = Study.from_file(study)
    for notice in checked.notices:
        _note(notice)
    writer = Writer(open_storage(archive), checked, replace or ()) if archive else None
    blocks = blocks_of(checked)
    distinct, left = survey(blocks, None).cells, survey(blocks, writer)
    print(f"cells in total: {checked.n_cells}")
    if distinct < checked.n_cells:
        print(f"equal to another cell: {checked.n_cells - distinct}")
    print(f"stored: {distinct - left.cells}\nto do: {left.cells}", flush=True)
    if estimate:
        cost = estimate_cost(left.workloads, writer)
        for trouble in cost.troubles:
            _note(f"the estimate may be far too low, as a timed trial failed: {trouble}")
        hours, fused = (_rough(each / 3600) for each in (cost.seconds, cost.seconds_fused))
        print(f"CPU hours: about {hours} ({fused} with --fuse)")
        print(f"archive size: about {_rough(cost.n_bytes / 1e6)} MB more")


def _rough(value: float) -> str:
    """Two significant digits, with no exponent."""
    return f"{float(f'{value:.2g}'):f}".rstrip("0").rstrip(".")
