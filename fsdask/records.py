"""The kinds of record that trials produce, and looking up the record of a cell.

Archives store these fields by name. A new field needs a default, and none may change meaning.
Records are never changed; they are not frozen only because a run makes millions of them.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Integers

ON_PERMUTED_LABELS = "on permuted labels, "  # shown before the reason for such a failure


@dataclass(eq=False, kw_only=True)
class SelectionRecord:
    split: str  # the split's key
    depth: int  # the k that was asked for
    seconds: float = np.nan
    error: str = ""  # why it failed, if it did
    features: Integers | None = None
    ranking: Integers | None = None
    weights: Floats | None = None
    group_sizes: Integers | None = None
    group_members: Integers | None = None  # one group after another
    choice: Integers | None = None  # of `tuned`: one number, the index of its chosen candidate

    def top(self, k: int) -> Integers:
        """The best k features. A selection that failed has none."""
        return np.arange(0) if self.features is None else self.features[:k]

    def fingerprint(self, k: int) -> int:
        """A checksum of the best k features."""
        return zlib.crc32(self.top(k).astype("<i8").tobytes())


@dataclass(eq=False, kw_only=True)
class ScoreRecord:
    split: str
    k: int
    classifier: str  # the classifier's key
    # Two machines may select differently under one key. A score counts only for its own features.
    fingerprint: int
    accuracy: float = np.nan  # each metric in STORED_METRICS is a field of its name
    error: str = ""
    predictions: Integers | None = None  # per test row
    scores: Floats | None = None  # per test row and class, flattened
    silhouette: float = np.nan
    calinski_harabasz: float = np.nan


@dataclass(eq=False, kw_only=True)
class EffectRecord:
    """How each feature goes with the target after preprocessing, whatever the algorithm."""

    split: str  # the reference's key
    error: str = ""
    effect: Floats | None = None  # per feature, signed; NaN if preprocessing drops it
    of_class: Integers | None = None  # per feature, the class that the sign is about, or -1


Record = SelectionRecord | ScoreRecord | EffectRecord


@dataclass(frozen=True)
class RecordKind:
    table: str  # its name in a part of an archive
    per_algorithm: bool = True  # or else all algorithms on the same data share it
    bulky_fields: tuple[str, ...] = ()  # neither planning nor a count of cells has to read these


RECORD_KINDS: dict[type[Record], RecordKind] = {
    SelectionRecord: RecordKind("selections", bulky_fields=("ranking", "weights", "group_members")),
    ScoreRecord: RecordKind("scores", bulky_fields=("predictions", "scores")),
    EffectRecord: RecordKind("effects", per_algorithm=False),
}
BULKY_FIELDS = tuple(name for kind in RECORD_KINDS.values() for name in kind.bulky_fields)
# The metrics that a trial computes. A query computes any other from the stored predictions.
STORED_METRICS = ("accuracy", "silhouette", "calinski_harabasz")


class Records:
    """The records of one algorithm on one set of data, given oldest first.

    If there are several for the same thing, a success is preferred to a failure, and then the
    oldest. So a value that has been read once never changes.

    Planning leaves out the records of splits whose trials it knows to have `finished` well.
    """

    def __init__(
        self, records: Iterable[Record], nested: bool, finished: Set[str] = frozenset()
    ) -> None:
        self.finished = finished
        self.any_failed = False
        self._nested = nested
        self._selections: defaultdict[str, list[SelectionRecord]] = defaultdict(list)
        self._scores: dict[tuple[str, int, str, int], ScoreRecord] = {}
        self._effects: dict[str, EffectRecord] = {}
        for record in records:
            self.any_failed |= bool(record.error)
            if isinstance(record, SelectionRecord):
                self._selections[record.split].append(record)
            elif isinstance(record, ScoreRecord):
                key = (record.split, record.k, record.classifier, record.fingerprint)
                _keep_first_success(self._scores, key, record)
            else:
                _keep_first_success(self._effects, record.split, record)

    def effects(self, split: str) -> EffectRecord | None:
        return self._effects.get(split)

    def has_selections(self, split: str) -> bool:
        return split in self._selections

    def selection(self, split: str, k: int) -> SelectionRecord | None:
        """One that was made for k, or for a larger k if the algorithm is nested."""
        failure = None
        for record in self._selections.get(split, ()):
            if record.depth == k or (self._nested and record.depth > k):
                if not record.error:
                    return record
                failure = record
        return failure

    def scores(
        self, selection: SelectionRecord, k: int, classifiers: Iterable[str]
    ) -> list[ScoreRecord | None]:
        fingerprint = selection.fingerprint(k)
        return [self._scores.get((selection.split, k, key, fingerprint)) for key in classifiers]


def _keep_first_success(kept: dict[Any, Any], key: Any, record: Record) -> None:
    if key not in kept or kept[key].error:
        kept[key] = record
