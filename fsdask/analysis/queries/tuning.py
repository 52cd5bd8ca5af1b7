"""Counting how often `tuned` chose each of its candidates."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np
import pandas as pd

from fsdask.analysis.queries.labels import Labels, Sizes, select_cells
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.reader import PublishedReader
from fsdask.archive.published.root import damage_explained
from fsdask.errors import QueryError, listed
from fsdask.selectors import SELECTORS

_COLUMNS = ["dataset", "algorithm", "k", "candidate", "count", "share", "reference"]
_TYPES = {"k": "int64", "count": "int64", "share": "float64", "reference": "bool"}


def tuning_table(
    reader: PublishedReader, dataset: Labels, algorithm: Labels, k: Sizes
) -> pd.DataFrame:
    """A row for each candidate, wherever a `tuned` algorithm was planned."""
    cells = select_cells(reader.cells, dataset=dataset, algorithm=algorithm, k=k)
    methods = reader.provenance.algorithms
    tuned = [label for label in cells.algorithms if methods[label].name == "tuned"]
    if not tuned:
        raise QueryError(
            f"only the selector tuned records a choice, and it is not the selector of "
            f"{listed(cells.algorithms) or 'any algorithm'}. Inside another selector it records "
            'none. Add an algorithm with selector = "tuned" to the study.'
        )
    rows: list[tuple[Any, ...]] = []
    with damage_explained(reader.storage):
        for label, own in product(cells.datasets, tuned):
            rows += _rows(reader, label, replace(cells, algorithms=[own]))
    return pd.DataFrame(rows, columns=_COLUMNS).astype(_TYPES)


def _rows(reader: PublishedReader, dataset: str, cells: Cells) -> Iterator[tuple[Any, ...]]:
    """Those of one algorithm on one dataset."""
    [algorithm] = cells.algorithms
    names = candidate_names(reader.provenance.algorithms[algorithm].settings["members"])
    choices = reader.choices(dataset, algorithm, cells.sizes)
    [n_planned] = reader.n_planned(dataset, cells)
    for k in compress(cells.sizes, n_planned):
        counts = Counter(index for place, index in choices[k].items() if place)
        reference = choices[k].get(())
        for index, name in enumerate(names):
            share = counts[index] / counts.total() if counts else np.nan
            yield dataset, algorithm, k, name, counts[index], share, index == reference


def candidate_names(members: list[Any]) -> list[str]:
    """A different name for each member, from its description in the archive.

    A default is spelt out if another candidate gives that parameter a value.

    >>> candidate_names(["relieff", {"selector": "relieff", "params": {"neighbors": 3}, "k": 5}])
    ['relieff (neighbors = 10)', 'relieff (neighbors = 3, k = 5)']
    """
    tables = [each if isinstance(each, dict) else {"selector": each} for each in members]
    given = defaultdict(set)
    for table in tables:
        given[table["selector"]].update(table.get("params", ()))
    names = []
    for table in tables:
        selector = table["selector"]
        defaults = SELECTORS[selector].parameters.defaults if selector in SELECTORS else {}
        shown = {name: value for name, value in defaults.items() if name in given[selector]}
        names.append(_in_words(table | {"params": shown | table.get("params", {})}))
    repeats = Counter(names)  # two plug-ins may have one name
    return [
        f"{name} (candidate {position})" if repeats[name] > 1 else name
        for position, name in enumerate(names, 1)
    ]


def _in_words(value: Any) -> str:
    """A parameter's value, which may be a selector, a classifier or a list of them."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(_in_words, value))}]"
    if not isinstance(value, dict) or value.keys().isdisjoint(("selector", "classifier")):
        return json.dumps(value, ensure_ascii=False)
    name = value.get("selector") or value.get("classifier")
    settings = sorted(value.get("params", {}).items())
    if "k" in value:
        settings.append(("k", value["k"]))
    details = ", ".join(f"{key} = {_in_words(each)}" for key, each in settings)
    return f"{name} ({details})" if details else str(name)
