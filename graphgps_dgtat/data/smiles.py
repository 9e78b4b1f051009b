"""Molecules from SMILES strings, with OGB's atom and bond features, on all of torch's threads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from scipy import sparse
from torch import Tensor
from torch_geometric.utils import cumsum
from tqdm import tqdm

from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError

#: Strings in one task, and the fewest that pay for starting one more process.
_CHUNK, _PER_PROCESS = 500, 2_000


@dataclass(frozen=True)
class Molecules:
    """Those of the strings that RDKit could read, in their order. ``atoms.Parsed`` has more."""

    rows: np.ndarray
    #: Each ``y`` is its row.
    graphs: PackedGraphs
    smiles: list[str]
    scaffolds: list[str]
    fingerprints: sparse.csr_matrix


def rdkit_reader() -> ModuleType:
    """The module that needs RDKit. Ask for it first, so that a lack of that shows at once."""
    try:
        from graphgps_dgtat.data import atoms
    except ImportError as error:
        raise InputError(f"SMILES strings need RDKit ({error}). Run: pip install rdkit") from error
    return atoms


def parse_molecules(strings: Sequence[str], **reading: Any) -> Molecules:
    """The result is the same for any number of processes. ``reading`` is as ``atoms.Reading``.

    joblib's workers do not run the caller's script again, so it needs no guard for ``__main__``.
    """
    atoms, starts = rdkit_reader(), range(0, max(len(strings), 1), _CHUNK)
    workers = max(min(torch.get_num_threads(), len(strings) // _PER_PROCESS), 1)
    tasks = (
        delayed(atoms.parse)(strings[at : at + _CHUNK], atoms.Reading(**reading)) for at in starts
    )
    parts = []
    with tqdm(total=len(strings), desc="Molecules", leave=False, disable=None) as bar:
        for part in Parallel(workers, return_as="generator", batch_size=1)(tasks):
            parts.append(part)
            bar.update(min(_CHUNK, len(strings) - bar.n))

    def joined(name: str) -> Tensor:
        return torch.from_numpy(np.concatenate([getattr(part, name) for part in parts])).long()

    rows = np.concatenate([at + part.rows for at, part in zip(starts, parts, strict=True)])
    node_ptr, bond_ptr, entry_ptr = map(cumsum, joined("sizes").T)
    ends, (columns, counts) = joined("ends"), joined("morgan").T.numpy()
    graphs = PackedGraphs(
        x=joined("atoms"),
        edge_index=torch.stack([ends.flatten(), ends.flip(1).flatten()]),
        edge_attr=joined("bonds").repeat_interleave(2, dim=0),
        y=torch.from_numpy(rows),
        node_ptr=node_ptr,
        edge_ptr=2 * bond_ptr,
    )
    entries = counts.astype(np.float32), columns, entry_ptr.numpy()
    return Molecules(
        rows,
        graphs,
        [smiles for part in parts for smiles in part.smiles],
        [scaffold for part in parts for scaffold in part.scaffolds],
        sparse.csr_matrix(entries, shape=(len(rows), atoms.BITS)),
    )


def ogb_graphs(strings: Sequence[str], y: Tensor) -> PackedGraphs:
    """What OGB's ``smiles2graph`` makes of each string, with its row of ``y``."""
    return replace(_every_one(strings).graphs, y=y)


def scaffolds_of(strings: Sequence[str], stereo: bool = False) -> list[str]:
    """Each molecule's Bemis-Murcko scaffold. With ``stereo``, as in OGB, stereoisomers' differ."""
    return _every_one(strings, scaffold_stereo=stereo).scaffolds


def _every_one(strings: Sequence[str], **reading: Any) -> Molecules:
    molecules = parse_molecules(strings, **reading)
    for row in np.setdiff1d(np.arange(len(strings)), molecules.rows)[:1]:
        raise InputError(f"{strings[row][:60]!r} is not a molecule that RDKit can parse.")
    return molecules
