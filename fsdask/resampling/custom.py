"""The scheme in which the user gives the splits."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fsdask.arrays import Integers, Labels, Texts
from fsdask.errors import StudyError
from fsdask.parameters import Count
from fsdask.resampling.splits import Folds, Settings, scheme


def _repeats(settings: Settings) -> int:
    count = len(settings["splits"])
    repeats, left_over = divmod(count, settings["folds"] or count)
    if left_over:
        raise StudyError(f"{count} splits do not make repeats of folds = {settings['folds']}.")
    return repeats


@scheme(repeats=_repeats, folds=lambda settings, _: settings["folds"] or len(settings["splits"]))
def custom(
    y: Labels,
    groups: Integers | None,
    seed: int,
    *,
    repeat: int,
    sample_ids: Texts,
    splits: Annotated[list[Any], Field(min_length=1)],
    folds: Count | None = None,
) -> Folds:
    """The given `splits`, each a pair of training and test rows; `folds` of them to a repeat."""
    row_of = {name: row for row, name in enumerate(sample_ids)}
    count = folds or len(splits)
    return [
        _checked(splits[index], f"splits[{index}]", row_of, groups)
        for index in range(repeat * count, (repeat + 1) * count)
    ]


def _checked(
    split: Any, place: str, row_of: dict[str, int], groups: Integers | None
) -> tuple[Integers, Integers]:
    if isinstance(split, dict) and "train" in split and split.keys() <= {"train", "test"}:
        split = [split["train"], split.get("test", [])]
    if not isinstance(split, list) or [type(side) for side in split] != [list, list]:
        raise StudyError(f"{place} should be like {{ train = [0, 1, 2], test = [3] }}.")
    train, test = (np.array([_row(each, place, row_of) for each in side], int) for side in split)
    names = list(row_of)
    if len(np.unique(test)) < len(test):
        raise StudyError(f"{place} lists a test row twice. List each once.")
    both = np.intersect1d(train, test)
    if len(both):
        raise StudyError(
            f"{place} both trains and tests on {names[both[0]]!r}. Keep it on one side."
        )
    straddling = test[:0] if groups is None else test[np.isin(groups[test], groups[train])]
    if len(straddling):
        raise StudyError(
            f"{place} tests on {names[straddling[0]]!r} and trains on another sample of its "
            "group. Keep each group on one side."
        )
    return train, test


def _row(item: Any, place: str, row_of: dict[str, int]) -> int:
    if type(item) is int and 0 <= item < len(row_of):
        return item
    if isinstance(item, str) and item in row_of:
        return row_of[item]
    raise StudyError(
        f"{place} holds {item!r}. Give sample ids as text, or rows from 0 to {len(row_of) - 1}."
    )
