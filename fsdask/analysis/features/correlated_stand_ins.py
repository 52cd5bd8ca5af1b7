"""The correlated features that are selected in a feature's place."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from fsdask.arrays import Floats, Integers, Mask, Matrix, dense

_TILE = 2048
_ROUNDING = 1e-12  # so that identical columns reach a threshold of 1


def stand_ins(
    X: Any,
    categorical: Mask,
    chosen: sparse.csc_array,
    weights: Floats,
    features: Integers,
    threshold: float,
) -> Iterator[tuple[int, Integers, float]]:
    """(feature, its stand-ins, the frequency of them all) for those of `features` that have any.

    `chosen` has a row for each selection, which counts as much as its weight. The feature that
    stands in most often comes first.
    """
    used = np.flatnonzero(np.diff(chosen.indptr))
    of_used = chosen[:, used]
    for start in range(0, len(features) if len(used) else 0, _TILE):
        own = features[start : start + _TILE]
        unit = _unit_ranks(X, own, categorical)
        absent = (1 - chosen[:, own].toarray()) * weights[:, np.newaxis]  # by selection, feature
        tiles = []
        for first in range(0, len(used), _TILE):
            tile = slice(first, first + _TILE)
            correlations = np.abs(unit.T @ _unit_ranks(X, used[tile], categorical))
            alike = correlations >= threshold - _ROUNDING
            tiles.append(sparse.csr_array(alike * (absent.T @ of_used[:, tile])))
        in_its_place = sparse.hstack(tiles, format="csr")  # how often, by feature and stand-in
        lacking = (absent.T * ((in_its_place @ of_used.T).toarray() == 0)).sum(axis=1)
        bounds, often = in_its_place.indptr, in_its_place.data.round(12)
        for row in np.flatnonzero(np.diff(bounds)):
            at = slice(bounds[row], bounds[row + 1])
            others = used[in_its_place.indices[at]]
            yield own[row], others[np.argsort(-often[at], kind="stable")], 1 - lacking[row]


def _unit_ranks(X: Any, columns: Integers, categorical: Mask) -> Matrix:
    """Columns whose products are Spearman's correlations. A missing value takes the middle rank.

    A constant column is 0, and so like no other. So is one of more than two categories, as their
    codes have no order.
    """
    values = dense(X[:, columns])
    known = ~np.isnan(values)
    ranks = rankdata(np.where(known, values, np.inf), axis=0)
    centred = (ranks - (known.sum(axis=0) + 1) / 2) * known
    for index in np.flatnonzero(categorical[columns]):
        centred[:, index] *= len(np.unique(values[known[:, index], index])) <= 2
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, 1)
