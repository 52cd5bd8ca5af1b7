"""Both searches of mean shift agree with distances in double precision, and with each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from fsdask.kernels import mean_shift, sphere_search
from fsdask.kernels.scaling import unit_points
from fsdask.selectors.feature_groups import dense_and_consensus
from fsdask.selectors.feature_groups.kmeans import groups_of

for_each_search = pytest.mark.parametrize("search", [mean_shift, sphere_search])


def blobs_in_noise(seed, n_points=700):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(20, 4))[:, rng.integers(0, 4, n_points)]
    strengths = rng.choice([0, 1, 3, 6], n_points)
    return unit_points(centres * strengths + rng.normal(size=(20, n_points)))


def unpacked(blocks, n_points):
    return np.unpackbits(np.concatenate(list(blocks)), axis=1, count=n_points).astype(bool)


@for_each_search
@pytest.mark.parametrize("count", [2, 7, 700])
def test_the_least_distances_are_the_first_of_all(search, count):
    points = blobs_in_noise(0).astype(np.float32)
    points[600:] = points[:100]
    expected = np.sort(cdist(points, points, "sqeuclidean"))[:, :count]
    assert_allclose(search.least_squared_distances(points, count), expected, atol=2e-6)


@for_each_search
@pytest.mark.parametrize("reach", [0.05, 0.8, 3.9])
def test_every_neighbour_is_found(search, reach, monkeypatch):
    monkeypatch.setattr(mean_shift, "MOST_DISTANCES", 400 * 700)
    monkeypatch.setattr(sphere_search, "_MOST_PAIRS", 400 * 700)
    points = blobs_in_noise(0).astype(np.float32)
    squared = cdist(points[:601], points, "sqeuclidean")
    near = unpacked(search.neighbours(points[:601], points, reach), 700)
    is_clear = np.abs(squared - reach) > 2e-6
    assert_array_equal(near[is_clear], (squared <= reach)[is_clear])


def test_the_quick_search_is_exact_at_the_edge_of_the_reach():
    points = blobs_in_noise(0).astype(np.float32)
    squared = cdist(points[:1], points, "sqeuclidean")
    for reach in (*squared[0, 1:20] - 1e-10, *squared[0, 1:20] + 1e-10):
        near = unpacked(sphere_search.neighbours(points[:1], points, reach), 700)
        assert_array_equal(near, squared <= reach)


@pytest.mark.parametrize("share", [0.03, 0.5])
def test_neighbours_are_summed_whether_few_or_many(share, monkeypatch):
    monkeypatch.setattr(mean_shift, "MOST_DISTANCES", 4 * 203)
    rng = np.random.default_rng(0)
    points, near = rng.normal(size=(203, 4)).astype(np.float32), rng.random((9, 203)) < share
    sums = mean_shift.neighbour_sums(np.packbits(near, axis=1), points)
    assert_allclose(sums, near @ points, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_leaving_out_lone_points_and_far_pairs_gives_the_same_groups(seed, monkeypatch):
    points = blobs_in_noise(seed)

    def groups():
        clusters = dense_and_consensus.dense_clusters(points, 5)
        return [group.tolist() for group in groups_of(points, clusters)]

    expected = groups()
    monkeypatch.setattr(dense_and_consensus, "_FEW_POINTS", 0)
    monkeypatch.delattr(mean_shift, "neighbours")
    assert groups() == expected
    assert min(map(len, expected)) == 1 < max(map(len, expected))


def test_points_that_rounding_could_regroup_get_the_plain_search(monkeypatch):
    spectra = np.random.default_rng(0).normal(size=(20, 300)).cumsum(axis=1).cumsum(axis=1)
    expected = dense_and_consensus.dense_clusters(unit_points(spectra), 5)
    monkeypatch.setattr(dense_and_consensus, "_FEW_POINTS", 0)
    monkeypatch.delattr(sphere_search, "neighbours")
    assert_array_equal(dense_and_consensus.dense_clusters(unit_points(spectra), 5), expected)
