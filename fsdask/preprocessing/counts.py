"""Steps for counts, such as those of RNA-seq. They keep sparse data sparse."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Mask, State, is_sparse
from fsdask.errors import DataError
from fsdask.parameters import Count, Positive
from fsdask.preprocessing.base import BadValue, step
from fsdask.preprocessing.values import keep_columns, refuse_gaps, with_values

# The shares that TMM trims from each end, as in edgeR.
_RATIO_TRIM = 0.3
_ABUNDANCE_TRIM = 0.05


def _apply_counts_per_million(state: State, X: Any) -> Any:
    categorical = state["categorical"]
    return _scaled(X, _per_million(X, categorical), categorical)


@step(apply=_apply_counts_per_million, sparse=True)
def counts_per_million(X: Any, *, categorical: Mask) -> State:
    """Scales each sample so that its values add up to a million. One of all zeros stays so."""
    return {"categorical": categorical}


@step(apply=keep_columns, sparse=True, by_column=())
def expression_filter(
    X: Any, *, categorical: Mask, cpm: Positive = 1.0, samples: Count = 10
) -> State:
    """Keeps the features with at least `cpm` counts per million in at least `samples` rows."""
    if samples > X.shape[0]:
        raise DataError(
            f"samples = {samples}, but there are {X.shape[0]} training samples. Give fewer."
        )
    per_million = _scaled(X, _per_million(X, categorical), categorical)
    is_expressed = per_million >= cpm * (1 - 1e-12)  # scaling may round an exact tie down
    n_expressed = is_expressed.sum(axis=0)
    return {"kept": np.flatnonzero((n_expressed >= samples) | categorical)}


def _apply_tmm(state: State, X: Any) -> Any:
    categorical = state["categorical"]
    per_million = _per_million(X, categorical)
    factors = tmm_factors(X, state["reference"], categorical) / state["mean_factor"]
    return _scaled(X, per_million / factors, categorical)


@step(apply=_apply_tmm, sparse=True)
def tmm(X: Any, *, categorical: Mask) -> State:
    """Counts per million, with each total corrected by the trimmed mean of M-values.

    The method is that of Robinson and Oshlack (2010). Its reference is the sum of the training
    rows rather than one of them, so that the state holds no sample's counts.
    """
    _per_million(X, categorical)  # called only for its checks
    reference = np.where(categorical, 0, X.sum(axis=0))
    mean_factor = np.exp(np.log(tmm_factors(X, reference, categorical)).mean())
    return {"categorical": categorical, "reference": reference, "mean_factor": mean_factor}


def tmm_factors(X: Any, reference: Floats, categorical: Mask) -> Floats:
    """Each row's factor against the reference counts, before scaling to a geometric mean of 1."""
    reference_total = reference.sum()
    factors = []
    for columns, counts in _positive_counts(X, categorical):
        theirs = reference[columns]
        shared = theirs > 0
        factors.append(_tmm_factor(counts[shared], counts.sum(), theirs[shared], reference_total))
    return np.array(factors)


def _tmm_factor(counts: Floats, total: float, reference: Floats, reference_total: float) -> float:
    """From the genes that both have. It is 1 if they are too few to tell."""
    shares, reference_shares = counts / total, reference / reference_total
    log_ratios = np.log2(shares / reference_shares)
    if np.abs(log_ratios).max(initial=0) < 1e-6:
        return 1.0
    abundances = (np.log2(shares) + np.log2(reference_shares)) / 2
    kept = _is_central(log_ratios, _RATIO_TRIM) & _is_central(abundances, _ABUNDANCE_TRIM)
    if not kept.any():
        return 1.0
    variances = (1 - shares) / counts + (1 - reference_shares) / reference
    return float(2 ** np.average(log_ratios[kept], weights=1 / variances[kept]))


def _is_central(values: Floats, trim: float) -> Mask:
    """Which values are left when that share is cut from each end. Ties stay or go together."""
    from scipy.stats import rankdata

    cut = int(len(values) * trim)
    ranks = rankdata(values)
    return (ranks >= cut + 1) & (ranks <= len(values) - cut)


def _positive_counts(X: Any, categorical: Mask) -> Iterator[tuple[Integers, Floats]]:
    """For each row, the numeric columns that are above 0, and their values."""
    X = scipy.sparse.csr_array(X)
    for start, stop in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        columns, counts = X.indices[start:stop], X.data[start:stop]
        used = (counts > 0) & ~categorical[columns]
        yield columns[used], counts[used]


def _per_million(X: Any, categorical: Mask) -> Floats:
    """What each row is multiplied by to total a million. Anything but counts is refused."""
    refuse_gaps(X)
    _, negative = (X < 0).nonzero()
    if len(negative):
        raise BadValue(negative[0], "has a negative value, so it is no count. Remove the step.")
    with np.errstate(over="ignore", divide="ignore"):
        total = X @ (~categorical).astype(float)
        factor = 1e6 / np.where(total > 0, total, 1)
    if np.isinf(total).any() or np.isinf(factor).any():
        raise DataError("a sample's total is too large or too small to scale. Rescale the data.")
    return factor


def _scaled(X: Any, factor: Floats, categorical: Mask) -> Any:
    """The numeric values of each row, times that row's factor."""
    if not is_sparse(X):
        return np.where(categorical, X, X * factor[:, np.newaxis])
    scaled = X.data * np.repeat(factor, np.diff(X.indptr))
    return with_values(X, np.where(categorical[X.indices], X.data, scaled))
