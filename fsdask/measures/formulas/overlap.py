"""Pairwise measures that count the features two sets share.

Of p features, the sets have a and b and share r. By chance they would share e = ab/p.
"""

from collections.abc import Callable
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.stats import hypergeom

from fsdask.arrays import Floats, Integers
from fsdask.measures.base import declare, divide_or_nan
from fsdask.measures.selections import Features, SelectionList

Formula = Callable[..., Floats]
Correction = Literal["none", "exact"]
First = Literal["earlier", "later"]


class Overlaps(NamedTuple):
    """Every pair at once."""

    a: Any
    b: Any
    r: Any
    features: Features

    @property
    def p(self) -> int:
        return self.features.count

    @property
    def e(self) -> Any:
        return self.a * self.b / self.p


def overlap_measure(**traits: Any) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        def compute(runs: SelectionList, left: Integers, right: Integers, **options: Any) -> Floats:
            sizes = runs.sizes.astype(np.float64)
            pairs = Overlaps(sizes[left], sizes[right], runs.shared[left, right], runs.features)
            return formula(pairs, **options)

        declare(formula, compute=compute, pairwise=True, family="Pairs of sets", **traits)
        return formula

    return register


def corrected(score: Formula, pairs: Overlaps, correction: Correction) -> Floats:
    """(score − E)/(1 − E), where E is the mean score of random sets of the same sizes."""
    if correction == "none":
        return score(pairs)
    expected = np.empty(len(pairs.a))
    for a, b in set(zip(pairs.a, pairs.b, strict=True)):
        r = np.arange(max(0, a + b - pairs.p), min(a, b) + 1)
        chance = hypergeom.pmf(r, pairs.p, int(a), int(b))
        scores = score(Overlaps(np.full_like(r, a), np.full_like(r, b), r, pairs.features))
        expected[(pairs.a == a) & (pairs.b == b)] = chance @ scores
    return divide_or_nan(score(pairs) - expected, 1 - expected)


@overlap_measure(bounds=(0, 1), properties="Y Y N Y Y Y Y")
def jaccard(pairs: Overlaps, *, correction: Correction = "none") -> Floats:
    """r/(a + b − r).

    NaN where both sets are empty.
    """
    return corrected(lambda x: divide_or_nan(x.r, x.a + x.b - x.r), pairs, correction)


@overlap_measure(bounds=(0, 1), properties="Y Y N Y Y Y Y", higher_is_better=False)
def jaccard_distance(pairs: Overlaps) -> Floats:
    """1 − r/(a + b − r).

    NaN where both sets are empty.
    """
    return 1 - jaccard(pairs)


@overlap_measure(bounds=(0, 1), properties="Y Y N Y Y Y Y")
def dice(pairs: Overlaps, *, correction: Correction = "none") -> Floats:
    """2r/(a + b).

    NaN where both sets are empty.
    """
    return corrected(lambda x: divide_or_nan(2 * x.r, x.a + x.b), pairs, correction)


@overlap_measure(
    bounds=(0, 1), properties="Y Y N Y Y Y Y", against="reference", cite="Yu, Han and Loscalzo"
)
def sim_id(pairs: Overlaps) -> Floats:
    """Dice's 2r/(a + b), by default against the reference.

    NaN where both sets are empty.
    """
    return dice(pairs)


@overlap_measure(bounds=(0, 1), properties="Y Y N Y Y Y Y")
def ochiai(pairs: Overlaps, *, correction: Correction = "none") -> Floats:
    """r/√(ab).

    NaN where either set is empty.
    """
    return corrected(lambda x: divide_or_nan(x.r, np.sqrt(x.a * x.b)), pairs, correction)


@overlap_measure(bounds=(0, 1), properties="Y Y N Y Y Y N", cite="Dunne et al. 2002")
def hamming(pairs: Overlaps, *, correction: Correction = "none") -> Floats:
    """1 − (a + b − 2r)/p."""
    return corrected(lambda x: 1 - hamming_distance(x) / x.p, pairs, correction)


@overlap_measure(bounds=(0, inf), properties="Y N N Y Y Y N", higher_is_better=False)
def hamming_distance(pairs: Overlaps) -> Floats:
    """a + b − 2r, which is at most p."""
    return pairs.a + pairs.b - 2 * pairs.r


@overlap_measure(bounds=(0, 1), properties="Y Y N N Y Y* Y", cite="Shi et al. 2005")
def pog(pairs: Overlaps, *, first: First = "earlier") -> Floats:
    """r/a, where a is the size of the earlier run or of the reference.

    With first = "later" it is the other's size. NaN where that set is empty.
    """
    return divide_or_nan(pairs.r, pairs.a if first == "earlier" else pairs.b)


@overlap_measure(bounds=(-inf, 1), properties="Y N Y N Y Y* N", cite="Zhang et al. 2009")
def npog(pairs: Overlaps, *, first: First = "earlier") -> Floats:
    """(r − e)/(a − e), with a as in pog. It is at least 1 − p.

    NaN where that set is empty or the other is full.
    """
    return divide_or_nan(pairs.r - pairs.e, (pairs.a if first == "earlier" else pairs.b) - pairs.e)


@overlap_measure(bounds=(-1, 1), properties="Y Y Y Y N Y N", cite="Kuncheva 2007")
def kuncheva(pairs: Overlaps) -> Floats:
    """(rp − k²)/(k(p − k)), for sets of one size k.

    NaN where the sizes differ, or the sets are empty or full.
    """
    k, p = np.where(pairs.a == pairs.b, pairs.a, np.nan), pairs.p
    return divide_or_nan(pairs.r * p - k**2, k * (p - k))


@overlap_measure(bounds=(-1, 1), properties="Y Y Y Y Y N N", cite="Lustgarten 2009")
def lustgarten(pairs: Overlaps) -> Floats:
    """(r − e)/(min(a, b) − max(0, a + b − p)), which never passes ±(1 − 1/p).

    NaN where either set is empty or full.
    """
    span = np.minimum(pairs.a, pairs.b) - np.maximum(0, pairs.a + pairs.b - pairs.p)
    return divide_or_nan(pairs.r - pairs.e, span)


@overlap_measure(bounds=(-inf, 1), properties="Y N Y Y Y Y* N")
def wald(pairs: Overlaps) -> Floats:
    """(r − e)/(min(a, b) − e), which is at least 1 − p.

    NaN where either set is empty or full.
    """
    return divide_or_nan(pairs.r - pairs.e, np.minimum(pairs.a, pairs.b) - pairs.e)


@overlap_measure(bounds=(-1, 1), properties="Y Y Y Y Y Y N")
def kappa(pairs: Overlaps) -> Floats:
    """(r − e)/((a + b)/2 − e).

    NaN where both sets are empty or both are full.
    """
    return divide_or_nan(pairs.r - pairs.e, (pairs.a + pairs.b) / 2 - pairs.e)


@overlap_measure(bounds=(-1, 1), properties="Y Y Y Y Y Y N")
def phi(pairs: Overlaps) -> Floats:
    """(r − e)/√(ab(1 − a/p)(1 − b/p)), which is Pearson's correlation of the 0/1 vectors.

    NaN where either set is empty or full.
    """
    a, b, p = pairs.a, pairs.b, pairs.p
    return divide_or_nan(pairs.r - pairs.e, np.sqrt(a * b * (1 - a / p) * (1 - b / p)))


@overlap_measure(bounds=(-1, 1), properties="Y Y Y Y Y Y N", cite="Bommert and Rahnenführer 2020")
def unadjusted(pairs: Overlaps) -> Floats:
    """(r − e)/(√(ab) − e).

    NaN where either set is empty, or both are full.
    """
    return divide_or_nan(pairs.r - pairs.e, np.sqrt(pairs.a * pairs.b) - pairs.e)
