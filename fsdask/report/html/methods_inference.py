"""The intervals and tests that were really made, in sentences for the methods."""

from collections import defaultdict

import numpy as np

from fsdask.analysis.comparison.across_datasets import CrossDatasetRanking
from fsdask.analysis.comparison.pair_tests import pair_tests
from fsdask.analysis.comparison.within_dataset import DatasetComparison
from fsdask.analysis.queries.permutation_test import comparable
from fsdask.analysis.subset import ResultSubset
from fsdask.analysis.wording import counted, in_words, span_of
from fsdask.archive.log.provenance import DatasetDescription

_MOST_DATASETS = 12
_ALL = 10**6


def inference(
    subset: ResultSubset,
    designs: dict[str, DatasetDescription],
    measure: str,
    comparisons: list[DatasetComparison],
    rankings: list[CrossDatasetRanking],
) -> list[str]:
    return [
        *_intervals(subset, measure),
        *_permutations(subset, designs),
        *_tests_within(comparisons),
        *_tests_across(rankings),
    ]


def _intervals(subset: ResultSubset, measure: str) -> list[str]:
    if not any(subset.summary(n)["se"].notnull().any() for n in (measure, subset.metric)):
        return []
    return [
        "Intervals are 95% jackknife intervals that leave out one repeat at a time, cut to the "
        "range of the measure or metric."
    ]


def _tests_within(comparisons: list[DatasetComparison]) -> list[str]:
    tested = [each.dataset for each in comparisons if len(pair_tests(each, None, 0.05))]
    if not tested:
        return []
    where = "a dataset" if len(tested) == len(comparisons) else in_words(tested, _MOST_DATASETS)
    return [
        f"Within {where}, algorithms were compared by a conservative form of the corrected "
        "resampled t-test (Nadeau and Bengio 2003), adjusted by the method of Holm (1979). Its "
        "correction term was multiplied by twice the training fraction where that exceeds 1, "
        "and its degrees of freedom were limited by the number of independent samples."
    ]


def _tests_across(rankings: list[CrossDatasetRanking]) -> list[str]:
    criteria = defaultdict(list)  # by how they were tested, which is mostly alike
    for each in rankings:
        post_hoc = (
            f"Holm's procedure against {each.baseline}" if each.baseline else "Nemenyi's test"
        )
        n_algorithms = len(each.mean_ranks)
        test = f"Friedman's test followed by {post_hoc}" if n_algorithms > 2 else "the sign test"
        without = (
            f", leaving out {in_words(each.left_out, _MOST_DATASETS)}" if each.left_out else ""
        )
        criteria[n_algorithms, test, without].append(each.criterion)
    return [
        f"Across datasets, {n_algorithms} algorithms were compared in {in_words(names)} by {test} "
        f"(Demšar 2006), with each source of data counted once{without}."
        for (n_algorithms, test, without), names in criteria.items()
    ]


def _usable_permutations(subset: ResultSubset, dataset: str) -> dict[str, dict[int, int]]:
    """How many permutations finished the same splits, by algorithm and k that have results."""
    counts = np.zeros((len(subset.algorithms), len(subset.sizes)), dtype=np.int64)
    for _, fair in comparable(subset.reader, dataset, subset.cells):
        counts += fair
    done = subset.reader.has_selection(dataset, subset.cells).any(axis=(1, 2))
    usable: dict[str, dict[int, int]] = defaultdict(dict)
    for row, column in np.argwhere(done):
        usable[subset.algorithms[row]][subset.sizes[column]] = int(counts[row, column])
    return usable


def _permutations(subset: ResultSubset, designs: dict[str, DatasetDescription]) -> list[str]:
    counts = {}
    lacking = defaultdict(list)
    for label in designs:
        usable = _usable_permutations(subset, label)
        own = [n for by_size in usable.values() for n in by_size.values() if n]
        if not own:
            continue
        counts[label] = own
        for algorithm, by_size in usable.items():
            sizes = [k for k, n in by_size.items() if not n]
            if sizes:
                at = "" if len(sizes) == len(by_size) else f" at k = {in_words(sizes, _ALL)}"
                lacking[f"{at} in {label}" if len(designs) > 1 else at].append(algorithm)
    if not counts:
        return []
    span = span_of(n for own in counts.values() for n in own)
    which = "" if len(counts) == len(designs) else f" of {in_words(counts, _MOST_DATASETS)}"
    sentences = [
        f"The study{which} was repeated on N = {span} permutations of the labels, and p is "
        "(b + 1)/(N + 1), where b of them did at least as well as the true labels."
    ]
    if lacking:
        cases = (f"{in_words(names, _ALL)}{where}" for where, names in lacking.items())
        sentences.append(f"No permutation covers the same splits for {'; '.join(cases)}.")
    failed = sum(subset.reader.n_failed_permuted_trials(label, subset.cells) for label in counts)
    if failed:
        sentences.append(f"On permuted labels, {counted(failed, 'trial')} failed.")
    batched = [label for label in counts if designs[label].batched]
    if batched:
        sentences.append(
            f"Labels stayed within their batch in {in_words(batched, _MOST_DATASETS)}."
        )
    grouped = [label for label in counts if designs[label].grouped]
    if grouped:
        sentences.append(
            f"In {in_words(grouped, _MOST_DATASETS)}, whole groups were permuted if each had one "
            "label, and otherwise samples within their group."
        )
    return [
        *sentences,
        "The false discovery rate of the R features that reached some frequency of selection was "
        "estimated as (V + 1)/(NR), where V reached it in all permutations together.",
    ]
