"""Effects are of what the selectors saw, which a run stores if there is preprocessing."""

import os
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.preprocessing import FunctionTransformer, Normalizer
from support import damage, fsdask_command, small_study

import fsdask
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage

# The second class is sequenced deeper, which hides that it has less of the first gene.
Y = np.arange(36) % 2
RATES = np.full((36, 12), 40.0)
RATES[Y == 1, 0] = 20
COUNTS = 1.0 * np.random.default_rng(0).poisson(RATES * (1 + 2 * Y[:, np.newaxis]))
SHARES = COUNTS / COUNTS.sum(axis=1, keepdims=True)


def study(X=COUNTS, y=Y, preprocess=("counts_per_million", "log"), keys=(), **changes):
    names = [f"g{i:02}" for i in range(X.shape[1])]
    dataset = {"data": X, "y": y, "feature_names": names, "preprocess": list(preprocess)}
    quick = {"k": 2, "classifiers": [], "resampling": {"repeats": 1}}
    return small_study(datasets={"d": dataset | dict(keys)}, **quick | changes)


def table_of(archive):
    return fsdask.open_results(archive).features("d", "f_statistic").sort_index()


def assert_mann_whitneys(table, X, y=Y, among=("1",)):
    signed = np.array(
        [
            2 * stats.mannwhitneyu(own, rest).statistic / len(own) / len(rest) - 1
            for own, rest in ((X[y == int(name)], X[y != int(name)]) for name in among)
        ]
    )
    best = np.abs(signed).argmax(axis=0)
    effect = signed[best, np.arange(X.shape[1])]
    assert_allclose(table["effect"], np.abs(effect), atol=1e-12)
    assert table["direction"].tolist() == [
        f"{'higher' if value > 0 else 'lower'} in {among[which]}" if value else ""
        for value, which in zip(effect, best, strict=True)
    ]


def effect_parts(archive):
    log = LogState.open(open_storage(archive))
    owners = [owner for owner in log.owners() if owner.startswith("effects/")]
    return [part for owner in owners for part in log.parts(owner)]


@pytest.fixture(scope="module")
def finished(client, tmp_path_factory):
    path = tmp_path_factory.mktemp("effects")
    fsdask.run(study(algorithms=["random", "f_statistic"], permutations=1), path, client)
    return path


@pytest.fixture
def archive(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "archive")


def test_effects_are_of_the_preprocessed_values_and_stored_once(finished):
    table = table_of(finished)
    assert_mann_whitneys(table, SHARES)
    assert table.loc["g00", "direction"] == "lower in 1"
    assert COUNTS[Y == 1, 0].mean() > COUNTS[Y == 0, 0].mean()
    assert "raw" not in table.attrs["verdict"]
    assert len(effect_parts(finished)) == 1


def test_sparse_data_with_three_classes_and_unlabelled_rows(client, tmp_path):
    y = np.arange(36) % 3
    X = COUNTS * (np.random.default_rng(3).random(COUNTS.shape) < 0.7)
    labels = [None, None, *y[2:]]
    with pytest.warns(fsdask.FsdaskWarning, match="have no label"):
        fsdask.run(study(sparse.csr_array(X), labels), tmp_path, client, fuse=True)
    shares = X / X.sum(axis=1, keepdims=True)
    assert_mann_whitneys(table_of(tmp_path), shares[2:], y[2:], among="012")


def test_a_users_transformer_with_categories_and_dropped_features(client, tmp_path):
    codes = (np.arange(36) % 6 > 3) + Y
    X = np.column_stack([codes, np.ones(36), COUNTS])
    steps = ["variance_filter", Normalizer(norm="l1")]
    fsdask.run(study(X, preprocess=steps, keys={"categorical": ["g00"]}), tmp_path, client)
    table = table_of(tmp_path)
    cramers_v = stats.contingency.association(stats.contingency.crosstab(codes, Y).count)
    assert_allclose(table["effect"][:2], [cramers_v, np.nan])
    assert table["direction"][:2].tolist() == ["", ""]
    assert_mann_whitneys(table[2:], SHARES)


def test_naming_the_positive_class_computes_nothing(archive, client, executed):
    fsdask.run(study(keys={"positive": "0"}), archive, client)
    assert executed.take() == {}
    assert_mann_whitneys(table_of(archive), SHARES, among="0")


def test_a_merge_keeps_them_and_a_replacement_renews_them(archive, client, tmp_path):
    fsdask.merge([archive], tmp_path / "merged")
    assert_mann_whitneys(table_of(tmp_path / "merged"), SHARES)
    fsdask.run(study(preprocess=["log"]), archive, client, replace="d")
    assert_mann_whitneys(table_of(archive), COUNTS)
    assert fsdask.verify(archive) == []


def test_each_seed_has_its_own_where_preprocessing_draws_at_random(client, tmp_path):
    X = np.column_stack([np.random.default_rng(i).permutation(36) for i in range(12)]) / 1
    kept = []
    for seed in (0, 1):
        tied = study(X, preprocess=[{"step": "variance_filter", "keep": 2}], seed=seed)
        fsdask.run(tied, tmp_path, client, fuse=True, replace="d")
        table = table_of(tmp_path)
        assert table["effect"].notna().tolist() == table["reference"].tolist()
        kept.append(table["reference"].tolist())
    assert kept[0] != kept[1]


def test_without_them_the_raw_figures_are_given_as_such_until_the_next_run(
    archive, client, executed, tmp_path
):
    [part] = effect_parts(archive)
    damage(archive, part)
    [fault] = fsdask.verify(archive, repair=True)
    assert fault.endswith("it held the effects of 'd'.")

    with pytest.warns(fsdask.FsdaskWarning, match="'d' are of the raw values"):
        table = table_of(archive)
    assert_mann_whitneys(table, COUNTS)
    assert "are of the raw values" in table.attrs["verdict"]
    printed = fsdask_command("features", archive, "--format", "csv")
    assert "are of the raw values" in printed.stderr
    with pytest.warns(fsdask.FsdaskWarning, match="raw values"):
        fsdask.write_report(fsdask.open_results(archive), tmp_path / "r.html", measure="jaccard")
    assert "are of the raw values" in (tmp_path / "r.html").read_text()

    fsdask.run(study(), archive, client, fuse=True)
    assert executed.take().keys() == {"data", "effects"}
    assert_mann_whitneys(table_of(archive), SHARES)


def test_a_failure_is_named_and_can_be_tried_again(client, tmp_path):
    broken, here = tmp_path / "broken", os.getpid()

    def negated(X, flag=str(broken)):
        if len(X) == 36 and os.getpid() != here and os.path.exists(flag):
            raise ValueError("not today")
        return -X

    flaky = study(preprocess=[FunctionTransformer(negated, feature_names_out="one-to-one")])
    broken.touch()
    with pytest.warns(fsdask.FsdaskWarning, match="trials failed"):
        fsdask.run(flaky, tmp_path / "a", client)
    with pytest.warns(fsdask.FsdaskWarning) as caught:
        assert_mann_whitneys(table_of(tmp_path / "a"), COUNTS)
    assert any("failed (ValueError: not today)" in str(each.message) for each in caught)
    broken.unlink()
    fsdask.run(flaky, tmp_path / "a", client, retry_failed=True)
    assert_mann_whitneys(table_of(tmp_path / "a"), -COUNTS)


def test_data_without_preprocessing_needs_none(client, tmp_path):
    fsdask.run(study(preprocess=[]), tmp_path, client, fuse=True)
    assert effect_parts(tmp_path) == []
    assert_mann_whitneys(table_of(tmp_path), COUNTS)
