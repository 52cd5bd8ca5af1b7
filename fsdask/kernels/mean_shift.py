"""The steps of mean shift in single precision, from the distances between all pairs of points."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fsdask.arrays import Integers, Mask, Singles
from fsdask.kernels.compiler import compiled

Bits = NDArray[np.uint8]  # a row of `np.packbits` for each point

MOST_DISTANCES = 2**21  # held at once
_SPARSE = 0.1  # with a greater share of neighbours, a matrix product sums them sooner


def least_squared_distances(points: Singles, count: int) -> Singles:
    """From each point to its nearest `count`, in rising order. The first is to itself."""
    least = [np.partition(each, count - 1)[:, :count].copy() for each in _squared(points, points)]
    return np.sort(np.concatenate(least))


def neighbours(some: Singles, others: Singles, reach: float) -> Iterator[Bits]:
    """For a block of `some` at a time, which of the others are within this squared distance."""
    return (np.packbits(_within(*parts, reach), axis=1) for parts in _products(some, others))


def nearest_within(some: Singles, others: Singles, reach: float) -> Integers:
    """For each of `some`, the nearest of the others, or −1 if that is out of reach."""
    return np.concatenate(
        [np.where(each.min(1) <= reach, each.argmin(1), -1) for each in _squared(some, others)]
    )


def _products(some: Singles, others: Singles) -> Iterator[tuple[Singles, Singles, Singles]]:
    """For a block of `some` at a time, −2 × its products with the others, and both's squares."""
    step, squares = max(1, MOST_DISTANCES // len(others)), (others**2).sum(axis=1)
    for start in range(0, len(some), step):
        block = some[start : start + step]
        yield (-2 * block) @ others.T, (block**2).sum(axis=1), squares


def _squared(some: Singles, others: Singles) -> Iterator[Singles]:
    for squared, own, squares in _products(some, others):
        squared += squares
        squared += own[:, np.newaxis]
        yield squared


@compiled
def _within(products: Singles, own: Singles, others: Singles, reach: float) -> Mask:
    near = np.empty(products.shape, dtype=np.bool_)
    most = np.float32(reach)
    for row in range(len(own)):
        for column in range(len(others)):
            near[row, column] = products[row, column] + others[column] + own[row] <= most
    return near


def neighbour_sums(bits: Bits, points: Singles) -> Singles:
    """`near @ points`, from `np.packbits(near, axis=1)`."""
    sums = np.empty((len(bits), points.shape[1]), dtype=np.float32)
    step = max(1, MOST_DISTANCES // len(points))
    for start in range(0, len(bits), step):
        block = bits[start : start + step]
        if np.bitwise_count(block).sum() > _SPARSE * len(block) * len(points):
            near = np.unpackbits(block, axis=1, count=len(points))
            sums[start : start + step] = near.astype(np.float32) @ points
        else:
            sums[start : start + step] = sums_in_order(block, points)
    return sums


@compiled
def sums_in_order(bits: Bits, points: Singles) -> Singles:
    """`neighbour_sums`, adding the points one after another, whatever the other rows are."""
    sums = np.zeros((len(bits), points.shape[1]), dtype=np.float32)
    members = np.empty(8 * bits.shape[1] + 1, dtype=np.uint64)
    for row in range(len(bits)):
        count = 0
        for byte in range(bits.shape[1]):
            if bits[row, byte]:
                for bit in range(8):
                    members[count] = 8 * byte + bit
                    count += bits[row, byte] >> (7 - bit) & 1
        for place in range(0, count - 3, 4):  # four at a time, to store the sum less often
            a, b, c, d = members[place], members[place + 1], members[place + 2], members[place + 3]
            for axis in range(points.shape[1]):
                total = sums[row, axis] + points[a, axis] + points[b, axis]
                sums[row, axis] = total + points[c, axis] + points[d, axis]
        for member in members[count - count % 4 : count]:
            for axis in range(points.shape[1]):
                sums[row, axis] += points[member, axis]
    return sums
