"""Reading the `preprocess` list of a dataset as checked steps."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fsdask.errors import Mistakes, StudyError
from fsdask.preprocessing.base import STEPS, Step


def read_steps(entries: Any, folder: Path | None) -> tuple[Step, ...]:
    """Each entry is a name, a transformer, or a table with one as `step` and its parameters."""
    if not isinstance(entries, list | tuple):
        raise StudyError(
            f'preprocess = {reprlib.repr(entries)}, but it should be a list, such as ["impute"].'
        )
    mistakes = Mistakes()
    steps = []
    for position, entry in enumerate(entries):
        with mistakes.at(f"preprocess[{position}]"):
            steps.append(_read_step(entry, folder))
    mistakes.raise_as(StudyError)
    return tuple(steps)


def _read_step(entry: Any, folder: Path | None) -> Step:
    params = dict(entry) if isinstance(entry, Mapping) else {"step": entry}
    source = params.pop("step", None)
    if source is None:
        raise StudyError('it names no step. Write it like { step = "log", offset = 1 }.')
    if isinstance(source, str) and ":" not in source:
        return Step(STEPS[source], STEPS[source].parameters.check(params))
    from fsdask.preprocessing.sklearn_transformers import as_step  # scikit-learn is slow to import

    return as_step(source, params, folder)
