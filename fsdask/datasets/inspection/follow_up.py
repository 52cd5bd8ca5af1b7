"""Finding the follow-up time among the features, where a survival status was taken as the class.

Samples with the event leave a study early, so that time predicts the status better than any gene.
"""

import re

import numpy as np

from fsdask.arrays import Floats, Mask, dense, is_sparse
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.inspection.statistics import blocks, unit_columns
from fsdask.datasets.text.names_as_text import words_of

# These patterns are searched for in a name's words, as `words_of` gives them.
_ENDPOINT = r"\b(os|dfs|rfs|pfs|efs|dss|dmfs|mfs|pfi|dfi|ttp|tte|fu)\b"
_UNIT = r"\b(time|days?|weeks?|months?|mos|years?|yrs?|duration)\b"
_FOLLOW_UP = re.compile(
    rf"{_ENDPOINT} {_UNIT}|^time$|{_UNIT} to\b|\b(fu|s|os|len|event|surv)(time|fol)\b"
    r"|\bsurv(ival)?\b|follow ?up"
)
_MAY_BE_TIME = re.compile(rf"{_UNIT}|{_ENDPOINT}|^t( |$)")  # but EFS and T are also genes
_AGE = re.compile(r"\b(age|birth|born|pack)\b")
_STATUS = re.compile(
    rf"{_ENDPOINT}|^e( |$)|event|stat(us)?\b|\bcens|\bsurv|vital|\bdea(d|th)|\bdied|deceased|alive"
    r"|living|relaps|recur|progress|metasta"
)
_YES_OR_NO = ({"0", "1"}, {"1", "2"}, {"false", "true"}, {"no", "yes"}, {"n", "y"})
_MOST_STATUSES = 3  # censored, the event, and one that competes with it
_FEW_TIMES = 5
_CLEAR = 3  # standard errors of a correlation
_STANDS_OUT = 1.5  # times the correlation of every other feature


def follow_up_times(data: Dataset) -> list[str]:
    """The features that look like it. The less their names say, the more their values must."""
    classes = {name.lower() for name in data.classes}
    if not 2 <= len(classes) <= _MOST_STATUSES:
        return []
    about_target = [data.reading.get("target", ""), *classes]
    is_status = any(_STATUS.search(words_of(text)) for text in about_target)
    is_yes_or_no = classes in _YES_OR_NO
    if not is_status and not is_yes_or_no:
        return []
    clear = _CLEAR / np.sqrt(data.target.labelled.sum())
    strongest = _standing_out(data) if is_status else None
    found = []
    for at, name in enumerate(data.feature_names):
        words = words_of(name)
        named_for_it = _FOLLOW_UP.search(words)
        is_suspect = named_for_it or _MAY_BE_TIME.search(words) or at == strongest
        if not is_suspect or _AGE.search(words) or data.categorical[at]:
            continue
        values = dense(data.X[:, [at]])
        if not _could_be_times(values):
            continue
        r = _correlations(values, data)[0]
        falls_with_status = (-r if is_yes_or_no else abs(r)) >= clear
        if (named_for_it and is_status) or falls_with_status:
            found.append(name)
    return found


def _could_be_times(values: Floats) -> bool:
    """Times vary, and the shortest is far below the longest, unlike logs of intensities."""
    known = values[~np.isnan(values)]
    return len(np.unique(known)) >= _FEW_TIMES and 0 <= known.min() <= known.max() / 3


def _standing_out(data: Dataset) -> int | None:
    """A feature that goes with the status far more closely than any other, if there is one."""
    if is_sparse(data.X) or data.n_features < 20:  # among a few, one often does
        return None
    strengths = np.abs(np.concatenate([_correlations(X, data) for _, X in blocks(data.X)]))
    second, first = np.argsort(strengths)[-2:]
    return int(first) if strengths[first] >= _STANDS_OUT * strengths[second] else None


def _correlations(X: Floats, data: Dataset) -> Floats:
    """Of each column with being in the last class. A gap counts as the mean."""
    labelled = data.target.labelled
    is_last: Mask = data.y[labelled] == len(data.classes) - 1
    return (unit_columns(is_last[:, np.newaxis].astype(float)).T @ unit_columns(X[labelled]))[0]
