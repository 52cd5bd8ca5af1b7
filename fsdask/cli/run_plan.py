"""The commands `run` and `plan`, which take a study."""

import re
import shlex
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from fsdask.cli.accuracy_stability_features import accuracy, stability
from fsdask.cli.app import Exit, app, tell
from fsdask.cli.data_options import with_data_options
from fsdask.errors import StudyError

if TYPE_CHECKING:
    from fsdask.study import Study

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
@with_data_options
def run(
    source: Annotated[
        str,
        typer.Argument(metavar="STUDY", help="A TOML study file, or data for a first study."),
    ],
    archive: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="A folder or a bucket's URL, new or existing. For data it may be left out.",
        ),
    ] = None,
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
    shard: Annotated[
        str | None,
        typer.Option(
            metavar="I/N", help="Compute only share I of N, for a job array. I is from 0."
        ),
    ] = None,
    fuse: Annotated[
        bool, typer.Option("--fuse", help="Run each trial's cells as one task: less overhead.")
    ] = False,
    replace: Replace = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try the failed trials again.")
    ] = False,
    *,
    data_options: dict[str, Any],
) -> None:
    """Compute whatever of a study the archive lacks.

    Given data in place of a study file, as in 'fsdask run data.csv --target diagnosis', compare
    a few standard selectors on it. The options from --target on say how to read that data.
    """
    if sum(each is not None for each in (workers, scheduler, cluster)) > 1:
        raise StudyError("--workers, --scheduler and --cluster each say where to run. Give one.")
    share = _index_and_count("0/1" if shard is None else shard)
    signal.signal(signal.SIGTERM, _terminate)
    stack = ExitStack()
    try:
        from fsdask.execution.cluster.forkserver import start_forkserver

        method = None if scheduler or cluster else stack.enter_context(start_forkserver())
        from fsdask.execution.job import run_study
        from fsdask.plan import Shard
        from fsdask.study import Study
        from fsdask.study.default_study import default_archive, default_study, is_data

        is_bare_data = is_data(source, data_options)
        if is_bare_data:
            study = default_study(source, data_options, _note)
            archive = archive or default_archive(source, data_options)
        elif archive is None:
            raise StudyError(
                f"{source} is taken for a study file, which needs --archive PATH for its results. "
                "If it is data, give --target."
            )
        else:
            study = Study.from_file(source)
        outcome = run_study(
            study,
            archive,
            scheduler=scheduler,
            cluster=cluster,
            workers=workers,
            start_method=method,
            shard=Shard(*share),
            fuse=fuse or is_bare_data,
            replace=replace or (),
            retry_failed=retry_failed,
            progress=True,
            warn=_note,
        )
    except KeyboardInterrupt as stop:
        tell("Interrupted. Finished work is stored; the same command continues from there.")
        terminated = isinstance(stop, _Terminated)
        raise typer.Exit(Exit.TERMINATED if terminated else Exit.INTERRUPTED) from None
    finally:
        stack.close()
    tell(f"The archive is in {archive}")
    if outcome.failures:
        tell(outcome.describe_failures())
        raise typer.Exit(Exit.FAILED_TRIALS)
    if is_bare_data and shard is None:
        _show_headlines(study, archive)


def _index_and_count(shard: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", shard.strip())
    if match is None or int(match[1]) >= int(match[2]):
        raise StudyError(
            f"--shard is {shard!r}, but it should be I/N, with I from 0 to N - 1. "
            "For example, 0/16 is the first of 16, and 15/16 the last."
        )
    return int(match[1]), int(match[2])


def _show_headlines(study: "Study", archive: str) -> None:
    [(label, dataset)] = study.datasets.items()
    only: dict[str, Any] = {"dataset": [label], "algorithm": list(study.algorithms)}
    target = dataset.data.target
    metric = target.headline_metric
    selecting = [name for name, each in study.algorithms.items() if not each.is_covariates_only]
    stability(archive, measure="nogueira", dataset=[label], algorithm=selecting)
    print()
    accuracy(archive, metric=metric, classifier=list(study.classifiers)[:1], **only)
    folder = shlex.quote(archive)
    next_line = f"{target.chance_sentence()} Next:".lstrip()
    tell(
        "\nStability is 1 if every split selects the same features, and about 0 for random ones.\n"
        f"{next_line}\n"
        f"  fsdask features {folder} --algorithm {next(iter(study.algorithms))} "
        f"--k {study.sizes[-1]}\n"
        f"  fsdask accuracy {folder} --metric {metric} --interval"
    )
    if dataset.data.covariates:
        tell(f"  fsdask compare {folder} --table added_value")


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
    from fsdask.archive.storage.locations import open_storage
    from fsdask.archive.writer import Writer
    from fsdask.execution.progress.cost_estimate import estimate as estimate_cost
    from fsdask.execution.scheduling.remaining_work import remaining_work
    from fsdask.plan import blocks_of
    from fsdask.study import Study

    checked = Study.from_file(study)
    for notice in checked.notices:
        _note(notice)
    writer = Writer(open_storage(archive), checked, replace or ()) if archive else None
    blocks = blocks_of(checked)
    distinct = remaining_work(blocks, None).cells
    left = remaining_work(blocks, writer)
    print(f"cells in total: {checked.n_cells}")
    if distinct < checked.n_cells:
        print(f"equal to another cell: {checked.n_cells - distinct}")
    print(f"stored: {distinct - left.cells}\nto do: {left.cells}", flush=True)
    if estimate:
        cost = estimate_cost(left.workloads, writer)
        for failure in cost.failures:
            _note(f"the estimate may be far too low, as a timed trial failed: {failure}")
        hours, fused = (_rough(each / 3600) for each in (cost.seconds, cost.seconds_fused))
        print(f"CPU hours: about {hours} ({fused} with --fuse)")
        print(f"archive size: about {_rough(cost.n_bytes / 1e6)} MB more")


def _rough(value: float) -> str:
    """Two significant digits, with no exponent."""
    return f"{float(f'{value:.2g}'):f}".rstrip("0").rstrip(".")
