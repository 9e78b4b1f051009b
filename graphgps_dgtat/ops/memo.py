"""Doing once what depends only on a graph, for as long as that graph lives unchanged."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar, cast
from weakref import ref

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from graphgps_dgtat.ops.transforms import Function, eager

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """``functools.cached_property`` without its lock, at which ``torch.compile`` would stop."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return cast(Value, self)
        value = self.compute(instance)
        object.__setattr__(instance, self.name, value)
        return value


def memoized(function: Function) -> Function:
    """Keep the latest result for each tensor that is given as the first argument, while it lives.

    The function gets copies of its tensors, so nothing that a caller does later can reach the
    result. On the CPU, those are compared with the next call's. On a GPU the comparison would
    make Python wait, so there a tensor counts as unchanged until torch writes to it. Nothing is
    kept where a derivative has to pass, or under torch's transforms.
    """
    latest = WeakTensorKeyDictionary()

    @wraps(function, updated=())
    def wrapper(*args: Any) -> Any:
        if not eager() or torch.is_inference_mode_enabled():
            return function(*args)
        if torch.is_grad_enabled() and any(getattr(arg, "requires_grad", False) for arg in args):
            return function(*args)
        kept, result = latest.get(args[0], ((), None))
        if not kept or not all(map(_Kept.matches, kept, args)):
            kept = tuple(map(_Kept, args))
            result = function(*(argument.value for argument in kept))
            latest[args[0]] = kept, result
        return result

    return cast(Function, wrapper)


class _Kept:
    """One argument of a call."""

    def __init__(self, given: Any) -> None:
        self.value, self.original, self.version = given, None, None
        if isinstance(given, Tensor):
            self.value = given.detach().clone(memory_format=torch.contiguous_format)
            if not given.is_inference():  # those count no writes
                self.original, self.version = ref(given), given._version

    def matches(self, given: Any) -> bool:
        value = self.value
        if not (isinstance(given, Tensor) and isinstance(value, Tensor)):
            return type(given) is type(value) and given == value
        if (given.dtype, given.device) != (value.dtype, value.device):
            return False
        if given.is_cpu:
            return torch.equal(given, value)
        same = self.original is not None and self.original() is given
        return same and self.version == given._version
