"""The `Model` class, the kinds of model, and the decorators that declare a built-in one.

A model is two functions. The first takes the training rows and returns a state. The second takes
that state and any rows, and predicts. A built-in's state holds only arrays and finite numbers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Labels, Matrix, State
from fsdask.errors import StudyError
from fsdask.models.scaling import column_bounds
from fsdask.parameters import Parameters
from fsdask.registry import Registry
from fsdask.seeds import derive_seed
from fsdask.user_code.pickling import Portable

Fit = Callable[..., State]
Apply = Callable[[State, Matrix], tuple[Labels, Floats]]


@dataclass(frozen=True, kw_only=True)
class ModelKind:
    """A method such as svm, before its parameters are fixed."""

    name: str
    fit_function: Fit
    apply_function: Apply
    parameters: Parameters
    version: int | str = 1  # rises only when the definition changes or a wrong result is corrected
    is_user_code: bool = False
    portable: Portable | None = None  # the user's code
    clusters: bool = False
    stores_rows: bool = False  # its state holds the training rows, which may be patients' data

    @property
    def targets(self) -> tuple[str, ...]:
        """The kinds of target that it takes."""
        return ("none",) if self.clusters else ("classes",)

    def validate(self, params: dict[str, Any]) -> None:
        """Refuse parameter values that their annotations do not rule out."""

    def fit(
        self, X: Matrix, y: Labels, classes: Sequence[str], seed: int, params: dict[str, Any]
    ) -> State:
        raise NotImplementedError

    def apply(self, state: State, X: Matrix) -> tuple[Labels, Floats]:
        return self.apply_function(state, X)

    def own_seed(self, seed: int) -> int:
        return derive_seed(seed, self.name) % 2**32


class ClassifierKind(ModelKind):
    """A model that returns a class code for each row, and a score for each row and class.

    Its two functions see only the classes that have training rows, coded 0 to c - 1. The fit
    function takes (X, y), and each of these that it names:

    - `seed`;
    - `bounds`, the least and the greatest training value of each column, also in the state;
    - `code_of`, the code of each class by its name, or None if it has no training row.
    """

    def fit(
        self, X: Matrix, y: Labels, classes: Sequence[str], seed: int, params: dict[str, Any]
    ) -> State:
        [trained] = np.bincount(y).nonzero()
        state = {"n_classes": len(classes), "trained_classes": trained}
        if len(trained) < 2:  # as in an inner fold that tests all of a rare class
            return state
        bounds = column_bounds(X)
        _check_can_scale(X, bounds)

        keywords = dict(params)
        supplied = self.parameters.supplied
        if "seed" in supplied:
            keywords["seed"] = self.own_seed(seed)
        if "bounds" in supplied:
            keywords["bounds"] = bounds
        if "code_of" in supplied:
            code_of = {classes[each]: code for code, each in enumerate(trained.tolist())}
            keywords["code_of"] = dict.fromkeys(classes) | code_of
        codes = y if len(trained) == len(classes) else trained.searchsorted(y)
        return {**state, "bounds": bounds, **self.fit_function(X, codes, **keywords)}

    def apply(self, state: State, X: Matrix) -> tuple[Labels, Floats]:
        trained = state["trained_classes"]
        if len(trained) < 2:
            codes: Labels = np.zeros(len(X), dtype=np.int64)
            scores = np.ones((len(X), 1))
        else:
            _check_can_scale(X, state["bounds"])
            codes, scores = self.apply_function(state, X)
        if len(trained) == state["n_classes"]:
            return codes, scores
        all_scores = np.full((len(X), state["n_classes"]), np.nan)
        all_scores[:, trained] = scores
        return trained[codes], all_scores


def _check_can_scale(X: Matrix, bounds: Matrix) -> None:
    """Refuse values whose distance from a training value is not a finite number."""
    if math.isfinite(np.vdot(X, X)):  # a quick test that all ordinary data passes
        return
    if not np.isfinite(np.ptp(np.concatenate([X, bounds]), axis=0)).all():
        raise ValueError("the values are too large to scale. Divide them by a large number.")


class ClustererKind(ModelKind):
    """A model that returns the cluster of each row, and the rows on the scale that it used.

    Its fit function takes X and `seed`.
    """

    def fit(
        self, X: Matrix, y: Labels, classes: Sequence[str], seed: int, params: dict[str, Any]
    ) -> State:
        return self.fit_function(X, seed=self.own_seed(seed), **params)


MODELS: Registry[ModelKind] = Registry("classifier", StudyError)


def classifier(name: str, *, apply: Apply, **traits: Any) -> Callable[[Fit], Fit]:
    """Declare the fit function of a built-in classifier. See `ClassifierKind`."""

    def declare(fit: Fit) -> Fit:
        parameters = Parameters(fit, leading=2, supplied=("seed", "bounds", "code_of"))
        kind = ClassifierKind(
            name=name, fit_function=fit, apply_function=apply, parameters=parameters, **traits
        )
        MODELS.add(name, kind)
        return fit

    return declare


def clusterer(name: str, *, apply: Apply) -> Callable[[Fit], Fit]:
    """Declare the fit function of a built-in clusterer. See `ClustererKind`."""

    def declare(fit: Fit) -> Fit:
        parameters = Parameters(fit, leading=1, supplied=("seed",))
        kind = ClustererKind(
            name=name, fit_function=fit, apply_function=apply, parameters=parameters, clusters=True
        )
        MODELS.add(name, kind)
        return fit

    return declare


@dataclass(frozen=True)
class Model:
    """A kind of model with fixed parameters."""

    kind: ModelKind
    params: dict[str, Any]

    @classmethod
    def checked(cls, kind: ModelKind, params: dict[str, Any]) -> "Model":
        params = kind.parameters.check(params)
        kind.validate(params)
        return cls(kind, params)

    @property
    def name(self) -> str:
        return self.kind.name

    @property
    def definition(self) -> dict[str, Any]:
        return {"classifier": self.name, "version": self.kind.version, "params": self.params}

    def fit(self, X: Matrix, y: Labels, classes: Sequence[str], seed: int = 0) -> State:
        """Train on X, where y indexes `classes`. A clusterer ignores both of those."""
        return self.kind.fit(X, y, classes, seed, self.params)

    def apply(self, state: State, X: Matrix) -> tuple[Labels, Floats]:
        """Predict the rows of X with a state that `fit` returned.

        A classifier returns class codes, and scores of shape (n_samples, n_classes), which are NaN
        for a class with no training row. A clusterer returns clusters, and X on its own scale.
        """
        return self.kind.apply(state, X)

    def predict(
        self,
        X_train: Matrix,
        y_train: Labels,
        X_test: Matrix,
        classes: Sequence[str],
        seed: int = 0,
    ) -> tuple[Labels, Floats]:
        """`fit` on the training rows, then `apply` to the test rows."""
        return self.apply(self.fit(X_train, y_train, classes, seed), X_test)

    def cluster(self, X_train: Matrix, X_test: Matrix, seed: int) -> tuple[Labels, Matrix]:
        """`predict` for a clusterer, which needs no labels."""
        return self.predict(X_train, np.full(len(X_train), -1), X_test, (), seed)
