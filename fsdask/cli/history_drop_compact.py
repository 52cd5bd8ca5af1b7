"""The commands `history`, `drop` and `compact`, for an archive that many runs have added to."""

import shlex
from typing import Annotated

import typer

import fsdask
from fsdask.cli.app import Archive, Formats, OutputFormat, app, tell
from fsdask.errors import listed


@app.command()
def history(archive: Archive, output: Formats = OutputFormat.table) -> None:
    """List the runs that wrote to an archive, and how each went."""
    from fsdask.archive.maintenance.history import read_history
    from fsdask.archive.storage.locations import open_storage
    from fsdask.report.text import history, tables

    runs = read_history(open_storage(archive))
    if output is OutputFormat.table:
        print(history.as_text(runs))
    else:
        table = history.long_table(runs, nested=output is OutputFormat.json)
        print(tables.WRITERS[output](table), end="")


@app.command()
def drop(
    archive: Archive,
    label: Annotated[
        str, typer.Argument(metavar="LABEL", help="A label, a table's name, or a pattern with *.")
    ],
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="dataset, algorithm or classifier, if labels of several kinds match.",
        ),
    ] = None,
) -> None:
    """Remove a dataset, algorithm or classifier from all queries. 'compact' frees its space."""
    dropped = fsdask.drop(archive, label, kind=kind)
    tell(f"Dropped {listed(dropped or [label], most=20)}.")
    tell(f"To delete the results for good, run: fsdask compact {shlex.quote(archive)}")


@app.command()
def compact(
    archive: Archive,
    minimal: Annotated[
        bool,
        typer.Option("--minimal", help="Also remove the datasets' groups from results.zarr."),
    ] = False,
) -> None:
    """Merge an archive's small files, and delete what was replaced or dropped."""
    from fsdask.archive.maintenance.compact import footprint

    before = footprint(archive)
    fsdask.compact(archive, minimal=minimal)
    was, now = (f"{n:,} files and {size / 1e6:,.1f} MB" for n, size in (before, footprint(archive)))
    tell(f"The archive took {was}. It now takes {now}.")
