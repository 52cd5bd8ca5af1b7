"""A misspelt keyword gets a suggestion, in the type of error that it has always raised."""

from functools import partial

import pytest

import fsdask
from fsdask import QueryError


@pytest.fixture(scope="module")
def results(run):
    return run(algorithms=["f_statistic", "random"])


@pytest.mark.parametrize(
    ("query", "arguments", "error"),
    [
        ("stability", ["jaccard"], QueryError),
        ("stability", ["sim_m_v"], QueryError),
        ("score", ["mcc"], QueryError),
        ("roc", [], QueryError),
        ("summary", ["jaccard"], QueryError),
        ("summary", ["mcc"], QueryError),
        ("null", ["jaccard"], QueryError),
        ("null", ["mcc"], QueryError),
        ("difference", ["jaccard", "f_statistic", "random"], QueryError),
        ("difference", ["mcc", "f_statistic", "random"], QueryError),
        ("accuracy", [], TypeError),
        ("features", [], TypeError),
        ("compare", [], TypeError),
        ("to_xarray", [], TypeError),
        ("plot", ["stability"], TypeError),
        ("write_report", ["report.html"], TypeError),
    ],
)
def test_every_query_suggests_the_keyword(results, query, arguments, error):
    call = getattr(results, query, None) or partial(getattr(fsdask, query), results)
    with pytest.raises(error, match=r"'datset'\. Did you mean 'dataset'"):
        call(*arguments, datset="d")


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("load_dataset", "targt", "target"),
        ("Study", "permutation", "permutations"),
        ("run", "worker", "workers"),
    ],
)
def test_loading_and_running_suggest_the_keyword(name, typed, meant):
    with pytest.raises(TypeError, match=f"Did you mean '{meant}'"):
        getattr(fsdask, name)(**{typed: 2})


def test_options_and_keywords_are_both_suggested(results):
    with pytest.raises(QueryError, match=r"unknown option 'absolut'\. Did you mean 'absolute'"):
        results.stability("sim_m_v", absolut=True)
    with pytest.raises(QueryError, match="Did you mean 'confidence'"):
        results.summary("sim_m_v", confidnce=0.9)
    with pytest.raises(QueryError, match="Did you mean 'n_features'"):
        fsdask.stability("nogueira", [[0], [1]], n_feature=5)


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("accuracy", "against", "pairs"),
        ("accuracy", "undefined", 0),
        ("jaccard", "classifier", "svm"),
        ("jaccard", "positive", "1"),
        ("jaccard", "pooled", True),
    ],
)
def test_a_keyword_that_does_not_apply_is_refused(results, name, keyword, value):
    with pytest.raises(QueryError, match=repr(keyword)):
        results.summary(name, **{keyword: value})


def test_options_of_an_own_measure_may_resemble_keywords(results, own_measures):
    @fsdask.register_measure
    def constant(a, b, pooled=True, positive=0, **others):
        return 100 * pooled + 10 * positive + others.get("datasets", 0)

    assert (results.summary("constant")["constant"] == 100).all()
    assert (
        results.summary("constant", pooled=False, positive=2, datasets=3)["constant"] == 23
    ).all()
    assert (results.stability("constant", pooled=False, positive=2, datasets=3) == 23).all()
