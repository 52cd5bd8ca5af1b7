"""`choose` and the interval over patients, against plain loops over the stored predictions."""

import warnings

import numpy as np
import pytest
from support import signal_data

import fsdask
from fsdask.analysis.choice import rule
from fsdask.analysis.choice.choose import _estimate
from fsdask.metrics import METRICS
from fsdask.metrics.bootstrap import draw_patients

N_NOISE = 8


def noise(seed, n=40):
    return np.random.default_rng(seed).normal(size=(n, 60)), np.arange(n) % 2


@pytest.fixture(scope="module")
def results(run):
    X, y = signal_data(n=60)
    copies = {"data": np.repeat(X, 4, axis=0), "y": np.repeat(y, 4), "groups": np.arange(240) // 4}
    alone = {"data": X[:30], "y": y[:30], "resampling": {"scheme": "leave_one_out"}}
    return run(
        datasets={"signal": (X, y), "copies": copies, "alone": alone}
        | {f"noise{seed}": noise(seed) for seed in range(N_NOISE)},
        algorithms=["f_statistic", "relieff", "random"],
        k=[2, 5, 10, 20],
        resampling={"repeats": 3},
    )


def test_the_rule_prefers_lockable_then_stable_then_small_among_those_near_the_best():
    def chosen(merit, lockable=(1, 1, 1), stability=(0, 0, 0), k=(5, 5, 5)):
        order = rule.preferences(np.array(lockable, bool), np.array(stability, float), np.array(k))
        return rule.pick(np.array(merit)[:, np.newaxis], np.array([0.05, 1, 1]), order).item()

    close = [0.9, 0.85, 0.84]  # the last is just too far
    assert chosen(close) == 0
    assert chosen(close, k=(9, 5, 1)) == 1
    assert chosen(close, k=(1, 9, 1), stability=(0.2, 0.3, 0.9)) == 1
    assert chosen(close, stability=(np.nan, -0.1, 0)) == 1
    assert chosen(close, lockable=(0, 1, 1), stability=(0.9, 0.1, 0.9)) == 1
    assert chosen([0.9, 0.7, np.nan], lockable=(0, 1, 1)) == 0


def test_the_candidates_have_the_figures_of_the_other_queries(results):
    choice = results.choose("signal", metric="balanced_accuracy")
    table = choice.candidates.set_index(["algorithm", "k", "classifier"])
    scores = results.score("balanced_accuracy", dataset="signal").squeeze().to_series()
    assert table["balanced_accuracy"].to_dict() == scores.to_dict()
    assert choice.naive == scores.max()
    compared = results.compare(dataset="signal", metric="balanced_accuracy", classifier="svm")
    for row in compared.sizes.itertuples():
        assert table.loc[(row.algorithm, row.best_k, "svm"), "se"] == pytest.approx(row.se)
    near = table[scores >= scores.max() - table.loc[scores.idxmax(), "se"]]
    expected = near.sort_values(
        ["lockable", "stability", "k", "balanced_accuracy"], ascending=[False, False, True, False]
    ).index[0]
    assert (choice.algorithm, choice.k, choice.classifier) == expected
    assert (
        results.lock("signal", metric=choice.metric, positive=1).provenance["estimate"]["value"]
        == choice.estimate
    )


def test_the_estimate_repeats_the_choice_on_draws_of_the_patients(results):
    """Choose on the drawn patients and judge on the others, with shared luck doubled."""
    only = {"algorithm": "f_statistic", "classifier": "1nn"}
    choice = results.choose("noise0", metric="balanced_accuracy", **only)
    own = results.to_xarray("noise0").sel(only)
    y, rows = own["y"].to_numpy(), own["test_rows"].to_numpy()[:3, :3]
    predictions = np.empty((4, 3, 40), dtype=int)  # by k, repeat and row
    for repeat, fold in np.ndindex(3, 3):
        tested = rows[repeat, fold][rows[repeat, fold] >= 0]
        predictions[:, repeat, tested] = own["predictions"][repeat, fold, :, : len(tested)]
    table = choice.candidates
    stability = table["stability"].to_numpy()
    rng = np.random.default_rng(0)
    value = table["balanced_accuracy"].to_numpy()

    def by_repeat(rows):
        right = predictions[..., rows] == y[rows]
        return np.mean([right[..., y[rows] == c].mean(axis=2) for c in (0, 1)], axis=0)

    draws = rng.integers(40, size=(3000, 40))
    inside = np.array([by_repeat(rows) for rows in draws])  # by draw, k and repeat
    outside = np.array([by_repeat(np.setdiff1d(np.arange(40), rows)) for rows in draws])
    covariances = [np.cov(inside[:, k].T) for k in range(4)]
    stretch = np.sqrt(
        [1 + max(0, each[np.triu_indices(3, 1)].mean() / each.mean()) for each in covariances]
    )
    judged = []
    for drawn, others in zip(inside.mean(axis=2), outside.mean(axis=2), strict=True):
        merit = value + stretch * (drawn - value)
        near = merit >= merit.max() - table["se"].to_numpy()[merit.argmax()]
        picked = np.where(near, stability, -1).argmax()
        judged.append((others[picked], (value + stretch * (others - value))[picked]))
    plain, stretched = np.transpose(judged)
    assert choice.estimate == pytest.approx(stretched.mean(), abs=0.012)
    width = np.ptp(np.quantile(plain, [0.025, 0.975]))
    assert choice.upper - choice.lower == pytest.approx(width, rel=0.1)


def test_on_noise_the_correction_takes_the_optimism_away(results):
    choices = [results.choose(f"noise{seed}") for seed in range(N_NOISE)]
    assert np.mean([each.naive for each in choices]) > 0.56
    assert np.mean([each.estimate for each in choices]) == pytest.approx(0.5, abs=0.04)
    assert sum(each.algorithm is not None for each in choices) <= 1


def test_if_nothing_beats_chance_locking_needs_names(results):
    choice = results.choose("noise0")
    assert (choice.algorithm, choice.k, choice.classifier) == (None, None, None)
    assert choice.lower < choice.chance == 0.5
    assert "nothing is shown to beat chance" in str(choice)
    with pytest.raises(fsdask.SignatureError, match="name the algorithm and k"):
        results.lock("noise0")
    with pytest.warns(fsdask.FsdaskWarning) as notes:
        signature = results.lock("noise0", algorithm="relieff", k=5, positive=1)
    assert any("not shown to beat chance" in str(each.message) for each in notes)
    assert len(signature.features) == 5


def test_a_metric_of_errors_is_minimised(results):
    errors, hits = (results.choose("signal", metric=name) for name in ("error", "accuracy"))
    assert (errors.algorithm, errors.k) == (hits.algorithm, hits.k)
    assert (errors.estimate, errors.upper) == pytest.approx((1 - hits.estimate, 1 - hits.lower))


def test_whole_patients_are_drawn(results):
    """Four copies of each sample are no more evidence than one."""
    counts = draw_patients(np.arange(12) // 4, seed=0).reshape(-1, 3, 4)
    assert (counts == counts[..., :1]).all()
    assert (counts[..., 0].sum(axis=1) == 3).all()
    summary = results.summary("accuracy", algorithm="random", classifier="svm", over="patients")
    se = summary["se"].mean(["algorithm", "k", "classifier"])
    assert 0.75 < se.sel(dataset="copies") / se.sel(dataset="signal") < 1.33


def test_the_interval_over_patients_is_that_of_a_share_of_the_patients(run):
    """With one repeat, accuracy is a share of 200 patients, and a draw leaves 1/e of them out."""
    results = run(
        datasets={"d": signal_data(n=200)}, k=2, classifiers=["svm"], resampling={"repeats": 1}
    )
    found = results.summary("accuracy", over="patients").squeeze()
    share = found["accuracy"].item()
    se = np.sqrt((np.e - 1) * share * (1 - share) / 200)
    assert found["se"] == pytest.approx(se, rel=0.07)
    assert [found["lower"], found["upper"]] == pytest.approx(
        [share - 1.96 * se, share + 1.96 * se], abs=0.015
    )
    choice = results.choose(metric="accuracy")
    assert [choice.estimate, choice.naive] == pytest.approx([share, share])


def test_the_interval_takes_in_chance_unless_the_stretched_draws_rule_it_out():
    draws = np.linspace(-0.1, 0.1, 1001)  # the middle 95% reach 0.095, and the middle 90% 0.09
    for metric, centre, expected in [
        ("auc", 0.63, (0.535, 0.725, True)),
        ("auc", 0.62, (0.5, 0.715, False)),
        ("error", 0.38, (0.285, 0.5, False)),
    ]:
        found = _estimate(centre + draws, centre + 1.4 * draws, 0.5, METRICS[metric])
        assert found == pytest.approx((centre, *expected))


def test_folds_of_one_sample_are_pooled(results):
    choice = results.choose("alone", metric="auc")
    assert choice.naive == results.score("auc", dataset="alone", pooled=True, positive=1).max()
    assert 0 < choice.lower < choice.estimate < choice.upper
    assert "pooled" in choice.findings[-1]


def sometimes_nothing(X, y, row_ids):
    return [] if 0 not in row_ids else [0, 1, 2]


def test_stability_counts_beyond_its_null_and_gaps_disqualify(run):
    X, y = signal_data(n=60)
    X[:, :5] += y[:, np.newaxis]
    X[:, :5] *= np.arange(2, 7)  # so that variance finds the signal, on any labels
    algorithms = {"variance": "variance", "f_statistic": "f_statistic", "gaps": sometimes_nothing}
    study = {"datasets": {"d": (X, y)}, "algorithms": algorithms, "k": 5, "classifiers": ["svm"]}
    with warnings.catch_warnings(action="ignore", category=fsdask.FsdaskWarning):
        choice = run(**study, permutations=3).choose()
    assert choice.candidates[["stability", "near_best"]].eq(1).all(axis=None)
    assert choice.algorithm == "f_statistic"
    assert "gaps" not in choice.candidates["algorithm"].tolist()
    assert "1 candidate" in choice.findings[-1]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda r: r.choose(), "for one dataset"),
        (lambda r: r.choose("signal", metric="calibration_slope"), "is best at 1"),
        (lambda r: r.choose("signal", metric="sensitivity"), "ignores the data can be best"),
        (lambda r: r.compare(metric="calibration_intercept"), "is best at 0"),
        (lambda r: r.choose("signal", metric="silhouette"), "needs predictions"),
        (lambda r: r.summary("nogueira", over="patients"), "no interval over patients"),
        (lambda r: r.summary("accuracy", over="patient"), "Did you mean 'patients'"),
    ],
)
def test_a_question_without_an_answer_is_refused(results, query, message):
    with pytest.raises(fsdask.QueryError, match=message):
        query(results)
