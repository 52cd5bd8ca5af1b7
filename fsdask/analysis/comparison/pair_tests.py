"""Tests of whether two algorithms differ on one dataset, as tables."""

import numpy as np
import pandas as pd

from fsdask.analysis.comparison.significance import conservative_t_test, corrected_t_test, holm
from fsdask.analysis.comparison.within_dataset import (
    TESTABLE_SCHEMES,
    DatasetComparison,
    direction,
    pairs_of,
    shared_sizes,
)
from fsdask.analysis.queries.jackknife import bounds_of_difference, cut_interval
from fsdask.metrics import METRICS, ratio


def pair_tests(comparison: DatasetComparison, baseline: str | None, alpha: float) -> pd.DataFrame:
    """Resampled t-tests of the metric, averaged over the sizes that all have.

    The conservative test gives the interval and decides `better`. `t`, `p_value` and `p_adjusted`
    are those of Nadeau and Bengio's test, which other work reports, and which rejects too often.
    """
    first, second = pairs_of(comparison.algorithms, baseline)
    shared = shared_sizes(comparison.mean) & (comparison.scheme in TESTABLE_SCHEMES)
    values = ratio(comparison.by_split[..., shared].sum(axis=-1), shared.sum())
    differences = values[first] - values[second]
    corrected = corrected_t_test(differences, comparison.test_over_train)
    test = conservative_t_test(differences, comparison.test_over_train, comparison.n_units)
    bounds = bounds_of_difference(METRICS[comparison.metric].bounds)
    lower, upper = cut_interval(test.difference, test.margin(alpha), bounds)
    p_conservative = holm(test.p_value)
    labels = np.array(comparison.algorithms, dtype=object)
    ahead = np.where(direction(comparison.metric) * test.difference > 0, first, second)
    table = pd.DataFrame(
        {
            "dataset": comparison.dataset,
            "first": labels[first],
            "second": labels[second],
            "difference": test.difference,
            "lower": lower,
            "upper": upper,
            "t": corrected.t,
            "n_splits": test.n_splits,
            "p_value": corrected.p_value,
            "p_adjusted": holm(corrected.p_value),
            "better": np.where(p_conservative <= alpha, labels[ahead], ""),
            "p_conservative": p_conservative,
        }
    )
    return table[test.n_splits > 0]


def against(
    comparison: DatasetComparison, subject: str, baseline: str | None, alpha: float
) -> pd.DataFrame:
    """The tests of one algorithm, the subject, best rival first.

    Each difference is the rival's metric minus the subject's.
    """
    tests = pair_tests(comparison, baseline, alpha)
    first, second, better, p = (
        tests[name].to_numpy() for name in ("first", "second", "better", "p_conservative")
    )
    sign = np.where(first == subject, -1, 1)
    difference = sign * tests["difference"].to_numpy()
    lower, upper = np.sort(sign * tests[["lower", "upper"]].to_numpy().T, axis=0)
    verdicts = {
        "untested": np.isnan(p),
        "not significant": better == "",
        "worse": better == subject,
    }
    table = pd.DataFrame(
        {
            "algorithm": np.where(sign < 0, second, first),
            "difference": difference,
            "lower": lower,
            "upper": upper,
            "p_conservative": p,
            "verdict": np.select(list(verdicts.values()), list(verdicts), "better"),
        }
    )
    order = np.argsort(-direction(comparison.metric) * difference, kind="stable")
    involved = (first == subject) | (second == subject)
    return table.iloc[order[involved[order]]]
