"""Reading results.zarr. Nothing here writes."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from zarr.abc.store import Store
from zarr.storage import MemoryStore

from fsdask.archive import log
from fsdask.archive.layout import RESULTS_FOLDER
from fsdask.archive.ledger import Ledger
from fsdask.archive.publisher import Publisher
from fsdask.archive.stamp import damage_explained, read_root, repair_advice
from fsdask.archive.storage import Storage
from fsdask.archive.variables import reference_name
from fsdask.errors import ArchiveError
from fsdask.measures import Run

Place = tuple[int, ...]  # (repeat, fold), or () for the reference
Selections = dict[Place, Run]  # of one algorithm at one k, where there is one


class View:
    """The archive as it was last published."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        log.require(storage)
        next(log.read_from(storage, 0))  # refuses a newer format
        self._root = root = read_root(storage)
        if root is None:
            self.lags = False
            self._published: Collection[str] = ()
            self.cells = _nothing_done_yet(storage)
            return
        log.check_format(storage, root["attributes"]["format_version"])
        unpublished = list(log.read_from(storage, root["attributes"]["log_entries"]))
        if any(entry.get("replaces") for entry in unpublished):
            raise ArchiveError(
                f"{RESULTS_FOLDER} still shows results that have been replaced. If no run is "
                f"writing, it is out of date. {repair_advice(storage)}"
            )
        self._log_length = root["attributes"]["log_entries"] + len(unpublished)
        self.lags = any("parts" in entry or "lost" in entry for entry in unpublished)
        self._published = root["consolidated_metadata"]["metadata"]
        self.cells = self._open("")

    def is_current(self) -> bool:
        """Whether nothing has been written since it was opened."""
        return (
            self._root is not None
            and not self.lags
            and next(log.read_from(self._storage, self._log_length), None) is None
            and read_root(self._storage) == self._root
        )

    def _open(self, path: str) -> xr.Dataset:
        folder = f"{RESULTS_FOLDER}/{path}".rstrip("/")
        try:
            with damage_explained(self._storage):
                return _open_zarr(self._storage.zarr_store(folder, read_only=True))
        except (FileNotFoundError, ValueError) as error:
            raise ArchiveError(f"{folder} is damaged. {repair_advice(self._storage)}") from error

    def details(self, dataset: str) -> xr.Dataset | None:
        """A dataset's own arrays, or None before they are first published."""
        path = self.cells["path"].sel(dataset=dataset).item()
        return self._open(path) if path in self._published else None

    def selections(
        self, dataset: str, algorithms: list[str], sizes: list[int], groups: bool
    ) -> Iterator[list[Selections]]:
        """For each algorithm in turn, its selections at each size, with their groups if wanted."""
        cells = self.cells.sel(dataset=dataset, algorithm=algorithms, k=sizes)
        names = ["n_selected", "selected", *["n_members"] * groups]
        stored = {name: cells[name].to_numpy() for name in (*names, *map(reference_name, names))}
        grouped = groups and any(
            (stored[n] > 0).any() for n in ("n_members", "reference_n_members")
        )
        details = self.details(dataset) if grouped else None
        for row, algorithm in enumerate(algorithms):
            arrays = {name: values[row] for name, values in stored.items()}
            if details is not None and "group_members" in details:
                for name in ("group_sizes", "group_members"):
                    for each in (name, reference_name(name)):
                        arrays[each] = details[each].sel(algorithm=algorithm, k=sizes).to_numpy()
            of_reference = {name: arrays.get(reference_name(name)) for name in arrays}
            places = list(np.ndindex(*arrays["n_selected"].shape[:2]))
            by_size = []
            for column in range(len(sizes)):
                runs = {place: _run(arrays, (*place, column)) for place in places}
                runs = {(): _run(of_reference, (column,))} | runs
                by_size.append({place: run for place, run in runs.items() if run})
            yield by_size

    def vectors(self, dataset: str, algorithm: str, name: str) -> dict[Place, Any]:
        """Each full "ranking" or set of "weights" that is stored."""
        if (details := self.details(dataset)) is None or name not in details:
            return {}
        if algorithm not in details["algorithm"].to_numpy():
            return {}
        of_splits = details[name].sel(algorithm=algorithm).to_numpy()
        vectors = {(): details[reference_name(name)].sel(algorithm=algorithm).to_numpy()} | {
            place: of_splits[place] for place in np.ndindex(*of_splits.shape[:2])
        }
        if name == "ranking":
            return {place: each for place, each in vectors.items() if (each >= 0).all()}
        return {place: each for place, each in vectors.items() if not np.isnan(each).all()}

    def data(self, dataset: str) -> Any:
        """The dataset's X, dense or CSR, or None before it is first published."""
        if (details := self.details(dataset)) is None:
            return None
        if "X" in details:
            return details["X"].to_numpy()
        csr = tuple(details[name].to_numpy() for name in ("X_data", "X_indices", "X_indptr"))
        return sparse.csr_array(csr, shape=(details.sizes["sample"], details.sizes["feature"]))


def _open_zarr(store: Store) -> xr.Dataset:
    return xr.open_zarr(store, chunks=None, consolidated=True, zarr_format=3)


def _nothing_done_yet(storage: Storage) -> xr.Dataset:
    """The cells of an archive whose first run has not published yet, laid out in memory."""
    if any(owner.startswith("results/") for owner in Ledger.open(storage).owners()):
        raise ArchiveError(f"{RESULTS_FOLDER} is missing or damaged. {repair_advice(storage)}")
    Publisher(storage, memory := MemoryStore()).publish()
    return _open_zarr(memory)


def _run(arrays: dict[str, Any], cell: tuple[int, ...]) -> Run | None:
    """A cell's selection, or None unless all of it has been published."""
    n_members = arrays["n_members"][cell] if "n_members" in arrays else 0
    if (count := arrays["n_selected"][cell]) < 0 or n_members < 0:
        return None
    features = arrays["selected"][cell][:count]
    if (features < 0).any():
        return None
    if n_members == 0:
        return Run(features)
    if arrays.get("group_members") is None:
        return None
    sizes, members = arrays["group_sizes"][cell][:count], arrays["group_members"][cell]
    if sizes.sum() != n_members or np.count_nonzero(members >= 0) != n_members:
        return None
    return Run(features, np.split(members[:n_members], np.cumsum(sizes)[:-1]))
