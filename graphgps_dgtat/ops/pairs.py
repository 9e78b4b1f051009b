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

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.transforms import eager

_PLAIN = ContextVar("plain", default=False)


class Pairs(NamedTuple):
    """P ordered pairs, as two int64 vectors: pair p is the edge ``source[p]`` -> ``target[p]``."""

    source: Tensor
    target: Tensor

    def between(self, start: int, stop: int | None = None) -> "Pairs":
        """The pairs ``start:stop``."""
        return Pairs(self.source[start:stop], self.target[start:stop])


def join(*lists: Pairs) -> Pairs:
    """Concatenate lists of pairs."""
    return Pairs(torch.cat([p.source for p in lists]), torch.cat([p.target for p in lists]))


@contextmanager
def plain_torch() -> Iterator[None]:
    """Use the plain forms on the CPU too."""
    token = _PLAIN.set(True)
    try:
        yield
    finally:
        _PLAIN.reset(token)


def eager_on_cpu(tensor: Tensor) -> bool:
    """Whether Python can read its values for free: not on a GPU, nor under torch's transforms.

    Elsewhere no shape may depend on a value, so lists of pairs are padded and masked.
    """
    return eager() and tensor.is_cpu


def require(condition: Tensor, message: str) -> None:
    """Refuse input unless all of ``condition`` holds; on a GPU, without waiting to see."""
    if not eager_on_cpu(condition):
        torch._assert_async(condition.all(), message)
    elif not condition.all():
        raise InputError(message)


def require_nodes(edge_index: Tensor, nodes: int) -> None:
    """Refuse edges between anything but the nodes 0 … ``nodes`` - 1."""
    if not eager_on_cpu(edge_index):
        require((edge_index >= 0) & (edge_index < nodes), "an edge names a node that is not there")
        return
    for extreme in edge_index.aminmax() if edge_index.numel() else ():
        if not 0 <= extreme < nodes:
            raise InputError(f"an edge names node {int(extreme)}, outside 0 … {nodes - 1}")


def fusable(*tensors: Tensor) -> bool:
    """Whether the fused forms can take these tensors of values."""
    dtype = tensors[0].dtype
    if not eager() or dtype not in (torch.float32, torch.float64) or _PLAIN.get():
        return False
    return all(tensor.is_cpu and tensor.dtype is dtype for tensor in tensors)


def arrays(*tensors: Tensor) -> list[np.ndarray]:
    """Contiguous NumPy views, so that a kernel is compiled for one memory layout only."""
    return [tensor.contiguous().numpy(force=True) for tensor in tensors]


def virtual_links(batch: Tensor, count: int) -> Pairs:
    """From each node to each of the ``count`` virtual nodes of its graph, node after node."""
    virtual = batch[:, None] * count + torch.arange(count, device=batch.device)
    nodes = torch.arange(batch.size(0), device=batch.device)
    return Pairs(nodes[:, None].expand_as(virtual).flatten(), virtual.flatten())
