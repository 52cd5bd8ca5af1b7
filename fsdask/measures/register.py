"""`fsdask.register_measure`: adding a user's own function to the measures."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from fsdask.arrays import Floats, Integers, Mask
from fsdask.errors import QueryError, unknown_name
from fsdask.measures.base import MEASURES, Measure, Properties
from fsdask.measures.selections import SelectionList
from fsdask.metrics import METRICS
from fsdask.parameters import Parameters

OWN = "Your own"  # the family of users' measures
# A query's result uses these names for its dimensions and columns.
_RESERVED_NAMES = ("dataset", "algorithm", "k", "n_splits", "sd", "se", "lower", "upper")
_INPUTS = ("sets", "ranks", "weights")


def register_measure(
    function: Callable[..., float] | None = None,
    /,
    *,
    name: str | None = None,
    input: Literal["sets", "ranks", "weights"] = "sets",
    pairwise: bool = True,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    higher_is_better: bool = True,
) -> Any:
    """Add a stability measure of your own, which `stability` and the queries then know by name.

    Use it as a decorator, with or without arguments. The measure lasts until Python exits.

    Parameters
    ----------
    function : function
        It takes two selections and returns a number. It also receives `n_features` and `k` if it
        has arguments of those names. Its other arguments become the measure's options.
    name : str, optional
        The name of the measure. By default, that of the function.
    input : {"sets", "ranks", "weights"}, default "sets"
        The form in which the function gets a selection: a frozenset of column indices, or an array
        with each feature's rank or weight.
    pairwise : bool, default True
        If False, the function takes one list of all the selections, in place of two selections.
    bounds : tuple of two floats, optional
        The lowest and highest possible values. Intervals are cut to them. By default, there is no
        limit.
    higher_is_better : bool, default True
        Whether a higher value means more stable.

    Returns
    -------
    function
        The function itself, unchanged. If none was given, a decorator that registers one.

    Examples
    --------
    >>> import fsdask
    >>> @fsdask.register_measure
    ... def n_shared(a, b):
    ...     return len(a & b)
    >>> fsdask.stability("n_shared", [[0, 1, 2], [1, 2, 3]])
    2.0
    """
    if function is None:  # used as a decorator with arguments
        traits = {"pairwise": pairwise, "bounds": bounds, "higher_is_better": higher_is_better}
        return partial(register_measure, name=name, input=input, **traits)  # type: ignore[arg-type]
    name = name or function.__name__
    taken = (
        name in METRICS
        or name in _RESERVED_NAMES
        or (name in MEASURES and MEASURES[name].family != OWN)
    )
    if taken or not name.isidentifier():
        raise QueryError(f"a measure cannot be called {name!r}. Pass another word as name=.")
    if input not in _INPUTS:
        raise QueryError(unknown_name("input", input, _INPUTS))
    parameters = Parameters(
        function, leading=2 if pairwise else 1, supplied=("n_features", "k"), is_user_code=True
    )

    def supplied(selections: SelectionList) -> dict[str, int]:
        """The values of `k` and `n_features`, if the function has such parameters."""
        return {
            keyword: selections.required_k if keyword == "k" else selections.features.count
            for keyword in parameters.supplied
        }

    def as_arguments(selections: SelectionList) -> list[Any]:
        if input == "sets":
            return [frozenset(selection.features.tolist()) for selection in selections.each]
        return [np.array(selection.vector) for selection in selections.each]

    def of_pairs(
        selections: SelectionList, left: Integers, right: Integers, **options: Any
    ) -> Floats:
        options |= supplied(selections)
        arguments = as_arguments(selections)
        pairs = zip(left, right, strict=True)
        return np.array([float(function(arguments[i], arguments[j], **options)) for i, j in pairs])

    def of_subsets(selections: SelectionList, subsets: Mask, **options: Any) -> Floats:
        options |= supplied(selections)
        arguments = as_arguments(selections)
        values = []
        for subset in subsets:
            kept = [arguments[index] for index in np.flatnonzero(subset)]
            values.append(float(function(kept, **options)))
        return np.array(values)

    measure = Measure(
        name=name,
        doc=function.__doc__ or "",
        compute=of_pairs if pairwise else of_subsets,
        pairwise=pairwise,
        parameters=parameters,
        properties=Properties(),
        bounds=bounds,
        family=OWN,
        input=input,
        uses_k="k" in parameters.supplied,
        higher_is_better=higher_is_better,
    )
    MEASURES.add(name, measure, replace=True)  # a notebook cell may well run twice
    return function
