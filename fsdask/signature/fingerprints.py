"""Knowing a training sample again, by its id or by its values."""

import hashlib

import numpy as np

from fsdask.arrays import Integers, Mask, Matrix, Texts, dense
from fsdask.datasets import Dataset
from fsdask.signature.document import Fingerprints

# The values behind a hash of few features, or of features with few values, could be guessed.
_FEWEST_FEATURES, _MOST_FEATURES = 6, 10
_LEAST_SHARE_DISTINCT = 0.5
_ENOUGH_DISTINCT = 100
_MOST_TRIED = 1000
_HEX_DIGITS = 10  # so short that many wrong guesses of the values fit it too

NO_FINGERPRINTS = Fingerprints(of_ids=[], features=[], of_values=[])


def take_fingerprints(data: Dataset, features: Integers) -> Fingerprints:
    """The signature's own features are used first, as a new cohort is sure to have those."""
    of_ids = [] if _are_row_numbers(data.sample_ids) else sorted(map(_hashed, data.sample_ids))
    others = np.setdiff1d(np.arange(data.n_features), features)
    tried = np.concatenate([features, others])[:_MOST_TRIED]
    X = dense(data.X[:, tried])
    [measured] = np.nonzero([_is_continuous(column) for column in X.T] & ~data.categorical[tried])
    if len(measured) < _FEWEST_FEATURES:
        return Fingerprints(of_ids=of_ids, features=[], of_values=[])
    n_own = np.count_nonzero(measured < len(features))
    used = measured[: np.clip(n_own, _FEWEST_FEATURES, _MOST_FEATURES)]
    telling = np.count_nonzero(np.nan_to_num(X[:, used]), axis=1) > len(used) / 2  # not mostly 0
    return Fingerprints(
        of_ids=of_ids,
        features=data.feature_names[tried[used]].tolist(),
        of_values=sorted(_of_rows(X[telling][:, used])),
    )


def seen_in_training(stored: Fingerprints, data: Dataset) -> tuple[Mask, Mask]:
    """The samples that have the values of a training sample, and those that have the id of one."""
    same_id = np.isin([_hashed(each) for each in data.sample_ids], stored.of_ids)
    position = {name: at for at, name in enumerate(data.feature_names)}
    if not stored.features or not all(name in position for name in stored.features):
        return np.zeros(data.n_samples, dtype=bool), same_id
    X = dense(data.X[:, [position[name] for name in stored.features]])
    return np.isin(_of_rows(X), stored.of_values), same_id


def _is_continuous(column: Matrix) -> bool:
    return len(np.unique(column)) >= min(_ENOUGH_DISTINCT, _LEAST_SHARE_DISTINCT * len(column))


def _are_row_numbers(ids: Texts) -> bool:
    """Whether they count the rows from 0 or 1, as the ids of any other file might."""
    return any(set(ids) == {str(n + first) for n in range(len(ids))} for first in (0, 1))


def _of_rows(X: Matrix) -> list[str]:
    """Four digits, so that a file that was saved again with fewer still matches."""
    return [_hashed(" ".join(f"{value + 0.0:.3e}" for value in row)) for row in X.tolist()]


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_HEX_DIGITS]
