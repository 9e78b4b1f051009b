"""Eight numbers at once, as a type for numba kernels.

A row of scores is 8 or 16 numbers wide. The compiler vectorises so short a loop poorly, because it
cannot know the length or rule out overlapping arrays; spelling the vectors out is several times
quicker. LLVM maps them to whatever registers the CPU has. Lanes take ``+ - * /`` with
each other, or with a number on the right.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from torch import Tensor
from torch.nn import functional as F

LANES = 8

#: Callers leave out an intrinsic's first argument, which numba's own type hints do not say.
_instruction: Callable[[Callable[..., Any]], Any] = intrinsic


def whole_lanes(tensor: Tensor, value: float = 0) -> Tensor:
    """``tensor`` with its last axis padded to a multiple of ``LANES``, as ``load`` needs."""
    extra = -tensor.size(-1) % LANES
    return F.pad(tensor, (0, extra), value=value) if extra else tensor


def unrolled(count: int) -> Any:
    """A sequence of that length, for a kernel to loop over.

    A tuple's length is part of its type, so the kernel is compiled for that count, and its loop
    vanishes. A long loop gains nothing from that, and gets an array.
    """
    return (0,) * count if 0 < count <= 16 else np.empty(count)


def blocks_of(tensor: Tensor) -> Any:
    """``unrolled``, over the blocks of lanes in a row."""
    return unrolled(tensor.size(-1) // LANES)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        vector = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES)
        super().__init__(manager, lanes, vector)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of ``array[*index]``, as a pointer to lanes. Indices are neither wrapped nor checked."""
    kind, kinds = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, args[1]), kinds, strict=True)
    index = [context.cast(builder, value, part, types.intp) for value, part in parts]
    array = context.make_array(kind)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(order))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    """``value`` as lanes: a number is repeated."""
    if isinstance(kind, _Lanes):
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(context.get_value_type(lanes)(None), number, ir.IntType(32)(0))
    return _shuffled(builder, first, [0] * LANES)


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The entries of a C-ordered array from the tuple ``index`` on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return _Lanes(array.dtype)(array, index), build


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of ``load``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, index, _Lanes(array.dtype)), build


@_instruction
def add_to(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """``store(array, index, load(array, index) + lanes)``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(builder.fadd(builder.load(address, align=1), args[2]), address, align=1)

    return types.void(array, index, _Lanes(array.dtype)), build


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring ``array[*index]`` into the cache, without waiting for it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        for_reading, all_levels, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, all_levels, as_data])

    return types.void(array, index), build


@_instruction
def zeros(_: Any, array: Any) -> Any:
    """Lanes of zeros, of ``array``'s number type."""
    lanes = _Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@_instruction
def where(_: Any, condition: Any, lanes: Any, other: Any) -> Any:
    """As ``np.where``; ``other`` may be a number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], args[1], _spread(context, builder, args[2], other, lanes))

    return lanes(condition, lanes, other), build


@_instruction
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        for step in (4, 2, 1):
            swapped = _shuffled(builder, vector, [lane ^ step for lane in range(LANES)])
            vector = builder.fadd(vector, swapped)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), build


@_instruction
def sqrt(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = args[0].type, f"llvm.sqrt.v{LANES}f{lanes.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind]), name
        )
        return builder.call(function, args)

    return lanes(lanes), build


def _binary(instruction: Callable[..., Any], *operators: Any, compares: bool = False) -> Any:
    """A function of lanes and of lanes or a number, which also serves for ``operators``."""

    @_instruction
    def apply(_: Any, lanes: Any, other: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return instruction(builder, args[0], _spread(context, builder, args[1], other, lanes))

        return (_Lanes(types.boolean) if compares else lanes)(lanes, other), build

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) else None

    for function in operators:
        overload(function, jit_options={"forceinline": True})(choose)
    return apply


_binary(ir.IRBuilder.fadd, operator.add, operator.iadd)
_binary(ir.IRBuilder.fsub, operator.sub)
_binary(ir.IRBuilder.fmul, operator.mul)
_binary(ir.IRBuilder.fdiv, operator.truediv)
#: ``above`` compares floats, and ``same`` integers.
above = _binary(lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
same = _binary(lambda builder, a, b: builder.icmp_signed("==", a, b), compares=True)
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
