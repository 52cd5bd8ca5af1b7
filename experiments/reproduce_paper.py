"""Draw Figure 1 of Yu, Han and Loscalzo from an archive of paper.toml, and compare with Table 2."""

import argparse
import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import fsdask

TABLE_2 = Path(__file__).resolve().parents[2] / "shared/oracles/yu_table2.csv"
IN_THE_PAPER = ["colon", "leukemia", "lymphoma", "srbct"]
MEASURES = {"sim_m_id": r"$Sim^M_{ID}$", "sim_m_v": r"$Sim^M_V$"}
# Okabe and Ito's colours, with a marker each so that the lines differ in print too.
STYLES = {
    "random": ("#777777", "x"),
    "f_statistic": ("#0072B2", "o"),
    "relieff": ("#009E73", "s"),
    "mrmr": ("#E69F00", "^"),
    "svm_rfe": ("#D55E00", "D"),
    "kmeans_groups": ("#CC79A7", "v"),
}


def figure_1(results: fsdask.Results, datasets: list[str]) -> Figure:
    """Stability against k: a row per dataset, by feature indices (left) and values (right)."""
    figure = Figure(figsize=(9, 2.4 * len(datasets) + 0.6), layout="constrained")
    axes = figure.subplots(len(datasets), 2, sharex=True, sharey=True, squeeze=False)
    for column, (measure, symbol) in enumerate(MEASURES.items()):
        stability = results.stability(measure, dataset=datasets, algorithm=list(STYLES))
        for dataset, panel in zip(datasets, axes[:, column], strict=True):
            for algorithm, (colour, marker) in STYLES.items():
                profile = stability.sel(dataset=dataset, algorithm=algorithm)
                panel.plot(
                    profile["k"], profile, color=colour, marker=marker, ms=4, label=algorithm
                )
            panel.set(title=f"{dataset}: {symbol}", ylim=(-0.03, 1.03), xticks=stability["k"])
            panel.grid(alpha=0.3)
    figure.supxlabel("k: number of features or groups selected", fontsize="medium")
    figure.supylabel("mean similarity to the selection on all samples", fontsize="medium")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def beside_table_2(results: fsdask.Results, table_2: Path) -> pd.DataFrame:
    """SVM accuracy in percent, ours and the paper's, by (dataset, algorithm, k)."""
    paper = pd.read_csv(table_2, index_col=["dataset", "algorithm", "k"])["accuracy_percent"]
    ours = 100 * results.accuracy().sel(classifier="svm").to_series()
    return pd.DataFrame({"ours": ours.reindex(paper.index), "paper": paper})


def mean_absolute_difference(table: pd.DataFrame) -> pd.DataFrame:
    """By algorithm and dataset. NaN where a size is missing."""
    gaps = (table["ours"] - table["paper"]).abs()
    by_pair = gaps.groupby(level=["algorithm", "dataset"]).agg(lambda gap: gap.mean(skipna=False))
    return by_pair.unstack().reindex(list(STYLES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--figure", type=Path, default=Path("figure1.png"))
    parser.add_argument(
        "--datasets", nargs="+", default=IN_THE_PAPER, help="the figure's rows; the paper has four"
    )
    parser.add_argument(
        "--table2",
        type=Path,
        default=TABLE_2,
        help="the paper's table as CSV, with columns dataset, algorithm, k and accuracy_percent",
    )
    arguments = parser.parse_args()
    results = fsdask.open_results(arguments.archive)
    figure_1(results, arguments.datasets).savefig(arguments.figure, dpi=110)
    print(f"Figure 1 is in {arguments.figure}", file=sys.stderr)
    if not arguments.table2.is_file():
        print("SVM accuracy in percent. Give --table2 to see the paper's beside it.")
        ours = 100 * results.accuracy(classifier="svm").squeeze("classifier").to_series()
        print(ours.unstack("k", sort=False).to_string(float_format="{:.1f}".format))
        return

    table = beside_table_2(results, arguments.table2)
    pairs = table.apply(lambda row: f"{row['ours']:.1f} ({row['paper']:.1f})", axis="columns")
    print("SVM accuracy in percent, with the paper's in brackets")
    print(pairs.unstack("k", sort=False).to_string())
    print("\nMean absolute difference over k, in points")
    print(mean_absolute_difference(table).to_string(float_format="{:.1f}".format))


if __name__ == "__main__":
    try:
        main()
    except fsdask.FsdaskError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
