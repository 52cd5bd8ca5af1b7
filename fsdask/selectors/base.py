"""What a selector is, and what it gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from fsdask.arrays import Floats, Integers
from fsdask.errors import StudyError
from fsdask.parameters import Parameters
from fsdask.registry import Registry

# A selector is a function of (X, y). It receives each of these too if its signature names it.
SUPPLIED = ("k", "rng", "sample_groups", "row_ids", "categorical", "feature_names")

Output = Literal[
    "weights",  # one number per column, higher is better
    "ranking",  # every column, best first
    "picks",  # k columns, best first
    "subset",  # as many columns as it sees fit, best first
    "groups",  # lists of columns, best first, each in order of nearness to its centre
]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """The outcome of one selection, in column indices. What a selector does not give is None."""

    features: Integers  # at most k, best first
    ranking: Integers | None = None  # every column, best first
    weights: Floats | None = None  # per column, higher is better; NaN if it was constant
    groups: tuple[Integers, ...] | None = None  # groups[i] starts with features[i]


@dataclass(frozen=True, kw_only=True)
class Selector:
    name: str
    function: Callable[..., Any]
    parameters: Parameters
    output: Output | None  # None for a plug-in, whose return value tells
    family: str
    cite: str = ""
    # Whether the top k is a prefix of every larger selection; it may depend on the parameters.
    nested: bool | Callable[[Mapping[str, Any]], bool] = True
    supervised: bool = True
    sparse: bool = False  # takes a CSR matrix as it is
    blind: bool = False  # ignores the values, so constant columns get no special treatment
    version: int | str = 1  # rises only when the definition changes or a wrong result is corrected
    code: str = ""  # the hash of a plug-in's code, whether or not that is its version
    # The most that it can select under given parameters, if there is such a limit.
    most: Callable[[Mapping[str, Any]], int | None] | None = None

    @property
    def is_plugin(self) -> bool:
        return self.output is None


SELECTORS: Registry[Selector] = Registry("selector", StudyError)


def selector(**traits: Any) -> Callable[[Function], Function]:
    """Declare a built-in selector under its function's name.

    It is given class codes from 0, and its columns shuffled, none of them constant. So it may
    settle a tie by taking the first column.
    """

    def declare(function: Function) -> Function:
        name = function.__name__
        parameters = Parameters(function, leading=2, supplied=SUPPLIED)
        SELECTORS.add(name, Selector(name=name, function=function, parameters=parameters, **traits))
        return function

    return declare
