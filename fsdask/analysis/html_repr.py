"""What a notebook shows for `Results`. It reads labels and states, and computes no measure."""

from html import escape

import pandas as pd

from fsdask.analysis.subset import ResultSubset
from fsdask.analysis.wording import in_words, span_of
from fsdask.archive.published.variables import Status

_NEXT_STEPS = (
    "results.compare()",
    "results.features(dataset, algorithm, k=k)",
    "fsdask.plot(results, 'stability', dataset=dataset)",
    "fsdask.write_report(results, 'report.html')",
)


def overview(subset: ResultSubset) -> str:
    rows = []
    for label, status in zip(subset.datasets, subset.cells["status"], strict=True):
        design, states = subset.provenance.datasets[label], status.to_numpy()
        repeats = [max(each.repeats for each in own) for own in design.requests.values() if own]
        rows.append(
            {
                "dataset": label,
                "samples": design.n_samples,
                "labelled": (design.n_samples - subset.n_unlabelled(label)) * design.labelled,
                "features": design.n_features,
                "scheme": design.scheme,
                "repeats × folds": f"{span_of(repeats or [0])} × {design.folds}",
                "cells done": (states == Status.done).sum(),
                "pending": (states == Status.pending).sum(),
                "failed": (states == Status.failed).sum(),
            }
        )
    axes = {"Algorithms": subset.algorithms, "k": subset.sizes}
    axes["Classifiers"] = subset.classifiers or ["none"]
    lines = [f"<b>{name}:</b> {escape(in_words(labels, 20))}" for name, labels in axes.items()]
    return (
        # Without these classes, a notebook would typeset a label such as $x$.
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>Results</b> in {escape(str(subset.storage.location))}</p>"
        f"{pd.DataFrame(rows).to_html(index=False, border=0, max_rows=20)}"
        f"<p>{'<br>'.join(lines)}</p>"
        f"<p>Try {', '.join(f'<code>{step}</code>' for step in _NEXT_STEPS)}</p></div>"
    )
