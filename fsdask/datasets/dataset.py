"""`Dataset`, which holds loaded data from any source, and the keys of its content."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from fsdask.arrays import Integers, Labels, Mask, Texts
from fsdask.arrays import dense as dense
from fsdask.datasets.sample_table import SampleTable, for_samples, with_roles
from fsdask.seeds import digest
from fsdask.targets import Target, target_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """Samples in rows, one column per original feature. Get one from `load_dataset`."""

    X: Any  # (n_samples, n_features) float64, dense or a CSR array; NaN where missing
    y: Labels  # indexes `classes`; UNLABELLED where a row has no label
    classes: Texts
    feature_names: Texts  # distinct
    sample_ids: Texts  # distinct
    categorical: Mask  # columns whose values are codes
    annotations: Mapping[str, Texts] = field(default_factory=dict)  # by role: "groups", "batch"
    positive: str | None = None  # the class that two-class metrics take as positive
    reading: Mapping[str, str] = field(default_factory=dict)  # how the source was understood
    # By categorical feature, what its codes stand for: code 1 is levels[name][1].
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # All sample annotations. The arrays in `annotations` are columns of this table.
    sample_table: SampleTable = field(default_factory=SampleTable)

    def __post_init__(self) -> None:
        # `dataclasses.replace` may have changed the samples or the roles, and left the table.
        table = with_roles(for_samples(self.sample_table, self.sample_ids), self.annotations)
        object.__setattr__(self, "sample_table", table)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from an earlier release lacks these two.
        self.__dict__.update({"levels": {}, "sample_table": SampleTable()} | state)
        self.__post_init__()

    def without_unused_annotations(self) -> Self:
        """A copy whose `sample_table` has only the groups and the batch.

        A study works on this copy, so that other clinical data reaches neither the workers nor
        the archive.

        Returns
        -------
        Dataset
            It shares its arrays with this one.

        Examples
        --------
        >>> import pandas as pd
        >>> from fsdask import load_dataset
        >>> frame = pd.DataFrame({"gene": [0.1, 0.3], "age": [61, 47], "site": ["a", "b"]})
        >>> data = load_dataset(frame, ["ill", "well"], batch="site", drop=["age"])
        >>> list(data.sample_table), list(data.without_unused_annotations().sample_table)
        (['site', 'age'], ['site'])
        """
        table = self.sample_table
        used = {name: table[name] for name in table.roles.values()}
        return replace(self, sample_table=replace(table, columns=used))

    @property
    def n_samples(self) -> int:
        return self.X.shape[0]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def target(self) -> Target:
        return target_of(self.y, self.classes)

    def __repr__(self) -> str:
        parts = [f"{name} {count}" for name, count in self.target.class_counts.items()]
        unlabelled = np.sum(~self.target.labelled)
        if unlabelled:
            parts.append(f"{unlabelled} without a label")
        counts = ", ".join(parts)
        return f"<Dataset: {self.n_samples} samples × {self.n_features} features; {counts}>"


def sample_groups(data: Dataset) -> Integers | None:
    """Each row's group as a code, numbered by first appearance so that names do not matter."""
    return _codes(data, "groups")


def sample_batch(data: Dataset) -> Integers | None:
    """Each row's batch as a code, numbered like the groups."""
    return _codes(data, "batch")


def _codes(data: Dataset, role: str) -> Integers | None:
    if role not in data.annotations:
        return None
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(name, len(codes)) for name in data.annotations[role]])


def content_keys(data: Dataset) -> dict[str, str]:
    """A key for each aspect of the data, so that a change can be named.

    An aspect that is absent has no key, so a new kind of aspect changes no existing key.
    """
    X = data.X
    values = digest(X.shape, X.data, X.indices, X.indptr) if sparse.issparse(X) else digest(X)
    keys = {
        "values": values,
        "labels": data.target.key,
        "feature names": digest(data.feature_names),
        "sample ids": digest(data.sample_ids),
    }
    if data.categorical.any():
        keys["categorical columns"] = digest(data.categorical)
    return keys | {role: digest(texts) for role, texts in data.annotations.items()}
