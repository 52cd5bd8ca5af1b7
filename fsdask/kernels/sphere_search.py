"""The searches of `mean_shift.py` for points of length 1, with most of the products left out.

Products in single precision settle nearly every pair. A pair that their rounding could put on
either side of the reach is measured in double precision.
"""

from collections.abc import Iterator

import numpy as np

from fsdask.arrays import Integers, Singles
from fsdask.kernels.compiler import compiled, vectorised
from fsdask.kernels.mean_shift import Bits

_TILE = 512  # points by points, whose products stay in the processor's cache
_MOST_PAIRS = 2**27  # held at once, as bits
_BUNDLE, _FEWEST = 48, 8  # points for each leader, and in a bundle that pays
_ANGLES = (0.25, 0.45)  # from its leader, up to which a point joins its inner or outer bundle


def least_squared_distances(points: Singles, count: int) -> Singles:
    """From each point to its nearest `count`, in rising order. The first is to itself."""
    squares = (points**2).sum(axis=1)
    heaps = np.full((len(points), count), np.inf, dtype=np.float32)
    greatest = heaps[:, 0].copy()
    for top in range(0, len(points), _TILE):
        for left in range(0, top + 1, _TILE):  # a product serves both of its points
            products = (-2 * points[top : top + _TILE]) @ points[left : left + _TILE].T
            _keep_least(products, squares, top, left, heaps, greatest)
    return np.sort(heaps)


@compiled
def _keep_least(
    products: Singles, squares: Singles, top: int, left: int, heaps: Singles, greatest: Singles
) -> None:
    their_squares, their_greatest = squares[left:], greatest[left:]
    for row in range(len(products)):
        point, own = top + row, squares[top + row]
        for column in range(products.shape[1]):
            squared = products[row, column] + their_squares[column] + own
            if squared < greatest[point]:
                greatest[point] = _replace_greatest(heaps[point], squared)
            squared = products[row, column] + own + their_squares[column]
            if squared < their_greatest[column] and top != left:
                their_greatest[column] = _replace_greatest(heaps[left + column], squared)


@compiled
def _replace_greatest(heap: Singles, value: float) -> float:
    """Put the value in the place of a binary heap's greatest, and return the new greatest."""
    place, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= value:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = value
    return heap[0]


def rounding_of(points: Singles) -> float:
    """A bound on the error in a product or squared distance between two such points."""
    return (points.shape[1] + 32) * float(np.finfo(np.float32).eps)


def neighbours(some: Singles, others: Singles, reach: float) -> Iterator[Bits]:
    """For a block of `some` at a time, which of the others are within this squared distance."""
    step, rounding = max(1, _MOST_PAIRS // len(others)), rounding_of(others)
    for start in range(0, len(some), step):
        block = some[start : start + step]
        bits = np.zeros((len(block), -(-len(others) // 8)), dtype=np.uint8)
        for rows, columns in _bundles(block, others, 1 - reach / 2 - rounding):
            own = block[rows]
            for left in range(0, len(columns), _TILE):
                few = columns[left : left + _TILE]
                _mark(own @ others[few].T, block, others, rows, few, reach, rounding, bits)
        yield bits


def _bundles(some: Singles, others: Singles, least: float) -> Iterator[tuple[Integers, Integers]]:
    """A few of `some` at a time, and all the others whose product with one may reach the least.

    Shifted points crowd together. By the triangle inequality for angles, those around a leader
    have no neighbour that is far from it.
    """
    rounding, leaders = rounding_of(others), some[::_BUNDLE]
    closeness = some @ leaders.T
    leader_of = closeness.argmax(axis=1)
    angles = np.arccos(np.clip(closeness.max(axis=1).astype(np.float64) - rounding, -1, 1))
    rings = np.searchsorted(_ANGLES, angles)
    bundle_of = np.where(rings < len(_ANGLES), leader_of * len(_ANGLES) + rings, -1)
    sizes = np.bincount(bundle_of + 1)[1:]
    is_bundled = np.full(len(some), False)
    for bundle in np.flatnonzero(sizes >= _FEWEST):
        rows = np.flatnonzero(bundle_of == bundle)
        is_bundled[rows] = True
        widest = min(np.pi, np.arccos(max(least, -1)) + angles[rows].max())
        products = others @ leaders[bundle // len(_ANGLES)]
        yield rows, np.flatnonzero(products >= np.cos(widest) - rounding)
    rest = np.flatnonzero(~is_bundled)
    for top in range(0, len(rest), _TILE):
        yield rest[top : top + _TILE], np.arange(len(others))


@compiled
def _mark(
    products: Singles,
    some: Singles,
    others: Singles,
    rows: Integers,
    columns: Integers,
    reach: float,
    rounding: float,
    bits: Bits,
) -> None:
    least, sure = np.float32(1 - reach / 2 - rounding), np.float32(1 - reach / 2 + rounding)
    for place, row in enumerate(rows):
        for other_place in range(len(columns)):
            product = products[place, other_place]
            if product >= least:
                column = columns[other_place]
                if product > sure or _squared_distance(some[row], others[column]) <= reach:
                    bits[row, column >> 3] |= 128 >> (column & 7)


@vectorised
def _squared_distance(one: Singles, other: Singles) -> float:
    total = 0.0
    for axis in range(len(one)):
        total += (np.float64(one[axis]) - np.float64(other[axis])) ** 2
    return total
