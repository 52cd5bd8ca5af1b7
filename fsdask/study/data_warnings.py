"""What `inspect` would warn of in a study's datasets, and how a run says it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from fsdask.datasets.inspection.quick import cost_of_features, quick_warnings
from fsdask.datasets.inspection.wording import DataWarning, warning
from fsdask.errors import listed
from fsdask.study.datasets import StudyDataset

DataWarnings = dict[str, list[DataWarning]]  # by the label of a dataset

_BUDGET = 2 * 10**7  # of `cost_of_features` for a whole study, which is under a second
_MOST_SAID = 3  # datasets for each topic
_IN_NOTICES = "missing labels"
_MENDED_BY_STEP = {
    "log": "skew",
    "quantile_normalise": "skew",
    "expression_filter": "constant features",
    "variance_filter": "constant features",
}


def inspect_datasets(datasets: Mapping[str, StudyDataset]) -> DataWarnings:
    """The warnings that still apply. The features of the smallest datasets are checked first."""
    sources = {each.source: each for each in datasets.values()}
    by_source = {}
    spent = 0
    for dataset in sorted(sources.values(), key=lambda each: cost_of_features(each.data)):
        spent += cost_of_features(dataset.data)
        found = quick_warnings(dataset.data, checks_features=spent <= _BUDGET)
        mended = [_MENDED_BY_STEP.get(step.kind.name) for step in dataset.trial_data.steps]
        by_source[dataset.source] = [
            each for each in found if each["topic"] not in (_IN_NOTICES, *mended)
        ]
    return {label: by_source[each.source] for label, each in datasets.items()}


def in_brief(by_name: DataWarnings) -> Iterator[DataWarning]:
    """The warnings with their datasets' names, threats first. Many of a topic are summed up."""
    by_topic: defaultdict[tuple[bool, str], dict[str, list[str]]] = defaultdict(dict)
    for name, own in by_name.items():
        for each in own:
            by_topic[each["is_threat"], each["topic"]].setdefault(name, []).append(each["text"])
    for is_threat, topic in sorted(by_topic, key=lambda key: not key[0]):
        texts = by_topic[is_threat, topic]
        names = list(texts)
        for name in names[:_MOST_SAID]:
            for text in texts[name]:
                yield warning(topic, f"dataset {name!r}: {text}", is_threat)
        if names[_MOST_SAID:]:
            others = listed(names[_MOST_SAID:], most=3)
            text = f"there is also a warning of {topic} for {others}."
            yield warning(topic, f"{text} The report lists them under Run.", is_threat)
