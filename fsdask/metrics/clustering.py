"""Metrics of how well the test rows fall into clusters, for data with no labels."""

import numpy as np

from fsdask.arrays import Labels, Matrix
from fsdask.metrics.base import metric


@metric(targets=("none",), of_clusters=True, bounds=(-1, 1))
def silhouette(points: Matrix, clusters: Labels) -> float:
    """Of a clustering: how much nearer rows are to their own cluster than to the next, −1 to 1."""
    from sklearn.metrics import silhouette_score

    return float(silhouette_score(points, clusters))


@metric(targets=("none",), of_clusters=True, bounds=(0, np.inf))
def calinski_harabasz(points: Matrix, clusters: Labels) -> float:
    """Of a clustering: the variance between clusters over that within them."""
    from sklearn.metrics import calinski_harabasz_score

    return float(calinski_harabasz_score(points, clusters))
