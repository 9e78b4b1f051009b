"""Molecules from SMILES strings, with OGB's atom and bond features. This alone needs RDKit."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.utils import cumsum
from tqdm import tqdm

from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError

Featurizer = Callable[[str], dict[str, Any]]


def featurizer() -> Featurizer:
    """OGB's ``smiles2graph``. Ask for it first, so that a lack of RDKit shows at once."""
    # Without this, importing ogb asks the network for its latest version.
    sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]
    try:
        from ogb.utils.mol import smiles2graph
    except ImportError as error:
        raise InputError(
            f"SMILES strings need RDKit and ogb ({error}). Run: pip install rdkit ogb"
        ) from error
    return smiles2graph


def pack_molecules(strings: Sequence[str], y: Tensor, featurize: Featurizer) -> PackedGraphs:
    """One graph for each string and row of ``y``."""
    return pack_graphs(map(featurize, tqdm(strings, desc="Molecules", disable=None)), y)


def pack_graphs(graphs: Iterable[dict[str, Any]], y: Tensor) -> PackedGraphs:
    """Join what a featurizer gave."""
    atoms, edges, bonds = [], [], []
    for graph in graphs:
        # Narrow types while millions of small arrays wait to be joined.
        atoms.append(graph["node_feat"].astype(np.int16))
        edges.append(graph["edge_index"].astype(np.int32))
        bonds.append(graph["edge_feat"].astype(np.int16))
    return PackedGraphs(
        x=torch.from_numpy(np.concatenate(atoms, dtype=np.int64)),
        edge_index=torch.from_numpy(np.concatenate(edges, axis=1, dtype=np.int64)),
        edge_attr=torch.from_numpy(np.concatenate(bonds, dtype=np.int64)),
        y=y,
        node_ptr=cumsum(torch.tensor([len(part) for part in atoms])),
        edge_ptr=cumsum(torch.tensor([len(part) for part in bonds])),
    )
