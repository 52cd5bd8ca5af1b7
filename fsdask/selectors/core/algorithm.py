"""Running a selector: the one place for ties, constant columns, missing labels and covariates."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fsdask.arrays import Integers, Mask, Matrix, dense, descending
from fsdask.errors import DataError, StudyError
from fsdask.kernels.extreme_units import check_squares, in_ordinary_units
from fsdask.parameters import as_json, inner_methods
from fsdask.preprocessing.one_hot import best_level, one_hot
from fsdask.preprocessing.residuals import adjusted, explained
from fsdask.seeds import derive_rng, permutation
from fsdask.selectors.base import Output, Selection, Selector, Shape, Training, Trait, widened
from fsdask.selectors.plugins.functions import read_output
from fsdask.targets import Target
from fsdask.targets.none import as_seen_by

_MOST_ROUNDS_IN_ALL = 10**9


class _ColumnOrder(NamedTuple):
    shuffled: Integers  # every column, in the order that settles ties
    usable: Mask
    columns: Integers  # the usable ones, in that order
    constants: Integers  # the others


@dataclass(frozen=True)
class Algorithm:
    """A selector with fixed parameters."""

    selector: Selector
    params: dict[str, Any]  # those that differ from the defaults, and any that name other methods

    @classmethod
    def checked(
        cls, selector: Selector, params: Mapping[str, Any], folder: Path | None = None
    ) -> "Algorithm":
        if selector.expand:
            params = selector.expand(params, folder)
        params = selector.parameters.check(params, folder=folder)
        if selector.validate:
            selector.validate(selector.parameters.defaults | params)
        algorithm = cls(selector, params)
        rounds = algorithm._rounds()
        if rounds > _MOST_ROUNDS_IN_ALL:
            raise StudyError(
                f"with the selectors inside it, one selection by {selector.name} would take "
                f"{rounds:,} rounds, and the limit is {_MOST_ROUNDS_IN_ALL:,}. Use fewer "
                "resamples, pairs, restarts, trees or candidates."
            )
        return algorithm

    def _rounds(self) -> int:
        """Its own number of rounds, times that of the member with the most."""
        counts = [self.settings[name] or 1 for name in self.selector.parameters.counts_of_rounds]
        if self.selector.member_runs:
            counts.append(self.selector.member_runs(self.settings))
        return math.prod(counts) * max((each._rounds() for each in self._members()), default=1)

    def _members(self) -> list["Algorithm"]:
        found = [getattr(part, "algorithm", None) for part in inner_methods(self.params)]
        return [each for each in found if each]

    def __post_init__(self) -> None:
        # Settled here, because the defaults do not travel to workers.
        self.nested, self.supervised, self.depends_on_units, self.reads_in_place, self.most  # noqa: B018

    @property
    def settings(self) -> dict[str, Any]:
        return self.selector.parameters.defaults | self.params

    @cached_property
    def nested(self) -> bool:
        return self._has(self.selector.nested)

    @cached_property
    def supervised(self) -> bool:
        return self._has(self.selector.supervised)

    @property
    def targets(self) -> tuple[str, ...]:
        """The kinds of target that it takes. `check_target` looks at its members too."""
        return (*self.selector.targets, *self.selector.variants) if self.supervised else ("none",)

    def for_target(self, kind: str) -> "Algorithm":
        """Itself, or its variant for that kind of target."""
        variant = self.selector.variants.get(kind)
        return self if variant is None else Algorithm(variant, self.params)

    @cached_property
    def depends_on_units(self) -> bool:
        return self._has(self.selector.depends_on_units)

    @cached_property
    def reads_in_place(self) -> bool:
        return self._has(self.selector.reads_in_place)

    @cached_property
    def most(self) -> int | None:
        return self.selector.most(self.settings) if self.selector.most else None

    @property
    def chooses_own_size(self) -> bool:
        return self._has(self.selector.chooses_own_size)

    def _has(self, trait: Trait) -> bool:
        return trait(self.settings) if callable(trait) else trait

    @property
    def is_user_code(self) -> bool:
        """Whether any of it is a user's code."""
        return self.selector.is_plugin or any(
            part.is_user_code for part in inner_methods(self.params)
        )

    def with_members(self) -> Iterator["Algorithm"]:
        """Itself, and every algorithm that it is made of."""
        yield self
        for member in self._members():
            yield from member.with_members()

    @property
    def definition(self) -> dict[str, Any]:
        judging = self.selector.judging
        params = judging.in_key(self.params) if judging else self.params
        definition = {
            "selector": self.selector.name,
            "version": self.selector.version,
            "params": as_json(params, "definition"),
            "nested": self.nested,
        }
        if self.selector.is_plugin and not self.supervised:
            definition["supervised"] = False
        return definition

    def check_target(self, target: Target, positive: str | None) -> None:
        """Raise a `StudyError` if its parameters, or a member's, do not suit a dataset's target."""
        for each in self.with_members():
            if not target.suits(each.targets):
                raise StudyError(
                    f"{each.selector.name}, inside it, does not suit this outcome ({target.kind}). "
                    f"Put a selector such as {target.default_selectors[0]} in its place, in "
                    "`base`, `members` or `steps`."
                )
            own = each.for_target(target.kind)
            own.selector.parameters.check_applies(own.params, target.kind)
            if own.selector.check_target:
                own.selector.check_target(own.settings, target, positive)

    def check_size(self, shape: Shape, k: int) -> None:
        if self.supervised and not self.selector.unlabelled:
            shape = shape._replace(n_samples=shape.n_labelled)
        if self.selector.check_size:
            self.selector.check_size(self.settings, shape, min(k, shape.n_features))

    def select(self, training: Training, k: int, seed: int) -> Selection:
        """Choose up to k features. Ties and all other chance follow from the seed."""
        return self.prepare(training, seed)(k)

    def prepare(self, training: Training, seed: int) -> Callable[[int], Selection]:
        """`select` as a function of k, with the work done that several sizes can share."""
        own = self.for_target(training.target.kind)
        training = own._visible(training)
        order = own._column_order(training, seed)
        if not own.selector.by_size:
            return partial(own._select, training, order, seed)
        subsets = own._call(training.of_columns(order.columns), len(order.columns), seed)

        def select(k: int) -> Selection:
            chosen = Selection(features=subsets(min(k, len(order.columns)))[:k])
            return widened(chosen, order.columns, order.constants)

        return select

    def tie_key(self, seed: int) -> tuple[int, str, str]:
        """The values whose `permutation` of the columns settles ties."""
        return seed, self.selector.name, "ties"

    def _column_order(self, training: Training, seed: int) -> _ColumnOrder:
        n_features = training.X.shape[1]
        shuffled = permutation(n_features, *self.tie_key(seed))
        usable = np.full(n_features, True) if self.selector.blind else _varies(training.X)
        columns, constants = shuffled[usable[shuffled]], shuffled[~usable[shuffled]]
        if not len(columns):
            raise DataError("every feature is constant in the training rows.")
        if training.covariates is not None and not self.selector.blind:
            usable = _adds_to_covariates(training)
            constants = np.append(columns[~usable[columns]], constants)
            columns = columns[usable[columns]]
        return _ColumnOrder(shuffled, usable, columns, constants)

    def _select(self, training: Training, order: _ColumnOrder, seed: int, k: int) -> Selection:
        shuffled, usable, columns, constants = order
        adjusts = training.covariates is not None
        output = self.selector.output
        if output is not None and self.selector.blind:
            result = self._built_in(training, min(k, len(columns)), seed)
        elif output is not None and self.selector.orderless and not (len(constants) or adjusts):
            result = self._built_in(training, min(k, len(columns)), seed)[columns]
        elif output is not None:
            result = self._built_in(training.of_columns(columns), min(k, len(columns)), seed)
        else:
            output, result = self._plug_in(training, k, seed)
            if output in ("weights", "support"):
                result = result[columns]
            else:
                return _of_plug_in(output, result, shuffled, usable, k)
        chosen = widened(_as_selection(output, result, k), columns, constants)
        if output in ("weights", "ranking", "picks"):
            chosen = replace(chosen, features=np.append(chosen.features, constants)[:k])
        return chosen

    def _visible(self, training: Training) -> Training:
        """The rows that the selector may use, and class codes without gaps."""
        labelled = training.target.labelled
        if self.supervised and not self.selector.unlabelled and not labelled.all():
            training = training.of_rows(labelled)
        target = as_seen_by(self.selector.targets, training.target)
        if self.supervised and not target.can_train_on(np.arange(len(target.y))):
            raise DataError(
                f"the training rows have {target.too_little}, so there is nothing to select by."
            )
        target = target.without_absent_classes()
        absent = [name for name in training.classes if name not in target.classes]
        return replace(
            training,
            y=target.y,
            classes=target.classes,
            horizon=target.horizon,
            absent=(*training.absent, *absent),
        )

    def _built_in(self, training: Training, k: int, seed: int) -> Any:
        aware = {"categorical", "training"} & {*self.selector.parameters.supplied}
        covariates = training.covariates if self._takes_residuals else None
        takes_codes = aware or self.selector.blind or not training.categorical.any()
        if takes_codes and covariates is None:
            return self._call(training, k, seed)
        X = dense(training.X)
        encoded, origin = one_hot(X, training.categorical)
        if covariates is not None:
            encoded = adjusted(encoded, covariates)
            varies = _varies(encoded)  # the covariates may explain one level of several
            encoded, origin = encoded[:, varies], origin[varies]
            training = replace(training, categorical=np.full(X.shape[1], False))
        # Ask for more, so that k remain once each feature's levels are merged. Only a nested
        # selector's first picks stay the same when it is asked for more.
        spare = len(origin) - X.shape[1] if self.nested else 0
        result = self._call(replace(training.of_columns(origin), X=encoded), k + spare, seed)
        return _merged_levels(self.selector.output, result, origin)

    @property
    def _takes_residuals(self) -> bool:
        """Not if it ignores the values, or if it or its members allow for covariates."""
        own = self.selector
        return not (
            own.blind or own.output == "selection" or "covariates" in own.parameters.supplied
        )

    def _plug_in(self, training: Training, k: int, seed: int) -> tuple[Output, Any]:
        """It sees every column, in the dataset's order unless the study perturbs that."""
        if training.covariates is not None:
            training = _adjusted_in_place(training, training.covariates)
        seen: Integers = np.argsort(training.columns)
        if training.shuffle_columns:
            seen = permutation(len(seen), seed)
        returned = self._call(training.of_columns(seen), k, seed)
        output, result = read_output(returned, training.feature_names[seen], self.selector.name)
        if output == "groups":
            return output, [seen[members] for members in result]
        if result.dtype.kind == "i":  # column indices
            return output, seen[result]
        return output, result[np.argsort(seen)]

    def _call(self, training: Training, k: int, seed: int) -> Any:
        if not self.selector.sparse:
            training = replace(training, X=np.ascontiguousarray(dense(training.X)))
        available = vars(training) | {"k": k, "training": training, "target": training.target}
        supplied = {
            name: derive_rng(seed, self.selector.name) if name == "rng" else available[name]
            for name in self.selector.parameters.supplied
        }
        X = self._in_safe_units(training.X)
        passes_on = self.selector.output == "selection"
        if passes_on and training.covariates is not None and not self.selector.sparse:
            X = np.where(training.categorical, X, adjusted(X, training.covariates))
        return self.selector.function(X, training.y.copy(), **supplied, **self.params)

    def _in_safe_units(self, X: Any) -> Any:
        if self.selector.is_plugin or self.selector.blind:
            return X
        if self.depends_on_units:
            check_squares(X, self.selector.name)
            return X
        return in_ordinary_units(X)


def _varies(X: Any) -> Mask:
    if not isinstance(X, np.ndarray):
        return np.ravel(dense(X.min(axis=0)) < dense(X.max(axis=0)))
    varies = (X[:4] != X[0]).any(axis=0)  # a few rows settle most columns
    rest = X[:, ~varies]
    varies[~varies] = (rest != rest[0]).any(axis=0)
    return varies


def _adds_to_covariates(training: Training) -> Mask:
    assert training.covariates is not None
    adds = ~explained(training.X, training.categorical, training.covariates)
    if not adds.any():
        raise DataError(
            "the covariates wholly explain every feature in the training rows. Use fewer "
            "covariates, or more rows."
        )
    return adds


def _adjusted_in_place(training: Training, covariates: Matrix) -> Training:
    """Residuals, column for column. Codes for over two categories have none, and stay codes."""
    X = dense(training.X)
    coded = training.categorical.copy()
    coded[coded] = [len(np.unique(column)) > 2 for column in X[:, coded].T]
    return replace(training, X=np.where(coded, X, adjusted(X, covariates)), categorical=coded)


def _as_selection(output: Output, result: Any, k: int) -> Selection:
    if output == "selection":
        return result
    if output == "groups":
        features = np.array([members[0] for members in result[:k]], dtype=np.int64)
        return Selection(features=features, groups=tuple(result[:k]))
    if output in ("subset", "picks", "ranking"):
        order: Integers = np.asarray(result, dtype=np.int64)
        return Selection(features=order[:k], ranking=order if output == "ranking" else None)
    if np.isnan(result).all():
        raise DataError("the selector gave every feature a weight of NaN. Check the labels.")
    order = descending(result)
    if output == "support":
        return Selection(features=order[result[order] > 0][:k], weights=result)
    return Selection(features=order[:k], ranking=order, weights=result)


def _of_plug_in(output: Output, result: Any, shuffled: Integers, usable: Mask, k: int) -> Selection:
    """The selection from a plug-in's subset or groups. Any constant columns go last."""
    if output == "groups":
        return _as_selection(output, sorted(result, key=lambda members: not usable[members[0]]), k)
    if result.dtype == np.bool_:
        result = shuffled[result[shuffled]]
    return Selection(features=result[np.argsort(~usable[result], kind="stable")][:k])


def _merged_levels(output: Output | None, result: Any, origin: Integers) -> Any:
    """Turn a result on one-hot columns into one on features, each judged by its best level."""
    if output in ("weights", "support"):
        return best_level(result, origin)
    taken: set[int] = set()

    def unseen(columns: Any) -> Integers:
        fresh = [each for each in dict.fromkeys(origin[columns].tolist()) if each not in taken]
        taken.update(fresh)
        return np.array(fresh, dtype=np.int64)

    if output == "groups":
        return [members for members in map(unseen, result) if len(members)]
    return unseen(np.asarray(result, dtype=np.int64))
