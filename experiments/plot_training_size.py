"""Draw stability against training-set size from an archive of training_size.toml."""

import argparse

from matplotlib.figure import Figure
from reproduce_paper import STYLES

import fsdask


def figure(results: fsdask.Results) -> Figure:
    summary = results.summary("nogueira", k=50).squeeze("k")
    by_source = list(summary.groupby("source"))
    drawn = Figure(figsize=(4.5 * len(by_source), 4), layout="constrained")
    panels = drawn.subplots(1, len(by_source), sharey=True, squeeze=False)[0]
    for panel, (source, own) in zip(panels, by_source, strict=True):
        for algorithm in own["algorithm"].to_numpy():
            line, (colour, marker) = own.sel(algorithm=algorithm).sortby("rows"), STYLES[algorithm]
            panel.plot(line["rows"], line["nogueira"], color=colour, marker=marker, label=algorithm)
            panel.fill_between(
                line["rows"], line["lower"], line["upper"], color=colour, alpha=0.2, lw=0
            )
        panel.set(title=f"{source}, {own['n_samples'][0].item()} samples", xlabel="training rows")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="stability of the top 50 (Nogueira)", ylim=(-0.05, 1))
    drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return drawn


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--figure", default="training_size.png")
    arguments = parser.parse_args()
    figure(fsdask.open_results(arguments.archive)).savefig(arguments.figure, dpi=100)
