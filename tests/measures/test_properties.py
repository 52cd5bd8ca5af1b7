"""Each claimed property holds in every small world tried, and each denied one fails in some."""

from collections import defaultdict
from functools import cache
from itertools import combinations, pairwise, permutations, product
from pathlib import Path

import numpy as np
import pytest

import fsdask
from fsdask.measures import MEASURES, Features, OneSelection, SelectionList
from fsdask.measures.base import Properties
from fsdask.report.reference.measures_page import page

BUILT_IN = list(MEASURES)
TOLERANCE = 1e-9


def settings(measure, p):
    """What may be known of p features. With data, they are alike to various degrees."""
    for seed in range(4 if measure.needs_data else 1):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(12, 2)) @ rng.normal(size=(2, p)) + 0.15 * rng.normal(size=(12, p))
        yield Features(p, X)
    if "threshold" in measure.parameters.names:  # a chain, in which only neighbours are alike
        yield Features(p, similarity=np.eye(p) + 0.95 * (np.eye(p, k=1) + np.eye(p, k=-1)))


def on_slots(measure, runs, slots):
    """A value for each row of rising indices into the runs."""
    if measure.pairwise:
        return measure.compute(runs, *slots.T)
    return measure.compute(runs, (slots[:, :, None] == np.arange(len(runs))).any(axis=1))


def world(measure, features, collections):
    """The measure's value for each collection of sets where it is defined, higher for better."""
    sets, m = sorted({each for own in collections for each in own}), len(collections[0])
    runs = SelectionList([OneSelection(np.array(each, dtype=int)) for each in sets] * m, features)
    slots = np.array([[sets.index(each) for each in own] for own in collections])
    slots += len(sets) * np.arange(m)
    values = on_slots(measure, runs, slots)
    low, high = measure.bounds
    assert not (values < low - TOLERANCE).any()
    assert not (values > high + TOLERANCE).any()
    sign = 1 if measure.higher_is_better else -1
    return {own: sign * v for own, v in zip(collections, values, strict=True) if not np.isnan(v)}


def breaks_monotony(values):
    by_sizes = defaultdict(lambda: defaultdict(list))
    for own, value in values.items():
        overlap = sum(len({*a} & {*b}) for a, b in combinations(own, 2))
        by_sizes[tuple(map(len, own))][overlap].append(value)
    return any(
        max(levels[less]) > min(levels[more]) - TOLERANCE
        for levels in by_sizes.values()
        for less, more in pairwise(sorted(levels))
    )


def counter_examples_of_sets(measure):
    found, unequal_defined = set(), False
    for p, m in [(4, 2), (5, 2)] if measure.pairwise else [(5, 2), (4, 3)]:
        sets = [each for size in range(p + 1) for each in combinations(range(p), size)]
        for features in settings(measure, p):
            values = world(measure, features, list(product(sets, repeat=m)))
            best, worst = max(values.values()), min(values.values())
            by_sizes = defaultdict(list)
            for own, value in values.items():
                sizes, union = tuple(map(len, own)), {f for each in own for f in each}
                identical = len(set(own)) == 1
                unequal_defined |= len(set(sizes)) > 1
                if (measure.pairwise or len(set(sizes)) == 1) and min(sizes) > 0 and max(sizes) < p:
                    by_sizes[sizes].append(value)
                if abs(values.get(own[::-1], np.inf) - value) > TOLERANCE:
                    found.add("symmetric")
                if identical != (value > best - TOLERANCE):
                    found.add("identical_best" if identical else "only_identical_best")
                if all(sizes) and len(union) == sum(sizes) and value > worst + TOLERANCE:
                    found.add("disjoint_worst")
            if np.ptp([np.mean(each) for each in by_sizes.values()]) > TOLERANCE:
                found.add("chance_corrected")
            if breaks_monotony(values):
                found.add("monotone")
    if not measure.pairwise:  # some measures of frequency first go wrong with four runs
        pairs, rng = list(combinations(range(6), 2)), np.random.default_rng(0)
        sample = [tuple(pairs[i] for i in own) for own in rng.integers(15, size=(600, 4))]
        if breaks_monotony(world(measure, next(settings(measure, 6)), sample)):
            found.add("monotone")
    return found if unequal_defined else found | {"unequal_sizes"}


def counter_examples_of_vectors(measure):
    found, means, sign = set(), [], 1 if measure.higher_is_better else -1
    for p, k in [(4, 2), (4, 4), (6, 6)]:
        orders = list(permutations(range(1, p + 1)))
        x, rescaled = orders[0], [tuple(range(2, 2 * p + 1, 2))] * (measure.input == "weights")
        every = orders + rescaled
        runs = SelectionList(
            [OneSelection(np.arange(0), vector=np.array(y)) for y in every * 2], Features(p), k
        )
        first, each = np.zeros(len(every), dtype=int), np.arange(len(every))
        raw = on_slots(measure, runs, np.column_stack([first, each + len(every)]))
        assert measure.bounds[0] <= raw.min() <= raw.max() <= measure.bounds[1]
        values = dict(zip(every, sign * raw, strict=True))
        means.append(np.mean([values[y] for y in orders]))
        if not np.allclose(
            raw, on_slots(measure, runs, np.column_stack([each, first + len(every)]))
        ):
            found.add("symmetric")
        if values[x] < max(values.values()) - TOLERANCE:
            found.add("identical_best")
        if sum(value > values[x] - TOLERANCE for value in values.values()) > 1:
            found.add("only_identical_best")
        if values[x[::-1]] > min(values.values()) + TOLERANCE:
            found.add("disjoint_worst")
        for y, rank in product(orders, range(1, p)):
            if y.index(rank) > y.index(rank + 1):  # neighbours that x has the other way round
                agreeing = tuple({rank: rank + 1, rank + 1: rank}.get(r, r) for r in y)
                if values[agreeing] < values[y] - TOLERANCE:
                    found.add("monotone")
    return found | ({"chance_corrected"} if np.ptp(means) > TOLERANCE else set())


def extreme(measure, p):
    """The largest size of value among a few hard cases on p features."""
    options = {"k": p} if measure.uses_k else {}
    if measure.input in ("ranks", "weights"):
        return abs(fsdask.stability(measure.name, [range(1, p + 1), range(p, 0, -1)], **options))
    if "threshold" in measure.parameters.names:
        options["similarity"] = np.ones((p, p))  # all alike, but for the two that are selected
        options["similarity"][[0, 1], [1, 0]] = 0
        return abs(fsdask.stability(measure.name, [[0], [1]], **options))
    if measure.needs_data:
        options["X"] = np.random.default_rng(0).normal(size=(12, p))
    hard = [[0], range(1, p)], [[feature] for feature in range(p)]
    values = [fsdask.stability(measure.name, runs, n_features=p, **options) for runs in hard]
    return np.nanmax(np.abs(values))


@cache
def counter_examples(name):
    measure = MEASURES[name]
    of_vectors = measure.input in ("ranks", "weights")
    found = (counter_examples_of_vectors if of_vectors else counter_examples_of_sets)(measure)
    return found | ({"bounded"} if extreme(measure, 64) > extreme(measure, 8) + 2 else set())


@pytest.mark.parametrize("name", BUILT_IN)
def test_declared_properties(name):
    measure, found = MEASURES[name], counter_examples(name)
    observed = {each: "N" if each in found else "Y" for each in Properties._fields}
    if observed["identical_best"] == "Y" and "only_identical_best" in found:
        observed["identical_best"] = "Y*"
    declared = {each: has for each, has in measure.properties._asdict().items() if has != "-"}
    assert {each: observed[each] for each in declared} == declared
    assert np.isfinite(measure.bounds).all() == (measure.properties.bounded == "Y")


def test_the_reference_page_is_current():
    written = (Path(__file__).parents[2] / "docs/reference/measures.md").read_text(encoding="utf-8")
    assert written == page(), "run 'make docs'"
    assert all(f"### `{name}`\n" in written for name in BUILT_IN)
