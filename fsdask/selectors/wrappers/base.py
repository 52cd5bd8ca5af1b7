"""What all wrappers share. A wrapper is a search × a criterion × a stopping rule."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fsdask.arrays import Integers, Labels, Matrix
from fsdask.errors import StudyError, unknown_name
from fsdask.kernels.discretise import Discretisation
from fsdask.metrics import METRICS
from fsdask.parameters import Count, NonNegative
from fsdask.selectors.base import Function, Settings, Shape, Training, selector
from fsdask.selectors.core.members import OneClassifier
from fsdask.selectors.filters.information import Bins, validate_bins
from fsdask.selectors.wrappers import criteria
from fsdask.targets import Target

Subset = tuple[int, ...]
# The keys that only some criteria use.
_USED_BY = {
    "metric": ("cross_validation",),
    "positive": ("cross_validation",),
    "folds": ("cross_validation",),
    "discretise": ("consistency", "cfs"),
    "bins": ("consistency", "cfs"),
}
_MOST_REMEMBERED = 20_000


class Search:
    """What a search may use: the criterion, the stopping rule, the sizes and a random generator."""

    def __init__(
        self,
        training: Training,
        k: int,
        rng: np.random.Generator,
        *,
        criterion: criteria.Name = "cross_validation",
        classifier: OneClassifier = "1nn",
        metric: str = "accuracy",
        positive: str | int | None = None,
        folds: Annotated[int, Field(ge=2)] = 3,
        discretise: Discretisation = "mdl",
        bins: Bins = 5,
        patience: Count | None = None,
        tolerance: NonNegative = 0.0,
        budget: Count = 200_000,
    ) -> None:
        self.n_features, self.k, self.rng = training.X.shape[1], k, rng
        self._patience, self._tolerance = patience, tolerance
        if criterion == "cross_validation":
            seed = int(rng.integers(2**60))
            self._criterion = criteria.cross_validation(
                training, classifier.classifier, metric, positive, folds, seed
            )
        elif criterion == "mahalanobis":
            self._criterion = criteria.mahalanobis(training)
        else:
            self._criterion = getattr(criteria, criterion)(training, discretise, bins)
        self._remembered = functools.lru_cache(_MOST_REMEMBERED)(self._judge)

    @property
    def can_stop(self) -> bool:
        return self._patience is not None

    def merit(self, subset: Iterable[int]) -> float:
        return self._remembered(np.sort(np.fromiter(subset, np.int32)).tobytes())

    def _judge(self, packed: bytes) -> float:
        value = self._criterion(np.frombuffer(packed, np.int32))
        # Rounding lets ties fall to the column shuffle, and not to the order of a sum.
        return -math.inf if math.isnan(value) else float(f"{value:.11e}")

    def stop(
        self, steps: Iterable[Subset], growing: bool = False, ties_win: bool = False
    ) -> Subset:
        """Follow a search step by step, and return the subset that the stopping rule takes.

        With no patience that is the last. Otherwise it is the best, once so many steps in a row
        have not beaten it. A `growing` search also stops when its best has k features.
        """
        best: Subset = ()
        highest = -math.inf
        waited = 0
        for subset in steps:
            merit = self.merit(subset)
            if ties_win:
                better = merit >= highest - self._tolerance
            else:
                better = merit > highest + self._tolerance
            if self._patience is None or better or not best:
                best = subset
                highest = max(highest, merit)
                waited = 0
                if growing and len(best) >= self.k:
                    break
            else:
                waited += 1
                if waited >= self._patience:
                    break
        return best

    def best_first(self, subset: Iterable[int]) -> Subset:
        """Order a subset by the merit that each of its features has alone."""
        return tuple(sorted(sorted(subset), key=lambda feature: -self.merit([feature])))


def wrapper(
    cost: Callable[[Settings, int, int], int],
    defaults: Settings | None = None,
    *,
    needs_monotone_criterion: bool = False,
    **traits: Any,
) -> Callable[[Function], Function]:
    """Declare a search as a selector, with the parameters of `Search` beside its own.

    `cost` is the most subsets that it judges, given the settings, p and k. `defaults` replaces
    defaults of `Search`; None as a value removes the parameter.
    """
    changed = dict(defaults or {})
    shared = [
        each.replace(default=changed.get(name, each.default))
        for name, each in inspect.signature(Search).parameters.items()
        if each.kind is each.KEYWORD_ONLY and changed.get(name, "kept") is not None
    ]

    def declare(search: Any) -> Any:
        own = list(inspect.signature(search).parameters.values())[1:]

        def run(
            X: Matrix, y: Labels, *, training: Training, k: int, rng: Any, **params: Any
        ) -> Integers:
            common = {each.name: params.pop(each.name, each.default) for each in shared}
            return np.array(search(Search(training, k, rng, **common), **params), dtype=np.int64)

        leading = list(inspect.signature(run).parameters.values())[:-1]
        copied = ("__module__", "__name__", "__qualname__", "__doc__")
        whole: Any = functools.update_wrapper(run, search, copied)
        whole.__signature__ = inspect.Signature([*leading, *own, *shared])
        return selector(
            family="wrapper",
            validate=functools.partial(_validate, needs_monotone_criterion),
            check_target=check_positive,
            check_size=functools.partial(_check_budget, search.__name__, cost),
            **traits,
        )(whole)

    return declare


def _validate(needs_monotone_criterion: bool, settings: Settings) -> None:
    criterion = settings["criterion"]
    if needs_monotone_criterion and criterion not in criteria.MONOTONE:
        raise StudyError(
            f"criterion = {criterion!r} can fall when a feature is added, so branch and bound "
            "could prune the best subset. Use 'mahalanobis' or 'consistency', or 'exhaustive'."
        )
    usual = inspect.signature(Search).parameters
    unused = [key for key, users in _USED_BY.items() if criterion not in users]
    given = [key for key in unused if settings.get(key, usual[key].default) != usual[key].default]
    classifier = settings.get("classifier")
    if criterion != "cross_validation" and classifier and classifier.description != "1nn":
        given.append("classifier")
    for key in given:
        raise StudyError(f"{key!r} does not apply to criterion = {criterion!r}. Remove it.")
    validate_bins(settings)
    validate_metric(settings)
    if settings.get("tolerance") and settings["patience"] is None:
        raise StudyError("'tolerance' is for the stopping rule. Set 'patience' too.")


def validate_metric(settings: Settings) -> None:
    scores = [each.name for each in METRICS.values() if not each.of_clusters]
    metric = settings.get("metric", "accuracy")
    if metric not in scores:
        raise StudyError(unknown_name("metric", metric, scores))
    if METRICS[metric].ideal is not None:
        raise StudyError(f"{metric} cannot put models in order. Use brier.")
    if settings.get("positive") is not None and not METRICS[metric].per_class:
        raise StudyError(f"{metric} treats all classes alike. Remove 'positive'.")


def check_positive(settings: Settings, target: Target, dataset_positive: str | None) -> None:
    """Check the search's `positive` against a dataset's classes and its own positive class."""
    metric = settings.get("metric", "accuracy")
    positive = settings.get("positive")
    if positive is not None and str(positive) not in target.classes:
        raise StudyError(unknown_name("positive class", positive, target.classes))
    if positive is None and dataset_positive is not None and METRICS[metric].per_class:
        raise StudyError(
            f"the search needs its own positive class for {metric}, as that decides what it "
            f'selects. Add positive = "{dataset_positive}" to its params.'
        )


def _check_budget(
    name: str, cost: Callable[[Settings, int, int], int], settings: Settings, shape: Shape, k: int
) -> None:
    p = shape.n_features
    count = cost(settings, p, k)
    if count > settings["budget"]:
        shown = f"{count:,}" if count < 10**12 else f"about 10^{int(math.log10(count))}"
        raise StudyError(
            f"{name} may judge {shown} subsets to choose {k} of {p:,} features, and its budget is "
            f'{settings["budget"]:,}. Put a filter before it, with selector = "chain" and params = '
            f'{{ steps = [{{ selector = "f_statistic", k = 20 }}, "{name}"] }}; or raise `budget`.'
        )
