"""The declaration of a selector, the `Training` data that it sees, and its `Selection`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np

from fsdask.arrays import Floats, Integers, Mask, Matrix, Outcomes, Texts
from fsdask.errors import StudyError
from fsdask.parameters import Parameters
from fsdask.registry import Registry
from fsdask.targets import Target, target_of
from fsdask.user_code.pickling import Portable

if TYPE_CHECKING:
    from fsdask.selectors.core.judging import Judging

# A selector is a function of (X, y). It receives each of these too if its signature names it.
SUPPLIED = ("k", "rng", "sample_groups", "row_ids", "categorical", "feature_names")
# These are for built-ins alone, since users' functions may have parameters of the same names.
_INTERNAL = ("training", "target", "row_weights", "covariates")
MOST_PAIRED_ROWS = 50_000

Output = Literal[
    "weights",  # one number per column, higher is better
    "support",  # weights, of which only those above 0 count as selected
    "ranking",  # every column, best first
    "picks",  # k columns, best first
    "subset",  # as many columns as it sees fit, best first
    "groups",  # lists of columns, best first, each in order of nearness to its centre
    "selection",  # a whole Selection, as from a selector that runs others
]
Function = TypeVar("Function", bound=Callable[..., Any])
Settings = Mapping[str, Any]
Trait = bool | Callable[[Settings], bool]


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """All that a selector may see."""

    X: Any  # dense or CSR
    y: Outcomes  # as the target has it: for classes, an index into `classes` or −1
    classes: Texts
    horizon: float | None = None
    absent: tuple[str, ...] = ()  # the dataset's other classes, which no row here has
    row_ids: Integers  # equal for copies of one row
    sample_groups: Integers | None = None
    row_weights: Floats | None = None
    covariates: Matrix | None = None  # encoded as numbers, without gaps
    columns: Integers  # where each column stands in the dataset
    categorical: Mask
    feature_names: Texts
    shuffle_columns: bool = False  # for a plug-in; a built-in always gets them shuffled

    def of_rows(self, rows: Integers | Mask) -> "Training":
        by_row = ("X", "y", "row_ids", "sample_groups", "row_weights", "covariates")
        present = [name for name in by_row if getattr(self, name) is not None]
        return replace(self, **{name: getattr(self, name)[rows] for name in present})

    def of_columns(self, columns: Integers) -> "Training":
        dense = isinstance(self.X, np.ndarray)
        return replace(
            self,
            X=self.X.take(columns, axis=1) if dense else self.X[:, columns],
            columns=self.columns[columns],
            categorical=self.categorical[columns],
            feature_names=self.feature_names[columns],
        )

    @property
    def target(self) -> Target:
        return target_of(self.y, self.classes, self.horizon)

    @property
    def code_of(self) -> dict[str, int | None]:
        return dict.fromkeys(self.absent) | {name: code for code, name in enumerate(self.classes)}

    @property
    def units(self) -> Integers:
        """A code for each row, shared by those that an inner split must keep together."""
        together = self.row_ids if self.sample_groups is None else self.sample_groups
        return np.unique(together, return_inverse=True)[1]


class Shape(NamedTuple):
    """The most data that a selector may be given, which is known before any work starts."""

    n_samples: int
    n_labelled: int
    n_features: int

    @classmethod
    def of(cls, target: Target, n_features: int) -> "Shape":
        return cls(len(target.y), int(np.count_nonzero(target.labelled)), n_features)

    def subsampled(self, fraction: float) -> "Shape":
        n_samples, n_labelled = (round(fraction * n) for n in (self.n_samples, self.n_labelled))
        return Shape(n_samples, n_labelled, self.n_features)


def limit_rows(name: str) -> Callable[[Settings, Shape, int], None]:
    """The `check_size` of a selector whose time grows with the square of the rows."""
    return partial(_check_rows, name)


def _check_rows(name: str, settings: Settings, shape: Shape, k: int) -> None:
    if shape.n_samples > MOST_PAIRED_ROWS:
        raise StudyError(
            f"{name} compares every pair of training rows, and takes at most "
            f"{MOST_PAIRED_ROWS:,}. The selection on all rows would give it {shape.n_samples:,}. "
            'Use fewer samples, or run it on subsamples, with selector = "ensemble" and params = '
            f'{{ members = ["{name}"], fraction = 0.05 }}.'
        )


SubsetsBySize = Callable[[int], Integers]  # gives the columns that are selected for a k


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """The outcome of one selection. Features are given as column indices, from 0.

    `select` returns one, and a fitted `FeatureSelector` has one in `selection_`.

    Attributes
    ----------
    features : array of int
        The selected columns, best first. There are at most k.
    ranking : array of int of shape (n_features,), or None
        Every column, best first, if the selector ranks them all.
    weights : array of float of shape (n_features,), or None
        The score of each column, if the selector gives scores. Higher is better, and a constant
        column has NaN.
    groups : tuple of arrays of int, or None
        The columns of each group, if the selector selects groups. `groups[i]` starts with
        `features[i]`.
    error_bound : float or None
        An upper bound on the expected number of false selections, if the selector gives one.
    choice : int or None
        The index of the candidate that `tuned` chose, from 0.

    Examples
    --------
    >>> import fsdask
    >>> wine = fsdask.load_dataset("wine")
    >>> selection = fsdask.select("f_statistic", wine.X, wine.y, k=2)
    >>> selection.features.tolist(), selection.weights[selection.features].round().tolist()
    ([6, 12], [234.0, 208.0])
    """

    features: Integers
    ranking: Integers | None = None
    weights: Floats | None = None
    groups: tuple[Integers, ...] | None = None
    error_bound: float | None = None
    choice: int | None = None


def widened(chosen: Selection, columns: Integers, rest: Integers) -> Selection:
    """Turn a selection among `columns` into one among all the features.

    The `rest` are ranked last, in the order given.
    """
    weights = None
    if chosen.weights is not None:
        weights = np.full(len(columns) + len(rest), np.nan)
        weights[columns] = chosen.weights
    return replace(
        chosen,
        features=columns[chosen.features],
        ranking=None if chosen.ranking is None else np.append(columns[chosen.ranking], rest),
        weights=weights,
        groups=None if chosen.groups is None else tuple(columns[each] for each in chosen.groups),
    )


@dataclass(frozen=True, kw_only=True)
class Selector:
    name: str
    function: Callable[..., Any]
    parameters: Parameters
    output: Output | None  # None for a plug-in, whose return value tells
    family: str
    cite: str = ""
    departure: str = ""  # from the source, or from other software
    nested: Trait = True  # the top k is a prefix of every larger selection
    # Its function takes no k, and returns `SubsetsBySize`, so that the sizes share their work. It
    # names `training` and `covariates`.
    by_size: bool = False
    # It decides how many features to select, so a step of a chain needs no k. Implies `nested`.
    chooses_own_size: Trait = False
    supervised: Trait = True  # it needs labels
    targets: tuple[str, ...] = ("classes",)  # the kinds that its function takes, if supervised
    # The same method for other kinds of target, by kind. See `variant`.
    variants: dict[str, "Selector"] = field(default_factory=dict, compare=False)
    unlabelled: bool = False  # though supervised, it also gets the rows that have no label
    sparse: bool = False  # takes a CSR matrix as it is
    blind: bool = False  # ignores the values, so constant columns get no special treatment
    depends_on_units: Trait = False  # it compares variances, so no column may be rescaled for it
    has_favourites: bool = False  # though supervised, it prefers some features whatever the labels
    # Its weights are the same to the last bit for equal columns, wherever they stand, and it
    # leaves X as it is. So the weights are shuffled in place of the columns, which saves a copy.
    orderless: bool = False
    # It is orderless, weighs each column on its own, and takes `kernels.rows.Rows` as its X.
    reads_in_place: Trait = False
    version: int | str = 1  # rises only when the definition changes or a wrong result is corrected
    code: str = ""  # the hash of a plug-in's code, whether or not that is its version
    portable: Portable | None = None  # a plug-in's code itself
    # The most that it can select under given parameters, if there is such a limit.
    most: Callable[[Settings], int | None] | None = None
    # How many times one selection runs a member, where no parameter such as `resamples` says so.
    member_runs: Callable[[Settings], int] | None = None
    # Writes out any shorthand in the given parameters, before they are checked and enter a key.
    expand: Callable[[Settings, Path | None], Settings] | None = None
    judging: "Judging | None" = None  # if it takes a `classifier` and a `metric`
    # The checks below run before any work starts, and raise a StudyError.
    # Do the parameters go together?
    validate: Callable[[Settings], None] | None = None
    # Do they suit a dataset's target, and the class that the dataset calls positive?
    check_target: Callable[[Settings, Target, str | None], None] | None = None
    # Is the work feasible, for data of this shape and this k?
    check_size: Callable[[Settings, Shape, int], None] | None = None

    @property
    def is_plugin(self) -> bool:
        return self.output is None


SELECTORS: Registry[Selector] = Registry("selector", StudyError)


def selector(**traits: Any) -> Callable[[Function], Function]:
    """Declare a built-in selector under its function's name.

    Its y has class codes from 0, floats, or the fields "event" and "time", as its `targets` say.
    Its columns are shuffled, and none of them is constant. So it may
    settle a tie by taking the first column. Categorical columns come one-hot encoded, unless it
    names `categorical` or `training`. Columns of extreme magnitude come rescaled in X, though not
    in `training`, which is for passing on to other methods.

    If there are covariates, it gets the residuals of the columns on them, with categorical columns
    one-hot encoded first. One that names `covariates` gets the columns as they are, and allows for
    them itself. One whose output is a "selection" leaves that to its members, so its `training` is
    as it was. Its X has residuals in the numeric columns, unless it takes sparse data.
    """

    def declare(function: Function) -> Function:
        name = function.__name__
        parameters = Parameters(function, leading=2, supplied=SUPPLIED + _INTERNAL)
        SELECTORS.add(name, Selector(name=name, function=function, parameters=parameters, **traits))
        return function

    return declare


def variant(name: str, kind: str, **traits: Any) -> Callable[[Function], Function]:
    """Declare a function as what the selector of this name does for another kind of target.

    It has the selector's traits, except those given here, and some or all of its parameters. A
    study is planned without regard to the kind, so `nested` and `most` cannot differ.
    """

    def declare(function: Function) -> Function:
        own = SELECTORS[name]
        parameters = Parameters(function, leading=2, supplied=SUPPLIED + _INTERNAL)
        parameters.require_part_of(own.parameters)
        changed: dict[str, Any] = traits | {"targets": (kind,), "variants": {}}
        own.variants[kind] = replace(own, function=function, parameters=parameters, **changed)
        return function

    return declare
