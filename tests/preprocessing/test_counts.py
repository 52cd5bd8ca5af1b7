"""`expression_filter` and `tmm`, against edgeR and against counts whose truth is known."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import gmean

import fsdask
from fsdask.arrays import dense
from fsdask.preprocessing import read_steps
from fsdask.preprocessing.counts import tmm_factors


def fitted(entry, X):
    [step] = read_steps([entry], None)
    state = step.fit(X, y=np.zeros(X.shape[0], int), categorical=np.full(X.shape[1], False), seed=0)
    return lambda rows: step.apply(state, rows)


def test_the_filter_and_the_factors_are_edgers(shared):
    expected = json.loads((shared / "oracles" / "cohorts.json").read_text())["pickrell"]
    X = fsdask.load_dataset(shared / "data" / "cohorts" / "pickrell.csv.gz", target=False).X
    counts = fitted("expression_filter", X)(X)
    assert counts.shape[1] == expected["n_genes_kept"]

    factors = tmm_factors(counts, counts[0], np.full(counts.shape[1], False))
    assert_allclose(factors / gmean(factors), expected["tmm_factors"], rtol=1e-10)

    pooled = 1e6 / fitted("tmm", counts)(counts).sum(axis=1)
    assert gmean(pooled) == pytest.approx(1)
    assert np.corrcoef(pooled, expected["tmm_factors"])[0, 1] > 0.95  # another reference


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_tmm_is_not_misled_by_a_few_genes_that_take_most_reads(form):
    rng = np.random.default_rng(0)
    means = rng.lognormal(5, 1, size=1000)
    train = rng.poisson(means * rng.uniform(0.5, 2, size=(12, 1))).astype(float)
    swollen = 3 * means * np.where(np.arange(1000) < 50, 20, 1)
    new = np.vstack([rng.poisson([means, swollen]), np.zeros(1000)])

    def ratio(step):
        result = fitted(step, form(train))(form(new))
        assert sparse.issparse(result) == (form is sparse.csr_array)
        usual, odd, empty = dense(result)[:, 50:].sum(axis=1)
        assert empty == 0
        return odd / usual

    assert ratio("tmm") == pytest.approx(1, abs=0.02)
    assert ratio("counts_per_million") < 0.6


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_filter_keeps_a_gene_that_is_exactly_at_its_limits(form):
    total = 49e6  # 49 × (1/49) is less than 1 in floating point
    X = np.array([[49, 49, 48], [49, 48, 48], [0, 0, 48]], dtype=float)
    X = np.column_stack([X, total - X.sum(axis=1)])
    kept = fitted({"step": "expression_filter", "samples": 2}, form(X))(form(X))
    assert_array_equal(dense(kept), X[:, [0, 3]])
