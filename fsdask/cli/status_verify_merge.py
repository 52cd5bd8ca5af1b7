"""The commands `status`, `verify` and `merge`, which look after an archive."""

from typing import Annotated

import typer

import fsdask
from fsdask.cli.app import Archive, Exit, Formats, OutputFormat, app, tell


@app.command()
def status(archive: Archive, output: Formats = OutputFormat.table) -> None:
    """Count the cells that are done, pending and failed, and say whether a run is alive."""
    from fsdask.archive.log.state import LogState
    from fsdask.archive.maintenance.history import runs_of
    from fsdask.archive.maintenance.status import count_cells
    from fsdask.archive.storage.locations import open_storage
    from fsdask.report.text import status

    log = LogState.of_archive(open_storage(archive))
    liveness = status.liveness(runs_of(log))  # first, as counting may outlast a heartbeat
    cells, failures = count_cells(log)
    if output is OutputFormat.table:
        print(status.as_text(cells, failures), liveness, sep="\n\n")
    else:
        from fsdask.report.text import tables

        print(tables.WRITERS[output](status.long_table(cells, failures)), end="")
        tell(liveness)


@app.command()
def verify(
    archive: Archive,
    repair: Annotated[
        bool, typer.Option("--repair", help="Rebuild results.zarr from the parts that are intact.")
    ] = False,
) -> None:
    """Check an archive for damage. The exit status is 1 if there is any, and it is not repaired."""
    faults = fsdask.verify(archive, repair=repair)
    print("\n".join(faults) or "The archive is intact.")
    if faults and repair:
        tell("results.zarr is rebuilt. Running the study again recomputes whatever was lost.")
    elif faults:
        tell("Running the study again recomputes lost parts, and --repair rebuilds results.zarr.")
        raise typer.Exit(Exit.COULD_NOT_FINISH)


@app.command()
def merge(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Archives to copy from.")
    ],
    archive: Annotated[
        str, typer.Option(metavar="PATH", help="The archive to copy into, new or existing.")
    ],
) -> None:
    """Join archives, leaving the sources as they are."""
    fsdask.merge(sources, archive)
    tell(f"The archive is in {archive}")
