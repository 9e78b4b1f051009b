"""Lists of node pairs, and the choice between the two forms of every operation on them.

Each operation has a plain torch form, which runs on any device and defines the result, and a fused
numba form, which the CPU uses. The fused forms never store a row of features for each pair, and
they do not check ids: whoever makes a ``Pairs`` does.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_PLAIN = ContextVar("plain", default=False)


class Pairs(NamedTuple):
    """P ordered pairs, as two int64 vectors: ``source[p]`` sends to ``target[p]``."""

    source: Tensor
    target: Tensor

    def between(self, start: int, stop: int | None = None) -> "Pairs":
        """The pairs at the places ``start:stop``."""
        return Pairs(self.source[start:stop], self.target[start:stop])


def join(*lists: Pairs) -> Pairs:
    """Concatenate lists of pairs."""
    return Pairs(torch.cat([p.source for p in lists]), torch.cat([p.target for p in lists]))


@contextmanager
def plain_torch() -> Iterator[None]:
    """Use the plain forms on the CPU too, as second derivatives and ``torch.compile`` need."""
    token = _PLAIN.set(True)
    try:
        yield
    finally:
        _PLAIN.reset(token)


def fusable(*tensors: Tensor) -> bool:
    """Whether the fused forms can take these tensors of values."""
    dtype = tensors[0].dtype
    if dtype not in (torch.float32, torch.float64) or _PLAIN.get():
        return False
    return all(tensor.is_cpu and tensor.dtype is dtype for tensor in tensors)


def arrays(*tensors: Tensor) -> list[np.ndarray]:
    """Contiguous NumPy views, so that a kernel is compiled for one memory layout only."""
    return [tensor.contiguous().numpy(force=True) for tensor in tensors]
