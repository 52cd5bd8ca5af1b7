"""`Signature.validate`: how a signature does on a new cohort whose outcomes are known."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fsdask.arrays import Floats, Labels, Mask, Matrix
from fsdask.datasets import Dataset
from fsdask.errors import DataError, listed
from fsdask.metrics.bootstrap import patients_of
from fsdask.metrics.delong import auc_and_error
from fsdask.signature.cohort import Cohort
from fsdask.signature.document import Document, checksum, fields_of
from fsdask.signature.intervals import Interval, Outcomes, around
from fsdask.signature.summaries import covariate_summary

_ENOUGH_OF_A_CLASS = 100  # the usual advice for a validation study
_ALPHA = 0.05


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Validation:
    """What `Signature.validate` returns. Printing it shows the findings and the metrics.

    Attributes
    ----------
    metrics : pandas.DataFrame
        The `value` of each metric, by name, and the ends `lower` and `upper` of its 95% interval.
    features : pandas.DataFrame
        Each feature's effect in training and in this cohort, and whether it `replicates`.
    confusion : pandas.DataFrame
        The number of samples of each outcome (row) that got each prediction (column).
    cohorts : pandas.DataFrame
        The training samples and these, side by side, in words.
    predictions : pandas.DataFrame
        What `Signature.predict` gives for the labelled samples, with their `outcome`. With
        covariates and two classes, `covariates_score` is the probability from those alone.
    checksum : str
        That of the signature, as in its file.
    rescale : str or None
        As it was given.
    findings : list of str
        The conclusions, in sentences.
    warnings : list of str
        What makes the predictions or the validation unsafe.

    Examples
    --------
    >>> import fsdask
    >>> signature = fsdask.open_results("wine-results").lock()
    >>> wine = fsdask.load_dataset("wine")
    >>> names = wine.feature_names
    >>> new = fsdask.load_dataset(1.01 * wine.X, wine.classes[wine.y], feature_names=names)
    >>> signature.validate(new).confusion.shape
    (3, 3)
    """

    metrics: pd.DataFrame
    features: pd.DataFrame
    confusion: pd.DataFrame
    cohorts: pd.DataFrame
    predictions: pd.DataFrame
    checksum: str
    rescale: str | None
    findings: list[str]
    warnings: list[str]

    def __repr__(self) -> str:
        paragraphs = [fill(each, 100) for each in self.findings]
        table = self.metrics.to_string(float_format="{:.3f}".format, index_names=False)
        return "\n\n".join([table, *paragraphs])


def outcomes_of(data: Dataset, document: Document) -> Labels:
    """Each sample's class in the signature's codes, or −1."""
    classes = document.outcome.classes
    if not data.target.labelled.any():
        raise DataError("the data has no outcomes to validate against. Name them as target.")
    unknown = [name for name in data.classes if name not in classes]
    if unknown:
        raise DataError(
            f"the data has the class {listed(unknown)}, but the signature predicts "
            f"{listed(classes, most=12)}. Rename or leave out its classes with the option classes."
        )
    return np.array([*map(classes.index, data.classes), -1])[data.y]


def validate(
    document: Document, data: Dataset, truth: Labels, cohort: Cohort, rescale: str | None
) -> Validation:
    classes = document.outcome.classes
    known = truth >= 0
    outcomes = Outcomes(
        truth=truth[known],
        predictions=cohort.predictions[known],
        scores=cohort.scores[known],
        patients=patients_of(data.annotations.get("groups"), data.n_samples)[known],
    )
    baseline = _best_baseline(document, outcomes, [each[known] for each in cohort.covariates_only])
    log_odds = None if cohort.log_odds is None else cohort.log_odds[known]
    metrics, p_of_gain = _metrics(document, outcomes, log_odds, baseline)
    predictions = cohort.frame(data, document).assign(outcome=np.array(classes, object)[truth])[
        known
    ]
    if baseline is not None and document.outcome.positive is not None:
        positive = classes.index(document.outcome.positive)
        predictions["covariates_score"] = baseline[:, positive]
    counts = np.zeros((len(classes), len(classes)), dtype=np.int64)
    np.add.at(counts, (outcomes.truth, outcomes.predictions), 1)
    validation = Validation(
        metrics=pd.DataFrame(
            list(metrics.values()), pd.Index(metrics, name="metric"), ["value", "lower", "upper"]
        ),
        features=_replication(document, outcomes, cohort.measured[known]),
        confusion=pd.DataFrame(
            counts, pd.Index(classes, name="outcome"), pd.Index(classes, name="prediction")
        ),
        cohorts=_cohorts(document, counts.sum(axis=1).tolist(), cohort, known),
        predictions=predictions,
        checksum=checksum(fields_of(document)),
        rescale=rescale,
        findings=[],
        warnings=cohort.warnings,
    )
    findings = [*_findings(validation, document, p_of_gain), *_limits(validation, known)]
    return replace(validation, findings=findings)


def _best_baseline(document: Document, outcomes: Outcomes, models: list[Matrix]) -> Matrix | None:
    """The probabilities of whichever model of the covariates does best here, or of guessing."""
    if not models:
        return None
    counts = np.array([document.training.class_counts[name] for name in document.outcome.classes])
    guessing = np.broadcast_to(counts / counts.sum(), models[0].shape)
    return max(
        [*models, guessing], key=lambda each: replace(outcomes, scores=each).value("auc_ovr")
    )


def _metrics(
    document: Document, outcomes: Outcomes, log_odds: Floats | None, baseline: Matrix | None
) -> tuple[dict[str, Interval], float]:
    """By name. Also the p-value of the gain over the covariates, where DeLong's test gives one."""
    classes = document.outcome.classes
    if log_odds is None:
        metrics = outcomes.of_many_classes(classes)
        if baseline is not None:
            alone = replace(outcomes, scores=baseline)
            metrics["auc_covariates_only"] = alone.bootstrapped("auc_ovr")
            metrics["auc_added"] = outcomes.gain_over(alone, "auc_ovr")
        return metrics, np.nan
    positive = classes.index(document.outcome.positive or "")
    event = outcomes.truth == positive
    metrics = outcomes.of_two_classes(positive, log_odds)
    if baseline is None:
        return metrics, np.nan
    scores = baseline[:, positive]
    metrics["auc_covariates_only"] = around(*auc_and_error(scores, event, outcomes.patients), 0, 1)
    gain, se = auc_and_error(log_odds, event, outcomes.patients, scores)
    metrics["auc_added"] = around(gain, se, -1, 1)
    return metrics, _p_value(gain, se)


def _p_value(difference: float, se: float) -> float:
    return float(difference == 0) if se == 0 else float(2 * stats.norm.sf(abs(difference) / se))


def _replication(document: Document, outcomes: Outcomes, measured: Matrix) -> pd.DataFrame:
    """The p-value is the larger of Mann and Whitney's and DeLong's, which allows for groups."""
    rows: dict[str, dict[str, Any]] = {}
    for term, values in zip(document.terms, measured.T, strict=False):
        known = ~np.isnan(values)
        own = outcomes.truth[known] == document.outcome.classes.index(term.of_class or "")
        auc, se = auc_and_error(values[known], own, outcomes.patients[known])
        effect, lower, upper = around(2 * auc - 1, 2 * se, -1, 1)
        p_value = np.nan
        if not np.isnan(se):
            by_ranks = stats.mannwhitneyu(values[known][own], values[known][~own]).pvalue
            p_value = float(np.fmax(by_ranks, _p_value(auc - 0.5, se)))
        same_direction = effect * (term.effect or 0) > 0
        rows[term.name] = {
            "class": term.of_class,
            "training_effect": term.effect,
            "effect": effect,
            "lower": lower,
            "upper": upper,
            "p_value": p_value,
            "same_direction": same_direction,
            "replicates": same_direction and p_value < _ALPHA,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("feature")


def _cohorts(document: Document, counts: list[int], cohort: Cohort, known: Mask) -> pd.DataFrame:
    def described(sizes: list[int], covariates: list[str]) -> list[str]:
        shares = (f"{size:,} ({size / sum(sizes):.0%})" for size in sizes)
        return [f"{sum(sizes):,}", *shares, *covariates]

    training, classes = document.training, document.outcome.classes
    columns = {
        "training": described(
            [training.class_counts[name] for name in classes],
            [training.covariates[name] for name in cohort.covariates],
        ),
        "validation": described(
            counts, [covariate_summary(each[known]) for each in cohort.covariates.values()]
        ),
    }
    names = ["samples", *(f"class {name}" for name in classes), *cohort.covariates]
    return pd.DataFrame(columns, pd.Index(names, name="characteristic"))


def _findings(validation: Validation, document: Document, p_of_gain: float) -> Iterator[str]:
    metrics, features = validation.metrics, validation.features
    positive = document.outcome.positive

    def shown(name: str, sign: str = "") -> str:
        value, lower, upper = metrics.loc[name]
        ends = "" if np.isnan(lower) else f" (95% interval {lower:{sign}.2f} to {upper:{sign}.2f})"
        return f"{value:{sign}.2f}{ends}"

    auc = "auc_ovr" if positive is None else "auc"
    samples = f"On {len(validation.predictions):,} samples"
    if np.isnan(metrics.loc[auc, "value"]):
        yield "There is no AUC, since some class has no sample."
    else:
        verdict = "better" if metrics.loc[auc, "lower"] > 0.5 else "not shown to be better"
        name = "mean AUC of each class against the rest" if positive is None else "AUC"
        yield f"{samples}, the {name} is {shown(auc)}, which is {verdict} than chance."
    if positive is not None:
        of_outcome = f" for {document.outcome.name}" if document.outcome.name else ""
        risk = validation.predictions["score"].mean()
        sentence = (
            f"The mean predicted risk of {positive!r}{of_outcome} is {100 * risk:.3g}%, and "
            f"{100 * metrics.loc['prevalence', 'value']:.3g}% of the samples have it."
        )
        yield " ".join([sentence, *_of_calibration(metrics)])
    if "auc_added" in metrics.index and not np.isnan(metrics.loc["auc_added", "value"]):
        verdict = "add" if metrics.loc["auc_added", "lower"] > 0 else "are not shown to add"
        test = "" if np.isnan(p_of_gain) else f", with p = {p_of_gain:.2g} by DeLong's test"
        yield (
            f"The features {verdict} to the covariates. Those alone have an AUC of "
            f"{shown('auc_covariates_only')}. The difference is {shown('auc_added', '+')}{test}."
        )
    measured = features.dropna(subset="effect")
    if len(measured):
        same, replicating = measured[["same_direction", "replicates"]].sum()
        yield (
            f"Of {len(measured):,} effects of features, {same:,} go the same way as in training, "
            f"and {replicating:,} do so with p < {_ALPHA}."
        )


def _of_calibration(metrics: pd.DataFrame) -> Iterator[str]:
    intercept, slope = metrics.loc["calibration_intercept"], metrics.loc["calibration_slope"]
    if intercept["lower"] > 0 or intercept["upper"] < 0:
        yield f"The risks are too {'low' if intercept['value'] > 0 else 'high'} overall."
    if slope["lower"] > 1 or slope["upper"] < 1:
        yield f"They are spread too {'narrowly' if slope['value'] > 1 else 'widely'}."
    if np.isnan(slope["value"]) and metrics.loc["auc", "value"] in (0, 1):
        yield "The scores separate the classes, so there is no calibration slope."


def _limits(validation: Validation, known: Mask) -> Iterator[str]:
    if validation.rescale:
        yield (
            "Each feature was rescaled to its training mean and spread, without the outcomes. That "
            "pulls the mean risk towards the training cohort's, whatever this cohort's is. It also "
            "makes a sample's risk depend on the other samples."
        )
    sizes = validation.confusion.sum(axis=1)
    if 0 < sizes.min() < _ENOUGH_OF_A_CLASS:
        yield (
            f"The class {sizes.idxmin()!r} has only {sizes.min():,} of the samples. With under "
            f"{_ENOUGH_OF_A_CLASS}, the figures are rough, and so are their intervals."
        )
    if not known.all():
        yield f"Samples with no outcome are left out: {(~known).sum():,} of {len(known):,}."
