"""The residual gated graph convolution (Bresson and Laurent, 2017), as GraphGPS has it."""

from torch import Tensor, nn

from graphgps_dgtat.nn.activations import Activation, activation
from graphgps_dgtat.nn.gps.equivstable import distance_gate
from graphgps_dgtat.ops.dropout import dropout


class GatedGCN(nn.Module):
    """Updates nodes and edges, each with its own residual. For an edge j -> i:

        t    = D x_i + E x_j + C e
        x_i' = x_i + drop(act(BN(A x_i + Σ_j σ(t) B x_j / (Σ_j σ(t) + 1e-6))))
        e'   = e + drop(act(BN(t)))

    Args:
        residual, edge_residual: False leaves x_i, or e, out of its sum.
        equivstable: multiply σ(t) by a learned function of the edge's ``distances`` [E, 1].

    Shapes:
        x [N, dim], edge_index [2, E] (row 0 sends), e [E, dim] -> x' [N, dim], e' [E, dim]
    """

    def __init__(
        self,
        dim: int,
        act: Activation = "relu",
        dropout: float = 0.0,
        *,
        residual: bool = True,
        edge_residual: bool = True,
        equivstable: bool = False,
    ) -> None:
        super().__init__()
        self.A, self.B, self.C, self.D, self.E = (nn.Linear(dim, dim) for _ in range(5))
        self.bn_node_x, self.bn_edge_e = nn.BatchNorm1d(dim), nn.BatchNorm1d(dim)
        self.act_fn_x, self.act_fn_e = activation(act), activation(act)
        self.mlp_r_ij = distance_gate(dim, activation(act)) if equivstable else None
        self.rate, self.residual, self.edge_residual = dropout, residual, edge_residual
        self.updates_edges = True

    def stop_updating_edges(self) -> None:
        """Pass e on unchanged, because nothing reads it. The parameters stay, frozen."""
        self.updates_edges = False
        self.bn_edge_e.requires_grad_(False)
        self.act_fn_e.requires_grad_(False)

    def forward(
        self, x: Tensor, edge_index: Tensor, e: Tensor, distances: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        source, target = edge_index
        t = self.D(x).index_select(0, target) + self.E(x).index_select(0, source) + self.C(e)
        gate = t.sigmoid() if self.mlp_r_ij is None else t.sigmoid() * self.mlp_r_ij(distances)
        gate = gate.to(x.dtype)  # under autocast the linear maps give bfloat16
        messages = gate * self.B(x).index_select(0, source)
        total = x.new_zeros(x.shape).index_add_(0, target, messages)
        weight = x.new_full(x.shape, 1e-6).index_add_(0, target, gate)
        update = self.act_fn_x(self.bn_node_x(self.A(x) + total / weight))
        if self.updates_edges:
            e = self._add(e, self.act_fn_e(self.bn_edge_e(t)), self.edge_residual)
        return self._add(x, update, self.residual), e

    def _add(self, state: Tensor, update: Tensor, residual: bool) -> Tensor:
        update = dropout(update, self.rate, self.training)
        return state + update if residual else update
