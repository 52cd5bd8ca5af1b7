"""Leaving out the records of finished trials changes no plan, however the parts divide them."""

from types import SimpleNamespace

import numpy as np
import pytest
from support import small_study

from fsdask.archive.stored_work import stored_work
from fsdask.plan import blocks_of, remaining_trials, stored_failures
from fsdask.record_columns import encode_records
from fsdask.records import Records, ScoreRecord, SelectionRecord


def attempt(block, split, rng, mishap):
    """A trial's records. Each is lost, failed or made for other features by that chance."""
    for depth in block.sizes[-1:] if block.algorithm.nested else block.sizes:
        features = np.arange(depth) + (rng.random() < mishap)
        selection = SelectionRecord(split=split.key, depth=depth, features=features)
        records = [selection]
        for k in block.sizes if block.algorithm.nested else [depth]:
            cell = {"split": split.key, "k": k, "fingerprint": selection.fingerprint(k)}
            records += [ScoreRecord(**cell, classifier=key) for key in block.models]
        for record in records:
            record.error = "it failed" if rng.random() < mishap / 2 else ""
            if rng.random() >= mishap / 2:
                yield record


def plan(block, stored):
    def made_of(selection):
        return selection if isinstance(selection, int) else selection.features.tolist()

    trials = [
        (trial.position, trial.depths, [(c.k, made_of(c.selection), c.models) for c in trial.cells])
        for trial in remaining_trials(block, stored)
    ]
    return trials, list(stored_failures(block, stored))


@pytest.mark.parametrize("selector", ["f_statistic", "kmeans_groups"])  # nested, and not
@pytest.mark.parametrize("failures", [True, False])
@pytest.mark.parametrize("mishap", [0, 0.1, 0.4])
def test_the_plan_is_that_of_all_the_records(selector, failures, mishap):
    study = small_study(
        algorithms=[selector], classifiers=["svm", "1nn"], resampling={"repeats": 30}
    )
    [block] = blocks_of(study)
    rng = np.random.default_rng(0)
    records = [
        record
        for share in (0.9, 0.5)
        for position in block.positions
        if rng.random() < share
        for record in attempt(block, position.split, rng, mishap)
    ]
    parts = [encode_records(records[at : at + 47]) for at in range(0, len(records), 47)]
    lean = stored_work(SimpleNamespace(read=lambda _: parts), block, failures)
    whole = Records((r for r in records if failures or not r.error), block.algorithm.nested)
    assert plan(block, lean) == plan(block, whole)
    assert len(lean.finished) > (60 if mishap == 0 else 0)
    assert not any(map(lean.has_selections, lean.finished))
