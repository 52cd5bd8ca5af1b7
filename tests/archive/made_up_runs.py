"""Runs that store made-up records without a cluster, and a plain loop that says what they show."""

import itertools

import numpy as np
import xarray as xr

from fsdask.archive.log.state import LogState
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.storage.folder import Folder
from fsdask.archive.writer import Writer
from fsdask.plan import blocks_of
from fsdask.record_columns import encode_records
from fsdask.records import Records, ScoreRecord, SelectionRecord


class Killed(Exception):
    pass


class Watched(Folder):
    """Notes what is written, and calls `before_write` before each change."""

    def __init__(self, path):
        super().__init__(path)
        self.written = []
        self.before_write = lambda name: None

    def put(self, name, content, durable=False):
        self.before_write(name)
        self.written.append(name)
        super().put(name, content, durable)

    def delete(self, names):
        for name in names:
            self.before_write(name)
            super().delete([name])

    def remove(self, folder):
        self.before_write(folder)
        super().remove(folder)

    def die_at(self, is_fatal):
        def before_write(name):
            if is_fatal(name):
                raise Killed

        self.before_write = before_write

    def die_after(self, n_writes):
        count = itertools.count()
        self.die_at(lambda name: next(count) >= n_writes)


def resumed(storage):
    publisher = Publisher(storage)
    publisher.resume()
    return publisher


def begin(folder, study, replace=()):
    writer = Writer(Folder(folder), study, replace)
    writer.begin()
    return writer


def store(writer, study, rng, share=1.0, trouble=0.0, repeats=None):
    """Store records for a share of the trials, of which some fail or lack something."""
    results = {}
    for block in blocks_of(study):
        records = [
            record
            for position in block.positions
            if rng.random() < share and (repeats is None or position.repeat in repeats)
            for record in _trial(block, position, rng, trouble)
        ]
        if records:
            results[block.key] = [encode_records(records)]
    writer.store(results)


def _trial(block, position, rng, trouble):
    split, n_features = position.split, block.data.dataset.n_features
    nested = block.algorithm.nested
    for depth in block.sizes[-1:] if nested else block.sizes:
        if rng.random() < trouble:
            yield SelectionRecord(split=split.key, depth=depth, error=f"no {rng.integers(3)}")
            continue
        # Often the same order, so that a score may fit a selection that another part holds.
        order = rng.permutation(n_features) if rng.random() < 0.5 else np.arange(n_features)
        count = rng.integers(depth + 1) if rng.random() < trouble else depth
        selection = SelectionRecord(
            split=split.key, depth=depth, seconds=rng.random(), features=order[:count]
        )
        if block.keep_rankings and nested:
            selection.ranking, selection.weights = order, rng.random(n_features)
        if rng.random() < trouble / 2:
            selection.group_sizes = rng.integers(1, 3, count)
            selection.group_members = rng.permutation(n_features)[: selection.group_sizes.sum()]
        if rng.random() >= trouble / 2:
            yield selection
        if position.repeat is not None:
            yield from _scores(block, split, selection, rng, trouble)


def _scores(block, split, selection, rng, trouble):
    sizes = block.sizes if block.algorithm.nested else [selection.depth]
    for k, model in itertools.product(sizes, block.models):
        score = ScoreRecord(
            split=split.key, k=k, classifier=model, fingerprint=selection.fingerprint(k)
        )
        if rng.random() < trouble:
            score.error = f"bad {k}"
        else:
            score.accuracy = rng.random()
            score.predictions = rng.integers(2, size=len(split.test))
            score.scores = rng.random(2 * len(split.test))
            score.silhouette = rng.random() if rng.random() < trouble / 4 else np.nan
        if rng.random() >= trouble / 2:
            yield score


def trials_in_parts(log):
    """(dataset, permutation, algorithm, place, values by variable and index, why it failed)."""
    for dataset, algorithm in itertools.product(
        log.bindings["dataset"].values(), log.bindings["algorithm"].values()
    ):
        permuted = log.permuted_splits(dataset.key)
        for number in (None, *range(log.n_permutations(dataset))):
            splits = log.splits(dataset.key) if number is None else permuted[number]
            found = (log.records(key, algorithm.key) for key in dataset.data_keys(number))
            records = Records(itertools.chain(*found), algorithm.definition["nested"])
            planned = {}
            for extent, labels in log.planned(dataset, algorithm, number):
                places = itertools.product(range(extent["repeats"]), range(extent["folds"]))
                for place, k in itertools.product([(), *places], extent["k"]):
                    planned.setdefault(place, {}).setdefault(k, set()).update(labels)
            for place, cells in planned.items():
                split = splits.get(place or (-1, -1))
                shown = _shown(log, records, algorithm, split, cells, is_reference=not place)
                yield dataset, number, algorithm, place, *shown


def _shown(log, records, algorithm, split, cells, is_reference):
    values, failures, score_failures, seconds = {}, [], [], []
    for k in sorted(cells):
        column = log.sizes.index(k)
        selection = split and records.selection(split.key, k)
        values["status", column] = 3 if selection and selection.error else 1
        if not selection or selection.error:
            failures += [selection.error] if selection else []
            continue
        values["selected", column] = selection.top(k)
        values["n_selected", column] = len(selection.top(k))
        values["n_members", column] = 0
        if selection.group_sizes is not None:
            values["n_members", column] = n_members = selection.group_sizes[:k].sum()
            values["group_sizes", column] = selection.group_sizes[:k]
            values["group_members", column] = selection.group_members[:n_members]
        seconds.append(selection.seconds)
        values["seconds",] = sum(seconds)
        if algorithm.definition["nested"]:
            values["seconds",] = selection.seconds
            values["ranking",], values["weights",] = selection.ranking, selection.weights
        states = [2]
        for index, (label, model) in enumerate(log.bindings["classifier"].items()):
            if label in cells[k] and not is_reference:
                [score] = records.scores(selection, k, [model.key])
                states.append(1 if not score else 3 if score.error else 2)
                score_failures += [score.error] if score and score.error else []
                if score and not score.error:
                    for name in ("accuracy", "silhouette", "predictions"):
                        values[name, column, index] = getattr(score, name)
                    values["scores", column, index] = score.scores.reshape(-1, 2)
        values["status", column] = 3 if 3 in states else min(states)
    if is_reference:
        values = {
            ("reference" if name == "selected" else f"reference_{name}", *index): each
            for (name, *index), each in values.items()
            if name not in ("status", "seconds")
        }
    return values, next(iter(failures + score_failures), "")


def groups_in(folder, **options):
    groups = xr.open_groups(folder / "results.zarr", engine="zarr", chunks=None, **options)
    return {path.strip("/"): group for path, group in groups.items()}


def assert_shows_the_parts(folder):
    """Plain xarray finds in results.zarr every value of the parts, and no other."""
    log, groups = LogState.open(Folder(folder)), groups_in(folder)
    inputs = {"X", "y", "categorical", "train_rows", "test_rows"}
    expected = {}
    for path, group in groups.items():
        for name in set(group.data_vars) - inputs:
            fill = 0 if name == "status" else np.nan if group[name].dtype.kind == "f" else -1
            expected[path, name] = np.full(group[name].shape, fill, group[name].dtype)
        for dim in set(group.indexes) & set(groups[""].indexes):
            labels = group[dim].values.tolist()
            assert labels == groups[""][dim].values.tolist()[: len(labels)]
    for dataset, number, algorithm, place, values, _ in trials_in_parts(log):
        row = list(log.bindings["algorithm"]).index(algorithm.label)
        for (name, *index), value in values.items():
            if number is not None:
                path, leading = f"permutations/{dataset.serial}", [number]
            elif name in groups[""]:
                path, leading = "", [list(log.bindings["dataset"]).index(dataset.label)]
            else:
                path, leading = f"datasets/{dataset.serial}", []
            is_missing = value is None or np.isnan(value).all()
            if is_missing or (path and (log.is_minimal or not log.has_inputs(dataset))):
                continue
            within = map(slice, np.shape(value))
            expected[path, name][(*leading, row, *place, *index, *within)] = value
    for (path, name), values in expected.items():
        np.testing.assert_array_equal(groups[path][name].values, values, f"{path}/{name}")
