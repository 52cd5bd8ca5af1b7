"""Measures of sets in which a similar feature may stand in for a shared one.

A link joins a feature that only one set has to a similar feature that only the other has.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from math import comb, inf
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from fsdask.arrays import Floats, Integers, Mask
from fsdask.errors import QueryError
from fsdask.kernels.adjusted_overlap import SCORES, adjusted_overlaps, random_sets
from fsdask.measures.base import declare, divide_or_nan
from fsdask.measures.feature_similarity import Similarity
from fsdask.measures.selections import Features, SelectionList
from fsdask.seeds import derive_rng

MOST_PAIRS = 10_000_000  # of sets, for one chance expectation
_VALUES_AT_ONCE = 2**14
_FAMILY = "Sets with similar features"

Threshold = Annotated[float, Field(gt=0, le=1)]
Draws = Annotated[int, Field(ge=1, le=MOST_PAIRS)]
Correction = Literal["auto", "exact", "simulated", "none"]
Top = Callable[[Integers, Integers], Any]


def _options(
    *,
    threshold: Threshold = 0.9,
    correction: Correction = "auto",
    draws: Draws = 10_000,
    seed: int = 0,
) -> None:
    """Declares the options of the measures that are corrected for chance."""


def _options_of_zucknick(
    *,
    threshold: Threshold = 0.9,
    correction: Correction = "none",
    draws: Draws = 10_000,
    seed: int = 0,
) -> None:
    """The same, with no correction by default."""


def link_measure(score: str, **traits: Any) -> Callable[[Top], Top]:
    """Declare one of the kernel's scores. The decorated function gives its greatest value."""

    def register(top: Top) -> Top:
        options = traits.pop("options", _options)
        compute = partial(_compute, SCORES.index(score), top, **options.__kwdefaults__)
        traits.update(pairwise=True, needs_data=True, family=_FAMILY)
        declare(top, compute=compute, options=options, leading=0, **traits)
        return top

    return register


def _compute(
    column: int,
    top: Top,
    runs: SelectionList,
    left: Integers,
    right: Integers,
    *,
    threshold: float,
    correction: Correction,
    draws: int,
    seed: int,
) -> Floats:
    similarity = Similarity(runs.features, threshold)
    a, b = runs.sizes[left], runs.sizes[right]
    scores, expected = np.empty(len(a)), np.empty(len(a))
    for sizes in set(zip(a.tolist(), b.tolist(), strict=True)):
        which = (a == sizes[0]) & (b == sizes[1])
        A, B = (np.array([runs.each[i].features for i in side[which]]) for side in (left, right))
        scores[which] = _scores(similarity, A, B)[:, column]
        if correction != "none":
            key = ("chance", *sorted(sizes), threshold, correction, draws, seed)
            chance = partial(_by_chance, runs.features, similarity, *sorted(sizes), *key[4:])
            expected[which] = runs.features.remembered(key, chance)[column]
    if correction == "none":
        return np.where(np.isnan(top(a, b)), np.nan, scores)
    return divide_or_nan(scores - expected, top(a, b) - expected)


def _scores(similarity: Similarity, A: Integers, B: Integers) -> Floats:
    """In batches small enough for the processor's cache."""
    A, B = A.astype(np.int64), B.astype(np.int64)
    step = max(1, _VALUES_AT_ONCE // max(50, A.shape[1], B.shape[1]) ** 2)
    batches = ((A[at : at + step], B[at : at + step]) for at in range(0, len(A), step))
    return np.vstack(
        [
            adjusted_overlaps(*sets, similarity.blocks(*sets), similarity.threshold)
            for sets in batches
        ]
    )


def _by_chance(
    features: Features,
    similarity: Similarity,
    a: int,
    b: int,
    correction: str,
    draws: int,
    seed: int,
) -> Floats:
    """The mean scores of uniform random sets of sizes a and b."""
    p = features.count
    n_pairs = comb(p, a) * comb(p, b)
    if correction == "exact" and n_pairs > MOST_PAIRS:
        raise QueryError(
            f"an exact correction for sets of {a} and {b} among {p} features would score more "
            f'than {MOST_PAIRS:,} pairs of sets. Use correction="simulated".'
        )
    total = np.zeros(len(SCORES))
    if correction == "exact" or (correction == "auto" and n_pairs <= draws):
        every_a, every_b = (np.array(list(combinations(range(p), size))) for size in (a, b))
        for start in range(0, n_pairs, 10_000):
            pairs = np.arange(start, min(start + 10_000, n_pairs))
            A, B = every_a[pairs // len(every_b)], every_b[pairs % len(every_b)]
            total += _scores(similarity, A, B).sum(axis=0)
        return total / n_pairs
    rng = derive_rng(seed, a, b)
    for start in range(0, draws, 2000):
        A, B = (random_sets(p, rng.random((min(2000, draws - start), size))) for size in (a, b))
        total += _scores(similarity, A, B).sum(axis=0)
    return total / draws


@link_measure("yu", bounds=(-inf, 1), properties="N N Y Y Y Y* N", cite="Yu, Han and Berens 2012")
def yu(a: Integers, b: Integers) -> Floats:
    """I = r + half the linked features of both sets, and top = (a + b)/2. It is not Sim^M.

    NaN where both sets are empty or both are full. With no similar features it equals kappa,
    where stabm switches to unadjusted.
    """
    return np.where(a + b > 0, (a + b) / 2, np.nan)


_INTERSECTION = {"bounds": (-inf, 1), "cite": "Bommert and Rahnenführer 2020"}


@link_measure("count", properties="N N Y Y Y Y* N", **_INTERSECTION)
def intersection_count(a: Integers, b: Integers) -> Floats:
    """I = r + the linked features of the set that has fewer, and top = √(ab).

    NaN where either set is empty, or both are full.
    """
    return np.sqrt(a * b)


@link_measure("mean", properties="N N Y Y Y Y N", **_INTERSECTION)
def intersection_mean(a: Integers, b: Integers) -> Floats:
    """As intersection_count, but a linked feature counts as the mean similarity of its links.

    NaN where either set is empty, or both are full.
    """
    return np.sqrt(a * b)


@link_measure("mbm", properties="N N Y Y Y Y* N", **_INTERSECTION)
def intersection_mbm(a: Integers, b: Integers) -> Floats:
    """I = r + the size of the largest matching of links, and top = √(ab).

    NaN where either set is empty, or both are full.
    """
    return np.sqrt(a * b)


@link_measure("greedy", properties="N N Y Y Y Y* N", **_INTERSECTION)
def intersection_greedy(a: Integers, b: Integers) -> Floats:
    """As intersection_mbm, with the matching built strongest link first.

    Of equal links, that with the lowest column goes first. NaN where either set is empty, or both
    are full.
    """
    return np.sqrt(a * b)


@link_measure(
    "zucknick",
    options=_options_of_zucknick,
    bounds=(0, 1),
    properties="N Y N Y Y Y N",
    cite="Zucknick 2008",
)
def zucknick(a: Integers, b: Integers) -> Floats:
    """(r + c(A, B) + c(B, A))/(a + b − r), where c(A, B) is ΣC/b between A and what only B has.

    It is 0 where one set is empty, and NaN where both are.
    """
    return np.ones(len(a))


def sechidis(runs: SelectionList, subsets: Mask, *, threshold: Threshold = 0.9) -> Floats:
    """1 − tr(CS)/tr(CΣ₀), where S is the covariance of the runs' 0/1 vectors and Σ₀ that by chance.

    It judges all the runs together. Identical sets give 1, but others may give more. With no
    similar features it equals nogueira. NaN where tr(CΣ₀) is 0, as when all sets are empty or full.
    """
    similarity, p = Similarity(runs.features, threshold), runs.features.count
    between_runs = np.zeros((len(runs), len(runs)))  # z C z' for each two 0/1 vectors
    for rows, columns, tile in similarity.tiles(runs.used):
        part = runs.chosen[:, rows] @ tile @ runs.chosen[:, columns].T
        between_runs += part if rows == columns else part + part.T
    on_diagonal, off_diagonal = similarity.totals()

    def of(kept: Mask) -> float:
        products, sizes, m = between_runs[kept][:, kept], runs.sizes[kept], kept.sum()
        observed = (products.trace() - products.sum() / m) / (m - 1)
        share = sizes.mean() / p
        together = np.mean(sizes * (sizes - 1)) / max(1, p * (p - 1))
        by_chance = on_diagonal * share * (1 - share) + off_diagonal * (together - share**2)
        return 1 - divide_or_nan(observed, by_chance)

    return np.array([of(kept) for kept in subsets])


declare(
    sechidis,
    compute=sechidis,
    leading=2,
    pairwise=False,
    needs_data=True,
    family=_FAMILY,
    bounds=(-inf, inf),
    properties="N N Y Y Y N N",
    cite="Sechidis 2020",
)
