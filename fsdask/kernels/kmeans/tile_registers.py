"""The fast form of `tile.measure_tile`, which keeps the whole tile in vector registers.

K-means needs distances for rows picked here and there. A BLAS call would first have to copy the
rows, and Numba's own loops do not hold a block in registers, so this is written in LLVM's terms.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from fsdask.kernels.kmeans.tile_shape import HEIGHT, NO_KEY, WIDTH

_INTEGER = ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INTEGER, WIDTH)


def _measure_tile(_: Any, points: Any, rows: Any, panel: Any, lower: Any, keys: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        points, rows, panel, lower, keys = (
            _Array(context, builder, *each) for each in zip(signature.args, arguments, strict=True)
        )
        n, own = points.width, [builder.load(rows.at(i)) for i in range(HEIGHT)]
        sums = [cgutils.alloca_once_value(builder, panel.vector(n)) for _ in own]
        with cgutils.for_range(builder, n) as loop:
            across = panel.vector(loop.index)
            for row, total in zip(own, sums, strict=True):
                value = _spread(builder, builder.load(points.at(row, loop.index)))
                product = builder.fmul(value, across, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        path = panel.vector(builder.add(n, n.type(1)))
        for i, (row, total) in enumerate(zip(own, sums, strict=True)):
            bits = builder.bitcast(builder.load(total), _INTEGERS)
            bits = _call(builder, f"smax.v{WIDTH}i32", _INTEGERS, bits, _INTEGERS(None))
            distance = _call(builder, f"sqrt.v{WIDTH}f32", _FLOATS, builder.bitcast(bits, _FLOATS))
            lower.set_vector(row, builder.fadd(distance, path))
            left = builder.or_(builder.and_(bits, _INTEGERS(-WIDTH)), _INTEGERS([*range(WIDTH)]))
            for place in range(2):
                least = _call(builder, f"vector.reduce.smin.v{WIDTH}i32", _INTEGER, left)
                builder.store(least, keys.at(i, place))
                taken = builder.icmp_signed("==", left, _spread(builder, least))
                left = builder.select(taken, _INTEGERS(NO_KEY), left)
        return context.get_dummy_value()

    return types.void(points, rows, panel, lower, keys), generate


measure_in_registers: Any = intrinsic(_measure_tile)


class _Array:
    """Writes the instructions that index an array."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self._context, self._builder, self._kind = context, builder, kind
        self._array = context.make_array(kind)(context, builder, value)
        self.width = builder.extract_value(self._array.shape, kind.ndim - 1)

    def at(self, *index: Any) -> Any:
        indices = [cgutils.intp_t(each) if isinstance(each, int) else each for each in index]
        return cgutils.get_item_pointer(
            self._context, self._builder, self._kind, self._array, indices
        )

    def vector(self, row: Any) -> Any:
        return self._builder.load(self._vector_at(row), align=4)

    def set_vector(self, row: Any, values: Any) -> None:
        self._builder.store(values, self._vector_at(row), align=4)

    def _vector_at(self, row: Any) -> Any:
        return self._builder.bitcast(self.at(row, 0), _FLOATS.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    lane = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INTEGER(0))
    return builder.shuffle_vector(lane, lane, _INTEGERS(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)
