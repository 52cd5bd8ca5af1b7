"""A dataset's description, and the warnings that follow from it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fsdask.arrays import Floats
from fsdask.datasets.dataset import UNLABELLED, Dataset, sample_batch, sample_groups
from fsdask.datasets.inspection import statistics
from fsdask.errors import DataError, listed

if TYPE_CHECKING:
    import pandas as pd

CORRELATED = 0.9
_CONFOUNDED = 0.5
_IMBALANCED = 3
_FEW_SAMPLES = 10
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
    labelled = data.y != UNLABELLED
    values = np.empty((data.n_features, len(statistics.STATISTICS)))
    missing, telling = np.zeros(data.n_features, int), np.zeros(data.n_features, bool)
    for columns, X in statistics.blocks(data.X):
        values[columns], missing[columns] = statistics.describe(X), np.isnan(X).sum(axis=0)
        if len(data.classes) > 1:
            categorical = data.categorical[columns]
            telling[columns] = statistics.gives_away(X[labelled], data.y[labelled], categorical)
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
        class_counts={name: int(np.sum(data.y == code)) for code, name in enumerate(data.classes)},
        features=features,
        constant_features=data.feature_names[~varies].tolist(),
        duplicate_features=[data.feature_names[each].tolist() for each in equal_features],
        duplicate_samples=[data.sample_ids[each].tolist() for each in equal_samples],
        strongest_correlations=statistics.strongest_correlations(
            data.X, varies & ~data.categorical
        ),
        batch_association=_batch_association(data),
        giveaways=data.feature_names[telling].tolist(),
    )


def _batch_association(data: Dataset) -> float | None:
    from scipy.stats.contingency import association, crosstab

    if (batch := sample_batch(data)) is None or len(data.classes) < 2:
        return None
    labelled = data.y != UNLABELLED
    counts = crosstab(batch[labelled], data.y[labelled]).count
    return float(association(counts)) if len(counts) > 1 else 0.0


def _of_validity(found: Inspection) -> Iterator[str]:
    data, counts = found.data, list(found.class_counts.values())
    if found.giveaways:
        # The orders of the samples in which each class stands together, among all orders.
        log_chance = math.lgamma(len(counts) + 1) - math.lgamma(sum(counts) + 1)
        log_chance += sum(math.lgamma(count + 1) for count in counts)
        by_chance = math.exp(log_chance) * (data.n_features - len(found.constant_features))
        yield (
            f"The label is given away by {_some(found.giveaways, 'feature')}. "
            + (
                f"With so few samples, chance alone would give about {by_chance:,.1f}. "
                if by_chance >= 0.1
                else ""
            )
            + "If one was derived from the label, name it in drop."
        )
    if (association := found.batch_association) is not None and association >= _CONFOUNDED:
        yield (
            f"The batch is confounded with the class (Cramér's V = {association:.2f}). A selected "
            "feature may mark the batch, and no way of splitting can tell."
        )
    groups = sample_groups(data)
    row_of = {name: row for row, name in enumerate(data.sample_ids)}
    sets = [[row_of[name] for name in names] for names in found.duplicate_samples]
    if loose := [rows for rows in sets if groups is None or len(set(groups[rows])) > 1]:
        clashes = sum(len(set(data.y[rows]) - {UNLABELLED}) > 1 for rows in loose)
        yield (
            f"There are duplicate samples, in {_count(len(loose), 'set')}, such as "
            f"{listed(data.sample_ids[loose[0]])}"
            + (f"; labels differ within {clashes:,}" if clashes else "")
            + ". A copy in the test rows inflates accuracy: drop copies, or give them one group."
        )


def _of_samples(found: Inspection) -> Iterator[str]:
    data, counts = found.data, found.class_counts
    if len(counts) == 1:
        yield "There is a single class, and a study needs two. Check the target."
    if counts and (unlabelled := data.sample_ids[data.y == UNLABELLED].tolist()):
        yield (
            f"There is no label for {_some(unlabelled, 'sample')}. Name in drop any that is a "
            "note, a summary or an annotation."
        )
    if small := [name for name, count in counts.items() if count < _FEW_SAMPLES]:
        yield (
            f"There are fewer than {_FEW_SAMPLES} samples of {listed(small)}, so single samples "
            "will sway the selection."
        )
    if counts and (ratio := max(counts.values()) / min(counts.values())) >= _IMBALANCED:
        yield f"The classes are imbalanced, {ratio:.1f} to 1. Judge by balanced accuracy or AUC."
    if (ratio := data.n_features / data.n_samples) >= 10:
        yield (
            f"There are {ratio:,.0f} features for each sample, so many subsets will fit about "
            "equally well. Report how often a feature is selected, not one list."
        )


def _of_features(found: Inspection) -> Iterator[str]:
    features = found.features
    if gaps := features.index[features["missing"] > 0].tolist():
        yield (
            f"Values are missing in {_some(gaps, 'feature')}. A study needs "
            'preprocess = ["impute"].'
        )
    if found.constant_features:
        yield f"Nothing varies in {_some(found.constant_features, 'feature')}. They rank last."
    if sets := found.duplicate_features:
        yield (
            f"There are duplicate features, in {_count(len(sets), 'set')}, such as "
            f"{listed(sets[0])}. Selectors pick among copies at random, which lowers stability."
        )
    strongest = found.strongest_correlations
    if len(strongest) and (share := np.mean(strongest >= CORRELATED)) >= 0.1:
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
    if dates := [name for name in features.index if _DATE.fullmatch(name)]:
        yield (
            f"A date is the name of {_some(dates, 'feature')}. Spreadsheets do that to genes such "
            "as SEPT2 and MARCH1; go back to the original file."
        )


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _some(names: list[str], noun: str) -> str:
    return f"{_count(len(names), noun)} ({listed(names, most=3)})"
