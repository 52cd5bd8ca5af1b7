"""The searches of the wrappers. Each is written once, for any criterion and stopping rule."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated

from pydantic import Field

from fsdask.parameters import Count, Positive, Share
from fsdask.selectors.base import Settings
from fsdask.selectors.wrappers.base import Search, Subset, wrapper

_WHOLE = {"patience": None, "tolerance": None}  # an exact search has no stopping rule


def _growing_cost(settings: Settings, p: int, k: int) -> int:
    steps = min(p, k + (settings["patience"] or 1) - 1)
    return settings.get("width", 1) * (steps * p - steps * (steps - 1) // 2)


def _shrinking_cost(settings: Settings, p: int, k: int) -> int:
    return p * (p + 1) // 2


def _two_way_cost(settings: Settings, p: int, k: int) -> int:
    return 2 * _growing_cost(settings, p, k)


def _every_subset(settings: Settings, p: int, k: int) -> int:
    return math.comb(p, k)


def _stepping_cost(settings: Settings, p: int, k: int) -> int:
    return settings["steps"] + k + 1


def _breeding_cost(settings: Settings, p: int, k: int) -> int:
    return settings["population"] * (settings["generations"] + 1) + k


def _has_patience(settings: Settings) -> bool:
    return settings["patience"] is not None


@wrapper(_growing_cost, output="subset", chooses_own_size=_has_patience, cite="Whitney 1971")
def forward(search: Search) -> Subset:
    """Starts with no features, and at each step adds the one that helps most."""
    return search.stop(_beam(search, 1), growing=True)


@wrapper(
    _shrinking_cost, output="subset", chooses_own_size=_has_patience, cite="Marill and Green 1963"
)
def backward(search: Search) -> Subset:
    """Starts with all features, and at each step drops the one that is missed least.

    The feature that goes last ranks first. With `patience`, it selects at most the smallest subset
    on the way that scored as well as any larger one.
    """
    path = [tuple(range(search.n_features))]
    while len(path[-1]) > 1:
        path.append(_without_worst(search, path[-1], path[-1]))
    order = tuple(dict.fromkeys(feature for subset in reversed(path) for feature in subset))
    return order[: len(search.stop(path, ties_win=True))] if search.can_stop else order


@wrapper(_two_way_cost, output="subset", chooses_own_size=_has_patience)
def bidirectional(search: Search) -> Subset:
    """Alternates between a forward step and a backward step.

    The forward search never adds a feature that the backward search has dropped, and the backward
    search never drops one that has been added. The added features are selected. The two searches
    meet when half of the features have been added.
    """

    def steps() -> Iterator[Subset]:
        added: Subset = ()
        left = tuple(range(search.n_features))
        while len(added) < len(left):
            undecided = [feature for feature in left if feature not in added]
            added = max(((*added, feature) for feature in undecided), key=search.merit)
            yield added
            undecided.remove(added[-1])
            if undecided:
                left = _without_worst(search, left, tuple(undecided))

    return search.stop(steps(), growing=True)


@wrapper(_growing_cost, output="subset", nested=False)
def beam(search: Search, *, width: Count = 5) -> Subset:
    """A forward search that keeps the `width` best subsets of each size."""
    return search.stop(_beam(search, width, search.k))


def _beam(search: Search, width: int, most: int | None = None) -> Iterator[Subset]:
    kept: list[Subset] = [()]
    for _ in range(most or search.n_features):
        grown: dict[frozenset[int], Subset] = {}
        for subset in kept:
            for feature in range(search.n_features):
                if feature not in subset:
                    grown.setdefault(frozenset((*subset, feature)), (*subset, feature))
        kept = sorted(grown.values(), key=lambda subset: -search.merit(subset))[:width]
        yield kept[0]


def _without_worst(search: Search, subset: Subset, removable: Subset) -> Subset:
    return max((tuple(f for f in subset if f != gone) for gone in removable), key=search.merit)


@wrapper(_every_subset, _WHOLE, output="subset", nested=False)
def exhaustive(search: Search) -> Subset:
    """Tries every subset of k features, and selects the best."""
    return search.best_first(
        max(combinations(range(search.n_features), search.k), key=search.merit)
    )


@wrapper(
    _every_subset,
    _WHOLE
    | {"criterion": "mahalanobis"}
    | dict.fromkeys(("classifier", "metric", "positive", "folds")),
    output="subset",
    nested=False,
    needs_monotone_criterion=True,
    cite="Narendra and Fukunaga 1977",
)
def branch_and_bound(search: Search) -> Subset:
    """Finds the best subset of k features without trying them all.

    If a larger set scores no better than the best subset so far, all its subsets are skipped. This
    is safe only if adding a feature never lowers the score, so the criterion must be `mahalanobis`
    or `consistency`. How much will be skipped is not known in advance, so every subset counts
    against the `budget`.
    """
    order, k = search.best_first(range(search.n_features)), search.k
    best = order[:k]
    branches: list[tuple[Subset, int]] = [((), 0)]  # those taken, and the next to decide on
    while branches:
        taken, at = branches.pop()
        widest = taken if len(taken) == k else taken + order[at:]
        if search.merit(widest) <= search.merit(best):
            continue
        if len(widest) == k:
            best = widest
        else:
            branches += [(taken, at + 1), ((*taken, order[at]), at + 1)]
    return search.best_first(best)


@wrapper(_stepping_cost, output="subset", nested=False, cite="Skalak 1994")
def hill_climbing(search: Search, *, steps: Count = 1000) -> Subset:
    """Starts with k random features, and tries swapping one of them for another.

    It tries `steps` random swaps, and keeps each swap that does not lower the score.
    """
    return search.best_first(search.stop(_walk(search, [0.0] * steps)))


@wrapper(_stepping_cost, output="subset", nested=False, cite="Kirkpatrick, Gelatt and Vecchi 1983")
def simulated_annealing(
    search: Search, *, steps: Count = 1000, temperature: Positive = 0.05
) -> Subset:
    """Works like `hill_climbing`, but sometimes keeps a swap that lowers the score.

    A swap that loses d is kept with probability exp(−d/T). T starts at `temperature`, which is in
    the units of the score, and falls geometrically to a hundredth of that. The best subset seen is
    selected.
    """
    cooling = [temperature * 0.01 ** (step / steps) for step in range(steps)]
    return search.best_first(search.stop(_walk(search, cooling)))


def _walk(search: Search, temperatures: list[float]) -> Iterator[Subset]:
    """The best subset so far, at each step."""
    best = current = _random_subset(search)
    for temperature in temperatures:
        tried = _swapped(search, current)
        allowed = temperature * search.rng.exponential()
        if search.merit(tried) >= search.merit(current) - allowed:
            current = tried
        best = max(current, best, key=search.merit)
        yield best


@wrapper(_breeding_cost, output="subset", nested=False, cite="Siedlecki and Sklansky 1989")
def genetic(
    search: Search,
    *,
    population: Annotated[int, Field(ge=2)] = 30,
    generations: Count = 30,
    mutation: Share = 0.5,
) -> Subset:
    """Evolves a population of subsets of k features, over several `generations`.

    The best subset always survives. To choose a parent, two subsets are drawn at random and the
    better is taken. A child gets the features that both parents have, and is filled up at random
    from their other features. With probability `mutation`, one feature is then swapped.
    """
    rng = search.rng

    def child(subsets: list[Subset]) -> Subset:
        one, other = (
            set(max((subsets[at] for at in pair), key=search.merit))
            for pair in rng.integers(len(subsets), size=(2, 2))
        )
        drawn = rng.permutation(sorted(one ^ other))[: search.k - len(one & other)].tolist()
        genes = (*sorted(one & other), *drawn)
        return _swapped(search, genes) if rng.random() < mutation else genes

    def steps() -> Iterator[Subset]:
        subsets = [_random_subset(search) for _ in range(population)]
        for _ in range(generations):
            best = max(subsets, key=search.merit)
            subsets = [best, *(child(subsets) for _ in range(population - 1))]
            yield max(subsets, key=search.merit)

    return search.best_first(search.stop(steps()))


def _random_subset(search: Search) -> Subset:
    return tuple(search.rng.choice(search.n_features, search.k, replace=False).tolist())


def _swapped(search: Search, subset: Subset) -> Subset:
    """The subset with one random feature replaced by a random one from outside it."""
    if len(subset) == search.n_features:
        return subset
    newcomer = int(search.rng.integers(search.n_features - len(subset)))
    for feature in sorted(subset):
        newcomer += feature <= newcomer
    out = search.rng.integers(len(subset))
    return (*subset[:out], newcomer, *subset[out + 1 :])
