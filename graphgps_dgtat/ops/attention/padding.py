"""Moving between one row per node and one padded sequence per graph."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphgps_dgtat.ops.transforms import refuse_tracing


@dataclass(frozen=True)
class Padding:
    """Where N rows lie in B sequences of length L. Made once per batch and shared by the layers.

    A single graph, or graphs of one size, need no padding: ``mask`` and ``slots`` are then None,
    and both moves are free.
    """

    graphs: int
    length: int
    #: ``[B, L]``, True on real rows.
    mask: Tensor | None = None
    #: ``[N]``, each row's position among the ``B * L``.
    slots: Tensor | None = None

    @classmethod
    def of(cls, batch: Tensor | None, rows: int) -> "Padding":
        """Lay out ``rows`` rows with the sorted graph ids ``batch`` (None for one graph)."""
        refuse_tracing()
        if batch is None or rows == 0:
            return cls(1, rows)
        sizes = torch.bincount(batch)
        graphs, length = len(sizes), int(sizes.max())
        if graphs * length == rows:
            return cls(graphs, length)
        mask = torch.arange(length, device=batch.device) < sizes[:, None]
        return cls(graphs, length, mask, mask.flatten().nonzero()[:, 0])

    def real(self, device: torch.device) -> Tensor:
        """``mask``, also where nothing is padded."""
        if self.mask is not None:
            return self.mask
        return torch.ones(self.graphs, self.length, dtype=torch.bool, device=device)

    def pad(self, x: Tensor) -> Tensor:
        """``[N, ...] -> [B, L, ...]``, with zeros in the padding."""
        if self.slots is not None:
            x = x.new_zeros(self.graphs * self.length, *x.shape[1:]).index_copy_(0, self.slots, x)
        return x.unflatten(0, (self.graphs, self.length))

    def unpad(self, x: Tensor) -> Tensor:
        """``[B, L, ...] -> [N, ...]``."""
        x = x.flatten(0, 1)
        return x if self.slots is None else x.index_select(0, self.slots)
