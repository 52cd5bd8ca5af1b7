"""One dataset as an archive holds it: its data, its target, its splits and the predictions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from fsdask.archive.published.cache import QueryCache
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.stored_arrays import StoredArrays
from fsdask.arrays import Integers, Mask, Texts
from fsdask.targets import Target

_BYTES_PER_TEXT = 60  # roughly


class TestedRows(NamedTuple):
    """The test rows that have an outcome, of one split or of all the folds of one repeat."""

    repeat: int
    fold: int  # 0 if the folds are pooled
    n_folds: int
    rows: Integers
    stored_at: tuple[Integers, Integers]  # each row's fold, and its position in that test set


@dataclass(frozen=True)
class Predictions:
    """What the models of some cells gave for their test rows."""

    _values: Any  # by (repeat, algorithm, k, classifier, fold, position), and perhaps class

    def of(self, tested: TestedRows) -> Any:
        """The values by (algorithm, k, classifier, row). Decision scores are also by class."""
        folds, positions = tested.stored_at
        return self._values[tested.repeat][:, :, :, folds, positions]

    def cover(self, tested: TestedRows) -> Mask:
        """Whether every one of the rows has a prediction, by (algorithm, k, classifier)."""
        values = self.of(tested)
        is_there = ~np.isnan(values) if values.dtype.kind == "f" else values >= 0
        return np.asarray(is_there.all(axis=-1))


class StoredDataset:
    """Each array is read when it is first asked for."""

    def __init__(
        self,
        label: str,
        target_kind: type[Target],
        arrays: StoredArrays,
        cache: QueryCache,
        positions: Mapping[str, Mapping[Any, int]],
        permuted: StoredArrays | None = None,
    ) -> None:
        """With the arrays of a permutation, the target, splits and predictions are its own."""
        self._label = label
        self.target_kind = target_kind  # the class of `target`, which is known without reading it
        self._cache = cache
        self._positions = positions  # of each label, by axis
        self._data = arrays
        self._own = arrays if permuted is None else permuted

    @property
    def X(self) -> Any:
        """The data as it was given, dense or CSR."""
        if "X" in self._data:
            return self._whole(self._data, "X")
        csr = tuple(self._whole(self._data, name) for name in ("X_data", "X_indices", "X_indptr"))
        return scipy.sparse.csr_array(csr, shape=(self.n_samples, self._data.sizes["feature"]))

    @property
    def n_samples(self) -> int:
        return self._data.sizes["sample"]

    @property
    def sample_ids(self) -> Texts:
        return self._whole(self._data, "sample")

    @property
    def feature_names(self) -> pd.Index:
        return pd.Index(self._whole(self._data, "feature"), dtype=object, name="feature")

    @property
    def categorical(self) -> Mask:
        return self._whole(self._data, "categorical")

    @property
    def groups(self) -> Texts | None:
        """The group of each sample, such as its patient, if splits keep groups together."""
        return self._whole(self._data, "sample_groups") if "sample_groups" in self._data else None

    @property
    def target(self) -> Target:
        def read(name: str) -> Any:
            return self._whole(self._own if name in self._own else self._data, name)

        return self.target_kind.from_arrays(read)

    def training_rows_by_repeat(self) -> Iterator[Integers]:
        """The training rows of all the folds of a repeat together, read one repeat at a time."""
        for repeat in range(self._own.sizes["repeat"]):
            rows = self._own.read("train_rows", repeat=repeat)
            yield rows[rows >= 0]

    def count_split_rows(self) -> tuple[int, int]:
        """The number of training rows and of test rows, each summed over all the splits."""
        n_train = np.count_nonzero(self._whole(self._own, "train_rows") >= 0)
        n_test = np.count_nonzero(self._whole(self._own, "test_rows") >= 0)
        return int(n_train), int(n_test)

    def test_sets(self, n_repeats: int, n_folds: int) -> list[Integers]:
        """The test rows of each split, repeat after repeat. A split that is not drawn has none."""
        return self._sets("test_rows", n_repeats, n_folds)

    def training_sets(self, n_repeats: int, n_folds: int) -> list[Integers]:
        """The training rows of the same splits as `test_sets`."""
        return self._sets("train_rows", n_repeats, n_folds)

    def _sets(self, name: str, n_repeats: int, n_folds: int) -> list[Integers]:
        stored = self._whole(self._own, name)[:n_repeats, :n_folds]
        return [rows[rows >= 0] for repeat in stored for rows in repeat]

    def tested_rows(self, n_repeats: int, pooled: bool) -> list[TestedRows]:
        """An entry for each split, or if pooled for each repeat, that tests a labelled row."""
        rows = self._whole(self._own, "test_rows")[:n_repeats]
        known = (rows >= 0) & self.target.labelled[rows]
        found = []
        for repeat in range(len(rows)):
            tested_folds = np.flatnonzero(known[repeat].any(axis=1))
            if not len(tested_folds):
                continue
            for folds in [tested_folds] if pooled else tested_folds[:, np.newaxis]:
                which, positions = np.nonzero(known[repeat][folds])
                at = folds[which], positions
                fold = 0 if pooled else int(folds[0])
                found.append(TestedRows(repeat, fold, len(folds), rows[repeat][at], at))
        return found

    def predictions(self, cells: Cells) -> Predictions:
        return self._read_predictions("predictions", cells)

    def decision_scores(self, cells: Cells) -> Predictions:
        """NaN where a model gave none."""
        return self._read_predictions("scores", cells)

    @property
    def n_scores_per_algorithm(self) -> int:
        """The most values that `decision_scores` reads for one algorithm."""
        return math.prod(self._own.shape("scores")) // self._own.sizes["algorithm"]

    def _read_predictions(self, name: str, cells: Cells) -> Predictions:
        wanted = {
            axis: np.array([self._positions[axis][label] for label in cells.labels(axis)], int)
            for axis in ("algorithm", "k", "classifier")
        }
        values = self._own.read(name, **wanted)  # by (algorithm, repeat, fold, k, classifier, ...)
        return Predictions(np.moveaxis(values, (1, 2), (0, 4)))

    def _whole(self, arrays: StoredArrays, name: str) -> Any:
        key = "input", self._label, *arrays.fixed.values(), name
        return self._cache.get(key, lambda: arrays.read(name), _bytes_of)


def _bytes_of(values: Any) -> int:
    return values.nbytes + (_BYTES_PER_TEXT * values.size if values.dtype == object else 0)
