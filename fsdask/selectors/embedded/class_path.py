"""The elastic net's solutions for classes as its penalty falls, shared by every k.

It uses coordinate descent, which can penalise a feature's several coefficients together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.coordinate_descent import descend
from fsdask.kernels.gram_descent import UnsuitedError, descend_by_gram
from fsdask.kernels.screening import Screen

_PATH_STEP = 0.9
_ROUGH, _FINE = 1e-2, 1e-6  # changes in a coefficient that end a descent, relative to the penalty
_BISECTIONS = 20

Descent = Callable[[Matrix, Integers, float, float, float, Matrix, Matrix], None]


@dataclass
class _Fit:
    l1: float
    terms: Integers  # those with a coefficient
    origin: Integers  # the feature of each of those
    coefficients: Matrix  # by (term, target)
    residuals: Matrix  # by (target, row)

    @cached_property
    def weights(self) -> Floats:
        """By term, and 0 for what is only a rounding error."""
        weights = np.sqrt((self.coefficients**2).sum(axis=1))
        weights[weights <= 1e-6 * weights.max(initial=0)] = 0
        return weights

    def keeps(self, count: float) -> bool:
        """Whether at least so many features have a term with a weight."""
        if len(self.terms) < count:
            return False
        return len(set(self.origin[self.weights > 0].tolist())) >= count


class ClassPath:
    """`terms` are by (term, row), with a variance of at most 1. `targets` are by (target, row).

    `origin` has the feature of each term. The answer for a k does not depend on which other sizes
    have been asked for.
    """

    def __init__(
        self, terms: Matrix, origin: Integers, targets: Matrix, l1_ratio: float, least: float
    ) -> None:
        self._terms, self._origin, self._l1_ratio = terms, origin, l1_ratio
        self._screen = Screen(terms, targets)
        first = self._screen.greatest_pull
        self._last = least * first
        none = np.arange(0)
        # Rough fits are good enough to start the next from, while k is far off.
        self._rough = [_Fit(first, none, none, np.empty((0, len(targets))), targets)]

    def weights(self, k: int) -> Floats:
        """Each feature's, at the first penalty that keeps k, or else at the last penalty."""
        try:
            return self._weights(k, descend_by_gram)
        except UnsuitedError:  # start again, so that no rounding of the quick descent carries over
            return self._weights(k, descend)

    def _weights(self, k: int, descent: Descent) -> Floats:
        step, fit = 0, self._rough[0]
        high = fit.l1
        while not fit.keeps(k) and fit.l1 > self._last:
            high = fit.l1
            step += 1
            fit = self._rough_step(fit, step, descent)
            if fit.keeps(0.8 * k - 2) or fit.l1 == self._last:
                fit = self._solved(fit, fit.l1, _FINE, descent)
        latest = fit
        for _ in range(_BISECTIONS):
            if not fit.keeps(k + 1):
                break
            latest = self._solved(latest, (high + fit.l1) / 2, _FINE, descent)
            if latest.keeps(k):
                fit = latest
            else:
                high = latest.l1
        weights = np.zeros(self._origin[-1] + 1)
        np.maximum.at(weights, fit.origin, fit.weights)
        return weights

    def _rough_step(self, fit: _Fit, step: int, descent: Descent) -> _Fit:
        """The fit after this one. Those that follow only rough fits are kept for other sizes."""
        is_shared = step <= len(self._rough) and fit is self._rough[step - 1]
        if is_shared and step < len(self._rough):
            return self._rough[step]
        l1 = max(fit.l1 * _PATH_STEP, self._last)
        if not is_shared:
            return self._solved(fit, l1, _ROUGH, descent)
        self._rough.append(self._solved(fit, l1, _ROUGH, descend))
        return self._rough[step]

    def _solved(self, start: _Fit, l1: float, tolerance: float, descent: Descent) -> _Fit:
        l2 = l1 * (1 - self._l1_ratio) / self._l1_ratio
        working = start.terms
        coefficients, residuals = start.coefficients.copy(), start.residuals.copy()
        while True:
            descent(self._terms, working, l1, l2, tolerance * l1, coefficients, residuals)
            entering = self._screen.above(l1 * (1 + tolerance), residuals, working)
            if not len(entering):
                break
            working = np.concatenate([working, entering])
            order = working.argsort()
            zeros = np.zeros((len(entering), len(residuals)))
            working, coefficients = working[order], np.concatenate([coefficients, zeros])[order]
        is_in = coefficients.any(axis=1)
        terms = working[is_in]
        return _Fit(l1, terms, self._origin[terms], coefficients[is_in], residuals)
