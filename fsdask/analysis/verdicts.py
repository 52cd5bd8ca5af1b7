"""The outcome of a comparison, and how it was reached, in sentences."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fsdask.analysis.contest import TESTABLE_SCHEMES, Contest, direction
from fsdask.analysis.pair_tests import against
from fsdask.analysis.ranking import Ranking
from fsdask.arrays import Integers
from fsdask.measures import MEASURES

OPTIMISM = (
    "The winner's own figure is optimistic, because it was chosen on the splits that score it. "
    "Confirm it on new samples."
)


def in_words(names: Iterable[object], most: int = 5) -> str:
    """
    >>> in_words("ab"), in_words("abcd", most=2)
    ('a and b', 'a, b and 2 more')
    """
    texts = [str(name) for name in names]
    if len(texts) > most + 1:
        texts[most:] = [f"{len(texts) - most} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_is(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def best_of(contest: Contest) -> list[str]:
    sentences = []
    if contest.has_metric:
        sizes = contest.smallest_sizes()
        best = sizes.loc[(direction(contest.metric) * sizes["best"]).round(12).idxmax()]
        at = contest.algorithms.index(best["algorithm"]), contest.sizes.index(best["best_k"])
        sentences.append(
            f"The best {contest.metric} is {best['best']:.3f}, from {best['algorithm']} at "
            f"k = {best['best_k']} with {contest.classifier}{_if_fewer(contest.scored, at)}."
        )
        if (smallest := sizes["k_overall"].min()) < best["best_k"]:
            names = sizes["algorithm"][(sizes["k_overall"] == smallest).fillna(False)]
            sentences.append(
                f"With {in_words(names, 3)}, k = {smallest} comes within one standard error of it."
            )
    if not np.isnan(contest.stability).all():
        merit = (direction(contest.measure) * contest.stability).round(12)
        row, column = np.unravel_index(np.nanargmax(merit), merit.shape)
        sentences.append(
            f"The most stable is {contest.algorithms[row]} at k = {contest.sizes[column]} "
            f"({contest.measure} {contest.stability[row, column]:.2f})"
            f"{_if_fewer(contest.selected, (row, column))}."
        )
    return sentences or ["There are no results."]


def _if_fewer(n_splits: Integers, at: tuple[Any, Any]) -> str:
    """A mean of fewer splits than its rivals have wins more easily by luck."""
    own, most = n_splits[at], n_splits.max()
    return f", but on only {own} of {most} splits" if own < most else ""


def on_one_dataset(contest: Contest, baseline: str | None, alpha: float) -> list[str]:
    sentences = best_of(contest)
    if contest.has_metric and len(contest.algorithms) > 1 and contest.on_front.any():
        names = np.array(contest.algorithms)[contest.on_front.any(axis=1)]
        sentences.append(
            f"The Pareto front of stability and {contest.metric} holds {in_words(names, 3)}."
        )
    return sentences + _tested(contest, baseline, alpha)


def _tested(contest: Contest, baseline: str | None, alpha: float) -> list[str]:
    if (subject := baseline or contest.leader) is None:
        return []
    tests = against(contest, subject, baseline, alpha)
    better, level, worse = (
        in_words(tests["algorithm"][tests["verdict"] == verdict].tolist()[::step], 3)
        for verdict, step in (("better", 1), ("not significant", 1), ("worse", -1))
    )
    if not (better or level or worse):
        return []
    over = "averaged over k" if len(contest.sizes) > 1 else f"at k = {contest.sizes[0]}"
    how = f"In {contest.metric} {over},"
    if baseline is not None:
        clauses = [
            f"significantly behind {better or 'no algorithm'}",
            f"significantly ahead of {worse}" * bool(worse),
        ]
        return [f"{how} the baseline {baseline} is {', and '.join(filter(None, clauses))}."]
    clauses = [
        f"significantly ahead of {worse}" * bool(worse),
        f"not significantly ahead of {level}" * bool(level),
        f"significantly behind {better} on the splits that they share" * bool(better),
    ]
    said = ", but ".join(filter(None, clauses))
    return [f"{how} {subject} leads, {'' if worse else 'but is '}{said}."]


def across_datasets(ranking: Ranking) -> str:
    ranks, (n_sources, n_algorithms) = ranking.mean_ranks, ranking.values.shape
    first = ranks.index[ranks == ranks.iloc[0]]
    opening = (
        f"Across {n_sources} sources of data, {in_words(first, 3)} "
        f"{'ranks' if len(first) == 1 else 'rank'} best by {ranking.named} "
        f"(mean rank {ranks.iloc[0]:.1f} of {n_algorithms})"
    )
    test = f"{'sign test' if n_algorithms == 2 else 'Friedman'}, {p_is(ranking.test[1])}"
    if not ranking.differ:
        return f"{opening}, but the algorithms do not differ significantly ({test})."
    if ranking.baseline is not None and ranking.baseline not in ranks.index:
        return f"{opening} ({test}). The baseline {ranking.baseline} has no rank to test against."
    if ranking.baseline is not None:
        ahead = [first for _, first, *_, better in ranking.post_hoc() if better == first]
        who = in_words(ranks.index[ranks.index.isin(ahead)], 3) or "no algorithm"
        return f"{opening} ({test}). Significantly ahead of {ranking.baseline}: {who}."
    level = next((end for start, end in ranking.alike() if start == 0), 0)
    if worse := ranks.index[level + 1 :].tolist()[::-1]:
        return f"{opening}, significantly ahead of {in_words(worse, 3)} ({test})."
    return f"{opening}. The algorithms differ ({test}), though no one pair does by Nemenyi's test."


def treatment(contests: list[Contest], rankings: list[Ranking], baseline: str | None) -> list[str]:
    """How sizes, failures and multiple tests were dealt with, and what could not be done."""
    metric, sizes = contests[0].metric, contests[0].sizes
    notes = [
        f"Tests and ranks are at k = {sizes[0]}."
        if len(sizes) == 1
        else "Tests and ranks use the mean over the sizes that all algorithms have on a dataset, "
        "so that no algorithm is judged at a size picked for it.",
        "Failed and pending splits are left out, and one that selects nothing has no "
        f"{metric}. A mean rests on the splits that the algorithm has, and a t-test on those that "
        "both algorithms have.",
    ]
    measure = MEASURES[contests[0].measure]
    if len(sizes) > 1 and not measure.of_vectors and measure.properties.chance_corrected == "N":
        notes.append(
            f"{measure.name} is not corrected for chance, so it can change with k even for random "
            "selection. That sways the Pareto front and which k looks most stable."
        )
    if gaps := [each.dataset for each in contests if _has_gaps(each)]:
        notes.append(
            f"Some algorithms lack splits on {in_words(gaps)}, so means there rest on different "
            "splits; see n_splits."
        )
    if scored := [each for each in contests if each.has_metric]:
        family = "all pairs" if baseline is None else f"the comparisons with {baseline}"
        notes.append(
            f"On each dataset, significance in {metric} is decided by p_conservative: a resampled "
            f"t-test adjusted by Holm's method over {family}. Its intervals are not adjusted, so "
            "one can leave out 0 where a difference is not significant. In the full table of "
            "tests, t, p_value and p_adjusted are those of Nadeau and Bengio's test, which finds "
            "too many differences and decides nothing."
        )
    if unscored := [each.dataset for each in contests if not each.has_metric]:
        notes.append(f"There is no {metric} on {in_words(unscored)}, so only stability counts.")
    if other := [each.dataset for each in scored if each.scheme not in TESTABLE_SCHEMES]:
        notes.append(
            f"There are no t-tests on {in_words(other)}: the correction holds only for kfold and "
            "subsample."
        )
    if len({each.source for each in contests}) < len(contests):
        notes.append("Datasets that hold the same values are averaged, and count as one source.")
    for each in rankings:
        if each.left_out:
            notes.append(
                f"Ranks by {each.criterion} leave out {in_words(each.left_out)}, where some "
                "algorithm has no value. Name fewer algorithms to include them."
            )
        absent = [name for name in contests[0].algorithms if name not in each.values.columns]
        if absent and each.possible:
            notes.append(f"{in_words(absent)} cannot be ranked, having no {each.criterion}.")
    if any(each.possible for each in rankings):
        post_hoc = "Nemenyi's test" if baseline is None else "z-tests with Holm's adjustment"
        notes.append(
            f"Across sources, Friedman's test is followed by {post_hoc}. Two algorithms get the "
            "sign test instead. With few sources these tests have little power."
        )
    else:
        notes.append("Ranks across datasets need two algorithms and two sources of data.")
    return [*notes, OPTIMISM]


def _has_gaps(contest: Contest) -> bool:
    counts = contest.scored if contest.has_metric else contest.selected
    return len(np.unique(counts[:, counts.any(axis=0)])) > 1
