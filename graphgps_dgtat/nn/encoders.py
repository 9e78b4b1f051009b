"""Encoders of a data set's own node and edge features. Each maps [rows, columns] to [rows, dim].

Attribute names are GraphGym's and GraphGPS's, so that their checkpoints load.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.features import FeatureLinear

#: Number of categories in each column of OGB's molecule features.
ATOM_CATEGORIES = (119, 5, 12, 12, 10, 6, 6, 2, 2)
BOND_CATEGORIES = (5, 6, 2)
#: The same for ogbg-code2: a node's type and attribute, and an edge's kind and direction.
AST_NODE_CATEGORIES = (98, 10030)
AST_EDGE_CATEGORIES = (2, 2)
_AST_DEEPEST = 20


def edge_input(data: Data) -> Tensor:
    """What an edge encoder is given: ``edge_attr``, or ``[E, 0]`` in a graph that has none."""
    if data.edge_attr is not None:
        return data.edge_attr
    return torch.empty(data.edge_index.size(1), 0, device=data.edge_index.device)


def _as_columns(features: Tensor) -> Tensor:
    return features[:, None] if features.dim() == 1 else features


class LinearEncoder(nn.Module):
    """A linear map of numbers, which may be dense or sparse CSR."""

    def __init__(self, dim_in: int, dim: int) -> None:
        super().__init__()
        self.encoder = FeatureLinear(dim_in, dim)

    def forward(self, features: Tensor) -> Tensor:
        if not features.is_floating_point():
            features = features.to(self.encoder.weight.dtype)
        return self.encoder(_as_columns(features))


class TypeEncoder(nn.Module):
    """An embedding of the category id in the first column."""

    def __init__(self, types: int, dim: int) -> None:
        super().__init__()
        self.encoder = nn.Embedding(types, dim)

    def forward(self, features: Tensor) -> Tensor:
        return self.encoder(_as_columns(features)[:, 0])


class ConstantEncoder(nn.Module):
    """One learned vector for every row, whatever its features."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.encoder = nn.Embedding(1, dim)

    def forward(self, features: Tensor) -> Tensor:
        return self.encoder.weight.repeat(features.size(0), 1)


class TypeAndWalkEncoder(nn.Module):
    """GNN+'s edge encoder: an embedding plus a linear map of the last ``steps`` columns.

    Args:
        types: of the id in the first column; with 1, that column is not read.
    """

    def __init__(self, types: int, steps: int, dim: int) -> None:
        super().__init__()
        self.typed = types > 1
        self.encoder, self.encoder2 = nn.Embedding(types, dim), nn.Linear(steps, dim)

    def forward(self, features: Tensor) -> Tensor:
        kinds = self.encoder(features[:, 0].long()) if self.typed else self.encoder.weight
        return kinds + self.encoder2(features[:, -self.encoder2.in_features :])


class ASTNodeEncoder(nn.Module):
    """The sum of embeddings of a syntax node's type, attribute and depth, which stops at 20."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        types, attributes = AST_NODE_CATEGORIES
        self.type_encoder = nn.Embedding(types, dim)
        self.attribute_encoder = nn.Embedding(attributes, dim)
        self.depth_encoder = nn.Embedding(_AST_DEEPEST + 1, dim)

    def forward(self, features: Tensor) -> Tensor:
        kind, attribute, depth = features.T
        named = self.type_encoder(kind) + self.attribute_encoder(attribute)
        return named + self.depth_encoder(depth.clamp(max=_AST_DEEPEST))


class ASTEdgeEncoder(nn.Module):
    """The sum of embeddings of an edge's kind (tree or next token) and direction."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.embedding_type, self.embedding_direction = (
            nn.Embedding(count, dim) for count in AST_EDGE_CATEGORIES
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.embedding_type(features[:, 0]) + self.embedding_direction(features[:, 1])


class _SummedEmbeddings(nn.Module):
    """The sum of one embedding for each column."""

    def __init__(self, name: str, categories: Sequence[int], dim: int) -> None:
        super().__init__()
        tables = [nn.Embedding(count, dim) for count in categories]
        for table in tables:
            nn.init.xavier_uniform_(table.weight)
        self.add_module(name, nn.ModuleList(tables))

    def forward(self, features: Tensor) -> Tensor:
        tables = next(self.children()).children()
        first, *rest = (table(ids) for table, ids in zip(tables, features.T, strict=True))
        return sum(rest, first)


class AtomEncoder(_SummedEmbeddings):
    def __init__(self, dim: int) -> None:
        super().__init__("atom_embedding_list", ATOM_CATEGORIES, dim)


class BondEncoder(_SummedEmbeddings):
    def __init__(self, dim: int) -> None:
        super().__init__("bond_embedding_list", BOND_CATEGORIES, dim)
