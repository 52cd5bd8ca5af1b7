"""Why a winner may be none: it does no better than guessing, or is as stable on shuffled labels."""

import numpy as np

from fsdask.analysis.comparison.across_datasets import CrossDatasetRanking
from fsdask.analysis.comparison.within_dataset import DatasetComparison
from fsdask.analysis.subset import ResultSubset
from fsdask.analysis.wording import agreeing, counted, in_words, p_is
from fsdask.arrays import Mask
from fsdask.metrics import METRICS


def guess_at(comparison: DatasetComparison, cells: Mask) -> str:
    """The level to beat at the first of some (algorithm, k), and the guess that gives it."""
    level = comparison.guessing[cells][0]
    reach = np.isclose(
        comparison.guesses.means(comparison.by_split)[cells][0], level, rtol=0, atol=1e-12
    )
    return f"{comparison.guesses.descriptions[reach.argmax()]} ({level:z.3f})"


def no_better_than_guessing(comparison: DatasetComparison) -> list[str]:
    """A sentence on the algorithms whose mean over the sizes does not beat guessing, if any."""
    names = comparison.named(comparison.gain_over_sizes <= 0)
    if not names:
        return []
    guess = comparison.guesses.in_general
    return [f"{in_words(names, 3)} {agreeing(names, 'does', 'do')} no better than {guess}."]


def on_stability(
    subset: ResultSubset, comparison: DatasetComparison, winners: Mask, alpha: float
) -> list[str]:
    """Caveats on the most stable algorithms, each at the smallest k where it wins."""
    blind, sentences = [], []
    null = subset.null(comparison.measure)
    for row in np.flatnonzero(winners.any(axis=1)):
        name = comparison.algorithms[row]
        k = comparison.sizes[winners[row].argmax()]
        ignores = subset.ignores_labels(comparison.dataset, name)
        own = None if null is None else null.sel(dataset=comparison.dataset, algorithm=name, k=k)
        if own is None or own["p_value"].isnull():
            if ignores:
                blind.append(name)
            continue
        if ignores:
            sentences.append(f"{name} ignores the labels.")
        mean = own["null_mean"].item()
        p = own["p_value"].item()
        there = "" if np.isnan(mean) else f"{comparison.measure} {mean:z.2f} on those, "
        subject = "Its stability" if ignores else f"The stability of {name}"
        if p > max(alpha, own["p_floor"].item()):
            sentences.append(
                f"{subject} at k = {k} does not beat shuffled labels ({there}{p_is(p)})."
            )
        elif p > alpha:
            few = counted(own["n_permutations"].item(), "permutation")
            sentences.append(
                f"{subject} at k = {k} cannot be tested against shuffled labels "
                f"({there}only {few})."
            )
    return _ignoring_labels(blind) + sentences


def _ignoring_labels(names: list[str]) -> list[str]:
    if not names:
        return []
    return [
        f"{in_words(names)} {agreeing(names, 'ignores', 'ignore')} the labels, and so would be "
        "about as stable on shuffled labels."
    ]


def on_ranks(subset: ResultSubset, ranking: CrossDatasetRanking, names: list[str]) -> list[str]:
    """Where algorithms that rank well across datasets fall short on some of them."""
    sentences, blind = [], []
    for name in names:
        if ranking.criterion in METRICS:
            sources = ranking.gains.index[ranking.gains[name] <= 0]
            if len(sources):
                sentences.append(f"On {in_words(sources)}, {name} does no better than guessing.")
        elif all(subset.ignores_labels(each.dataset, name) for each in ranking.comparisons):
            blind.append(name)
        else:
            datasets = in_words(_never_beats_null(subset, ranking, name))
            if datasets:
                sentences.append(
                    f"On {datasets}, the stability of {name} beats shuffled labels at no k."
                )
    return _ignoring_labels(blind) + sentences


def _never_beats_null(
    subset: ResultSubset, ranking: CrossDatasetRanking, algorithm: str
) -> list[str]:
    """The datasets on which some permutation is as stable, and p exceeds alpha, at every size."""
    null = subset.null(ranking.criterion)
    if null is None:
        return []
    own = null.sel(algorithm=algorithm, dataset=[each.dataset for each in ranking.comparisons])
    fails = own["p_value"] > np.maximum(ranking.alpha, own["p_floor"])
    everywhere = fails.any("k") & (fails | own["p_value"].isnull()).all("k")
    return own["dataset"][everywhere].to_numpy().tolist()
