"""DGTAT's head for pairs of nodes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.ops.graph.neighbors import neighbors_of
from graphgps_dgtat.ops.graph.pair_quantities import QUANTITIES, PairGraph, pair_quantities

#: The features of two nodes are compared after so many steps of smoothing over the graph.
_SMOOTHING = (0, 1, 2, 4)


class Nodes(NamedTuple):
    states: Tensor
    #: [N, len(_SMOOTHING), width], each of unit length.
    features: Tensor
    graph: PairGraph


class PairHead(nn.Module):
    """A perceptron on what position, structure and attributes say about the pair (i, j).

    It reads h_i ⊙ h_j, h_i + h_j and the mean h of their common neighbours; their walks, overlap,
    degrees and distance (``pair_quantities``); and the cosines of their smoothed features.

    Args:
        pair_features: the width of features that each pair has of its own, such as an amount.
        directed: also read h_i − h_j, so that (j, i) may get another answer.

    Shapes: states [N, dim], pairs [2, P] -> [P, dim_out]
    """

    def __init__(
        self,
        dim: int,
        dim_out: int,
        *,
        pair_features: int = 0,
        directed: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.directed, width = directed, QUANTITIES + len(_SMOOTHING)
        # The large epsilon keeps a column that hardly varies from being blown up.
        self.standardize = nn.BatchNorm1d(width, eps=1e-2, momentum=None, affine=False)
        self.of_pair = nn.Linear(width + pair_features, dim)
        self.of_states = nn.Sequential(Dropout(dropout), nn.Linear((3 + directed) * dim, dim))
        self.out = nn.Sequential(nn.ReLU(), nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim_out))

    def per_node(self, states: Tensor, data: Data) -> Nodes:
        """What all pairs share. ``data`` has the ``latent_features`` of ``AddLatentFeatures``."""
        smoothed, neighbors = [data.latent_features], neighbors_of(data)
        for _ in range(max(_SMOOTHING)):
            last = smoothed[-1]
            smoothed.append(neighbors.propagate(last) if last.size(1) else last)
        features = F.normalize(torch.stack([smoothed[steps] for steps in _SMOOTHING], 1), dim=2)
        return Nodes(states, features, PairGraph.of(data.edge_index, len(states)))

    def per_pair(self, nodes: Nodes, pairs: Tensor, own: Tensor | None = None) -> Tensor:
        values, common, starts = (t.to(pairs.device) for t in pair_quantities(nodes.graph, pairs))
        cosines = torch.linalg.vecdot(*(nodes.features.index_select(0, end) for end in pairs))
        columns = self.standardize(torch.cat([values, cosines], dim=1))
        one, other = (nodes.states.index_select(0, end) for end in pairs)
        states = [one * other, one + other, F.embedding_bag(common, nodes.states, starts[:-1])]
        states += [one - other] if self.directed else []
        hidden = self.of_pair(columns if own is None else torch.cat([columns, own], dim=1))
        return self.out(hidden + self.of_states(torch.cat(states, dim=1)))
