"""Warnings about stored results that the first release may have computed wrongly.

That release mishandled data in extreme units. The correction changed no key, so that ordinary
results stay valid. A wrong one would therefore be kept, and averaged with new ones.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import Binding
from fsdask.arrays import dense
from fsdask.kernels.extreme_units import unit_exponents
from fsdask.kernels.scaling import unit_range
from fsdask.kernels.tree_resolution import blurred_columns
from fsdask.seeds import digest
from fsdask.study import Study

# In that release, these also failed on values that are close together for their size.
_SENSITIVE = ("random_forest", "decision_tree", "logistic")
_VALUES_AT_ONCE = 10**7


def outdated_results(log: LogState, study: Study) -> Iterator[str]:
    """A warning for each of the study's datasets whose stored results may be wrong."""
    outdated = {}
    for label, dataset in study.datasets.items():
        stored = log.bindings["dataset"].get(label)
        if stored and _is_from_first_release(stored, digest(dataset.content)):
            outdated[dataset.source] = stored, dataset.data.X
    for label, (stored, X) in outdated.items():
        if may_be_outdated(log, stored, X):
            yield (
                f"{label!r} has values that are very large, very small or very close together. An "
                "earlier fsdask stored results for it here, and could get such data wrong. Those "
                "results are not computed again, so run the study into a new archive."
            )


def may_be_outdated(log: LogState, dataset: Binding, X: Any) -> bool:
    """Whether the first release stored a dataset's results, and its values X are of that kind."""
    if not _is_from_first_release(dataset, dataset.about["data_key"]):
        return False
    methods = [*log.bindings["algorithm"].values(), *log.bindings["classifier"].values()]
    definitions = json.dumps([each.definition for each in methods])
    has_sensitive_method = any(f'"{name}"' in definitions for name in _SENSITIVE)
    return bool(unit_exponents(X).any()) or (has_sensitive_method and _has_close_values(X))


def _is_from_first_release(dataset: Binding, data_key: str) -> bool:
    return "handles_extreme_units" not in dataset.about and dataset.about["data_key"] == data_key


def _has_close_values(X: Any) -> bool:
    """Whether a tree would blur a column, as it is or when scaled to run from 0 to 1."""
    step = max(1, _VALUES_AT_ONCE // X.shape[0])
    for start in range(0, X.shape[1], step):
        block = dense(X[:, start : start + step])
        block = np.where(np.isnan(block), np.fmax.reduce(block, axis=0), block)  # gaps add no value
        if any(len(blurred_columns(block, scaled)) for scaled in (block, unit_range(block))):
            return True
    return False
