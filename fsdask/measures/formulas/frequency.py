"""Measures of a whole collection of sets, from how often each feature is selected.

Of m runs, h select a feature, so its frequency is f = h/m. They select q = Σh features in all,
and k̄ = q/m each on average.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import xlogy

from fsdask.arrays import Floats, Integers, Mask
from fsdask.errors import QueryError
from fsdask.measures.base import declare
from fsdask.measures.formulas.overlap import Correction, Overlaps, corrected
from fsdask.measures.selections import Features, SelectionList

Formula = Callable[..., float]
Penalty = Annotated[float, Field(ge=0)]


@dataclass(frozen=True)
class Frequencies:
    h: Floats  # of the features that were ever selected
    sizes: Integers
    features: Features
    shared: Floats  # by each two runs

    @property
    def m(self) -> int:
        return len(self.sizes)

    @property
    def p(self) -> int:
        return self.features.count

    @property
    def f(self) -> Floats:
        return self.h / self.m

    @property
    def q(self) -> int:
        return int(self.sizes.sum())

    @property
    def k(self) -> int:
        """The size of every set, or 0 if they differ."""
        return int(self.sizes[0]) if (self.sizes == self.sizes[0]).all() else 0


def frequencies(runs: SelectionList, kept: Mask) -> Frequencies:
    h = runs.chosen.T @ kept
    return Frequencies(h[h > 0], runs.sizes[kept], runs.features, runs.shared[kept][:, kept])


def frequency_measure(**traits: Any) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        def compute(runs: SelectionList, subsets: Mask, **options: Any) -> Floats:
            return np.array([formula(frequencies(runs, kept), **options) for kept in subsets])

        declare(formula, compute=compute, pairwise=False, family="Collections of sets", **traits)
        return formula

    return register


def _corrected(score: Formula, runs: Frequencies, correction: Correction) -> float:
    """The pairwise chance correction, which holds for two runs only."""
    if correction == "none":
        return score(runs)
    if runs.m != 2:
        raise QueryError(
            f"this measure's chance correction is defined for 2 runs, not {runs.m}. "
            "Use nogueira, which is corrected for any number."
        )

    def of_two(a: int, b: int, r: int) -> float:
        h = np.repeat([2.0, 1.0], [r, a + b - 2 * r])
        return score(Frequencies(h, np.array([a, b]), runs.features, np.array([[a, r], [r, b]])))

    def of_pairs(pairs: Overlaps) -> Floats:
        return np.array([of_two(*map(int, each)) for each in zip(*pairs[:3], strict=True)])

    pair = Overlaps(runs.shared[0, :1], runs.shared[1, 1:], runs.shared[0, 1:], runs.features)
    return float(corrected(of_pairs, pair, correction)[0])


@frequency_measure(
    bounds=(-1, 1), properties="Y Y Y Y Y Y N", cite="Nogueira, Sechidis and Brown 2018"
)
def nogueira(runs: Frequencies) -> float:
    """1 − (m/(m − 1))·Σf(1 − f) / (k̄(1 − k̄/p)), which is at least −1/(m − 1).

    Its expectation is 0 for random sets of one size, and negative for fixed unequal sizes.
    NaN where all sets are empty or all are full.
    """
    if runs.q in (runs.m * runs.p, 0):
        return nan
    mean_size = runs.q / runs.m
    variance = runs.m / (runs.m - 1) * np.sum(runs.f * (1 - runs.f))
    return 1 - variance / (mean_size * (1 - mean_size / runs.p))


@frequency_measure(bounds=(0, 1), properties="N Y N Y Y Y Y", cite="Davis 2006, as in stabm")
def davis(runs: Frequencies, *, penalty: Penalty = 0.0, correction: Correction = "none") -> float:
    """The mean f of the features ever selected, less penalty × median size/p, and at least 0.

    The properties are those at penalty 0. NaN where all sets are empty.
    """

    def score(runs: Frequencies) -> float:
        cost = penalty * float(np.median(runs.sizes)) / runs.p if penalty else 0
        return max(0, runs.f.mean() - cost) if runs.q else nan

    return _corrected(score, runs, correction)


@frequency_measure(bounds=(0, 1), properties="N Y N Y N Y Y", cite="Davis 2006, as in genefu")
def davis_top_k(runs: Frequencies, *, penalty: Penalty = 0.0) -> float:
    """The mean of the k largest f, less penalty × k/p.

    The range and properties are those at penalty 0; genefu's default is 1.
    NaN where the sizes differ or are 0.
    """
    cost = penalty * runs.k / runs.p if penalty else 0
    return np.sort(runs.f)[-runs.k :].mean() - cost if runs.k else nan


@frequency_measure(bounds=(0, 1), properties="N Y N Y Y Y Y", cite="Novovičová 2009")
def novovicova(runs: Frequencies, *, correction: Correction = "none") -> float:
    """Σh·log h / (q·log m).

    NaN where all sets are empty.
    """

    def score(runs: Frequencies) -> float:
        return xlogy(runs.h, runs.h).sum() / (runs.q * np.log(runs.m)) if runs.q else nan

    return _corrected(score, runs, correction)


@frequency_measure(bounds=(0, 1), properties="Y Y N Y Y Y* Y", cite="Somol 2010")
def somol(runs: Frequencies) -> float:
    """Σh(h − 1), scaled between the least and the most that q, m and p allow.

    NaN where those two are equal, as when all sets are empty or full.
    """
    q, m, p = runs.q, runs.m, runs.p
    s, v = q % p, q % m
    least, most = (q**2 - s**2) // p - q + s, q * (m - 1) - v * (m - v)
    return (np.sum(runs.h * (runs.h - 1)) - least) / (most - least) if most > least else nan


@frequency_measure(bounds=(0, 1), properties="Y Y N Y N Y Y", cite="Lausser 2013", confirmed=False)
def lausser(runs: Frequencies) -> float:
    """Σh²/(m²k), which is at least 1/m.

    NaN where the sizes differ or are 0.
    """
    return np.sum(runs.f**2) / runs.k if runs.k else nan


@frequency_measure(
    bounds=(0, inf),
    properties="N N N Y N Y Y",
    higher_is_better=False,
    cite="Křížek 2007",
    confirmed=False,
)
def krizek(runs: Frequencies) -> float:
    """The entropy, in bits, of the shares of runs that give each distinct set.

    NaN where the sizes differ or are 0.
    """
    share_of_own_set = np.mean(runs.shared == runs.k, axis=1)
    return np.log2(1 / share_of_own_set).mean() if runs.k else nan


@frequency_measure(
    bounds=(0, 1),
    properties="N Y N Y N Y N",
    cite="Guzmán-Martínez and Alaiz-Rodríguez 2011",
    confirmed=False,
)
def jensen_shannon(runs: Frequencies) -> float:
    """1 − Σf·log f / (k·log(k/p)).

    NaN where the sizes differ, or the sets are empty or full.
    """
    if runs.k in (runs.p, 0):
        return nan
    return 1 - xlogy(runs.f, runs.f).sum() / (runs.k * np.log(runs.k / runs.p))


@frequency_measure(
    bounds=(0, 1), properties="N Y N Y Y N N", cite="Goh and Wong 2016", confirmed=False
)
def goh(runs: Frequencies) -> float:
    """Σf/p. That is just k̄/p, and says nothing about agreement between runs."""
    return runs.q / (runs.m * runs.p)
