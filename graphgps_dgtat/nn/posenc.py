"""GraphGPS's learned positional encoders, which append columns to the node features.

Attribute names are GraphGPS's, so that its checkpoints load.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from graphgps_dgtat.nn.features import FeatureLinear


def _relu_mlp(dim_in: int, dim: int, layers: int) -> list[nn.Module]:
    """Linear maps through the widths dim_in, 2 dim, ..., 2 dim, dim, each followed by ReLU."""
    widths = [dim_in, *[2 * dim] * (layers - 1), dim] if layers else []
    return [step for a, b in pairwise(widths) for step in (nn.Linear(a, b), nn.ReLU())]


class GraphEncoder(nn.Module):
    """A node encoder that reads the graph beside x: it is called as ``encoder(x, data)``."""


class PositionalEncoder(GraphEncoder):
    """Appends ``dim`` columns to x, made from the graph's precomputed fields.

    Args:
        features: maps x first, where this encoder is the only one.

    Shapes:
        x [N, F] -> [N, F + dim]
    """

    def __init__(self, features: FeatureLinear | None) -> None:
        super().__init__()
        self.linear_x = features

    def encode(self, fields: Mapping[str, Tensor]) -> Tensor:
        """The new columns, ``[N, dim]``."""
        raise NotImplementedError

    def forward(self, x: Tensor | None, fields: Mapping[str, Tensor]) -> Tensor:
        if x is None:
            return self.encode(fields)
        return torch.cat([self.linear_x(x) if self.linear_x else x, self.encode(fields)], dim=1)


class LaplacianEncoder(PositionalEncoder):
    """LapPE: a sum over frequencies of a learned map of (eigenvector entry, eigenvalue).

    In training each eigenvector gets a random sign, shared by the batch. Reads the fields of
    ``AddLapPE``.

    Args:
        heads: None maps each frequency alone (DeepSet); a number of heads lets a node's
            frequencies attend to each other (Transformer).
        post_layers: linear maps after the sum.
    """

    def __init__(
        self,
        frequencies: int,
        dim: int,
        *,
        layers: int,
        heads: int | None = None,
        post_layers: int = 0,
        batch_norm: bool = False,
        features: FeatureLinear | None = None,
    ) -> None:
        super().__init__(features)
        self.raw_norm = nn.BatchNorm1d(frequencies) if batch_norm else nn.Identity()
        self.pe_encoder: nn.Module
        if heads is None:
            self.linear_A, *rest = _relu_mlp(2, dim, layers)
            self.pe_encoder = nn.Sequential(*rest)
        else:
            self.linear_A = nn.Linear(2, dim)
            layer = nn.TransformerEncoderLayer(dim, heads, batch_first=True)
            self.pe_encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.post_mlp = nn.Sequential(*_relu_mlp(dim, dim, post_layers))

    def encode(self, fields: Mapping[str, Tensor]) -> Tensor:
        vectors, values = fields["gps_eigenvectors"], fields["gps_frequencies"]
        if self.training:
            vectors = vectors * (2 * torch.randint(2, vectors.shape[1:], device=vectors.device) - 1)
        padded = values < 0
        tokens = self.linear_A(self.raw_norm(torch.stack([vectors, values.clamp_min(0)], dim=2)))
        if isinstance(self.pe_encoder, nn.TransformerEncoder):
            tokens = self.pe_encoder(tokens, src_key_padding_mask=padded)
        else:
            tokens = self.pe_encoder(tokens)
        return self.post_mlp(tokens.masked_fill(padded[:, :, None], 0.0).sum(1))


class WalkEncoder(PositionalEncoder):
    """RWSE, HKdiagSE and ElstaticSE: a learned map of ``steps`` stored numbers for each node.

    Args:
        layers: depth of a ReLU perceptron; None for one linear map.
        field: where they are stored; by default, where ``AddRWSE`` puts its own.
    """

    def __init__(
        self,
        steps: int,
        dim: int,
        *,
        layers: int | None = None,
        batch_norm: bool = False,
        features: FeatureLinear | None = None,
        field: str = "gps_rwse",
    ) -> None:
        super().__init__(features)
        self.field = field
        self.raw_norm = nn.BatchNorm1d(steps) if batch_norm else nn.Identity()
        self.pe_encoder = (
            nn.Sequential(*_relu_mlp(steps, dim, layers)) if layers else nn.Linear(steps, dim)
        )

    def encode(self, fields: Mapping[str, Tensor]) -> Tensor:
        return self.pe_encoder(self.raw_norm(fields[self.field]))


class JoinedEncoder(GraphEncoder):
    """An encoder of the node features, followed by positional encoders."""

    def __init__(self, features: nn.Module, positional: Sequence[GraphEncoder]) -> None:
        super().__init__()
        for number, encoder in enumerate([features, *positional], start=1):
            self.add_module(f"encoder{number}", encoder)

    def forward(self, x: Tensor, fields: Mapping[str, Tensor]) -> Tensor:
        features, *positional = self.children()
        x = features(x)
        for encoder in positional:
            x = encoder(x, fields)
        return x
