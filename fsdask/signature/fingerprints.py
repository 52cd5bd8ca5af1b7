"""Knowing a training sample again, by its id or by its values, without keeping either."""

import hashlib
from collections import Counter

import numpy as np

from fsdask.arrays import Integers, Mask, Matrix, Texts, dense
from fsdask.datasets import Dataset
from fsdask.signature.document import Fingerprints

_FEWEST_FEATURES = 5  # the values behind a hash of fewer could be found by trying them all
_MOST_FEATURES = 50
_MOST_TRIED = 200
_LEAST_BITS = 40  # of information in a row, or a stranger could have the same values


def take_fingerprints(data: Dataset, features: Integers) -> Fingerprints:
    """The signature's own features are used first, as a new cohort is sure to have those."""
    others = np.setdiff1d(np.arange(data.n_features), features)
    tried = np.concatenate([features, others])
    tried = tried[~data.categorical[tried]][:_MOST_TRIED]
    X = dense(data.X[:, tried])
    bits = np.array([_entropy(column) for column in X.T])
    informative = np.flatnonzero(bits > 0)[:_MOST_FEATURES]
    enough = np.flatnonzero(np.cumsum(bits[informative]) >= _LEAST_BITS)
    of_ids = [] if _are_row_numbers(data.sample_ids) else sorted(map(_hashed, data.sample_ids))
    if not len(enough) or len(informative) < _FEWEST_FEATURES:
        return Fingerprints(of_ids=of_ids, features=[], of_values=[])
    used = informative[: max(_FEWEST_FEATURES, enough[0] + 1)]
    counts = Counter(_of_rows(X[:, used]))
    return Fingerprints(
        of_ids=of_ids,
        features=data.feature_names[tried[used]].tolist(),
        of_values=sorted(each for each, count in counts.items() if count <= 2),  # not rows of 0
    )


def seen_in_training(stored: Fingerprints, data: Dataset) -> tuple[Mask, Mask]:
    """The samples that have the values of a training sample, and those that have the id of one."""
    same_id = np.isin([_hashed(each) for each in data.sample_ids], stored.of_ids)
    position = {name: at for at, name in enumerate(data.feature_names)}
    if not stored.features or not all(name in position for name in stored.features):
        return np.zeros(data.n_samples, dtype=bool), same_id
    X = dense(data.X[:, [position[name] for name in stored.features]])
    return np.isin(_of_rows(X), stored.of_values), same_id


def _entropy(column: Matrix) -> float:
    shares = np.unique(column, return_counts=True)[1] / len(column)
    # Values that never recur are measurements, which carry more than so few rows can show.
    return 10.0 if shares.max() * len(column) < 1.5 else float(-shares @ np.log2(shares))


def _are_row_numbers(ids: Texts) -> bool:
    """Whether they count the rows from 0 or 1, as the ids of any other file might."""
    return any(set(ids) == {str(n + first) for n in range(len(ids))} for first in (0, 1))


def _of_rows(X: Matrix) -> list[str]:
    """Four digits, so that a file that was saved again with fewer still matches."""
    return [_hashed(" ".join(f"{value + 0.0:.3e}" for value in row)) for row in X.tolist()]


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
