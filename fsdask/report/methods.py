"""A methods paragraph for a paper, from what the archive recorded."""

import json
from collections import defaultdict
from typing import Any

import fsdask
from fsdask.analysis.contest import TESTABLE_SCHEMES
from fsdask.analysis.evidence import Evidence
from fsdask.analysis.provenance import Design, Method
from fsdask.analysis.verdicts import counted, in_words
from fsdask.archive.versions import versions_used
from fsdask.datasets import BUILTINS
from fsdask.measures import MEASURES
from fsdask.selectors import SELECTORS

_MOST_DATASETS = 12
_ALL = 10**6


def methods(
    evidence: Evidence, measures: list[str], ranked: bool, baseline: str | None
) -> list[str]:
    designs = {label: evidence.provenance.datasets[label] for label in evidence.datasets}
    data = [_data(designs), _resampling(designs), *_preprocessing(designs)]
    algorithms = _described(evidence.provenance.algorithms, evidence.algorithms, cited=True)
    selection = [
        f"On each training set, and once on all samples, we selected up to k = "
        f"{in_words(evidence.sizes, _ALL)} features with {algorithms}.",
        "All algorithms had the same splits, and everything fitted saw training samples only.",
        f"Stability was measured by {in_words(map(_measure, measures), _ALL)}.",
    ]
    scored = evidence.classifiers and evidence.summary(evidence.metric)["n_splits"].any()
    if scored:
        classifiers = _described(evidence.provenance.classifiers, evidence.classifiers, cited=False)
        selection.append(
            f"The selected features were evaluated with {classifiers}, by {evidence.metric} "
            "on the held-out samples."
        )
    inference = []
    if any(each.repeats > 1 for each in designs.values()):
        inference.append(
            "Intervals are 95% jackknife intervals that leave out one repeat at a time."
        )
    inference += _permutations(evidence, designs)
    testable = any(each.scheme in TESTABLE_SCHEMES for each in designs.values())
    if scored and testable and len(evidence.algorithms) > 1:
        inference.append(
            "Within a dataset, algorithms were compared by a conservative form of the corrected "
            "resampled t-test (Nadeau and Bengio 2003), adjusted by the method of Holm (1979). Its "
            "correction term was multiplied by twice the training fraction where that exceeds 1, "
            "and its degrees of freedom were limited by the number of independent samples."
        )
    if ranked:
        post_hoc = "Nemenyi's test" if baseline is None else f"Holm's procedure against {baseline}"
        test = f"Friedman's test followed by {post_hoc}"
        inference.append(
            f"Across datasets they were compared by "
            f"{test if len(evidence.algorithms) > 2 else 'the sign test'} (Demšar 2006), with each "
            "source of data counted once."
        )
    return [" ".join(each) for each in (data + selection, [*inference, *_software(evidence)])]


def _permutations(evidence: Evidence, designs: dict[str, Design]) -> list[str]:
    counts = {label: n for label in designs if (n := len(evidence.view.permutations(label)))}
    if not counts:
        return []
    span = " to ".join(map(str, sorted({min(counts.values()), max(counts.values())})))
    which = "" if len(counts) == len(designs) else f" of {in_words(counts, _MOST_DATASETS)}"
    sentences = [
        f"The study{which} was repeated on N = {span} permutations of the labels, and p is "
        "(b + 1)/(N + 1), where b of them did at least as well as the true labels."
    ]
    if batched := [label for label in counts if designs[label].batched]:
        sentences.append(
            f"Labels stayed within their batch in {in_words(batched, _MOST_DATASETS)}."
        )
    if grouped := [label for label in counts if designs[label].grouped]:
        sentences.append(
            f"In {in_words(grouped, _MOST_DATASETS)}, whole groups were permuted if each had one "
            "label, and otherwise samples within their group."
        )
    return [
        *sentences,
        "The false discovery rate of the R features that reached some frequency of selection was "
        "estimated as (V + 1)/(NR), where V reached it in all permutations together.",
    ]


def _data(designs: dict[str, Design]) -> str:
    sources = {each.source: each for each in designs.values()}
    if len(sources) > _MOST_DATASETS:
        samples, features = (
            in_words(f"{n:,}" for n in sorted({min(counts), max(counts)})).replace("and", "to")
            for counts in zip(*((d.n_samples, d.n_features) for d in sources.values()), strict=True)
        )
        return f"We analysed {len(sources)} datasets of {samples} samples and {features} features."
    described = (
        f"{name} ({each.n_samples:,} {'' if each.labelled else 'unlabelled '}samples, "
        f"{each.n_features:,} features"
        + (
            f"; {BUILTINS[each.builtin].cite})"
            if each.builtin and each.builtin in BUILTINS
            else ")"
        )
        for name, each in sources.items()
    )
    return f"We analysed {in_words(described, _ALL)}."


def _resampling(designs: dict[str, Design]) -> str:
    labels = defaultdict(list)
    for label, each in designs.items():
        labels[_scheme(each)].append(label)
    if len(labels) == 1:
        return f"The data were resampled by {next(iter(labels))}."
    schemes = (f"{scheme} for {in_words(own, _MOST_DATASETS)}" for scheme, own in labels.items())
    return f"The data were resampled by {'; '.join(schemes)}."


def _scheme(design: Design) -> str:
    settings = dict(design.settings)
    kind = "stratified " if settings.pop("stratify", False) and design.labelled else ""
    if design.scheme == "kfold":
        name = f"{settings.pop('folds')}-fold cross-validation"
    else:
        name = {"subsample": "subsampling", "bootstrap": "bootstrapping"}.get(design.scheme, "")
        name = name or f"the {design.scheme} scheme"
    if settings.get("rows") is not None:
        settings.pop("fraction", None)  # only its default, which is not used
    settings.pop("repeats", None)
    settings["hide_labels"] = settings.get("hide_labels") or None
    groups = ", keeping each group of samples together" if design.grouped else ""
    details = _settings(settings | {"seed": design.seed})
    return f"{counted(design.repeats, 'repeat')} of {kind}{name} ({details}){groups}"


def _preprocessing(designs: dict[str, Design]) -> list[str]:
    labels = defaultdict(list)
    for label, each in designs.items():
        if each.preprocess:
            labels[", then ".join(map(_step, each.preprocess))].append(label)
    return [
        f"Within each split, {in_words(own, _MOST_DATASETS)} went through {steps}."
        for steps, own in labels.items()
    ]


def _step(step: Method) -> str:
    return f"{step.name} ({_settings(step.settings)})" if step.settings else step.name


def _described(known: dict[str, Method], labels: list[str], cited: bool) -> str:
    """Each selector or classifier once, with all the values that its parameters took."""
    variants = defaultdict(list)
    for label in labels:
        variants[known[label].name].append(label)
    texts = []
    for name, own in variants.items():
        settings = [known[label].settings for label in own]
        details = [
            f"{key} = {', '.join(dict.fromkeys(_value(each.get(key)) for each in settings))}"
            for key in dict.fromkeys(key for each in settings for key in each)
            if any(each.get(key) is not None for each in settings)
        ]
        if aliases := [each for each in own if each.partition("[")[0] != name]:
            details.insert(0, f"shown as {in_words(aliases, 3)}")
        if cited and name in SELECTORS:
            details = [SELECTORS[name].family, *details, SELECTORS[name].cite]
        inside = "; ".join(filter(None, details))
        texts.append(f"{name} ({inside})" if inside else name)
    return in_words(texts, _ALL)


def _settings(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{key} = {_value(each)}" for key, each in settings.items() if each is not None
    )


def _value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _measure(name: str) -> str:
    measure = MEASURES[name]
    against = "against the selection on all samples" if measure.against == "reference" else ""
    details = "; ".join(filter(None, [against, measure.cite]))
    return f"{name} ({details})" if details else name


def _software(evidence: Evidence) -> list[str]:
    versions = versions_used(evidence.provenance.runs)
    used = [f"{library} {' or '.join(each)}" for library, each in versions.items()]
    computed = f"was run with {in_words(used, _ALL)}, and" if used else "was"
    return [f"The study {computed} analysed with fsdask {fsdask.__version__}."]
