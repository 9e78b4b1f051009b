"""BREC (Wang and Zhang, 2024): 400 pairs of graphs that 1-WL cannot tell apart."""

from pathlib import Path

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError

_SOURCE = "github.com/GraphPKU/BREC, under customize/Data/raw"


def read_pairs(root: Path, name: str, count: int) -> list[tuple[Data, Data]]:
    """The ``count`` pairs in ``<root>/BREC/raw/<name>.npy``, with a constant feature."""
    path = root / "BREC" / "raw" / f"{name}.npy"
    if not path.is_file():
        raise InputError(f"{path} is missing. BREC's seven files are at {_SOURCE}.")
    try:
        texts = np.load(path, allow_pickle=False).astype(bytes).reshape(count, 2)
        return [(_graph(first), _graph(second)) for first, second in texts]
    except (ValueError, EOFError, IndexError, nx.NetworkXError) as error:
        raise InputError(f"{path} does not hold {count} pairs of graph6 strings: {error}") from None


def _graph(text: bytes) -> Data:
    links = torch.from_numpy(nx.to_numpy_array(nx.from_graph6_bytes(text)))
    size = len(links)
    return Data(x=torch.ones(size, 1), edge_index=links.nonzero().T, num_nodes=size)
