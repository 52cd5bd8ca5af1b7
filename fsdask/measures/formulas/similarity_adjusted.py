"""Measures of sets that give credit when two sets hold similar features in place of the same ones.

Notation: the sets A and B hold a and b features, and share r. A link joins a feature that only A
has to a similar feature that only B has. Most of the measures are (S − E)/(M − E). S is the
score, which is the overlap with credit for links. E is its mean for random sets, and M is its
maximum. kernels/adjusted_overlap.py computes S, so the function of such a measure only returns M.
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
Maximum = Callable[[Integers, Integers], Any]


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


def link_measure(score: str, **traits: Any) -> Callable[[Maximum], Maximum]:
    """A decorator that registers a measure whose S is `score`, one of the kernel's `SCORES`.

    The decorated function returns M for sets of sizes a and b.
    """

    def register(maximum: Maximum) -> Maximum:
        options = traits.pop("options", _options)
        compute = partial(_compute, SCORES.index(score), maximum, **options.__kwdefaults__)
        traits.update(pairwise=True, needs_data=True, family=_FAMILY)
        declare(maximum, compute=compute, options=options, leading=0, **traits)
        return maximum

    return register


def _compute(
    column: int,
    maximum: Maximum,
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
        return np.where(np.isnan(maximum(a, b)), np.nan, scores)
    return divide_or_nan(scores - expected, maximum(a, b) - expected)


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

    The score is r plus half the number of linked features. The maximum is (a + b)/2. Despite its
    name, it is not the measure of Yu, Han and Loscalzo; for that, see `sim_m_id` and `sim_m_v`.
    With no similar features it equals `kappa`, whereas stabm then switches to `unadjusted`. It is
    NaN if both sets are empty, or both hold every feature.
    """
    return np.where(a + b > 0, (a + b) / 2, np.nan)


_INTERSECTION = {"bounds": (-inf, 1), "cite": "Bommert and Rahnenführer 2020"}


@link_measure("count", properties="N N Y Y Y Y* N", **_INTERSECTION)
def intersection_count(a: Integers, b: Integers) -> Floats:
    """The overlap beyond chance, with a point for each linked feature of one set.

    The linked features of each set are counted. The score is r plus the smaller of the two counts.
    The maximum is √(ab). It is NaN if either set is empty, or if both hold every feature.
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
    """The overlap beyond chance, with a point for each pair of linked features.

    No feature is in two pairs, and as many pairs as possible are made (a maximum bipartite
    matching). The score is r plus the number of pairs. The maximum is √(ab). It is NaN if either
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

    The formula is (r + credit)/(a + b − r). To find the credit, take the features that only the
    second set has. Add up their entries in C with all features of the first set, and divide by b.
    Then do the same the other way round, and add the two results. The measure is 0 if one set is
    empty, and NaN if both are.
    """
    return np.ones(len(a))


def sechidis(selections: SelectionList, subsets: Mask, *, threshold: Threshold = 0.9) -> Floats:
    """Like `nogueira`, but swapping a feature for a similar one counts less against stability.

    It judges all the selections together. Each is written as a 0 or 1 for every feature. Σ is
    their covariance matrix, and Σ₀ is that of random selections. The formula is 1 − tr(CΣ)/tr(CΣ₀).
    Identical sets give 1, but others may give more. With no similar features it equals `nogueira`.
    It is NaN if tr(CΣ₀) is 0, as when all sets are empty or all hold every feature.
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
