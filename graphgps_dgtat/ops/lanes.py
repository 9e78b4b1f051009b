"""Two processor instructions that numba does not emit by itself, for use inside kernels.

Its loop vectoriser only starts on long rows, and it never prefetches; products with a narrow block
of vectors need both. LLVM lowers these to whatever the processor has. Neither checks bounds.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

#: Values that are added at once: a cache line of float32.
LANES = 16

#: Callers leave out an intrinsic's first argument, which numba's own type hints do not say.
_instruction: Callable[[Callable[..., Any]], Any] = intrinsic


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line. NumPy's own do not, which costs each row one line more."""
    memory = np.zeros(math.prod(shape) + LANES, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + math.prod(shape)].reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


@_instruction
def blend(_: Any, y: Any, at: Any, keep: Any, x: Any, start: Any, scale: Any) -> Any:
    """``y.flat[at:] = keep · y.flat[at:] + scale · x.flat[start:]``, for ``LANES`` values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(context.get_value_type(x.dtype), LANES)
        first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)
        pointers, terms = [], []
        for kind, (array, offset, factor) in (y, args[:3]), (x, args[3:]):
            address = _address(context, builder, kind, array, offset)
            pointers.append(builder.bitcast(address, vector.as_pointer()))
            factors = builder.insert_element(ir.Constant(vector, None), factor, cgutils.int32_t(0))
            factors = builder.shuffle_vector(factors, factors, first_lane)
            terms.append(builder.fmul(factors, builder.load(pointers[-1], align=4)))
        builder.store(builder.fadd(*terms), pointers[0], align=4)

    if y.dtype == x.dtype and y.layout == x.layout == "C":
        return types.void(y, types.intp, y.dtype, x, types.intp, x.dtype), emit
    return None


@_instruction
def prefetch(_: Any, x: Any, start: Any) -> Any:
    """Start to load ``x.flat[start]`` into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, x, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        for_reading, all_levels, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(call, [address, for_reading, all_levels, as_data])

    return types.void(x, types.intp), emit
