"""The command that lists what fsdask offers."""

from enum import StrEnum
from typing import Annotated

import typer

from fsdask.cli.app import app


class Kind(StrEnum):
    selectors = "selectors"
    measures = "measures"
    metrics = "metrics"
    classifiers = "classifiers"
    schemes = "schemes"
    preprocessing = "preprocessing"
    datasets = "datasets"


@app.command("list")
def list_entries(kind: Annotated[Kind, typer.Argument(help="What to list.")]) -> None:
    """List the built-in selectors, measures, metrics, classifiers, schemes, steps or datasets."""
    from fsdask.report.reference.listings import catalogue

    for name, summary, facts in catalogue(kind):
        print(f"{name}\n    {summary}")
        for heading, text in facts.items():
            if text:
                print(f"    {heading}: {text}")
