"""`Dataset`, which holds loaded data from any source, and the keys of its content."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fsdask.arrays import Integers, Mask, Outcomes, Texts, codes_by_first_appearance, is_sparse
from fsdask.arrays import dense as dense
from fsdask.datasets.event_coding import EventCoding
from fsdask.datasets.sample_table import SampleTable, as_lists, for_samples, with_roles
from fsdask.errors import DataError, listed
from fsdask.seeds import digest
from fsdask.targets import Target, target_of

Truth = tuple[tuple[str, ...], ...]  # groups of the names of features


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """Data in the form that fsdask uses: samples in rows, and one column per feature.

    Get one from `load_dataset`, which checks the data. Any attribute that is not listed here is
    private.

    Attributes
    ----------
    X : array or CSR sparse array of shape (n_samples, n_features)
        The values, as float64. NaN marks a missing value.
    y : array of shape (n_samples,)
        The outcome of each sample. A class is an index into `classes`, or -1 for a sample with no
        label. A quantity is a float, or NaN. For survival, the array has the fields "event" and
        "time", as in scikit-survival, and the time NaN marks a sample with no outcome.
    classes : array of str
        The names of the classes. It is empty unless the outcome is a class.
    feature_names : array of str of shape (n_features,)
        The names of the features, which are distinct.
    sample_ids : array of str of shape (n_samples,)
        The ids of the samples, which are distinct.
    categorical : array of bool of shape (n_features,)
        Marks the features whose values are codes for categories.
    annotations : dict of str to array of str
        The "groups" and the "batch" of each sample, if they were given.
    positive : str or None
        The class that metrics such as sensitivity take as positive.
    reading : dict of str to str
        How the source was understood, such as its format and layout.
    levels : dict of str to tuple of str
        The categories of each categorical feature. The code 1 stands for `levels[name][1]`.
    sample_table : SampleTable
        All that is known of each sample, such as age and site. It includes the `annotations`.
    covariates : tuple of str
        The columns of `sample_table` that every model gets beside the selected features.
    horizon : float or None
        For survival, the time at which metrics such as `time_auc` judge a risk.
    event_coding : object or None
        For survival, print it to see which values were read as the event. Its parts are private.
    truth : tuple of tuple of str
        The names of the true features, in their groups. One that stands alone is a group of one.
        It is empty if they are not known.

    Examples
    --------
    >>> import fsdask
    >>> wine = fsdask.load_dataset("wine")
    >>> wine.X.shape, wine.classes[wine.y[0]], wine.feature_names[0]
    ((178, 13), 'class_0', 'alcohol')
    """

    X: Any
    y: Outcomes
    classes: Texts
    feature_names: Texts
    sample_ids: Texts
    categorical: Mask
    annotations: Mapping[str, Texts] = field(default_factory=dict)
    positive: str | None = None
    reading: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    sample_table: SampleTable = field(default_factory=SampleTable)
    covariates: tuple[str, ...] = ()
    horizon: float | None = None
    event_coding: EventCoding | None = None
    truth: Truth = ()

    def __post_init__(self) -> None:
        # `dataclasses.replace` may have changed the samples or the roles, and left the table.
        table = with_roles(for_samples(self.sample_table, self.sample_ids), self.annotations)
        object.__setattr__(self, "sample_table", table)
        lacking = [name for name in self.covariates if name not in table]
        if lacking:
            raise DataError(
                f"the sample table has no {listed(lacking)} for these samples. Give the "
                "covariates to load_dataset."
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from an earlier release lacks these two.
        self.__dict__.update({"levels": {}, "sample_table": SampleTable()} | state)
        self.__post_init__()

    def without_unused_annotations(self) -> Self:
        """A copy whose `sample_table` has only the groups, the batch and the covariates.

        A study works on this copy, so that other clinical data reaches neither the workers nor
        the archive.

        >>> import pandas as pd
        >>> from fsdask import load_dataset
        >>> frame = pd.DataFrame({"gene": [0.1, 0.3], "age": [61, 47], "site": ["a", "b"]})
        >>> data = load_dataset(frame, ["ill", "well"], batch="site", drop=["age"])
        >>> list(data.sample_table), list(data.without_unused_annotations().sample_table)
        (['site', 'age'], ['site'])

        :meta private:
        """
        table = self.sample_table
        used = {name: table[name] for name in (*table.roles.values(), *self.covariates)}
        return replace(self, sample_table=SampleTable(table.sample_ids, used, table.roles))

    @property
    def n_samples(self) -> int:
        """The number of samples.

        Returns
        -------
        int
            The number of rows of `X`.

        Examples
        --------
        >>> import fsdask
        >>> fsdask.load_dataset("wine").n_samples
        178
        """
        return self.X.shape[0]

    @property
    def n_features(self) -> int:
        """The number of features.

        Returns
        -------
        int
            The number of columns of `X`.

        Examples
        --------
        >>> import fsdask
        >>> fsdask.load_dataset("wine").n_features
        13
        """
        return self.X.shape[1]

    @property
    def target(self) -> Target:
        """The outcome of each row, with all that depends on its kind.

        :meta private:
        """
        return target_of(self.y, self.classes, self.horizon)

    def __repr__(self) -> str:
        outcomes = self.target.in_brief()
        return f"<Dataset: {self.n_samples} samples × {self.n_features} features; {outcomes}>"


def sample_groups(data: Dataset) -> Integers | None:
    """Each row's group as a code, numbered by first appearance so that names do not matter."""
    return _codes(data, "groups")


def sample_batch(data: Dataset) -> Integers | None:
    """Each row's batch as a code, numbered like the groups."""
    return _codes(data, "batch")


def sample_covariates(data: Dataset, rows: Integers | slice = slice(None)) -> dict[str, Any]:
    """Each covariate's values in these rows, by name."""
    return {name: data.sample_table[name][rows] for name in data.covariates}


def _codes(data: Dataset, role: str) -> Integers | None:
    if role not in data.annotations:
        return None
    return codes_by_first_appearance(data.annotations[role])


def content_keys(data: Dataset) -> dict[str, str]:
    """A key for each aspect of the data, so that a change can be named.

    An aspect that is absent has no key, so a new kind of aspect changes no existing key.
    """
    X = data.X
    values = digest(X.shape, X.data, X.indices, X.indptr) if is_sparse(X) else digest(X)
    keys = {
        "values": values,
        "labels": data.target.key,
        "feature names": digest(data.feature_names),
        "sample ids": digest(data.sample_ids),
    }
    if data.categorical.any():
        keys["categorical columns"] = digest(data.categorical)
    if data.covariates:
        keys["covariates"] = digest(as_lists(sample_covariates(data)))
    return keys | {role: digest(texts) for role, texts in data.annotations.items()}
