"""Building the table that `Results.features` returns, and the verdict that goes with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from fsdask.analysis.covariate_gaps import about_gaps
from fsdask.analysis.favourites import list_caveat
from fsdask.analysis.features.correlated_stand_ins import stand_ins
from fsdask.analysis.features.fdr import LEVEL, tested
from fsdask.analysis.features.frequencies import all_frequencies, selection_weights, stacked
from fsdask.analysis.queries.permutation_test import comparable, left_out_notice
from fsdask.analysis.wording import agreeing, counted, in_words
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.reader import PublishedReader
from fsdask.archive.published.results_reader import ResultsReader, SelectedFeatures
from fsdask.archive.published.stored_dataset import StoredDataset
from fsdask.arrays import Floats, Integers, Mask, Texts
from fsdask.errors import QueryError
from fsdask.measures.selections import ranks_from
from fsdask.preprocessing.residuals import labelled_basis
from fsdask.study.untrained_rows import untrained_notice, untrained_rows

MOST_WITH_STAND_INS = 5000  # the rows of the table, from the top


@dataclass(frozen=True, kw_only=True)
class FeatureQuery:
    reader: PublishedReader
    dataset: str
    algorithms: list[str]
    k: int
    threshold: float  # the least correlation of a stand-in
    warn: Callable[[str], None]

    @cached_property
    def _cells(self) -> Cells:
        return replace(self.reader.cells, algorithms=self.algorithms, sizes=[self.k])

    def table(self) -> pd.DataFrame:
        dataset = self.dataset
        for algorithm in set(self.algorithms).intersection(self.reader.cells.covariates_only):
            raise QueryError(f"{algorithm!r} selects no features. Name another algorithm.")
        chosen = self._chosen(self.reader)
        stored = self.reader.dataset(dataset)
        for algorithm, each in zip(self.algorithms, chosen, strict=True):
            if stored is None or not each.places:
                raise QueryError(
                    f"{algorithm!r} has no finished split on {dataset!r} at k = {self.k}. "
                    "See 'fsdask status', or ask for another algorithm or k."
                )
            if each.reference is None:
                self.warn(f"the reference of {algorithm!r} on {dataset!r} is pending or failed.")
        assert stored is not None
        n_features = len(stored.feature_names)
        frequency = all_frequencies(chosen, n_features)
        votes = np.zeros(n_features, dtype=np.int64)
        for each in chosen:
            if each.reference is not None:
                votes[each.reference] += 1
        reference = 2 * votes > len(chosen)
        rank = np.median(
            [self._ranks(*each, n_features) for each in zip(self.algorithms, chosen, strict=True)],
            axis=0,
        )
        direction, effect, why_raw = self._effects(stored)
        cautions = list(self._cautions(chosen))
        untrained = self._untrained_rows(stored)
        if len(untrained):
            cautions.append(
                f"The reference is selected on all samples, including the {len(untrained)} that "
                "no split trains on."
            )
            self.warn(untrained_notice(dataset, stored.sample_ids, untrained))
        if why_raw:
            cautions.append("Effects and directions are of the raw values, before preprocessing.")
            self.warn(
                f"the effects and directions of {dataset!r} are of the raw values, before "
                f"preprocessing, and may differ from what the selectors saw. {why_raw}"
            )
        covariates = in_words(self.reader.covariates(dataset))
        if covariates and stored.target_kind.has_effects:
            cautions.append(_about_covariates(covariates, any(stored.categorical), bool(why_raw)))
        order = np.lexsort((rank, ~reference, -frequency))
        wanted = order[(reference | (frequency > 0))[order]][:MOST_WITH_STAND_INS]
        others, group_frequency = self._stand_ins(stored, chosen, wanted, frequency)
        columns = {
            "reference": reference,
            "frequency": frequency,
            "median_rank": np.where(np.isinf(rank), np.nan, rank),
            "direction": direction,
            "effect": effect,
            "stand_ins": others,
            "group_frequency": group_frequency,
        }
        permuted = self._permuted()
        if permuted:
            with_favourites = self.reader.provenance.with_favourites
            has_favourites = [each in with_favourites for each in self.algorithms]
            columns["fdr"], favoured = tested([chosen, *permuted], has_favourites, n_features)
            if favoured.any():
                names = in_words(sorted(with_favourites.intersection(self.algorithms)))
                cautions.append(_about_favourites(names, favoured, reference, all(has_favourites)))
        table = pd.DataFrame(columns, pd.Index(stored.feature_names, name="feature")).take(order)
        verdict = self._verdict(table, chosen, permuted, stored)
        cautions += list_caveat(self.reader.provenance, self.algorithms, table)
        table.attrs = {
            "verdict": " ".join([verdict, *cautions]),
            "k": self.k,
            "n_splits": min(len(each.places) for each in chosen),
            "n_permutations": len(permuted),
        }
        if stored.target_kind.words.is_effect_signed:
            table.attrs["effect"] = _about_effects(stored)
        return table

    def _chosen(self, reader: ResultsReader) -> list[SelectedFeatures]:
        return [reader.selected_features(self.dataset, each, self.k) for each in self.algorithms]

    def _ranks(self, algorithm: str, chosen: SelectedFeatures, n_features: int) -> Floats:
        """Each feature's median rank. With no full ranking, an unselected one ranks at infinity."""

        def of_rankings() -> Floats:
            rankings = self.reader.rankings(self.dataset, algorithm)
            if not all(place in rankings for place in chosen.places):
                return np.empty(0)
            return np.median([ranks_from(rankings[place]) for place in chosen.places], axis=0)

        key = "median ranks", self.dataset, algorithm, *chosen.places
        medians = self.reader.cache.get(key, of_rankings, lambda each: each.nbytes)
        if len(medians):
            return medians
        used, columns = np.unique(chosen.features, return_inverse=True)
        ranks = np.full((len(chosen.places), len(used)), np.inf)
        ranks[chosen.splits, columns] = chosen.ranks
        medians = np.full(n_features, np.inf)
        medians[used] = np.median(ranks, axis=0)
        return medians

    def _effects(self, stored: StoredDataset) -> tuple[Texts, Floats, str]:
        """Each feature's direction and effect size, and a reason if they ignore preprocessing."""
        reader = self.reader
        dataset = self.dataset

        def compute() -> tuple[Texts, Floats, str]:
            target = stored.target
            positive = reader.positive(dataset)
            why_raw = ""
            if target.has_effects and reader.is_preprocessed(dataset):
                record = reader.effects(dataset)
                if record is None:
                    why_raw = "The archive has no others; running the study again adds them."
                elif record.effect is None or record.of_class is None:
                    why_raw = f"Measuring them failed ({record.error}); --retry-failed tries again."
                else:
                    return *target.direction_and_size(record.effect, record.of_class, positive), ""
            # Raw values may have gaps, for which the adjustment does not allow.
            basis = None if why_raw else labelled_basis(reader.covariates(dataset), target.labelled)
            effect, about = target.signed_effects(stored.X, stored.categorical, basis)
            return *target.direction_and_size(effect, about, positive), why_raw

        return reader.cache.get(("effects", dataset), compute, lambda each: 2 * each[1].nbytes)

    def _untrained_rows(self, stored: StoredDataset) -> Integers:
        def find() -> Integers:
            return untrained_rows(stored.n_samples, stored.training_rows_by_repeat())

        return self.reader.cache.get(("untrained", self.dataset), find, lambda rows: rows.nbytes)

    def _stand_ins(
        self,
        stored: StoredDataset,
        chosen: list[SelectedFeatures],
        wanted: Integers,
        frequency: Floats,
    ) -> tuple[Any, Floats]:
        """The names of each feature's stand-ins, and how often it or any of them is selected."""
        selections, features = stacked(chosen)
        weights = selection_weights(chosen)
        matrix = scipy.sparse.csc_array(
            (np.ones(len(features)), (selections, features)), (len(weights), len(frequency))
        )
        names = stored.feature_names.to_numpy()
        others = np.empty(len(frequency), dtype=object)
        others.fill(())
        together = frequency.copy()
        found = stand_ins(stored.X, stored.categorical, matrix, weights, wanted, self.threshold)
        for feature, columns, of_group in found:
            others[feature] = tuple(names[columns])
            together[feature] = round(of_group, 12)
        return others, together

    def _permuted(self) -> list[list[SelectedFeatures]]:
        """The selections on permuted labels, by permutation and then by algorithm."""
        permutations = list(comparable(self.reader, self.dataset, self._cells))
        fair = [permuted for permuted, same in permutations if same.all()]
        if len(fair) < len(permutations):
            self.warn(left_out_notice([self.dataset]))
        return [own for own in map(self._chosen, fair) if all(each.places for each in own)]

    def _verdict(
        self,
        table: pd.DataFrame,
        chosen: list[SelectedFeatures],
        permuted: list[list[SelectedFeatures]],
        stored: StoredDataset,
    ) -> str:
        """Whether any feature is selected more often than on permuted labels, in words."""
        who = self.algorithms[0]
        if len(chosen) > 1:
            who = f"the consensus of {len(chosen)} algorithms"
        case = f"{who} on {self.dataset} at k = {self.k}"
        if not stored.target_kind.can_be_permuted:
            return (
                f"There are no labels to permute, so it is not known whether {case} beats chance."
            )
        if not permuted and self.reader.permutations(self.dataset):
            return (
                f"No permutation has the same splits finished, so it is not known whether {case} "
                "beats chance. Run the study, with its permutations, to the end."
            )
        if not permuted:
            return (
                f"No permutations are stored, so it is not known whether {case} beats chance. "
                "Add permutations = 20 to the study to find out."
            )
        if all(_same_references(chosen, each) for each in permuted):
            causes = "batches or covariates" if self.reader.covariates(self.dataset) else "batches"
            if self.reader.provenance.datasets[self.dataset].grouped:
                causes = f"groups or {causes}"
            return (
                f"Nothing can beat the null for {case}: it selects the same features under every "
                "permutation. Either it ignores the labels, as unsupervised selectors do, or they "
                f"follow from the {causes}."
            )
        basis = f"{len(permuted)} {agreeing(permuted, 'permutation', 'permutations')}"
        found: Mask = table["fdr"].to_numpy() <= LEVEL
        few = len(permuted) * LEVEL < 1
        if not found.any() and table["fdr"][table["reference"]].isna().any():
            verdict = (
                f"It is not known whether {case} beats chance: some of its features cannot be "
                f"tested, and no other reaches an estimated false discovery rate of {LEVEL:.0%} "
                f"({basis})."
            )
            caution = "A short list needs more of them to show."
        elif not found.any():
            verdict = (
                f"Nothing beats the null for {case}: no feature reaches an estimated false "
                f"discovery rate of {LEVEL:.0%} ({basis})."
            )
            caution = "A short list needs more of them to show."
        else:
            count = "1 feature beats" if found.sum() == 1 else f"{found.sum()} features beat"
            verdict = (
                f"{count} the null for {case}, at an estimated false discovery rate of {LEVEL:.0%} "
                f"({basis}). The reference selection holds {table['reference'][found].sum()} of "
                "them."
            )
            verdict = " ".join([verdict, *about_gaps(self.reader.covariates(self.dataset))])
            caution = "So few permutations can pass a block of correlated noise; use 20 or more."
        return f"{verdict} {caution}" if few else verdict

    def _cautions(self, chosen: list[SelectedFeatures]) -> Iterator[str]:
        planned = self.reader.n_planned(self.dataset, self._cells)[:, 0]
        for algorithm, each, total in zip(self.algorithms, chosen, planned, strict=True):
            if each.reference is not None and not len(each.reference):
                yield f"On all samples, {algorithm} selects nothing."
            done = len(each.places)
            if done < total:
                yield f"Only {done} of the {total} splits of {algorithm} have succeeded."


def _about_effects(stored: StoredDataset) -> str:
    words = stored.target_kind.words
    sentence = f"The effect is {words.effect}."
    if any(stored.categorical):
        sentence += f" For a categorical feature it is {words.categorical_effect}."
    return sentence


def _about_covariates(names: str, has_categories: bool, is_raw: bool) -> str:
    if is_raw:
        return f"They are not adjusted for {names}, though the selection is."
    aside = ", except for categorical features" if has_categories else ""
    return f"Effects and directions are adjusted for {names}{aside}."


def _about_favourites(algorithms: str, favoured: Mask, reference: Mask, is_untested: bool) -> str:
    sentence = (
        f"Even on shuffled labels, {algorithms} often selects "
        f"{counted(favoured.sum(), 'feature')}, of which the reference selection holds "
        f"{favoured[reference].sum()}."
    )
    if is_untested:
        return f"{sentence} Those have no fdr. A plain filter, such as f_statistic, can test them."
    return f"{sentence} The fdr of those rests on the other algorithms."


def _same_references(first: list[SelectedFeatures], second: list[SelectedFeatures]) -> bool:
    return all(
        a.reference is not None
        and b.reference is not None
        and len(a.reference) > 0
        and np.array_equal(a.reference, b.reference)
        for a, b in zip(first, second, strict=True)
    )
