"""Finding the nearest rows, and letting them vote on a class."""

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, Matrix
from fsdask.kernels.compiler import compiled

_BLOCK = 64  # test rows at a time, so that their products stay in the processor's cache


def nearest_votes(train: Matrix, test: Matrix, y: Labels) -> tuple[Labels, Matrix]:
    """Predictions, and each class's share of the training rows that are equally nearest."""
    shares, lengths = np.zeros((len(test), y.max() + 1)), np.einsum("ij,ij->i", train, train)
    for start in range(0, len(test), _BLOCK):
        block = test[start : start + _BLOCK]
        _vote(train, block, y, lengths, block @ train.T, shares[start : start + _BLOCK])
    return shares.argmax(axis=1), shares


@compiled
def _vote(
    train: Matrix, test: Matrix, y: Labels, lengths: Floats, products: Matrix, shares: Matrix
) -> None:
    """The products show which rows could be nearest. Only those are measured exactly."""
    n, p = train.shape
    close, distance, longest = np.empty(n, dtype=np.int64), np.empty(n), lengths.max()
    for row in range(len(test)):
        least, size = np.inf, longest
        for feature in range(p):
            size += test[row, feature] ** 2
        margin, count = 1e-11 * (p + 1) * size, 0
        for other in range(n):
            rough = lengths[other] - 2 * products[row, other]
            if not rough > least + margin:
                least, close[count], count = min(least, rough), other, count + 1
        for at in range(count):
            distance[at] = 0
            for feature in range(p):
                distance[at] += (train[close[at], feature] - test[row, feature]) ** 2
        limit, votes = distance[:count].min() * (1 + 1e-12), 0
        for at in range(count):
            if distance[at] <= limit:
                shares[row, y[close[at]]] += 1
                votes += 1
        for code in range(shares.shape[1]):
            shares[row, code] /= votes


@compiled
def nearest_by_class(
    distance: Matrix, start: int, y: Labels, row_ids: Integers, count: int
) -> Integers:
    """For the rows from `start` on, the `count` nearest of each class, then −1 for any lacking.

    Of equally near rows the first counts, and a row's copies never do.
    """
    nearest = np.full((len(distance), y.max() + 1, count), -1)
    reach = np.empty(nearest.shape[1:])
    for row in range(len(distance)):
        reach[:] = np.inf
        for other in range(len(y)):
            gap, code, at = distance[row, other], y[other], count - 1
            if gap < reach[code, at] and row_ids[other] != row_ids[start + row]:
                while at > 0 and gap < reach[code, at - 1]:
                    reach[code, at] = reach[code, at - 1]
                    nearest[row, code, at] = nearest[row, code, at - 1]
                    at -= 1
                reach[code, at], nearest[row, code, at] = gap, other
    return nearest
