"""The tables of docs/explanation/survey.md, from the archive of survey.toml.

usage: summarise_survey.py ARCHIVE
"""

import sys

import numpy as np
import pandas as pd
import xarray as xr

import fsdask

K = 20
BASES = {
    "stability_selection": "lasso",
    "stable_lasso_top_k": "lasso",
    "variance_reduction": "svm_rfe",
    "weighted_relieff": "relieff",
    "bagged_svm_rfe": "svm_rfe",
    "dense_groups": "f_statistic",
    "consensus_groups": "filtered_svm_rfe",
}
MEASURES = ("nogueira", "sim_m_id", "accuracy")


def overview(results: fsdask.Results) -> pd.DataFrame:
    columns = {
        "Selected": results.to_xarray()["n_selected"].sel(k=K).mean(["repeat", "fold"]),
        "Stability": results.stability("nogueira", k=K),
        "Accuracy": results.accuracy(k=K),
    }
    table = pd.DataFrame({name: over_datasets(each) for name, each in columns.items()})
    return table.sort_values("Stability", ascending=False).round({"Selected": 1}).round(3)


def over_datasets(values: xr.DataArray) -> pd.Series:
    return values.squeeze().mean("dataset", skipna=False).to_series()


def against_base(results: fsdask.Results, method: str) -> dict[str, str]:
    """The mean difference, and on how many datasets its interval lies above and below 0."""
    row = {"Method": f"`{method}`", "Base": f"`{BASES[method]}`"}
    for name in MEASURES:
        gap = results.difference(name, method, BASES[method], k=K).squeeze()
        above, below = int((gap["lower"] > 0).sum()), int((gap["upper"] < 0).sum())
        defined = np.isfinite(gap["difference"].to_numpy())
        mean = gap["difference"].to_numpy()[defined].mean() if defined.any() else np.nan
        row[name] = f"{mean:+.3f} ({above} up, {below} down of {defined.sum()})"
    return row


if __name__ == "__main__":
    results = fsdask.open_results(sys.argv[1])
    print(results.status().cells[["done", "pending", "failed"]].sum().to_dict(), end="\n\n")
    print(pd.DataFrame([against_base(results, each) for each in BASES]).to_string(index=False))
    print(f"\n{overview(results).to_string()}")
