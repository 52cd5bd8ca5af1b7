"""Reading from an archive all that is needed to run its studies again. Nothing stored is run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from fsdask.archive import parts
from fsdask.archive.data_parts import decode_covariates
from fsdask.archive.log import entries
from fsdask.archive.log.library_versions import Versions, combined, versions_used
from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import Binding
from fsdask.archive.outdated_results import may_be_outdated
from fsdask.archive.rerun_inputs import OWNER_PREFIX, decode_attachment
from fsdask.archive.storage.folder import Storage
from fsdask.datasets import Dataset
from fsdask.datasets.sample_table import SampleTable
from fsdask.errors import ArchiveError
from fsdask.seeds import digest
from fsdask.targets import Target
from fsdask.user_code.plugin_source import PluginSource


@dataclass(frozen=True)
class Request:
    """What a study asked of one algorithm on one dataset."""

    repeats: int
    sizes: frozenset[int]
    classifiers: frozenset[str]
    permutations: int
    keep_permuted_rankings: bool


class RerunReader:
    """An archive's labels, without the retired and dropped ones, and what they stand for."""

    def __init__(self, storage: Storage) -> None:
        entries.require(storage)
        self._log = LogState.open(storage)
        self.datasets = self._in_use("dataset")
        self.algorithms = self._in_use("algorithm")
        self.classifiers = self._in_use("classifier")
        runs = sorted(self._log.runs.values(), key=lambda run: run["started"])
        self._runs = [run for run in runs if "study" in run]

    def _in_use(self, axis: str) -> dict[str, Binding]:
        bound = self._log.bindings[axis].items()
        return {label: each for label, each in bound if each.key and not each.is_dropped}

    @property
    def studies(self) -> list[dict[str, Any]]:
        """Each run's study as it was given, oldest first. Data and code go by name only."""
        return [run["study"] for run in self._runs]

    def versions(self) -> Versions:
        """Those that computed the results or, if there are no results yet, those of the clients."""
        clients = (run.get("client_versions", run["versions"]) for run in self._runs)
        return versions_used(self._runs) or combined(clients)

    def requests(self, dataset: Binding, algorithm: Binding) -> Iterator[Request]:
        for extent, classifiers in self._log.planned(dataset, algorithm):
            permutations = extent.get("permutations", 0)
            yield Request(
                repeats=extent["repeats"],
                sizes=frozenset(extent["k"]),
                classifiers=frozenset(each for each in classifiers if each in self.classifiers),
                permutations=permutations,
                keep_permuted_rankings=self._has_permuted_rankings(
                    dataset, algorithm, permutations
                ),
            )

    def _has_permuted_rankings(self, dataset: Binding, algorithm: Binding, count: int) -> bool:
        if not count:
            return False
        for rankings, key in zip((True, False), dataset.data_keys(count - 1), strict=True):
            if self._log.parts(parts.results_owner(key, algorithm.key)):
                return rankings
        return any(each.get("keep_permuted_rankings") for each in self.studies)

    def has_rankings(self, dataset: Binding, algorithm: Binding) -> bool:
        stored = self._log.parts(parts.results_owner(dataset.about["data_key"], algorithm.key))
        return any(part.extent.keys() & {"ranking", "weights"} for part in stored)

    def target_kind(self, dataset: Binding) -> type[Target]:
        return self._log.target_kind(dataset)

    def positive(self, dataset: Binding) -> str | None:
        return self._log.positives.get(dataset.label)

    def levels(self, dataset: Binding) -> dict[str, list[str]]:
        return self._log.levels.get(dataset.label, {})

    def truth(self, dataset: Binding) -> list[list[str]]:
        return self._log.truths.get(dataset.label, [])

    def data(self, dataset: Binding) -> Dataset:
        arrays = next(self._log.read(parts.data_owner(dataset.about["data_key"])), None)
        if arrays is None:
            raise ArchiveError(
                f"{self._log.storage.location}: the data of {dataset.label!r} is missing or "
                "damaged. Run its study again, which stores the data anew, or drop the label."
            )
        if "X" in arrays:
            X = arrays["X"]
        else:
            shape = len(arrays["sample"]), len(arrays["feature"])
            X = scipy.sparse.csr_array(
                (arrays["X_data"], arrays["X_indices"], arrays["X_indptr"]), shape
            )
        roles = [role for role in ("groups", "batch") if f"sample_{role}" in arrays]
        sample_ids = arrays["sample"].astype(object)
        covariates = decode_covariates(arrays)
        target = self._log.target_kind(dataset).from_arrays(arrays.__getitem__)
        return Dataset(
            X=X,
            y=target.y,
            classes=target.classes,
            horizon=target.horizon,
            feature_names=arrays["feature"].astype(object),
            sample_ids=sample_ids,
            categorical=arrays["categorical"],
            annotations={role: arrays[f"sample_{role}"].astype(object) for role in roles},
            levels={name: tuple(each) for name, each in self.levels(dataset).items()},
            sample_table=SampleTable(sample_ids, covariates),
            covariates=tuple(covariates),
        )

    def may_be_outdated(self, dataset: Binding, data: Dataset) -> bool:
        """Whether the first release stored its results, and may have computed them wrongly."""
        return may_be_outdated(self._log, dataset, data.X)

    def given_splits(self, dataset: Binding) -> list[Any]:
        """The `splits` of a dataset's scheme, spelt as they were given if that can be told.

        The spelling is part of the dataset's key, and so of each split's seed.
        """
        key = dataset.definition["params"]["splits"]
        for each in self._attachments:
            if each.get("key") == key:
                return each["splits"]
        # Format 1 has only the rows, so try the usual spellings.
        stored = self._log.splits(dataset.key)
        splits = [stored[at] for at in sorted(stored) if at[0] >= 0]
        spellings: list[list[Any]] = []
        for names in (np.arange(dataset.about["n_samples"]), self.data(dataset).sample_ids):
            pairs = [[names[each.train].tolist(), names[each.test].tolist()] for each in splits]
            tables = [{"train": train, "test": test} for train, test in pairs]
            short = [each if each["test"] else {"train": each["train"]} for each in tables]
            spellings += [tables, pairs, short]
        return next((each for each in spellings if digest(each) == key), spellings[0])

    def plugin_sources(self, name: str, version: Any) -> list[PluginSource]:
        """Every source that was stored for the plug-in of a definition, oldest first."""
        return [
            PluginSource(**each["source"])
            for each in self._attachments
            if (each.get("plugin"), each.get("version")) == (name, version)
        ]

    @cached_property
    def _attachments(self) -> list[dict[str, Any]]:
        owners = [owner for owner in self._log.owners() if owner.startswith(OWNER_PREFIX)]
        found = (next(self._log.read(owner), None) for owner in owners)
        return [decode_attachment(arrays) for arrays in found if arrays is not None]
