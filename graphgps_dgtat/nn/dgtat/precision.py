"""Keeping autocast out of the attention, where bfloat16's eight bits would make most scores tie."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import torch
from torch import Tensor

from graphgps_dgtat.nn.dgtat.state import State

Output = TypeVar("Output")


def full_precision(
    forward: Callable[[Any, Tensor, State], Output],
) -> Callable[[Any, Tensor, State], Output]:
    """Run ``forward(x, state)`` in the state's own number type."""

    @wraps(forward)
    def wrapper(self: Any, x: Tensor, state: State) -> Output:
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            return forward(self, x.to(state.structure.dtype), state)

    return wrapper
