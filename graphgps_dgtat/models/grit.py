"""GRIT: a graph transformer without message passing (Ma et al., 2023)."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.gps.encoder import FeatureEncoder
from graphgps_dgtat.nn.grit import GRITLayer, GRITOptions
from graphgps_dgtat.nn.heads import named
from graphgps_dgtat.nn.skeleton import Skeleton, Step
from graphgps_dgtat.ops.graph.relative_walks import WalkPairs, relative_walks


class _State(NamedTuple):
    data: Data
    e: Tensor
    pairs: WalkPairs
    log_degree: Tensor


class GRIT(Skeleton[_State]):
    """Attention between pairs of nodes, whose states start from random-walk probabilities.

    With R_ij the entries (i, j) of T⁰ … T^(steps-1), a map of R_ii is added to node i, and the
    state with which i attends to j is a map of R_ij plus the features of an edge j -> i. R is
    made for each batch, so no encodings are stored.

    Args:
        pre_mp: applied to the nodes before the first layer.
        full: attend between all nodes of a graph; else only where R is not zero, and on edges.
        update_pairs: False keeps the pair states as they start.
    """

    def __init__(
        self,
        encoder: FeatureEncoder,
        head: nn.Module,
        options: GRITOptions,
        *,
        layers: int,
        steps: int,
        pre_mp: nn.Module | None = None,
        full: bool = True,
        update_pairs: bool = True,
    ) -> None:
        super().__init__()
        self.walk_steps, self.full = steps, full
        self.encoder = encoder
        self.rrwp_abs_encoder = _walk_map(steps, options.dim)
        self.rrwp_rel_encoder = _walk_map(steps, options.dim)
        # Always zero; GRIT's checkpoints hold it.
        self.rrwp_rel_encoder.register_buffer("padding", torch.zeros(1, options.dim))
        self.pre_mp = pre_mp or nn.Identity()
        self.layers = nn.ModuleList(
            GRITLayer(options, update_pairs and depth < layers - 1) for depth in range(layers)
        )
        self.post_mp = head

    def start(self, data: Data) -> tuple[Tensor, _State]:
        x, edge_features = self.encoder(data)
        x = x.to_dense()
        pairs = relative_walks(data.edge_index, data.batch, len(x), self.walk_steps, full=self.full)
        walks = pairs.walks.to(x.dtype)
        x = self.pre_mp(x + self.rrwp_abs_encoder(walks[pairs.own]))
        e = self.rrwp_rel_encoder(walks)
        if edge_features is not None:
            e.index_add_(0, pairs.edges, edge_features.to(e.dtype))
        degree = torch.bincount(data.edge_index[0], minlength=len(x))
        return x, _State(data, e, pairs, degree.log1p().to(x.dtype)[:, None])

    def steps(self) -> Iterator[Step[_State]]:
        return (partial(_step, layer) for layer in self.layers)

    def predict(self, states: list[Tensor], state: _State) -> Tensor:
        return self.post_mp(states[-1], state.data.batch, getattr(state.data, "num_graphs", 1))


def _step(layer: nn.Module, x: Tensor, state: _State, _: Tensor) -> tuple[Tensor, _State]:
    x, e = layer(x, state.e, state.pairs, state.log_degree)
    return x, state._replace(e=e)


def _walk_map(steps: int, dim: int) -> nn.Module:
    linear = nn.Linear(steps, dim, bias=False)
    nn.init.xavier_uniform_(linear.weight)
    return named("fc", linear)
