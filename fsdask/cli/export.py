"""The command `export`, which writes what a reader needs to run an archive's study again."""

from typing import Annotated

import typer

import fsdask
from fsdask.cli.app import Archive, app, tell


@app.command()
def export(
    archive: Archive,
    to: Annotated[str, typer.Option(metavar="FOLDER", help="A folder that is new or empty.")],
) -> None:
    """Write the study, its data, its plug-ins and pinned versions, for others to run again."""
    studies = fsdask.export(archive, to=to)
    if len(studies) > 1:
        tell(f"Not every combination was run, so it takes {len(studies)} study files to list them.")
    tell(f"The study is in {to}. Its README.md says how to run it.")
