"""What all layers of a GraphGPS-style network know about their batch."""

from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.padding import Padding


class Layout(NamedTuple):
    """How the rows of a batch hang together; the same for every layer."""

    edge_index: Tensor
    batch: Tensor | None
    padding: Padding
    #: Graphormer's attention bias, ``[B, heads, L, L]``.
    bias: Tensor | None = None
    #: EquivStableLapPE's squared distance between the ends of each edge, ``[E, 1]``.
    distances: Tensor | None = None
    #: ``[N]``, the rows that are nodes, where the others are graph tokens.
    nodes: Tensor | None = None

    @classmethod
    def of(cls, edge_index: Tensor, batch: Tensor | None, nodes: int) -> "Layout":
        """``batch`` holds sorted graph ids, or is None for one graph."""
        return cls(edge_index, batch, Padding.of(batch, nodes))

    @classmethod
    def with_tokens(cls, edge_index: Tensor, batch: Tensor) -> "Layout":
        """The layout in which each graph starts with one more row, which has no edges."""
        nodes, owner = rows_after_tokens(batch), torch.repeat_interleave(batch.bincount() + 1)
        return cls(nodes[edge_index], owner, Padding.of(owner, len(owner)), nodes=nodes)


def rows_after_tokens(batch: Tensor) -> Tensor:
    """The row of each node ``[N]``, once a token stands before each graph."""
    return torch.arange(len(batch), device=batch.device) + batch + 1
