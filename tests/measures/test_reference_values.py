"""Every value that other software gave, to 1e-9, with null as NaN."""

import re

import pytest

import fsdask

ADJUSTED = {"yu", "zucknick"} | {f"intersection_{k}" for k in ("count", "mean", "mbm", "greedy")}
ELSEWHERE = {
    "kuncheva": ("kuncheva", {}),
    "davis_top_k_penalty_0": ("davis_top_k", {}),
    "davis_top_k_penalty_1": ("davis_top_k", {"penalty": 1}),
    "pog_earlier_first": ("pog", {}),
    "pog_later_first": ("pog", {"first": "later"}),
    "npog_earlier_first": ("npog", {}),
    "npog_later_first": ("npog", {"first": "later"}),
    "lausser": ("lausser", {}),
    "krizek_bits": ("krizek", {}),
    "goh": ("goh", {}),
    "jensen_shannon": ("jensen_shannon", {}),
}


def cases(oracle, kind):
    assert oracle[kind]
    return oracle[kind]


def close(expected):
    return pytest.approx(float("nan") if expected is None else expected, abs=1e-9, nan_ok=True)


def as_stabm(case, key, **options):
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower().removeprefix("stability_")
    if name in ADJUSTED:
        options = {"correction": "none"} | options
    if name in {*ADJUSTED, "sechidis"}:
        options |= {"similarity": case["similarity"], "threshold": case["threshold"]}
    return fsdask.stability(name, case["sets"], n_features=case["p"], **options)


@pytest.mark.parametrize(
    ("block", "options"),
    [
        ("stabm", {}),
        ("stabm_exact", {"correction": "exact"}),
        ("stabm_impute_na_0", {"undefined": 0}),
    ],
)
def test_stabm(oracle, block, options):
    ours, theirs = {}, {}
    for case in cases(oracle, "set_cases"):
        for key, value in case[block].items():
            if (case["name"], block, key) == ("no_similar_features", "stabm_exact", "stabilityYu"):
                value = case["stabm"]["stabilityKappa"]  # stabm leaves its own formula here
            ours[case["name"], key] = as_stabm(case, key, **options)
            theirs[case["name"], key] = close(value)
    assert theirs
    assert ours == theirs


def test_other_measures_of_sets(oracle):
    for case in cases(oracle, "set_cases"):
        for penalty, value in case["stabm_davis_penalty"].items():
            assert as_stabm(case, "stabilityDavis", penalty=float(penalty)) == close(value)
        for key, value in (case["genefu"] | case["omicsmarker"] | case["formula_only"]).items():
            name, options = ELSEWHERE[key]
            ours = fsdask.stability(name, case["sets"], n_features=case["p"], **options)
            assert ours == close(value), (case["name"], key)


def assert_estimate(sets, p, expected):
    estimate = fsdask.nogueira_estimate(sets, n_features=p)
    assert vars(estimate) == {
        name.replace("stability", "value"): close(value) for name, value in expected.items()
    }
    return estimate


def assert_significance(ours, expected):
    assert ours == (close(expected["statistic"]), close(expected["p_value"]))
    assert (ours.p_value < 0.05) == bool(expected["reject"])


def test_nogueiras_variance_interval_and_tests(oracle):
    for case in cases(oracle, "set_cases"):
        assert_estimate(case["sets"], case["p"], case["nogueira"])
    for case in cases(oracle, "nogueira_test_cases"):
        expected = case["nogueira"]
        a, b = (assert_estimate(case[f"sets_{s}"], case["p"], expected[s]) for s in "ab")
        assert_significance(b.test_against(a), expected["two_sample"])
        for threshold, result in expected["a_greater_than"].items():
            assert_significance(a.test_above(float(threshold)), result)


def test_ranks_and_weights(oracle):
    for case in cases(oracle, "rank_cases") + cases(oracle, "weight_cases"):
        vectors, expected = case.get("ranks") or case["weights"], dict(case["base_r"])
        for k, value in expected.pop("canberra_top_k", {}).items():
            assert fsdask.stability("canberra_top_k", vectors, k=int(k)) == close(value)
        for key, value in expected.items():
            assert fsdask.stability(key.removesuffix("_tau_b"), vectors) == close(value)
        for k, values in (case.get("mlpy") or {}).items():
            distance = fsdask.stability("canberra_top_k", vectors, k=int(k))
            indicator = fsdask.stability("canberra_indicator", vectors, k=int(k))
            assert (distance, indicator) == (
                close(values["mean_distance"]),
                close(values["indicator"]),
            )
            if distance:
                assert distance / indicator == close(values["expected_distance"])


def test_symmetrical_uncertainty(oracle):
    for case in cases(oracle, "matching_cases"):
        X, runs, expected = case["X_discrete"], case["runs"], case["clue"]["sim_m_su"]
        per_run = [
            fsdask.stability("sim_m_su", [r], reference=case["reference"], X=X) for r in runs
        ]
        assert per_run == close(expected["per_run"])
        against_reference = fsdask.stability("sim_m_su", runs, reference=case["reference"], X=X)
        assert against_reference == close(expected["mean_against_reference"])
        assert fsdask.stability("sim_m_su", runs, X=X) == close(expected["mean_over_run_pairs"])
        with_first = [fsdask.stability("sim_m_su", [[0], [j]], X=X) for j in range(case["p"])]
        assert with_first == close(case["clue"]["su_of_feature_0_with_each"])
