"""The built-in clusterer, which scores a selection on data with no labels."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fsdask.arrays import Labels, Matrix, State
from fsdask.models.base import clusterer
from fsdask.models.scaling import fit_standardising, standardise


def _apply_kmeans(state: State, X: Matrix) -> tuple[Labels, Matrix]:
    points = standardise(state, X)
    centres = state["centres"]
    # Squared distances without the row's own squared length, which is equal for all centres.
    distances = np.einsum("ij,ij->i", centres, centres) - 2 * (points @ centres.T)
    return distances.argmin(axis=1), points


@clusterer("kmeans", apply=_apply_kmeans)
def kmeans(X: Matrix, *, seed: int, clusters: Annotated[int, Field(ge=2)] = 2) -> State:
    """K-means on standardised inputs. It needs no labels, and gives a silhouette, not accuracy."""
    from sklearn.cluster import KMeans

    scaling = fit_standardising(X)
    points = standardise(scaling, X)
    n_clusters = min(clusters, len(np.unique(points, axis=0)))
    model = KMeans(n_clusters, n_init=10, random_state=seed).fit(points)
    return scaling | {"centres": model.cluster_centers_}
