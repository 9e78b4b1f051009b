"""SignNet (Lim et al., 2022). Attribute names are GraphGPS's, so that its checkpoints load."""

from collections.abc import Mapping
from itertools import pairwise

from torch import Tensor, nn
from torch_geometric.nn import GINConv

from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.posenc import PositionalEncoder


class _ChannelNorm(nn.BatchNorm1d):
    """BatchNorm of the last axis, over all the others."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, -2)).view_as(x)


class _MLP(nn.Module):
    """Linear maps through ``widths``, with ReLU and then BatchNorm between them."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.lins = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))
        self.bns = nn.ModuleList(_ChannelNorm(width) for width in widths[1:-1])

    def forward(self, x: Tensor) -> Tensor:
        for linear, norm in zip(self.lins, self.bns, strict=False):
            x = norm(linear(x).relu())
        return self.lins[-1](x)


class _GIN(nn.Module):
    """φ: GIN layers with BatchNorm between them, on each eigenvector alone."""

    def __init__(self, hidden: int, dim_out: int, layers: int) -> None:
        super().__init__()
        widths = [1, *[hidden] * max(1, layers - 1), dim_out]
        self.layers = nn.ModuleList(
            GINConv(_MLP(a, hidden, b), node_dim=0) for a, b in pairwise(widths)
        )
        self.bns = nn.ModuleList(_ChannelNorm(hidden) for _ in widths[1:-1])

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        for layer, norm in zip(self.layers, self.bns, strict=False):
            x = norm(layer(x, edge_index))
        return self.layers[-1](x, edge_index)


class SignNetEncoder(PositionalEncoder):
    """ρ([φ(v_k) + φ(-v_k)]_k), which no eigenvector's sign can change.

    Reads ``edge_index`` and the fields of ``AddLapPE``.

    Args:
        layers, post_layers: the depths of φ, a GIN of at least two layers, and of the MLP ρ.
        hidden, phi_out: the width inside both, and that of φ's output.
        summed: ρ takes the sum over a graph's frequencies (DeepSet), not all side by side (MLP).
    """

    def __init__(
        self,
        frequencies: int,
        dim: int,
        *,
        layers: int,
        post_layers: int,
        hidden: int,
        phi_out: int,
        summed: bool,
        features: FeatureLinear | None = None,
    ) -> None:
        super().__init__(features)
        self.summed = summed
        rho = _MLP(phi_out * (1 if summed else frequencies), *[hidden] * (post_layers - 1), dim)
        self.sign_inv_net = nn.ModuleDict({"enc": _GIN(hidden, phi_out, layers), "rho": rho})

    def encode(self, fields: Mapping[str, Tensor]) -> Tensor:
        phi, rho = self.sign_inv_net.values()
        vectors, edge_index = fields["gps_eigenvectors"][:, :, None], fields["edge_index"]
        even = phi(vectors, edge_index) + phi(-vectors, edge_index)  # [N, frequencies, phi_out]
        if not self.summed:
            return rho(even.flatten(1))
        return rho(even.masked_fill(fields["gps_frequencies"][:, :, None] < 0, 0.0).sum(1))
