"""Selectors that choose their own size, and so may choose nothing."""

import numpy as np
import pandas as pd
import pytest
from report.browser import opened
from report.studies import only_what_separates, only_without_row_0
from support import signal_data

import fsdask
from fsdask.report.html.findings import against_null, floor_of

N = 4


@pytest.fixture(scope="module")
def results(run):
    X, y = signal_data(p=8)
    X[:, 0] += 20 * y
    noise = np.random.default_rng(1).normal(size=X.shape)
    return run(
        datasets={
            "signal": {"data": X, "y": y, "batch": np.arange(30) // 10},
            "noise": (noise, y),
        },
        algorithms={"seldom": only_without_row_0, "strict": only_what_separates},
        classifiers=["1nn"],
        k=[2],
        permutations=N,
    )


@pytest.mark.parametrize("name", ["nogueira", "sim_m_v", "error"])
def test_a_permutation_that_selects_nothing_does_worse(results, name):
    assert not results.to_xarray("signal", permuted=True)["n_selected"][:, 1].any()
    null = results.null(name, algorithm="strict").squeeze()
    assert null["n_permutations"].values.tolist() == [N, N]
    np.testing.assert_equal(null["p_value"].values, [1 / (N + 1), np.nan])
    assert null["null_mean"].isnull().all()


def test_a_winner_on_few_splits_is_said_to_be(results):
    [finding] = results.compare(dataset="signal").findings
    assert "from seldom at k = 2 with 1nn, but on only 2 of 6 splits." in finding


def test_the_verdict_tells_selecting_nothing_from_ignoring_the_labels(results):
    verdict = results.features("noise", "strict").attrs["verdict"]
    assert verdict.startswith("Nothing beats the null")
    assert verdict.endswith("On all samples, strict selects nothing.")


def test_the_page_says_so(results, browser, tmp_path):
    fsdask.write_report(results, tmp_path / "r.html", measure="nogueira", alpha=0.2)
    with opened(browser, tmp_path / "r.html") as page:
        assert "nan" not in page.inner_text("[data-part=stability_null]")
        assert "within their batch in signal." in page.inner_text("#methods")
        page.select_option("[name=dataset]", label="noise")
        page.select_option("[name=algorithm]", label="strict")
        assert "strict selects nothing on noise" in page.inner_text("[data-part=features]")


def test_too_few_permutations_are_no_defeat():
    p = [0.05, 0.25]
    null = pd.DataFrame(
        {"algorithm": ["a", "b"], "p_value": p, "p_floor": p, "n_permutations": [19, 3]}
    )
    assert against_null("accuracy", null, 0.05).endswith(
        "beats shuffled labels for a (p = 0.05). Too few permutations test b."
    )
    assert "there are fewer for b" in floor_of(null)
