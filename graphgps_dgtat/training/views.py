"""GRAND's random views of a graph (Feng et al., 2020), for any model."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, kw_only=True)
class ViewSettings:
    """Each step runs the model ``count`` times, on features with other nodes dropped each time."""

    count: int = 1
    node_dropout: float = 0.0
    #: Weight of the loss that draws the views' predictions together, on every row.
    consistency: float = 0.0
    temperature: float = 0.5
    #: Between a view's prediction and the sharpened mean: "l2" or "kl".
    distance: str = "l2"
    #: If set, the loss covers only unlabelled rows with a class more likely than this (GRAND+).
    confidence: float | None = None
    #: Epochs over which that weight rises from zero.
    warmup: int = 0

    def consistency_at(self, epoch: int) -> float:
        return self.consistency * (min(1.0, epoch / self.warmup) if self.warmup else 1.0)


def drop_nodes(x: Tensor, rate: float) -> Tensor:
    """Hide each row of ``x`` [N, F] with probability ``rate``.

    Dense or sparse CSR values are zeroed, and the rest scaled by 1 / (1 − rate), so that evaluation
    needs no correction. Category ids have no zero: they are replaced by those of a random node.
    """
    nodes = x.shape[0]
    kept = torch.rand(nodes, device=x.device) >= rate
    if not x.is_floating_point():
        return x.where(kept[:, None], x[torch.randint(nodes, (nodes,), device=x.device)])
    scale = kept.to(x.dtype) / (1 - rate)
    if x.layout != torch.sparse_csr:
        return x * scale[:, None]
    starts, values = x.crow_indices(), x.values()
    values = values * scale.repeat_interleave(starts.diff(), output_size=len(values))
    return torch.sparse_csr_tensor(starts, x.col_indices(), values, x.shape, check_invariants=False)
