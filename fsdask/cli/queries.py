"""The commands that read an archive."""

import json
import shutil
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fsdask
from fsdask.cli.app import Archive, Format, Formats, app
from fsdask.errors import QueryError

if TYPE_CHECKING:
    import xarray as xr


Only = Annotated[list[str] | None, typer.Option(metavar="LABEL", help="Only this one; repeatable.")]
Sizes = Annotated[
    list[int] | None, typer.Option("--k", metavar="N", help="Only this size; repeatable.")
]


Interval = Annotated[
    bool, typer.Option("--interval", help="In the table, show the 95% interval, not the spread.")
]


@app.command()
def accuracy(
    archive: Archive,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="See 'fsdask list metrics'; or roc, for the curves.")
    ] = "accuracy",
    positive: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="The positive class; repeat it for other datasets."),
    ] = None,
    pooled: Annotated[
        bool, typer.Option("--pooled", help="Pool the predictions of each repeat's folds.")
    ] = False,
    dataset: Only = None,
    algorithm: Only = None,
    k: Sizes = None,
    classifier: Only = None,
    interval: Interval = False,
    output: Formats = Format.table,
) -> None:
    """Print the mean and spread of accuracy, or another metric, over splits."""
    from fsdask.metrics import METRICS
    from fsdask.report import tables

    results = fsdask.open_results(archive)
    keywords: dict[str, Any] = {"positive": positive, "pooled": pooled, "classifier": classifier}
    keywords |= {"dataset": dataset, "algorithm": algorithm, "k": k}
    if metric == "roc":
        print(tables.WRITERS[output](results.roc(**keywords)), end="")
        return
    summary = results.summary(METRICS[metric].name, **keywords)
    if not summary.sizes["classifier"]:
        raise QueryError(f"{archive} has no classifiers. Add one to its study, and run it again.")
    _show(summary, metric, f"{metric}, pooled by repeat" if pooled else metric, interval, output)


@app.command()
def stability(
    archive: Archive,
    measure: Annotated[str, typer.Option(metavar="NAME", help="See 'fsdask list measures'.")],
    against: Annotated[
        str | None,
        typer.Option(metavar="reference|pairs", help="What to compare each selection with."),
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An option of the measure; repeatable."),
    ] = None,
    dataset: Only = None,
    algorithm: Only = None,
    k: Sizes = None,
    interval: Interval = False,
    output: Formats = Format.table,
) -> None:
    """Print the mean and spread of a stability measure over splits."""
    from fsdask.measures import MEASURES

    options = dict(map(_name_and_value, option or ()))
    summary = fsdask.open_results(archive).summary(
        MEASURES[measure].name,
        against=against,
        dataset=dataset,
        algorithm=algorithm,
        k=k,
        **options,
    )
    compared = "against the reference" if summary[measure].against == "reference" else "over pairs"
    settings = f" ({', '.join(option)})" if option else ""
    if not MEASURES[measure].pairwise:
        compared = "over all splits"
    direction = "" if MEASURES[measure].higher_is_better else " (lower is more stable)"
    _show(summary, measure, f"{measure}{settings} {compared}{direction}", interval, output)


def _name_and_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if name in ("measure", "against", "dataset", "algorithm", "k"):
        raise QueryError(f"--option {text}: {name!r} has a flag of its own. Use --{name}.")
    if not equals:
        raise QueryError(f"--option {text} has no value. Write it like --option {text}=true.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _show(answer: "xr.Dataset", name: str, title: str, interval: bool, output: Format) -> None:
    from fsdask.report import tables

    summary = answer.set_coords(["sd", "se", "lower", "upper"])[name]
    if output is Format.table:
        print(tables.as_text(summary, title, interval, shutil.get_terminal_size((120, 24)).columns))
    else:
        print(tables.WRITERS[output](tables.long_table(summary)), end="")
