"""The command `tuning`, which counts the choices of the selector `tuned`."""

import fsdask
from fsdask.cli.accuracy_stability_features import Only, Sizes
from fsdask.cli.app import Archive, Formats, OutputFormat, app


@app.command()
def tuning(
    archive: Archive,
    dataset: Only = None,
    algorithm: Only = None,
    k: Sizes = None,
    output: Formats = OutputFormat.table,
) -> None:
    """Print how often the selector tuned chose each of its candidates."""
    from fsdask.report.text import tables

    table = fsdask.open_results(archive).tuning(dataset=dataset, algorithm=algorithm, k=k)
    if output is OutputFormat.table:
        print("The splits that chose each candidate. The reference is the choice on all samples.\n")
        table = table.round(3)
    print(tables.WRITERS[output](table), end="")
