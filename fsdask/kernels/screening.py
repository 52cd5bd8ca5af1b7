"""Finding the terms that would enter a lasso, without reading most of them.

A term's pull is the length of its mean products with the residuals of each target. If the residuals
are c times some earlier ones, plus a rest, the pull is at most |c| times the earlier pull, plus the
root mean square of the rest. So a term is read again only once that bound passes the limit.
"""

import numpy as np
from numpy.typing import NDArray

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.compiler import vectorised

_MARGIN = 1 + 1e-9  # for rounding in the bound
_REMEMBERED = 64  # sets of residuals


class Screen:
    """`terms` are by (term, row), with a variance of at most 1. Residuals are by (target, row)."""

    def __init__(self, terms: Matrix, residuals: Matrix) -> None:
        self._terms = terms
        self._pulls = np.linalg.norm(terms @ residuals.T, axis=1) / terms.shape[1]
        self.greatest_pull = float(self._pulls.max())
        self._earlier = np.zeros((_REMEMBERED, residuals.size))
        self._earlier[0] = residuals.ravel()
        self._read_at = np.zeros(len(terms), dtype=np.uint8)  # by term, a row of `_earlier`
        self._latest = 0

    def above(self, limit: float, residuals: Matrix, skipped: Integers) -> Integers:
        """The terms whose pull exceeds the limit, other than the skipped ones."""
        self._latest = (self._latest + 1) % _REMEMBERED
        state = self._pulls, self._read_at, self._earlier, self._latest
        return _above(self._terms, residuals, limit, skipped, *state)


@vectorised
def _above(
    terms: Matrix,
    residuals: Matrix,
    limit: float,
    skipped: Integers,
    pulls: Floats,
    read_at: NDArray[np.uint8],
    earlier: Matrix,
    latest: int,
) -> Integers:
    safe = _safe_pulls(residuals.ravel(), earlier, limit / _MARGIN, residuals.shape[1])
    safe[latest] = -1  # these residuals are about to be forgotten
    for cell, residual in enumerate(residuals.ravel()):  # a loop compiles sooner than a slice
        earlier[latest, cell] = residual
    in_doubt, n_in_doubt = np.empty(len(terms), dtype=np.int64), 0
    for term in range(len(terms)):
        if pulls[term] > safe[read_at[term]]:
            in_doubt[n_in_doubt] = term
            n_in_doubt += 1
    measured = _pulls_of(terms, in_doubt[:n_in_doubt], residuals)
    is_skipped = np.zeros(len(terms), dtype=np.bool_)
    for term in skipped:
        is_skipped[term] = True
    n_found = 0
    for place in range(n_in_doubt):
        term = in_doubt[place]
        pulls[term], read_at[term] = measured[place], latest
        if pulls[term] > limit and not is_skipped[term]:
            in_doubt[n_found] = term
            n_found += 1
    return in_doubt[:n_found].copy()


@vectorised
def _pulls_of(terms: Matrix, chosen: Integers, residuals: Matrix) -> Floats:
    n_targets, n = residuals.shape
    pulls, last = np.zeros(len(chosen) + 3), len(chosen) - 1
    for place in range(0, len(chosen), 4):  # four at a time, so that they wait for memory together
        a, b = chosen[place], chosen[min(place + 1, last)]
        c, d = chosen[min(place + 2, last)], chosen[min(place + 3, last)]
        for target in range(n_targets):
            dot_a = dot_b = dot_c = dot_d = 0.0
            for row in range(n):
                dot_a += terms[a, row] * residuals[target, row]
                dot_b += terms[b, row] * residuals[target, row]
                dot_c += terms[c, row] * residuals[target, row]
                dot_d += terms[d, row] * residuals[target, row]
            for offset, dot in enumerate((dot_a, dot_b, dot_c, dot_d)):
                pulls[place + offset] += dot * dot
    for place in range(len(chosen)):
        pulls[place] = np.sqrt(pulls[place]) / n
    return pulls[: len(chosen)]


@vectorised
def _safe_pulls(residuals: Floats, earlier: Matrix, limit: float, n: int) -> Floats:
    """For each earlier set of residuals, the greatest pull then that is within the limit now."""
    safe = np.full(len(earlier), -1.0)
    for at in range(len(earlier)):
        product = squares = rest = 0.0
        for cell in range(len(residuals)):
            product += residuals[cell] * earlier[at, cell]
            squares += earlier[at, cell] ** 2
        if product > 0 and squares > 0:
            factor = product / squares
            for cell in range(len(residuals)):
                rest += (residuals[cell] - factor * earlier[at, cell]) ** 2
            safe[at] = (limit - np.sqrt(rest / n)) / factor
    return safe
