"""Measures of sets that give credit when two sets hold similar features in place of the same ones.

Notation: the sets A and B hold a and b features, and share r. A link joins a feature that only A
has to a similar feature that only B has. Most of the measures are (I − E)/(top − E), where I is
the overlap with credit for links, E is its mean for random sets, and top is its greatest value.
kernels/adjusted_overlap.py computes I, so the function of such a measure only returns top.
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

MOST_PAIRS = 10_000_000  # the most pairs of sets that are scored to find one E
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
    """Never called. Its signature declares the options of the measures that use links."""


def _options_of_zucknick(
    *,
    threshold: Threshold = 0.9,
    correction: Correction = "none",
    draws: Draws = 10_000,
    seed: int = 0,
) -> None:
    """The same options, with no correction by default."""


def link_measure(score: str, **traits: Any) -> Callable[[Top], Top]:
    """A decorator that registers a measure whose I is `score`, one of the kernel's `SCORES`.

    The decorated function returns top for sets of sizes a and b.
    """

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
    selections: SelectionList,
    left: Integers,
    right: Integers,
    *,
    threshold: float,
    correction: Correction,
    draws: int,
    seed: int,
) -> Floats:
    """The measure for each pair. Pairs of the same sizes are scored together, and share an E."""
    features = selections.features
    similarity = Similarity(features, threshold)
    a, b = selections.sizes[left], selections.sizes[right]
    scores = np.empty(len(a))
    expected = np.empty(len(a))
    for sizes in set(zip(a.tolist(), b.tolist(), strict=True)):
        which = (a == sizes[0]) & (b == sizes[1])
        A = np.array([selections.each[i].features for i in left[which]])
        B = np.array([selections.each[j].features for j in right[which]])
        scores[which] = _scores(similarity, A, B)[:, column]
        if correction != "none":
            smaller, larger = sorted(sizes)
            key = ("chance", smaller, larger, threshold, correction, draws, seed)
            compute_expected = partial(
                _expected_scores, features, similarity, smaller, larger, correction, draws, seed
            )
            expected[which] = features.remembered(key, compute_expected)[column]
    if correction == "none":
        return np.where(np.isnan(top(a, b)), np.nan, scores)
    return divide_or_nan(scores - expected, top(a, b) - expected)


def _scores(similarity: Similarity, A: Integers, B: Integers) -> Floats:
    """All the kernel's scores for each pair of sets (A[i], B[i]), of shape (n_pairs, n_scores)."""
    A, B = A.astype(np.int64), B.astype(np.int64)
    # Batches are small enough for the processor's cache.
    step = max(1, _VALUES_AT_ONCE // max(50, A.shape[1], B.shape[1]) ** 2)
    scores = []
    for start in range(0, len(A), step):
        batch_a, batch_b = A[start : start + step], B[start : start + step]
        blocks = similarity.blocks(batch_a, batch_b)
        scores.append(adjusted_overlaps(batch_a, batch_b, blocks, similarity.threshold))
    return np.vstack(scores)


def _expected_scores(
    features: Features,
    similarity: Similarity,
    a: int,
    b: int,
    correction: str,
    draws: int,
    seed: int,
) -> Floats:
    """E for each of the kernel's scores: its mean over random sets of sizes a and b."""
    p = features.count
    n_pairs = comb(p, a) * comb(p, b)
    if correction == "exact" and n_pairs > MOST_PAIRS:
        raise QueryError(
            f"an exact correction for sets of {a} and {b} among {p} features would score more "
            f'than {MOST_PAIRS:,} pairs of sets. Use correction="simulated".'
        )
    total = np.zeros(len(SCORES))
    if correction == "exact" or (correction == "auto" and n_pairs <= draws):
        every_a = np.array(list(combinations(range(p), a)))
        every_b = np.array(list(combinations(range(p), b)))
        for start in range(0, n_pairs, 10_000):
            pairs = np.arange(start, min(start + 10_000, n_pairs))
            A, B = every_a[pairs // len(every_b)], every_b[pairs % len(every_b)]
            total += _scores(similarity, A, B).sum(axis=0)
        return total / n_pairs
    rng = derive_rng(seed, a, b)
    for start in range(0, draws, 2000):
        n_sets = min(2000, draws - start)
        A = random_sets(p, rng.random((n_sets, a)))
        B = random_sets(p, rng.random((n_sets, b)))
        total += _scores(similarity, A, B).sum(axis=0)
    return total / draws


@link_measure("yu", bounds=(-inf, 1), properties="N N Y Y Y Y* N", cite="Yu, Han and Berens 2012")
def yu(a: Integers, b: Integers) -> Floats:
    """The overlap beyond chance, with half a point for each feature that has a link.

    I is r plus half the number of linked features in both sets, and top is (a + b)/2. This is a
    different measure from the Sim^M of `sim_m_id` and `sim_m_v`. With no similar features it equals
    `kappa`, whereas stabm then switches to `unadjusted`. It is NaN if both sets are empty, or both
    hold every feature.
    """
    return np.where(a + b > 0, (a + b) / 2, np.nan)


_INTERSECTION = {"bounds": (-inf, 1), "cite": "Bommert and Rahnenführer 2020"}


@link_measure("count", properties="N N Y Y Y Y* N", **_INTERSECTION)
def intersection_count(a: Integers, b: Integers) -> Floats:
    """The overlap beyond chance, plus the linked features of the set that has fewer of them.

    I is r plus that number, and top is √(ab). It is NaN if either set is empty, or if both hold
    every feature.
    """
    return np.sqrt(a * b)


@link_measure("mean", properties="N N Y Y Y Y N", **_INTERSECTION)
def intersection_mean(a: Integers, b: Integers) -> Floats:
    """Like `intersection_count`, but a linked feature counts as the mean similarity of its links.

    It is NaN if either set is empty, or if both hold every feature.
    """
    return np.sqrt(a * b)


@link_measure("mbm", properties="N N Y Y Y Y* N", **_INTERSECTION)
def intersection_mbm(a: Integers, b: Integers) -> Floats:
    """The overlap beyond chance, plus as many links as can be used with no feature used twice.

    I is r plus the size of that maximum bipartite matching, and top is √(ab). It is NaN if either
    set is empty, or if both hold every feature.
    """
    return np.sqrt(a * b)


@link_measure("greedy", properties="N N Y Y Y Y* N", **_INTERSECTION)
def intersection_greedy(a: Integers, b: Integers) -> Floats:
    """Like `intersection_mbm`, but the links are taken one by one, strongest first.

    Among equally strong links, the one with the lowest column index is taken first. It is NaN if
    either set is empty, or if both hold every feature.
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
    """The Jaccard index, with extra credit for similar features.

    The formula is (r + c(A, B) + c(B, A))/(a + b − r). Here c(A, B) is the sum of C between the
    features of set A and those that only set B has, divided by b. It is 0 if one set is empty, and
    NaN if both are.
    """
    return np.ones(len(a))


def sechidis(selections: SelectionList, subsets: Mask, *, threshold: Threshold = 0.9) -> Floats:
    """Like `nogueira`, but swapping a feature for a similar one counts less against stability.

    It judges all the selections together. The formula is 1 − tr(CS)/tr(CΣ₀), where S is the
    covariance matrix of the selections, each written as a 0 or 1 for every feature, and Σ₀ is that
    of random selections. Identical sets give 1, but others may give more. With no similar features
    it equals `nogueira`. It is NaN if tr(CΣ₀) is 0, as when all sets are empty or all hold every
    feature.
    """
    similarity = Similarity(selections.features, threshold)
    p = selections.features.count
    all_products = np.zeros((len(selections), len(selections)))  # z C z' for each two 0/1 vectors
    for rows, columns, tile in similarity.tiles(selections.ever_selected):
        part = selections.indicators[:, rows] @ tile @ selections.indicators[:, columns].T
        all_products += part if rows == columns else part + part.T
    on_diagonal, off_diagonal = similarity.totals()

    def of_subset(kept: Mask) -> float:
        products = all_products[kept][:, kept]
        sizes = selections.sizes[kept]
        m = kept.sum()
        observed = (products.trace() - products.sum() / m) / (m - 1)
        # The chances that a random selection holds a given feature, and a given two.
        share = sizes.mean() / p
        together = np.mean(sizes * (sizes - 1)) / max(1, p * (p - 1))
        by_chance = on_diagonal * share * (1 - share) + off_diagonal * (together - share**2)
        return 1 - divide_or_nan(observed, by_chance)

    return np.array([of_subset(kept) for kept in subsets])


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
