"""The local and global models that a GPS layer can hold, under GraphGPS's names."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCNConv, GENConv, GINConv, GINEConv, PNAConv

from graphgps_dgtat.nn.activations import Activation, activation
from graphgps_dgtat.nn.gps.bigbird import BigBird, BigBirdOptions
from graphgps_dgtat.nn.gps.equivstable import EquivStableGINE
from graphgps_dgtat.nn.gps.gated_gcn import GatedGCN
from graphgps_dgtat.nn.performer import PerformerSelfAttention
from graphgps_dgtat.ops.attention.padding import Padding, dense_attention, join_heads

#: PNA's edge features are at most this wide.
PNA_EDGE_WIDTH = 128


class BranchOptions(NamedTuple):
    """What any branch may need to know."""

    dim: int
    heads: int = 1
    act: Activation = "relu"
    dropout: float = 0.0
    attn_dropout: float = 0.0
    #: Whether EquivStableLapPE's distances gate the messages of GINE and CustomGatedGCN.
    equivstable: bool = False
    bigbird: BigBirdOptions = BigBirdOptions()


class SelfAttention(nn.Module):
    """Softmax attention within each graph, with the parameters of ``nn.MultiheadAttention``.

    Only the attention itself sees padding; the linear maps act on real rows.

    Shapes:
        x [N, dim], bias [B, heads, L, L] (added to the scores) -> [N, dim]
    """

    def __init__(self, dim: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.rate = heads, dropout
        self.in_proj_weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3 * dim, dim)))
        self.in_proj_bias = nn.Parameter(torch.zeros(3 * dim))
        self.out_proj = nn.Linear(dim, dim)
        nn.init.zeros_(self.out_proj.bias)

    def forward(self, x: Tensor, padding: Padding, bias: Tensor | None = None) -> Tensor:
        packed = padding.pad(F.linear(x, self.in_proj_weight, self.in_proj_bias))
        q, k, v = packed.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        heads = dense_attention(q, k, v, padding, bias, self.rate if self.training else 0.0)
        return self.out_proj(join_heads(heads, padding))


def _gin_mlp(options: BranchOptions) -> nn.Module:
    dim = options.dim
    return nn.Sequential(nn.Linear(dim, dim), activation(options.act), nn.Linear(dim, dim))


def pna(dim: int, aggregators: list[str], edge_dim: int | None, towers: int = 1) -> nn.Module:
    """PNA without degree scalers, each tower on its own share of the width."""
    deg = torch.tensor([0, 1])  # PyG demands a histogram, which the identity never reads
    return PNAConv(dim, dim, aggregators, ["identity"], deg, edge_dim, towers, divide_input=True)


LOCAL_MODELS: dict[str, Callable[[BranchOptions], nn.Module]] = {
    "GCN": lambda o: GCNConv(o.dim, o.dim),
    "GIN": lambda o: GINConv(_gin_mlp(o)),
    "GINE": lambda o: (
        EquivStableGINE(_gin_mlp(o), o.dim) if o.equivstable else GINEConv(_gin_mlp(o))
    ),
    "GAT": lambda o: GATConv(o.dim, o.dim // o.heads, o.heads, edge_dim=o.dim),
    "GENConv": lambda o: GENConv(o.dim, o.dim),
    "PNA": lambda o: pna(o.dim, ["mean", "max", "sum"], min(PNA_EDGE_WIDTH, o.dim)),
    "CustomGatedGCN": lambda o: GatedGCN(o.dim, o.act, o.dropout, equivstable=o.equivstable),
}
GLOBAL_MODELS: dict[str, Callable[[BranchOptions], nn.Module]] = {
    "Transformer": lambda o: SelfAttention(o.dim, o.heads, o.attn_dropout),
    "BiasedTransformer": lambda o: SelfAttention(o.dim, o.heads, o.attn_dropout),
    "BigBird": lambda o: BigBird(o.dim, o.heads, o.dropout, o.bigbird),
    "Performer": lambda o: PerformerSelfAttention(o.dim, o.heads, o.attn_dropout),
}
#: Local models that cannot work without edge features, and all that use them when there are some.
NEED_EDGE_FEATURES = ("GINE", "PNA", "CustomGatedGCN")
READ_EDGE_FEATURES = (*NEED_EDGE_FEATURES, "GAT", "GENConv")
#: Local models that can read EquivStableLapPE.
READ_DISTANCES = ("GINE", "CustomGatedGCN")
