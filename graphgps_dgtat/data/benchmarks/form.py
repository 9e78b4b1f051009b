"""What a public data set looks like, so that a config can be tried without its files."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_dgtat.data.dataset import SEQUENCE_LENGTH, Level, Task

#: So many columns of real numbers; or, for columns of ids, the number of categories in each.
Columns = int | tuple[int, ...]

#: OGB's features of molecules.
ATOMS = (119, 5, 12, 12, 10, 6, 6, 2, 2)
BONDS = (5, 6, 2)


@dataclass(frozen=True)
class Form:
    """Node features, the width of a prediction, and edge features if there are any."""

    nodes: Columns = 0
    outputs: int = 1
    edges: Columns | None = None

    def graph(self, size: int, level: Level, task: Task, random: torch.Generator) -> Data:
        """A ring of ``size`` nodes with a few chords, and random features and labels."""
        ring = torch.stack([torch.arange(size), torch.arange(size).roll(1)])
        chords = torch.stack([ring[0, ::4], ring[1].roll(2)[::4]])
        edge_index = to_undirected(torch.cat([ring, chords], dim=1))
        graph = Data(x=_features(self.nodes, size, random), edge_index=edge_index, num_nodes=size)
        if self.edges is not None:
            graph.edge_attr = _features(self.edges, edge_index.size(1), random).squeeze(1)
        rows = 1 if level == "graph" else size
        if task == "link":
            graph.edge_index_labeled = torch.stack([ring[0], ring[0].roll(5)])
        if task == "sequence":
            graph.y = torch.randint(self.outputs, (rows, SEQUENCE_LENGTH), generator=random)
        elif task in ("multilabel", "regression"):
            values = torch.rand(rows, self.outputs, generator=random)
            graph.y = values.round() if task == "multilabel" else values
        else:
            classes = self.outputs if task == "multiclass" else 2
            graph.y = torch.randint(classes, (rows,), generator=random)
        return graph


def _features(columns: Columns, rows: int, random: torch.Generator) -> Tensor:
    if isinstance(columns, int):
        return torch.rand(rows, columns, generator=random)
    ids = torch.stack([torch.randint(count, (rows,), generator=random) for count in columns], 1)
    ids[0] = torch.tensor(columns) - 1  # so that a table of embeddings that is too short shows
    return ids
