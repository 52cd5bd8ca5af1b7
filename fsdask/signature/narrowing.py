"""Cutting fitted preprocessing down to the features that a signature needs."""

from collections.abc import Sequence

import numpy as np

from fsdask.arrays import Integers, State
from fsdask.preprocessing import Step

FittedSteps = list[tuple[Step, State]]


def narrowed(
    steps: Sequence[Step], states: Sequence[State], n_features: int, features: Integers
) -> tuple[Integers, FittedSteps]:
    """The columns that new data must have, and the steps as they apply to just those.

    A step that looks at whole rows, as normalising does, needs every column that reached it.
    """
    by_row = (at for at, each in enumerate(steps) if each.kind.by_column is None)
    n_narrowed = next(by_row, len(steps))
    outputs: list[Integers] = [np.arange(n_features)]  # the original columns, after each step
    for state in states[:n_narrowed]:
        outputs.append(outputs[-1][state.get("kept", slice(None))])
    needed = features if n_narrowed == len(steps) else outputs[-1]

    fitted = []
    for step, state, columns in zip(steps, states, outputs[1:], strict=False):
        if state.keys() == {"kept"}:  # a filter, which all the needed columns have passed
            continue
        order = np.argsort(columns)
        positions = order[np.searchsorted(columns, needed, sorter=order)]
        own = state | {name: state[name][..., positions] for name in step.kind.by_column or ()}
        if "kept" in own:
            own["kept"] = np.arange(len(needed))
        fitted.append((step, own))
    return needed, [*fitted, *zip(steps[n_narrowed:], states[n_narrowed:], strict=True)]
