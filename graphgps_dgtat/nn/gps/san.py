"""The layer of SAN (Kreuzer et al., 2021), under the names of GraphGPS's checkpoints."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.utils import softmax

from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.ops.attention.padding import join_heads, split_heads

_CLAMP = 5.0


class SANOptions(NamedTuple):
    """What the layers of one network have in common."""

    dim: int
    heads: int
    #: The weight of a pair without an edge, beside 1 for an edge.
    gamma: float = 1e-5
    dropout: float = 0.0
    layer_norm: bool = False
    batch_norm: bool = True
    residual: bool = True
    #: GraphGPS's SAN2Layer: a softmax for each kind of pair, no clamp, and γ learned from 0.5.
    separate: bool = False


class SANAttention(nn.Module):
    """Attention with one set of maps for the edges, and another for all other pairs.

        edge j -> i     w_ij =     exp(clamp(Σ Q x_i  ⊙ K x_j  ⊙ E e_ij / √c, ±5)) / (1 + γ)
        other j ≠ i     w_ij = γ · exp(clamp(Σ Q₂ x_i ⊙ K₂ x_j ⊙ E₂ e₀  / √c, ±5)) / (1 + γ)
        out_i = Σ_j w_ij V x_j / (Σ_j w_ij + 1e-6)

    Args:
        absent_edge: e₀, which all layers share. None attends along edges only, as if γ were 0.

    Shapes:
        x [N, dim], e [E, dim] -> [N, dim]
    """

    def __init__(self, options: SANOptions, absent_edge: nn.Embedding | None) -> None:
        super().__init__()
        dim, self.heads, self.separate = options.dim, options.heads, options.separate
        self.Q, self.K, self.E, self.V = (nn.Linear(dim, dim, bias=False) for _ in range(4))
        self.fake_edge_emb = absent_edge
        full = absent_edge is not None
        if full:
            self.Q_2, self.K_2, self.E_2 = (nn.Linear(dim, dim, bias=False) for _ in range(3))
        self.gamma = nn.Parameter(torch.tensor(0.5), full) if self.separate else options.gamma

    def forward(self, x: Tensor, e: Tensor, layout: Layout) -> Tensor:
        (source, target), scale = layout.edge_index, (x.size(1) // self.heads) ** -0.5
        products = self.Q(x).index_select(0, target) * self.K(x).index_select(0, source) * self.E(e)
        scores = products.unflatten(1, (self.heads, -1)).sum(2, keepdim=True) * scale
        weights = softmax(scores, target, num_nodes=len(x)) if self.separate else _weigh(scores)
        values = self.V(x).unflatten(1, (self.heads, -1))
        values = torch.cat([values, torch.ones_like(values[..., :1])], 2)  # sums the weights too
        messages = weights * values.index_select(0, source)
        sums = messages.new_zeros(values.shape).index_add_(0, target, messages)
        if self.fake_edge_emb is not None:
            queries = self.Q_2(x) * self.E_2(self.fake_edge_emb.weight) * scale
            others = self._over_other_pairs(queries, self.K_2(x), values.flatten(1), layout)
            sums = (sums + self.gamma * others.view_as(sums)) / (1 + self.gamma)
        out = sums[..., :-1] if self.separate else sums[..., :-1] / (sums[..., -1:] + 1e-6)
        return out.flatten(1)

    def _over_other_pairs(self, q: Tensor, k: Tensor, v: Tensor, layout: Layout) -> Tensor:
        """Nearly all pairs lack an edge, so these are matrix products, not a list."""
        padding, (source, target) = layout.padding, layout.edge_index
        real = padding.real(q.device)
        graph, slot = real.nonzero().T
        wanted = real[:, None, :].repeat(1, padding.length, 1)
        wanted[graph[target], slot[target], slot[source]] = False
        wanted.diagonal(dim1=1, dim2=2).fill_(False)
        q, k, v = (split_heads(part, padding, self.heads) for part in (q, k, v))
        scores, wanted = q @ k.mT, wanted[:, None]
        if self.separate:
            weights = scores.masked_fill(~wanted, torch.finfo(scores.dtype).min).softmax(-1)
        else:
            weights = _weigh(scores)
        return join_heads((weights * wanted) @ v, padding)


def _weigh(scores: Tensor) -> Tensor:
    return scores.clamp(-_CLAMP, _CLAMP).exp()


class SANLayer(nn.Module):
    """``SANAttention`` and a feed-forward block. Edge features pass unchanged.

        h  = Norm(x + Linear(drop(Attention(x, e))))
        x' = Norm(h + Linear(drop(ReLU(Linear(h)))))

    Shapes:
        x [N, dim], e [E, dim] -> x' [N, dim], e
    """

    def __init__(self, options: SANOptions, absent_edge: nn.Embedding | None) -> None:
        super().__init__()
        dim, self.residual = options.dim, options.residual
        layer_norm = nn.LayerNorm if options.layer_norm else nn.Identity
        batch_norm = nn.BatchNorm1d if options.batch_norm else nn.Identity
        self.attention, self.O_h = SANAttention(options, absent_edge), nn.Linear(dim, dim)
        self.layer_norm1_h, self.batch_norm1_h = layer_norm(dim), batch_norm(dim)
        self.FFN_h_layer1, self.FFN_h_layer2 = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)
        self.layer_norm2_h, self.batch_norm2_h = layer_norm(dim), batch_norm(dim)
        self.dropout = Dropout(options.dropout)

    def forward(self, x: Tensor, e: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        update = self.O_h(self.dropout(self.attention(x, e, layout)))
        x = self.batch_norm1_h(self.layer_norm1_h(x + update if self.residual else update))
        update = self.FFN_h_layer2(self.dropout(self.FFN_h_layer1(x).relu()))
        return self.batch_norm2_h(self.layer_norm2_h(x + update if self.residual else update)), e
