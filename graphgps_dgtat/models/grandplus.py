"""GRAND+ (Feng et al., 2022, "Scalable Graph Random Neural Networks")."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch, NodeBatchModel
from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.rows import by_rows
from graphgps_dgtat.ops.attention.aggregate import aggregate
from graphgps_dgtat.ops.minibatch.push import pagerank_weights, propagate, pushed_rows
from graphgps_dgtat.ops.pairs import Pairs


@dataclass(frozen=True, kw_only=True)
class Propagation:
    """Π = Σ_n w_n (D̃⁻¹ (A + I))ⁿ for n = 0 … steps, with w_n ∝ (1 − α)ⁿ."""

    steps: int
    alpha: float
    #: Entries kept of a row, and the push's threshold.
    top_k: int
    r_max: float
    #: The share of a row's entries that each training pass drops.
    dropout: float


class _UnitRows(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return F.normalize(x)


class GRANDPlus(NodeBatchModel):
    """An MLP on each node's weighted mean of features, under its row of Π.

    Batches use the largest entries of a pushed row, which is kept for the next time. The pass over
    the whole graph uses Π X exactly.

    Args:
        widths: of the features, of each hidden layer, and of the output.
        unit_rows, batch_norm: applied, in this order, before the dropout of every layer.
    """

    def __init__(
        self,
        widths: Sequence[int],
        propagation: Propagation,
        *,
        input_dropout: float = 0.0,
        dropout: float = 0.0,
        unit_rows: bool = False,
        batch_norm: bool = False,
    ) -> None:
        super().__init__()
        self.propagation, self.mlp = propagation, nn.Sequential()
        for depth, (dim_in, dim_out) in enumerate(pairwise(widths)):
            self.mlp += nn.Sequential(
                nn.ReLU() if depth else nn.Identity(),
                _UnitRows() if unit_rows else nn.Identity(),
                nn.BatchNorm1d(dim_in) if batch_norm else nn.Identity(),
                Dropout(dropout if depth else input_dropout),
                nn.Linear(dim_in, dim_out),
            )
        self._weights = pagerank_weights(propagation.alpha, propagation.steps)
        self._graph: LargeGraph | None = None
        self._known: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def some_nodes(self, batch: NodeBatch) -> Tensor:
        x, (ids, values) = batch.graph.data.x, self._rows(batch.graph, batch.nodes.tolist())
        values = F.dropout(values.to(x.dtype), self.propagation.dropout, self.training)
        pairs = Pairs(ids.flatten(), torch.arange(len(ids)).repeat_interleave(ids.size(1)))
        shares = F.normalize(values, p=1).view(-1, 1)
        return self.mlp(aggregate(shares, x, pairs, len(ids)).to(self.device))

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        x = propagate(batch.graph.incoming, self._weights, batch.graph.data.x)
        return by_rows(self, lambda rows: self.mlp(rows.to(self.device)), [x])

    def _rows(self, graph: LargeGraph, nodes: list[int]) -> tuple[Tensor, Tensor]:
        """The ids and values of the nodes' rows of Π, [nodes, top_k]."""
        if graph is not self._graph:
            self._graph, self._known = graph, {}
        if new := [node for node in nodes if node not in self._known]:
            limits = self.propagation.top_k, self.propagation.r_max
            rows = pushed_rows(graph.incoming, self._weights, np.array(new), *limits)
            self._known.update(zip(new, zip(*rows, strict=True), strict=True))
        ids, values = zip(*(self._known[node] for node in nodes), strict=True)
        return torch.from_numpy(np.stack(ids)), torch.from_numpy(np.stack(values))
