"""Explicit vector instructions, of the width that the processor has, for the kernels' intrinsics.

Numba's cache does not see edits here: after one, delete this folder's `__pycache__`.
"""

from functools import reduce
from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lineal.kernels.compiler import CAN_COMPILE, require_compiler


def _lanes() -> int:
    features = getattr(numba.config, "CPU_FEATURES", None)
    if features is None:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    return 8 if "+avx512f" in features else 4


LANES = _lanes()

DOUBLE, I32, I64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
VECTOR = ir.VectorType(DOUBLE, LANES)
_LANE_NUMBERS = ir.VectorType(I32, LANES)
VECTOR_BYTES = 8 * LANES


def untyped_intrinsic(definition: Any) -> Any:
    """Numba's `intrinsic`. It has no form in plain Python, so without the compiler it refuses."""
    return intrinsic(definition) if CAN_COMPILE else lambda *_: require_compiler()


class Emitter:
    """The few vector operations that the kernels need, on integer addresses."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def offset(self, address: Any, step: Any, times: Any = 1) -> Any:
        step, times = (I64(v) if isinstance(v, int) else v for v in (step, times))
        return self.builder.add(address, self.builder.mul(step, times))

    def load(self, address: Any, kind: Any) -> Any:
        return self.builder.load(self.builder.inttoptr(address, kind.as_pointer()), align=4)

    def store(self, address: Any, value: Any) -> None:
        self.builder.store(value, self.builder.inttoptr(address, value.type.as_pointer()), align=8)

    def add_at(self, address: Any, value: Any) -> None:
        self.store(address, self.builder.fadd(self.load(address, value.type), value))

    def add_product(self, variable: Any, a: Any, b: Any) -> None:
        total = self.call(f"llvm.fmuladd.v{LANES}f64", VECTOR, a, b, self.builder.load(variable))
        self.builder.store(total, variable)

    def sum_lanes(self, vector: Any) -> Any:
        for step in (4, 2, 1) if LANES == 8 else (2, 1):
            partners = _LANE_NUMBERS([lane ^ step for lane in range(LANES)])
            swapped = self.builder.shuffle_vector(vector, vector, partners)
            vector = self.builder.fadd(vector, swapped)
        return self.builder.extract_element(vector, I32(0))

    def when(self, *pairs: tuple[Any, int]) -> Any:
        """A block of code that runs only if each value equals the number beside it."""
        tests = (self.builder.icmp_signed("==", value, I64(number)) for value, number in pairs)
        return self.builder.if_then(reduce(self.builder.and_, tests))

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def splat(self, scalar: Any, lanes: int = LANES) -> Any:
        one = self.builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, I32(0))
        return self.builder.shuffle_vector(one, one, ir.VectorType(I32, lanes)(None))

    def widen(self, vector: Any) -> Any:
        return vector if vector.type == VECTOR else self.builder.fpext(vector, VECTOR)

    def load_first(self, address: Any, kind: Any, count: Any) -> Any:
        """Load `count` lanes, touching no memory past them."""
        mask = self.builder.icmp_signed(
            "<", _LANE_NUMBERS(list(range(LANES))), self.splat(self.builder.trunc(count, I32))
        )
        name = f"llvm.masked.load.v{LANES}f{64 if kind == VECTOR else 32}.p0"
        pointer = self.builder.inttoptr(address, kind.as_pointer())
        return self.call(name, kind, pointer, I32(4), mask, kind(None))

    def prefetch(self, address: Any, locality: int) -> None:
        self.prefetch_pointer(self.builder.inttoptr(address, ir.IntType(8).as_pointer()), locality)

    def prefetch_pointer(self, pointer: Any, locality: int) -> None:
        self.call("llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(locality), I32(1))

    def transpose(self, vectors: list[Any]) -> list[Any]:
        step = 1
        while step < LANES:
            lanes = range(LANES)
            lower = _LANE_NUMBERS([k - step + LANES if k & step else k for k in lanes])
            upper = _LANE_NUMBERS([k + LANES if k & step else k + step for k in lanes])
            vectors = [
                self.builder.shuffle_vector(
                    vectors[k & ~step], vectors[k | step], upper if k & step else lower
                )
                for k in lanes
            ]
            step *= 2
        return vectors


def on_integers(count: int, generate: Any) -> Any:
    """Type an intrinsic that takes a tuple of `count` integers and returns nothing."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        generate(Emitter(builder), *cgutils.unpack_tuple(builder, arguments[0]))
        return context.get_dummy_value()

    return types.void(types.UniTuple(types.int64, count)), lower


@untyped_intrinsic
def read_float(typing: Any, address: Any, item_bytes: Any) -> Any:
    """The float64 or float32 at an address."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit, value = Emitter(builder), cgutils.alloca_once(builder, DOUBLE)
        with builder.if_else(builder.icmp_signed("==", arguments[1], I64(8))) as (double, single):
            with double:
                builder.store(emit.load(arguments[0], DOUBLE), value)
            with single:
                builder.store(builder.fpext(emit.load(arguments[0], ir.FloatType()), DOUBLE), value)
        return builder.load(value)

    return types.float64(types.int64, types.int64), lower
