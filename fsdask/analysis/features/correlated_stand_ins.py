"""Finding a feature's stand-ins: correlated features that are selected when it is not."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Mask, Matrix, dense

THRESHOLD = 0.7  # the least correlation of a stand-in, by default
_TILE = 2048  # columns correlated at once, which bounds the memory
_ROUNDING = 1e-12  # so that identical columns reach a threshold of 1


def stand_ins(
    X: Any,
    categorical: Mask,
    chosen: "scipy.sparse.csc_array",
    weights: Floats,
    features: Integers,
    threshold: float,
) -> Iterator[tuple[int, Integers, float]]:
    """Yield (feature, stand-ins, group frequency) for each of `features` that has stand-ins.

    `chosen` has a row for each selection, and `weights` says how much each row counts. The most
    frequent stand-in comes first. The group frequency is how often the feature or any of its
    stand-ins is selected.
    """
    used = np.flatnonzero(np.diff(chosen.indptr))
    if not len(used):
        return
    of_used = chosen[:, used]
    for start in range(0, len(features), _TILE):
        own = features[start : start + _TILE]
        unit = _unit_ranks(X, own, categorical)
        absent = (1 - chosen[:, own].toarray()) * weights[:, np.newaxis]  # by selection, feature
        tiles = []
        for first in range(0, len(used), _TILE):
            tile = slice(first, first + _TILE)
            correlations = np.abs(unit.T @ _unit_ranks(X, used[tile], categorical))
            alike = correlations >= threshold - _ROUNDING
            tiles.append(scipy.sparse.csr_array(alike * (absent.T @ of_used[:, tile])))
        # How often, by feature and stand-in.
        in_its_place = scipy.sparse.hstack(tiles, format="csr")
        lacking = (absent.T * ((in_its_place @ of_used.T).toarray() == 0)).sum(axis=1)
        bounds = in_its_place.indptr
        often = in_its_place.data.round(12)
        for row in np.flatnonzero(np.diff(bounds)):
            at = slice(bounds[row], bounds[row + 1])
            others = used[in_its_place.indices[at]]
            yield own[row], others[np.argsort(-often[at], kind="stable")], 1 - lacking[row]


def most_correlated(
    X: Any, categorical: Mask, features: Integers, others: Integers, threshold: float
) -> Integers:
    """For each of `features`, the one of `others` that is most like it, or −1 if none is enough."""
    nearest = np.full(len(features), -1)
    highest = np.full(len(features), threshold - _ROUNDING)
    for start in range(0, len(features), _TILE):
        own = slice(start, start + _TILE)
        unit = _unit_ranks(X, features[own], categorical)
        for first in range(0, len(others), _TILE):
            tile = others[first : first + _TILE]
            correlations = np.abs(unit.T @ _unit_ranks(X, tile, categorical))
            best = correlations.max(axis=1)
            is_nearer = best > highest[own]
            nearest[own] = np.where(is_nearer, tile[correlations.argmax(axis=1)], nearest[own])
            highest[own] = np.maximum(best, highest[own])
    return nearest


def _unit_ranks(X: Any, columns: Integers, categorical: Mask) -> Matrix:
    """Columns whose products are Spearman's correlations. A missing value takes the middle rank.

    A constant column becomes 0, so it correlates with nothing. So does a column of more than two
    categories, because their codes have no order.
    """
    values = dense(X[:, columns])
    known = ~np.isnan(values)
    ranks = scipy.stats.rankdata(np.where(known, values, np.inf), axis=0)
    centred = (ranks - (known.sum(axis=0) + 1) / 2) * known
    for index in np.flatnonzero(categorical[columns]):
        if len(np.unique(values[known[:, index], index])) > 2:
            centred[:, index] = 0
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, 1)
