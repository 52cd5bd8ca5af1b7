"""The table of features: how often each is selected, what it does, and whether that is chance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from fsdask.analysis.features.correlated_stand_ins import stand_ins
from fsdask.analysis.features.effect_columns import direction_and_size, effects
from fsdask.analysis.features.fdr import LEVEL, false_discovery_rates
from fsdask.analysis.queries.permutation_test import comparable, left_out_notice
from fsdask.archive.published.reader import PublishedReader
from fsdask.archive.published.results_reader import Chosen, ResultsReader
from fsdask.arrays import Floats, Integers, Mask, Texts
from fsdask.errors import QueryError
from fsdask.measures.selections import ranks_from
from fsdask.study.untrained_rows import untrained_notice, untrained_rows

THRESHOLD = 0.7  # the least correlation of a stand-in, unless another is given
MOST_WITH_STAND_INS = 5000  # the rows of the table, from the top


@dataclass(frozen=True, kw_only=True)
class FeatureQuery:
    view: PublishedReader
    dataset: str
    algorithms: list[str]
    k: int
    threshold: float  # the least correlation of a stand-in
    warn: Callable[[str], None]

    @cached_property
    def _indices(self) -> tuple[list[int], int]:
        rows = self.view.indices("algorithm", self.algorithms)
        return rows.tolist(), self.view.indices("k", [self.k]).item()

    def table(self) -> pd.DataFrame:
        view, dataset = self.view, self.dataset
        chosen = self._chosen(view)
        details = view.details(dataset)
        for algorithm, each in zip(self.algorithms, chosen, strict=True):
            if details is None or not len(each.splits):
                raise QueryError(
                    f"{algorithm!r} has no finished split on {dataset!r} at k = {self.k}. "
                    "See 'fsdask status', or ask for another algorithm or k."
                )
            if each.reference is None:
                self.warn(f"the reference of {algorithm!r} on {dataset!r} is pending or failed.")
        assert details is not None
        names, n_features = details.indexes["feature"], details.sizes["feature"]
        frequency = np.zeros(n_features)
        used, of_used = _frequencies(chosen)
        frequency[used] = of_used
        votes = np.zeros(n_features, dtype=np.int64)
        for each in chosen:
            votes[[] if each.reference is None else each.reference] += 1
        reference = 2 * votes > len(chosen)
        rank = np.median(
            [self._ranks(*each, n_features) for each in zip(self.algorithms, chosen, strict=True)],
            axis=0,
        )
        direction, effect, why_raw = self._effects(details)
        cautions = list(self._cautions(chosen))
        untrained = self._untrained_rows(details)
        if len(untrained):
            cautions.append(
                f"The reference is selected on all samples, including the {len(untrained)} that "
                "no split trains on."
            )
            self.warn(untrained_notice(dataset, details["sample"].to_numpy(), untrained))
        if why_raw:
            cautions.append("Effects and directions are of the raw values, before preprocessing.")
            self.warn(
                f"the effects and directions of {dataset!r} are of the raw values, before "
                f"preprocessing, and may differ from what the selectors saw. {why_raw}"
            )
        order = np.lexsort((rank, ~reference, -frequency))
        wanted = order[(reference | (frequency > 0))[order]][:MOST_WITH_STAND_INS]
        others, group_frequency = self._stand_ins(details, chosen, wanted, frequency)
        columns = {
            "reference": reference,
            "frequency": frequency,
            "median_rank": np.where(np.isinf(rank), np.nan, rank),
            "direction": direction,
            "effect": effect,
            "stand_ins": others,
            "group_frequency": group_frequency,
        }
        if permuted := self._permuted():
            columns["fdr"] = false_discovery_rates(
                frequency, [_frequencies(each)[1] for each in permuted]
            )
        table = pd.DataFrame(columns, pd.Index(names, name="feature")).take(order)
        verdict = self._verdict(table, chosen, permuted, bool(details.sizes["class_name"]))
        table.attrs = {
            "verdict": " ".join([verdict, *cautions]),
            "k": self.k,
            "n_splits": min(len(each.splits) for each in chosen),
            "n_permutations": len(permuted),
        }
        return table

    def _chosen(self, reader: ResultsReader) -> list[Chosen]:
        rows, column = self._indices
        return [reader.chosen(self.dataset, row, column, self.k) for row in rows]

    def _ranks(self, algorithm: str, chosen: Chosen, n_features: int) -> Floats:
        """Medians over the splits. With no full ranking, what is not selected ranks at infinity."""

        def of_rankings() -> Floats:
            rankings = self.view.vectors(self.dataset, algorithm, "ranking")
            if not all(place in rankings for place in chosen.places):
                return np.empty(0)
            return np.median([ranks_from(rankings[place]) for place in chosen.places], axis=0)

        key = "median ranks", self.dataset, algorithm, *chosen.places
        if len(medians := self.view.memory.get(key, of_rankings, lambda each: each.nbytes)):
            return medians
        rows, positions = np.nonzero(chosen.splits >= 0)
        used, columns = np.unique(chosen.splits[rows, positions], return_inverse=True)
        ranks = np.full((len(chosen.splits), len(used)), np.inf)
        ranks[rows, columns] = positions + 1
        medians = np.full(n_features, np.inf)
        medians[used] = np.median(ranks, axis=0)
        return medians

    def _effects(self, details: xr.Dataset) -> tuple[Texts, Floats, str]:
        """Directions and sizes, and if they are not of what the selectors saw, why not."""
        view, dataset = self.view, self.dataset

        def compute() -> tuple[Texts, Floats, str]:
            classes, positive = details["class_name"].to_numpy().tolist(), view.positive(dataset)
            why_raw = ""
            if classes and view.is_preprocessed(dataset):
                stored = view.effects(dataset)
                if stored is None:
                    why_raw = "The archive has no others; running the study again adds them."
                elif stored.effect is None or stored.of_class is None:
                    why_raw = f"Measuring them failed ({stored.error}); --retry-failed tries again."
                else:
                    return *direction_and_size(
                        stored.effect, stored.of_class, classes, positive
                    ), ""
            y, categorical = details["y"].to_numpy(), details["categorical"].to_numpy()
            return *effects(view.data(dataset), y, categorical, classes, positive), why_raw

        return view.memory.get(("effects", dataset), compute, lambda each: 2 * each[1].nbytes)

    def _untrained_rows(self, details: xr.Dataset) -> Integers:
        def find() -> Integers:
            by_repeat = (each.to_numpy() for each in details["train_rows"])
            return untrained_rows(details.sizes["sample"], (rows[rows >= 0] for rows in by_repeat))

        return self.view.memory.get(("untrained", self.dataset), find, lambda rows: rows.nbytes)

    def _stand_ins(
        self, details: xr.Dataset, chosen: list[Chosen], wanted: Integers, frequency: Floats
    ) -> tuple[Any, Floats]:
        splits = np.vstack([each.splits for each in chosen])
        rows, positions = np.nonzero(splits >= 0)
        matrix = sparse.csc_array(
            (np.ones(len(rows)), (rows, splits[rows, positions])), (len(splits), len(frequency))
        )
        names, categorical = (
            details.indexes["feature"].to_numpy(),
            details["categorical"].to_numpy(),
        )
        others, together = np.empty(len(frequency), dtype=object), frequency.copy()
        others.fill(())
        for feature, columns, of_group in stand_ins(
            self.view.data(self.dataset),
            categorical,
            matrix,
            _weights(chosen),
            wanted,
            self.threshold,
        ):
            others[feature], together[feature] = tuple(names[columns]), round(of_group, 12)
        return others, together

    def _permuted(self) -> list[list[Chosen]]:
        """By permutation, then algorithm."""
        permutations = list(comparable(self.view, self.dataset, self.algorithms, [self.k]))
        fair = [permuted for permuted, same in permutations if same.all()]
        if len(fair) < len(permutations):
            self.warn(left_out_notice([self.dataset]))
        return [own for own in map(self._chosen, fair) if all(len(each.splits) for each in own)]

    def _verdict(
        self, table: pd.DataFrame, chosen: list[Chosen], permuted: list[list[Chosen]], labels: bool
    ) -> str:
        who = (
            self.algorithms[0] if len(chosen) == 1 else f"the consensus of {len(chosen)} algorithms"
        )
        case = f"{who} on {self.dataset} at k = {self.k}"
        if not permuted and self.view.permutations(self.dataset):
            return (
                f"No permutation has the same splits finished, so it is not known whether {case} "
                "beats chance. Run the study, with its permutations, to the end."
            )
        if not permuted:
            why = "No permutations are stored" if labels else "There are no labels to permute"
            remedy = " Add permutations = 20 to the study to find out." if labels else ""
            return f"{why}, so it is not known whether {case} beats chance.{remedy}"
        if all(_same_references(chosen, each) for each in permuted):
            return (
                f"Nothing can beat the null for {case}: it selects the same features under every "
                "permutation. Either it ignores the labels, as unsupervised selectors do, or they "
                "follow from the batches."
            )
        basis = f"{len(permuted)} permutation{'s' * (len(permuted) > 1)}"
        found: Mask = table["fdr"].to_numpy() <= LEVEL
        few = len(permuted) * LEVEL < 1
        if not found.any():
            return (
                f"Nothing beats the null for {case}: no feature reaches an estimated false "
                f"discovery rate of {LEVEL:.0%} ({basis})."
            ) + " A short list needs more of them to show." * few
        count = "1 feature beats" if found.sum() == 1 else f"{found.sum()} features beat"
        return (
            f"{count} the null for {case}, at an estimated false discovery rate of {LEVEL:.0%} "
            f"({basis}). The reference selection holds {table['reference'][found].sum()} of them."
        ) + " So few permutations can pass a block of correlated noise; use 20 or more." * few

    def _cautions(self, chosen: list[Chosen]) -> Iterator[str]:
        rows, column = self._indices
        planned = self.view.n_planned(self.dataset)[rows, column]
        for algorithm, each, total in zip(self.algorithms, chosen, planned, strict=True):
            if each.reference is not None and not len(each.reference):
                yield f"On all samples, {algorithm} selects nothing."
            if (done := len(each.splits)) < total:
                yield f"Only {done} of the {total} splits of {algorithm} have succeeded."


def _weights(chosen: Sequence[Chosen]) -> Floats:
    """Of each selection, so that every algorithm counts alike however many splits it has."""
    counts = np.array([len(each.splits) for each in chosen])
    return np.repeat(1 / counts / len(chosen), counts)


def _frequencies(chosen: Sequence[Chosen]) -> tuple[Integers, Floats]:
    """The features that were ever selected, and how often."""
    splits = np.vstack([each.splits for each in chosen])
    rows, positions = np.nonzero(splits >= 0)
    used, columns = np.unique(splits[rows, positions], return_inverse=True)
    return used, np.bincount(columns, _weights(chosen)[rows]).astype(np.float64).round(12)


def _same_references(first: list[Chosen], second: list[Chosen]) -> bool:
    return all(
        a.reference is not None
        and b.reference is not None
        and len(a.reference) > 0
        and np.array_equal(a.reference, b.reference)
        for a, b in zip(first, second, strict=True)
    )
