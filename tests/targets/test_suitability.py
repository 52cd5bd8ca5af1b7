"""Selectors, models and metrics declare the targets that they take, and plans follow that."""

import numpy as np
import pytest
from support import signal_data, small_study, stored

import fsdask
from fsdask.archive.log.label_bindings import plans_of
from fsdask.metrics import METRICS
from fsdask.models import MODELS
from fsdask.plan import blocks_of
from fsdask.selectors import SELECTORS
from fsdask.targets import KINDS


def mixed_study(**changes):
    datasets = {"labelled": signal_data(), "bare": {"data": signal_data(1)[0]}}
    return small_study(datasets=datasets, algorithms=["variance"], **changes)


def test_every_declared_kind_exists_and_takes_its_own_defaults():
    for registry in (SELECTORS, MODELS, METRICS):
        for entry in registry.values():
            assert entry.targets
            assert set(entry.targets) <= set(KINDS)
    for kind, target in KINDS.items():
        assert kind in METRICS[target.default_metric].targets
        assert kind in METRICS[target.headline_metric].targets
        assert all(kind in MODELS[name].targets for name in target.default_models)


def test_a_dataset_is_planned_with_only_the_models_that_suit_it():
    study = mixed_study()
    by_block = [[model.name for model in block.models.values()] for block in blocks_of(study)]
    assert by_block == [["kmeans", "svm", "1nn"], ["kmeans"]]
    planned = {tuple(plan["datasets"]): plan["classifiers"] for plan in plans_of(study)}
    assert planned == {("labelled",): ["kmeans", "svm", "1nn"], ("bare",): ["kmeans"]}


def test_a_mixed_study_finishes_and_scores_each_dataset_in_its_own_way(client, tmp_path):
    results = fsdask.run(mixed_study(), tmp_path, client, fuse=True)
    assert results.status().cells["done"].tolist() == [12, 12]
    accuracy = stored(tmp_path)["accuracy"].notnull().all(["algorithm", "repeat", "fold", "k"])
    assert accuracy.values.tolist() == [[False, True, True], [False, False, False]]
    assert np.isfinite(stored(tmp_path, "bare")["silhouette"].sel(classifier="kmeans")).any()


def test_a_stored_plan_with_models_that_do_not_suit_is_finished_without_them(
    client, tmp_path, monkeypatch
):
    def as_format_1_may_hold_it(study):
        first, second = plans_of(study)
        return [first | {"datasets": first["datasets"] | second["datasets"]}]

    monkeypatch.setattr("fsdask.archive.log.label_bindings.plans_of", as_format_1_may_hold_it)
    cells = fsdask.run(mixed_study(), tmp_path, client, fuse=True).status().cells
    assert cells["pending"].tolist() == [0, 0]


def test_a_supervised_selector_is_refused_where_there_is_no_target():
    with pytest.raises(fsdask.StudyError, match="it has no labels, and 'relieff' cannot work"):
        small_study(datasets={"bare": {"data": signal_data()[0]}}, algorithms=["pca", "relieff"])
