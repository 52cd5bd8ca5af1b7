"""Lloyd's K-means on points of length 1, with the clusters of plain iterations in double precision.

Elkan's bounds show which points cannot change cluster. The others get their distances in single
precision, and again in double where rounding could have picked the wrong centre.
"""

import math

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix, Singles
from fsdask.kernels.compiler import compiled, vectorised
from fsdask.kernels.kmeans.tile import measure_tile
from fsdask.kernels.kmeans.tile_shape import HEIGHT, NO_KEY, WIDTH

_MOST_ITERATIONS = 300
_SLACK = np.float32(1e-5)  # covers the rounding of a bound
_FAR = np.float32(1e30)


@compiled
def lloyd(points: Matrix, singles: Singles, starts: Integers) -> tuple[Integers, float, int]:
    """Each point's cluster, the sum of squares, and the number of iterations.

    `singles` is `points` in single precision, and `starts` are the points that serve as centres.
    """
    (p, n), k = points.shape, len(starts)
    padded = -(-k // WIDTH) * WIDTH
    centres, sums, sizes = np.empty((k, n)), np.zeros((k, n)), np.zeros(k, dtype=np.int64)
    for cluster in range(k):
        for index in range(n):
            centres[cluster, index] = points[starts[cluster], index]
    labels, previous, doubtful = np.zeros(p, np.int64), np.full(p, -1), np.arange(p + HEIGHT) % p
    # Bounds include the length of each centre's path so far, so they hold as it moves on.
    upper, lower = np.empty(p, dtype=np.float32), np.empty((p, padded), dtype=np.float32)
    path, count, iterations = np.zeros(padded, dtype=np.float32), p, 0
    while True:
        _assign(points, singles, centres, doubtful, count, labels, upper, lower, path)
        iterations += 1
        if iterations > _MOST_ITERATIONS or not _regroup(points, labels, previous, sums, sizes):
            break
        for cluster in range(k):
            if sizes[cluster] == 0:
                far = _worst_fitting(points, centres, labels, sizes)
                labels[far], upper[far] = cluster, _FAR
                _regroup(points, labels, previous, sums, sizes)
        _move(centres, sums, sizes, path)
        count = _find_doubtful(labels, upper, lower, path, doubtful)
    squares = 0.0
    for point in range(p):
        squares += _squared(points[point], centres[labels[point]])
    return labels, squares, iterations


@vectorised
def _squared(a: Floats, b: Floats) -> float:
    total = 0.0
    for index in range(len(a)):
        total += (a[index] - b[index]) ** 2
    return total


@vectorised
def _find_doubtful(
    labels: Integers, upper: Singles, lower: Singles, path: Singles, doubtful: Integers
) -> int:
    count = 0
    for point in range(len(labels)):
        reach, rival = upper[point] + path[labels[point]] + _SLACK, False
        for cluster in range(len(path)):
            rival |= lower[point, cluster] - path[cluster] <= reach
        doubtful[count] = point
        count += rival
    return count


@vectorised
def _assign(
    points: Matrix,
    singles: Singles,
    centres: Matrix,
    doubtful: Integers,
    count: int,
    labels: Integers,
    upper: Singles,
    lower: Singles,
    path: Singles,
) -> None:
    """Give the first `count` doubtful points their nearest centre, and fresh bounds."""
    k, n = centres.shape
    error = np.float32(2e-7 * (n + 8))  # the most that rounding can do to a squared distance
    # The panels give squared distances less `error`, so never too large. Spare lanes are far off.
    panels = np.zeros((len(path) // WIDTH, n + 2, WIDTH), dtype=np.float32)
    panels[:, n] = _FAR
    for cluster in range(k):
        panel, lane, length = cluster // WIDTH, cluster % WIDTH, 1.0
        for index in range(n):
            panels[panel, index, lane] = -2 * centres[cluster, index]
            length += centres[cluster, index] ** 2
        panels[panel, n, lane], panels[panel, n + 1, lane] = length - error, path[cluster]
    keys = np.empty((len(panels), HEIGHT, 2), dtype=np.int32)
    # The last tile may run on to other points. That only gives them fresh bounds too.
    for first in range(0, count, HEIGHT):
        for panel in range(len(panels)):
            bounds = lower[:, panel * WIDTH :]
            measure_tile(singles, doubtful[first:], panels[panel], bounds, keys[panel])
        for row in range(min(HEIGHT, count - first)):
            point, own, least, second = doubtful[first + row], 0, NO_KEY, NO_KEY
            for panel in range(len(panels)):
                key = keys[panel, row, 0]
                second = min(second, keys[panel, row, 1], max(least, key))
                own = panel * WIDTH + key % WIDTH if key < least else own
                least = min(least, key)
            at_most = np.int32(least | (WIDTH - 1)).view(np.float32) + 2 * error
            if np.int32(second & -WIDTH).view(np.float32) <= at_most:
                own = _exactly_nearest(points[point], centres)
            labels[point], lower[point, own] = own, _FAR
            upper[point] = math.sqrt(at_most) - path[own]


@compiled
def _exactly_nearest(point: Floats, centres: Matrix) -> int:
    nearest, least = 0, np.inf
    for cluster in range(len(centres)):
        distance = _squared(point, centres[cluster])
        if distance < least:
            nearest, least = cluster, distance
    return nearest


@compiled
def _regroup(
    points: Matrix, labels: Integers, previous: Integers, sums: Matrix, sizes: Integers
) -> bool:
    """Bring each cluster's sum and size up to date. Return whether any point had moved."""
    changed = False
    for point in range(len(points)):
        old, new = previous[point], labels[point]
        if old != new:
            for index in range(points.shape[1]):
                sums[new, index] += points[point, index]
            sizes[new] += 1
            if old >= 0:
                for index in range(points.shape[1]):
                    sums[old, index] -= points[point, index]
                sizes[old] -= 1
            previous[point], changed = new, True
    return changed


@vectorised
def _move(centres: Matrix, sums: Matrix, sizes: Integers, path: Singles) -> None:
    for cluster in range(len(centres)):
        squared = 0.0
        for index in range(centres.shape[1]):
            mean = sums[cluster, index] / sizes[cluster]
            squared += (mean - centres[cluster, index]) ** 2
            centres[cluster, index] = mean
        if squared > 0:
            path[cluster] = (path[cluster] + math.sqrt(squared)) * (1 + 2e-7)  # rounded up


@compiled
def _worst_fitting(points: Matrix, centres: Matrix, labels: Integers, sizes: Integers) -> int:
    """The point to start an empty cluster with."""
    found, most = 0, -1.0
    for point in range(len(points)):
        distance = _squared(points[point], centres[labels[point]])
        if distance > most and sizes[labels[point]] > 1:
            found, most = point, distance
    return found
