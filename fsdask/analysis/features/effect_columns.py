"""The `direction` and `effect` of the table of features."""

from typing import Any

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, Mask, Texts
from fsdask.targets.class_effects import NO_CLASS, signed_effects


def effects(
    X: Any, y: Labels, categorical: Mask, classes: list[str], positive: str | None
) -> tuple[Texts, Floats]:
    """The direction and size of each feature's effect, measured on these values."""
    if not classes:
        return np.full(X.shape[1], "", dtype=object), np.full(X.shape[1], np.nan)
    return direction_and_size(*signed_effects(X, y, categorical, len(classes)), classes, positive)


def direction_and_size(
    effect: Floats, of_class: Integers, classes: list[str], positive: str | None
) -> tuple[Texts, Floats]:
    """Signed effects as words and as sizes from 0 to 1. Of two classes, the positive is named."""
    sign = np.sign(np.nan_to_num(effect)).astype(int)
    sign[of_class == NO_CLASS] = 0
    if len(classes) == 2 and positive == classes[0]:
        sign, of_class = -sign, np.zeros_like(of_class)
    words = np.array([[f"lower in {name}", "", f"higher in {name}"] for name in classes], object)
    return words[of_class, 1 + sign], np.abs(effect)
