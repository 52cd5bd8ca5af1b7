"""A query's answer as text, CSV or JSON."""

import json
import math
from typing import Any

import pandas as pd
import xarray as xr

# A spreadsheet reads a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def long_table(summary: xr.DataArray) -> pd.DataFrame:
    """One row per value, sorted by its labels."""
    dims = list(summary.dims)
    table = summary.to_dataframe().reset_index()[[*dims, summary.name, "sd", "n_splits"]]
    return table.sort_values(dims, ignore_index=True)


def as_csv(table: pd.DataFrame) -> str:
    def as_plain_text(value: Any) -> Any:
        return (
            f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
        )

    return table.map(as_plain_text).to_csv(index=False, lineterminator="\n")


def as_json(table: pd.DataFrame) -> str:
    table = table.astype(object)
    rows = table.where(table.notna(), None).to_dict("records")
    return "[\n" + ",\n".join(json.dumps(row, allow_nan=False) for row in rows) + "\n]\n"


def as_text(summary: xr.DataArray, title: str, width: int) -> str:
    """A table of algorithms by k for each dataset and classifier."""
    sections = [f"{title}: mean ± standard deviation"]
    for dataset in summary.transpose("dataset", ...):
        by_classifier = "classifier" in dataset.dims
        for table in dataset.transpose("classifier", ...) if by_classifier else [dataset]:
            names = [table[dim].item() for dim in ("dataset", "classifier") if dim in table.coords]
            sections.append(f"{', '.join(names)}\n{_algorithms_by_k(table, width)}")
    return "\n\n".join(sections)


def _algorithms_by_k(table: xr.DataArray, width: int) -> str:
    table = table.isel(k=(table["n_splits"] > 0).any("algorithm").to_numpy())
    if not table.size:
        return "no results"
    rows = [
        [_splits(counts), *map(_mean_and_sd, means, sds)]
        for means, sds, counts in zip(
            table.data, table["sd"].data, table["n_splits"].data, strict=True
        )
    ]
    columns = ["splits", *(f"k={k}" for k in table["k"].data)]
    with pd.option_context("display.max_colwidth", None):
        frame = pd.DataFrame(rows, table["algorithm"].data, columns)
        return frame.to_string(line_width=width)


def _splits(counts: Any) -> str:
    fewest, most = counts.min(), counts.max()
    return str(most) if fewest == most else f"{fewest}-{most}"


def _mean_and_sd(mean: float, sd: float) -> str:
    if math.isnan(mean):
        return "-"
    return f"{mean:.3f}" if math.isnan(sd) else f"{mean:.3f}±{sd:.2f}"
