"""Vector operations that the compiler does not find by itself, for compiled loops to call.

They are the micro-kernel and the packing of a matrix product, as in a BLAS, and an exponential.
Each is defined in NumPy, and compiled from LLVM's portable vector types, with no check of an index.
All arrays are C-contiguous. A *panel* is one whose rows are `PANEL_BYTES` long.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from suresvm.numerics import LOWEST_EXPONENT, LOWEST_EXPONENT_IN_FLOAT64
from suresvm.numerics.jit import jit
from suresvm.numerics.vector_math import LOG2_E, SERIES, TERMS_IN_FLOAT32
from suresvm.runtime.arrays import Floats, Integers


def _has_avx512() -> bool:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    return "+avx512f" in features


# The sums of `ROWS` rows of a panel take three quarters of the vector registers.
ROWS = 6
VECTOR_BYTES, PANEL_BYTES = (64, 256) if _has_avx512() else (32, 64)

_LOWEST_BY_BITS = {32: LOWEST_EXPONENT, 64: LOWEST_EXPONENT_IN_FLOAT64}
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)


@jit
def empty_panel(height: int, like: Floats) -> Floats:
    """Aligned, since a vector that straddles two cache lines takes twice as long to load."""
    width = PANEL_BYTES // like.itemsize
    room = np.empty((height + 1) * width, like.dtype)
    skipped = (PANEL_BYTES - np.int64(room.ctypes.data) % PANEL_BYTES) // like.itemsize
    return room[skipped : skipped + height * width].reshape(height, width)


def multiply(left: Floats, used: Integers | int, panel: Floats, out: Floats) -> None:
    """`left` is `ROWS` wide. `used` lists or counts rows of the panel, which `out` may overlap."""
    right = panel[used] if isinstance(used, np.ndarray) else panel[:used]
    out[:ROWS] = left[: len(right)].T @ right


def exponentiate(panel: Floats) -> None:
    np.exp(panel.clip(_LOWEST_BY_BITS[8 * panel.itemsize], 0), out=panel)


def transpose(matrix: Floats, rows: Integers, panel: Floats, first: int) -> None:
    """A vector's worth of the rows, which are a whole number of vectors long."""
    lanes = VECTOR_BYTES // panel.itemsize
    panel[:, first : first + lanes] = matrix[rows[:lanes]].T


class _Vectors:
    """Emits loads, stores and shuffles of vectors of one type."""

    def __init__(self, builder: Any, panel: Any, n_bytes: int) -> None:
        element = panel.data.type.pointee
        self.builder, self.bits = builder, 32 if element == ir.FloatType() else 64
        self.lanes = 8 * n_bytes // self.bits
        self.type = ir.VectorType(element, self.lanes)

    def at(self, data: Any, index: Any, step: int = 1) -> Any:
        index = _INDEX(index) if isinstance(index, int) else index
        return self.builder.gep(data, [self.builder.mul(index, _INDEX(step))])

    def load(self, address: Any) -> Any:
        pointer = self.builder.bitcast(address, self.type.as_pointer())
        return self.builder.load(pointer, align=self.bits // 8)

    def store(self, vector: Any, address: Any) -> None:
        pointer = self.builder.bitcast(address, self.type.as_pointer())
        self.builder.store(vector, pointer, align=self.bits // 8)

    def shuffle(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_LANE, self.lanes)(lanes))

    def broadcast(self, address: Any) -> Any:
        one = self.builder.insert_element(self.type(None), self.builder.load(address), _LANE(0))
        return self.shuffle(one, one, [0] * self.lanes)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        signature = ir.FunctionType(self.type, [self.type] * 3)
        name = f"llvm.fmuladd.v{self.lanes}f{self.bits}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, [a, b, c])

    def constant(self, value: float) -> Any:
        return self.type([float(value)] * self.lanes)

    def exp(self, x: Any) -> Any:
        """As in `vector_math`, of x clipped to [`LOWEST_EXPONENT`, 0]."""
        builder, constant, is_single = self.builder, self.constant, self.bits == 32
        low = constant(_LOWEST_BY_BITS[self.bits])
        x = builder.select(builder.fcmp_ordered("<", x, low), low, x)
        x = builder.select(builder.fcmp_ordered(">", x, constant(0)), constant(0), x)
        digits, bias = (23, 127) if is_single else (52, 1023)
        rounder = constant(2**digits + bias)
        shifted = self.multiply_add(x, constant(LOG2_E), rounder)
        fraction = self.multiply_add(x, constant(LOG2_E), builder.fsub(rounder, shifted))
        total, *terms = map(constant, SERIES[-TERMS_IN_FLOAT32:] if is_single else SERIES)
        for term in terms:
            total = self.multiply_add(total, fraction, term)
        whole = ir.VectorType(ir.IntType(self.bits), self.lanes)
        power = builder.shl(builder.bitcast(shifted, whole), whole([digits] * self.lanes))
        return builder.fmul(total, builder.bitcast(power, self.type))


def _compiles(function: Callable[..., None]) -> Callable[[Callable[..., None]], None]:
    """Have compiled code emit instructions in place of a call to `function`."""

    def register(emit: Callable[..., None]) -> None:
        @wraps(function)  # for its signature
        def typer(*kinds: Any) -> Any:
            is_contiguous = all(getattr(kind, "layout", "C") == "C" for kind in kinds)
            return numba.types.none if is_contiguous else None

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def opened(kind: Any, value: Any) -> Any:
                if isinstance(kind, numba.types.Array):
                    return context.make_array(kind)(context, builder, value)
                return context.cast(builder, value, kind, numba.types.int64)

            emit(builder, *map(opened, signature.args, arguments))
            return context.get_dummy_value()

        type_callable(function)(lambda _: typer)
        lower_builtin(function, numba.types.VarArg(numba.types.Any))(lower)

    return register


@_compiles(multiply)
def _emit_multiply(builder: Any, left: Any, used: Any, panel: Any, out: Any) -> None:
    vectors, is_count = _Vectors(builder, panel, PANEL_BYTES), isinstance(used, ir.Value)
    sums = [cgutils.alloca_once_value(builder, vectors.type(None)) for _ in range(ROWS)]
    with cgutils.for_range(builder, used if is_count else used.nitems) as loop:
        row = loop.index if is_count else builder.load(vectors.at(used.data, loop.index))
        right = vectors.load(vectors.at(panel.data, row, vectors.lanes))
        factors = vectors.at(left.data, loop.index, ROWS)
        for i, total in enumerate(sums):
            factor = vectors.broadcast(vectors.at(factors, i))
            builder.store(vectors.multiply_add(factor, right, builder.load(total)), total)
    for i, total in enumerate(sums):
        vectors.store(builder.load(total), vectors.at(out.data, i, vectors.lanes))


@_compiles(exponentiate)
def _emit_exponentiate(builder: Any, panel: Any) -> None:
    """A whole row takes each step together, which hides the steps' latency."""
    vectors = _Vectors(builder, panel, PANEL_BYTES)
    with cgutils.for_range(builder, builder.extract_value(panel.shape, 0)) as loop:
        row = vectors.at(panel.data, loop.index, vectors.lanes)
        vectors.store(vectors.exp(vectors.load(row)), row)


@_compiles(transpose)
def _emit_transpose(builder: Any, matrix: Any, rows: Any, panel: Any, first: Any) -> None:
    vectors, width = _Vectors(builder, panel, VECTOR_BYTES), builder.extract_value(matrix.shape, 1)
    side, half = vectors.lanes, vectors.lanes // 2
    numbers = [builder.load(vectors.at(rows.data, i)) for i in range(side)]
    starts = [vectors.at(matrix.data, builder.mul(number, width)) for number in numbers]
    low = [lane for k in range(half) for lane in (k, side + k)]
    high, step = [half + lane for lane in low], side * PANEL_BYTES // VECTOR_BYTES
    with cgutils.for_range(builder, builder.udiv(width, _INDEX(side))) as loop:
        square = [vectors.load(vectors.at(start, loop.index, side)) for start in starts]
        for _ in range(side.bit_length() - 1):  # so many perfect shuffles transpose it
            pairs = zip(square[:half], square[half:], strict=True)
            square = [vectors.shuffle(*pair, lanes) for pair in pairs for lanes in (low, high)]
        corner = vectors.at(vectors.at(panel.data, first), loop.index, side * step)
        for i, vector in enumerate(square):
            vectors.store(vector, vectors.at(corner, i, step))
