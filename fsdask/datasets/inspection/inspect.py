"""`inspect_dataset`, which describes a dataset, and the wording of its warnings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fsdask.arrays import Floats
from fsdask.datasets.dataset import Dataset, sample_batch, sample_groups
from fsdask.datasets.inspection import statistics
from fsdask.errors import DataError, listed

if TYPE_CHECKING:
    import pandas as pd

CORRELATED = 0.9
_CONFOUNDED = 0.5
_SKEWED = 1
_DATE = re.compile(
    r"\d{1,2}-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-\d+)?|\d{4}-\d\d-\d\d 00:00:00",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inspection:
    """What `inspect_dataset` returns. Features are given by name, and samples by id.

    Attributes
    ----------
    data : Dataset
        The dataset that was inspected.
    class_counts : dict of str to int
        The number of samples in each class.
    features : pandas.DataFrame
        One row per feature: whether it is categorical, how many values are missing, and its mean,
        median, mode, minimum, maximum, range, variance, skewness and kurtosis.
    constant_features : list of str
        The features that do not vary.
    duplicate_features : list of list of str
        The sets of features that have the same values. Constant features are left out.
    duplicate_samples : list of list of str
        The sets of samples that have the same values.
    strongest_correlations : array of float
        For each of up to 500 features, its largest absolute correlation with any other feature.
    batch_association : float or None
        Cramér's V between batch and class, from 0 to 1. It is None without batches or classes.
    giveaways : list of str
        The features that separate the classes perfectly, and so may be derived from the label.

    Examples
    --------
    >>> import fsdask
    >>> data = fsdask.load_dataset([[1, 5], [1, 2], [1, 4]])
    >>> fsdask.inspect_dataset(data).constant_features
    ['x0']
    """

    data: Dataset
    class_counts: dict[str, int]
    features: "pd.DataFrame"
    constant_features: list[str]
    duplicate_features: list[list[str]]
    duplicate_samples: list[list[str]]
    strongest_correlations: Floats
    batch_association: float | None
    giveaways: list[str]

    @property
    def warnings(self) -> list[str]:
        """What could make a selection unstable or invalid, and what to do about it.

        Returns
        -------
        list of str
            One warning per problem, the most serious first.

        Examples
        --------
        >>> import fsdask
        >>> data = fsdask.load_dataset([[1, 5], [1, 2], [1, 4]])
        >>> fsdask.inspect_dataset(data).warnings
        ["Nothing varies in 1 feature ('x0'). They rank last."]
        """
        return [*_of_validity(self), *_of_samples(self), *_of_features(self)]

    def __repr__(self) -> str:
        return "\n- ".join([f"Inspection of {self.data!r}", *self.warnings])


def inspect_dataset(data: Dataset) -> Inspection:
    """Describe a dataset, and find what in it could make a selection unstable or invalid.

    Parameters
    ----------
    data : Dataset
        What `load_dataset` returned.

    Returns
    -------
    Inspection
        Statistics of the features, and warnings. Print it to read the warnings.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.inspect_dataset(fsdask.load_dataset("wine")).class_counts
    {'class_0': 59, 'class_1': 71, 'class_2': 48}
    """
    import pandas as pd

    if not isinstance(data, Dataset):
        raise DataError(
            f"inspect_dataset was given a {type(data).__name__}. Give it what load_dataset returns."
        )
    target = data.target
    batch = sample_batch(data)
    values = np.empty((data.n_features, len(statistics.STATISTICS)))
    missing = np.zeros(data.n_features, int)
    gives_away = np.zeros(data.n_features, bool)
    for columns, X in statistics.blocks(data.X):
        values[columns] = statistics.describe(X)
        missing[columns] = np.isnan(X).sum(axis=0)
        gives_away[columns] = target.given_away_by(X, data.categorical[columns])
    varies = values[:, statistics.STATISTICS.index("range")] > 0
    values[data.categorical] = np.nan  # arithmetic on codes means nothing
    features = pd.DataFrame(
        values, pd.Index(data.feature_names, name="feature"), statistics.STATISTICS
    )
    features.insert(0, "missing", missing)
    features.insert(0, "categorical", data.categorical)
    equal_features = statistics.equal_sets(
        statistics.fingerprints(data.X.T), np.flatnonzero(varies)
    )
    equal_samples = statistics.equal_sets(statistics.fingerprints(data.X), range(data.n_samples))
    return Inspection(
        data=data,
        class_counts=target.class_counts,
        features=features,
        constant_features=data.feature_names[~varies].tolist(),
        duplicate_features=[data.feature_names[each].tolist() for each in equal_features],
        duplicate_samples=[data.sample_ids[each].tolist() for each in equal_samples],
        strongest_correlations=statistics.strongest_correlations(
            data.X, varies & ~data.categorical
        ),
        batch_association=None if batch is None else target.association_with(batch),
        giveaways=data.feature_names[gives_away].tolist(),
    )


def _of_validity(found: Inspection) -> Iterator[str]:
    data = found.data
    if found.giveaways:
        warning = f"The label is given away by {_some(found.giveaways, 'feature')}. "
        n_varying = data.n_features - len(found.constant_features)
        by_chance = data.target.chance_of_giveaway() * n_varying
        if by_chance >= 0.1:
            warning += f"With so few samples, chance alone would give about {by_chance:,.1f}. "
        yield f"{warning}If one was derived from the label, name it in drop."
    association = found.batch_association
    if association is not None and association >= _CONFOUNDED:
        yield (
            f"The batch is confounded with the class (Cramér's V = {association:.2f}). A selected "
            "feature may mark the batch, and no way of splitting can tell."
        )
    groups = sample_groups(data)
    row_of = {name: row for row, name in enumerate(data.sample_ids)}
    sets = [[row_of[name] for name in names] for names in found.duplicate_samples]
    ungrouped = [rows for rows in sets if groups is None or len(set(groups[rows])) > 1]
    if ungrouped:
        labelled = data.target.labelled
        clashes = sum(len(set(data.y[rows][labelled[rows]])) > 1 for rows in ungrouped)
        yield (
            f"There are duplicate samples, in {_count(len(ungrouped), 'set')}, such as "
            f"{listed(data.sample_ids[ungrouped[0]])}"
            + (f"; labels differ within {clashes:,}" if clashes else "")
            + ". A copy in the test rows inflates accuracy: drop copies, or give them one group."
        )


def _of_samples(found: Inspection) -> Iterator[str]:
    data = found.data
    unlabelled = data.sample_ids[data.target.missing].tolist()
    if unlabelled:
        yield (
            f"There is no label for {_some(unlabelled, 'sample')}. Name in drop any that is a "
            "note, a summary or an annotation."
        )
    yield from data.target.size_warnings()
    ratio = data.n_features / data.n_samples
    if ratio >= 10:
        yield (
            f"There are {ratio:,.0f} features for each sample, so many subsets will fit about "
            "equally well. Report how often a feature is selected, not one list."
        )


def _of_features(found: Inspection) -> Iterator[str]:
    features = found.features
    gaps = features.index[features["missing"] > 0].tolist()
    if gaps:
        yield (
            f"Values are missing in {_some(gaps, 'feature')}. A study needs "
            'preprocess = ["impute"].'
        )
    if found.constant_features:
        yield f"Nothing varies in {_some(found.constant_features, 'feature')}. They rank last."
    sets = found.duplicate_features
    if sets:
        yield (
            f"There are duplicate features, in {_count(len(sets), 'set')}, such as "
            f"{listed(sets[0])}. Selectors pick among copies at random, which lowers stability."
        )
    strongest = found.strongest_correlations
    share = np.mean(strongest >= CORRELATED) if len(strongest) else 0
    if share >= 0.1:
        yield (
            f"{share:.0%} of the features are redundant, with |r| ≥ {CORRELATED} to another. They "
            "stand in for each other: use a measure that credits similar features, such as sim_m_v."
        )
    skewness = features["skewness"].dropna()
    if len(skewness) and skewness.median() > _SKEWED:
        yield (
            f"Most features are skewed (median skewness {skewness.median():.1f}), so a few large "
            'values sway their scores. For counts or intensities, consider preprocess = ["log"].'
        )
    dates = [name for name in features.index if _DATE.fullmatch(name)]
    if dates:
        yield (
            f"A date is the name of {_some(dates, 'feature')}. Spreadsheets do that to genes such "
            "as SEPT2 and MARCH1; go back to the original file."
        )


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _some(names: list[str], noun: str) -> str:
    return f"{_count(len(names), noun)} ({listed(names, most=3)})"
