"""GRIT: a graph transformer without message passing (Ma et al., 2023).

Attribute names are its own, so that its checkpoints load.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.activations import Activation, activation
from graphgps_dgtat.nn.gps.encoder import FeatureEncoder
from graphgps_dgtat.nn.heads import named
from graphgps_dgtat.nn.skeleton import Skeleton, Step
from graphgps_dgtat.ops.attention.grit import fused_attention, plain_attention
from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.graph.relative_walks import WalkPairs, relative_walks
from graphgps_dgtat.ops.pairs import fusable


@dataclass(frozen=True, kw_only=True)
class GRITOptions:
    """Settings of a layer; the defaults are GRIT's."""

    dim: int
    heads: int
    #: Activations of the feed-forward block, and of the pair states.
    act: Activation = "relu"
    attn_act: Activation = "relu"
    dropout: float = 0.0
    attn_dropout: float = 0.0
    #: Scores are clipped to plus or minus this.
    clamp: float = 5.0
    #: Whether keys and values have a bias.
    bias: bool = False
    #: Whether the pair states are summed into the nodes beside the values.
    edge_enhance: bool = True
    degree_scaler: bool = True
    #: Whether the update of the pair states has a linear map, and a norm.
    pair_map: bool = True
    pair_norm: bool = True
    layer_norm: bool = False
    batch_norm: bool = True
    momentum: float = 0.1
    running_stats: bool = True


def _xavier(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_normal_(torch.empty(shape)))


class GRITAttention(nn.Module):
    """o_i = Σ_j a_ij v_j + (Σ_j a_ij s_ij) VeRow, per head, with a and s as in ``ops.grit``.

    Shapes:
        x [N, dim], e [P, dim] -> o [N, dim], s [P, dim]
    """

    def __init__(self, options: GRITOptions) -> None:
        super().__init__()
        dim, heads = options.dim, options.heads
        self.options = options
        self.Q, self.K = nn.Linear(dim, dim), nn.Linear(dim, dim, options.bias)
        self.E, self.V = nn.Linear(dim, 2 * dim), nn.Linear(dim, dim, options.bias)
        for linear in (self.Q, self.K, self.E, self.V):
            nn.init.xavier_normal_(linear.weight)
        self.Aw = _xavier(dim // heads, heads, 1)
        self.VeRow = _xavier(dim // heads, heads, dim // heads) if options.edge_enhance else None
        self.act = activation(options.attn_act)

    def forward(self, x: Tensor, e: Tensor, pairs: WalkPairs) -> tuple[Tensor, Tensor]:
        heads, rate, clamp = self.options.heads, self.options.attn_dropout, self.options.clamp
        # E's rows are stored head by head, w then b. Sorting them is cheaper than sorting E e.
        weight, bias = (
            rows.unflatten(0, (heads, 2, -1)).transpose(0, 1).flatten(0, 2)
            for rows in (self.E.weight, self.E.bias)
        )
        qkv, wb, u = (self.Q(x), self.K(x), self.V(x)), F.linear(e, weight, bias), self.Aw[..., 0].T
        keep = dropout(wb.new_ones(len(e), heads), rate, self.training)
        if fusable(wb) and isinstance(self.act, nn.ReLU):
            s, out, states = fused_attention(qkv, wb, u, keep, pairs, clamp)
        else:
            s, out, states = plain_attention(qkv, wb, u, keep, pairs, clamp, self.act)
        if self.VeRow is not None:
            states = states.unflatten(1, (heads, -1))
            out = out + torch.einsum("nhc,chd->nhd", states, self.VeRow).flatten(1)
        return out, s


class GRITLayer(nn.Module):
    """Attention that also updates a state e for each pair of nodes.

        o  = drop(o) ⊙ (t₁ + log(1 + degree) t₂)
        h  = Norm(x + O_h o)
        x' = Norm(h + FFN(h))
        e' = Norm(e + O_e drop(s))

    Args:
        update_pairs: False passes e on unchanged; the update's parameters stay, frozen.

    Shapes:
        x [N, dim], e [P, dim], log_degree [N, 1] -> x' [N, dim], e' [P, dim]
    """

    def __init__(self, options: GRITOptions, update_pairs: bool = True) -> None:
        super().__init__()
        dim = options.dim
        self.rate, self.update_pairs = options.dropout, update_pairs
        self.attention = GRITAttention(options)
        self.O_h = nn.Linear(dim, dim)
        self.O_e = nn.Linear(dim, dim) if options.pair_map else nn.Identity()
        self.deg_coef = _xavier(1, dim, 2) if options.degree_scaler else None
        self.layer_norm1_h, self.batch_norm1_h = _norms(options)
        self.layer_norm1_e, self.batch_norm1_e = _norms(options, options.pair_norm)
        self.FFN_h_layer1, self.FFN_h_layer2 = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)
        self.act = activation(options.act)
        self.layer_norm2_h, self.batch_norm2_h = _norms(options)
        for part in (self.O_e, self.layer_norm1_e, self.batch_norm1_e):
            part.requires_grad_(update_pairs)

    def forward(
        self, x: Tensor, e: Tensor, pairs: WalkPairs, log_degree: Tensor
    ) -> tuple[Tensor, Tensor]:
        out, s = self.attention(x, e, pairs)
        out = self._drop(out)
        if self.deg_coef is not None:
            out = out * (self.deg_coef[..., 0] + log_degree * self.deg_coef[..., 1])
        x = self.batch_norm1_h(self.layer_norm1_h(x + self.O_h(out)))
        x = x + self.FFN_h_layer2(self._drop(self.act(self.FFN_h_layer1(x))))
        if self.update_pairs:
            e = self.batch_norm1_e(self.layer_norm1_e(e + self.O_e(self._drop(s))))
        return self.batch_norm2_h(self.layer_norm2_h(x)), e

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate, self.training)


def _norms(options: GRITOptions, wanted: bool = True) -> tuple[nn.Module, nn.Module]:
    """A LayerNorm and a BatchNorm, each the identity unless it is switched on."""
    layer: nn.Module = nn.Identity()
    batch: nn.Module = nn.Identity()
    if wanted and options.layer_norm:
        layer = nn.LayerNorm(options.dim)
    if wanted and options.batch_norm:
        batch = nn.BatchNorm1d(
            options.dim, momentum=options.momentum, track_running_stats=options.running_stats
        )
    return layer, batch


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
