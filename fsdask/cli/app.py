"""The Typer application, and the exit codes and options that all commands share."""

import sys
from enum import IntEnum, StrEnum
from typing import Annotated

import typer

import fsdask


class Exit(IntEnum):
    COULD_NOT_FINISH = 1
    MISTAKE = 2
    FAILED_TRIALS = 3
    INTERRUPTED = 130
    TERMINATED = 143


class OutputFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"


Archive = Annotated[str, typer.Argument(metavar="ARCHIVE", help="An archive made by 'fsdask run'.")]
Formats = Annotated[OutputFormat, typer.Option("--format", help="All but table give long tables.")]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def tell(message: str) -> None:
    """Standard output is for results alone."""
    print(message, file=sys.stderr, flush=True)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fsdask {fsdask.__version__}")
        raise typer.Exit


@app.callback()
def _fsdask(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Measure the stability and accuracy of feature selection."""
