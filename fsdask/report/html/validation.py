"""The report of a validation: one HTML page with no script."""

import io
from os import PathLike
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from fsdask.errors import QueryError
from fsdask.keywords import suggests_keywords
from fsdask.report.html.templates import as_base64, render
from fsdask.report.output_path import check_destination
from fsdask.report.plotting.validation_curves import validation_figures
from fsdask.signature.signature import Signature, checksum_of, description_of
from fsdask.signature.validation import Validation


@suggests_keywords()
def write_validation_report(
    signature: Signature,
    validation: Validation,
    path: str | PathLike[str],
    *,
    title: str = "Validation of a signature",
) -> None:
    """Write a validation as one HTML page, which works offline and holds no sample's values.

    It has the findings, the cohorts, the metrics, the confusion matrix and each feature's effect.
    For two classes it also has the ROC, calibration and decision curves.

    Parameters
    ----------
    signature : Signature
        The signature that was validated.
    validation : Validation
        What its `validate` returned.
    path : str or path
        The file to write. Its name must end in .html or .htm. An existing file is replaced.
    title : str, default "Validation of a signature"
        The heading of the page.

    Returns
    -------
    None
        The report is in the file.

    Examples
    --------
    >>> import fsdask
    >>> signature = fsdask.open_results("wine-results").lock()
    >>> wine = fsdask.load_dataset("wine")
    >>> names = wine.feature_names
    >>> new = fsdask.load_dataset(1.01 * wine.X, wine.classes[wine.y], feature_names=names)
    >>> fsdask.write_validation_report(signature, signature.validate(new), "validation.html")
    """
    check_destination(Path(path), (".html", ".htm"))
    if validation.checksum != checksum_of(signature):
        raise QueryError("that validation is of another signature. Give the one that made it.")
    figures = {}
    if signature.positive is not None and validation.confusion.sum(axis=1).all():
        figures = validation_figures(validation.predictions, signature.positive)
    page = render(
        "validation.html",
        title=title,
        signature=signature,
        description=description_of(signature),
        validation=validation,
        metrics=_readable(validation.metrics),
        features=_readable(validation.features),
        figures={name: _as_source(figure) for name, figure in figures.items()},
    )
    Path(path).write_text(page, encoding="utf-8")


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    def shown(value: object, form: str) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float):
            return "undefined" if pd.isna(value) else format(value, form)
        return str(value)

    texts = {
        str(name).replace("_", " "): [
            shown(value, ".2g" if name == "p_value" else ".3f") for value in column.tolist()
        ]
        for name, column in table.items()
    }
    return pd.DataFrame(texts, table.index)


def _as_source(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{as_base64(file.getvalue())}"
