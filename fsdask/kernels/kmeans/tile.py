"""Distances from a few points to a panel of centres, for K-means.

The fast kernel rests on Numba's internals. Where they have changed, the plain one takes its place.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import overload
from numpy.typing import NDArray

from fsdask.arrays import Integers, Singles
from fsdask.kernels.compiler import vectorised
from fsdask.kernels.kmeans.tile_shape import HEIGHT, NO_KEY, WIDTH


def measure_tile(points: Any, rows: Any, panel: Any, lower: Any, keys: Any) -> None:
    """In compiled code, and with no checks, this does for each i below HEIGHT:

        squared = maximum(0, points[rows[i]] @ panel[:-2] + panel[-2])
        lower[rows[i], :WIDTH] = sqrt(squared) + panel[-1]
        keys[i] = sort(squared.view(int32) & -WIDTH | arange(WIDTH))[:2]

    Numbers from 0 up order as their bits do, so the keys give the two least values, rounded down,
    with their lanes. Numbers have 32 bits, and each row is contiguous.
    """
    _measure_plainly(points, rows, panel, lower, keys)


@overload(measure_tile, inline="always")
def _fastest_that_compiles(points: Any, rows: Any, panel: Any, lower: Any, keys: Any) -> Any:
    """Numba calls this with the types of the arguments, as it compiles a caller."""
    try:
        from fsdask.kernels.kmeans.tile_registers import measure_in_registers

        def fast(points: Any, rows: Any, panel: Any, lower: Any, keys: Any) -> None:
            measure_in_registers(points, rows, panel, lower, keys)

        njit((points, rows, panel, lower, keys))(fast)
    except Exception:  # changed internals may raise anything
        return measure_tile
    return fast


@vectorised
def _measure_plainly(
    points: Singles, rows: Integers, panel: Singles, lower: Singles, keys: NDArray[np.int32]
) -> None:
    n = points.shape[1]
    squared = np.empty(WIDTH, dtype=np.float32)
    for i in range(HEIGHT):
        row = rows[i]
        for lane in range(WIDTH):
            squared[lane] = panel[n, lane]
        for index in range(n):
            value = points[row, index]
            for lane in range(WIDTH):
                squared[lane] += value * panel[index, lane]
        least, second = NO_KEY, NO_KEY
        for lane in range(WIDTH):
            bits = max(0, int(np.float32(squared[lane]).view(np.int32)))
            lower[row, lane] = math.sqrt(np.int32(bits).view(np.float32)) + panel[n + 1, lane]
            key = bits & -WIDTH | lane
            second = min(second, max(least, key))
            least = min(least, key)
        keys[i, 0], keys[i, 1] = least, second
