"""Which rows a run trained, validated and tested on, to be found again in data that has changed.

Nodes and graphs are known by their ids, and molecules by their structure. Only hashes are stored.
"""

import hashlib
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import scatter

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import atomic_path

FILE = "split.npz"
#: Another graph may use the same ids, 1, 2, 3. It is taken for another if less than this share of
#: them kept their features or their neighbours.
_RELATED = 0.1


@dataclass(frozen=True)
class KnownRows:
    #: [rows]: a hash of each id.
    ids: np.ndarray
    #: [rows, 2]: numbers that sum up a node's features and its neighbours, or a graph's content.
    #: NaN where there is nothing to sum up.
    summaries: np.ndarray
    split: Split

    @classmethod
    def of(cls, dataset: Dataset, split: Split) -> "KnownRows":
        ids = _hashed_ids(dataset)
        return cls(ids, _summaries(dataset, ids), split)

    @classmethod
    def read(cls, path: Path) -> "KnownRows":
        try:
            with np.load(path) as file:
                train, val, test = (torch.from_numpy(file[n]) for n in ("train", "val", "test"))
                return cls(file["ids"], file["summaries"], Split(train, val, test, "the run's"))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is damaged ({error}). Restore it, or train again.") from None

    def write(self, path: Path) -> None:
        parts = {name: rows.numpy() for name, rows in self.split.parts.items()}
        with atomic_path(path) as scratch:
            np.savez(scratch, allow_pickle=False, ids=self.ids, summaries=self.summaries, **parts)

    def found_in(self, dataset: Dataset) -> Split:
        """The rows of ``dataset`` that were in each part. One that was in two counts as trained."""
        ids = _hashed_ids(dataset)
        summaries = _summaries(dataset, ids)
        if np.array_equal(ids, self.ids) and np.allclose(summaries, self.summaries, equal_nan=True):
            return self.split
        _, now, then = np.intersect1d(ids, self.ids, return_indices=True)
        kept = np.isclose(summaries[now], self.summaries[then], atol=1e-5).any(axis=1)
        related = dataset.canonical_smiles is not None or kept.sum() >= _RELATED * len(kept)
        parts = self._parts(ids, self.ids) if related else np.full(len(ids), -1)
        if not (dataset.transductive or dataset.of_pairs):  # a graph may have been renumbered
            alike = self._parts(summaries[:, 0].round(6), self.summaries[:, 0].round(6))
            parts = np.where((parts < 0) | (alike == 0), alike, parts)
        train, val, test = (torch.from_numpy(np.flatnonzero(parts == at)) for at in range(3))
        return Split(train, val, test, self.split.origin)

    def _parts(self, keys: np.ndarray, known: np.ndarray) -> np.ndarray:
        within = [np.isin(keys, known[rows.numpy()]) for rows in self.split.parts.values()]
        return np.select(within, range(3), -1)


def _hashed_ids(dataset: Dataset) -> np.ndarray:
    ids = dataset.canonical_smiles or dataset.ids
    if ids is None or len(ids) != dataset.split_rows:
        ids = [str(at) for at in range(dataset.split_rows)]
    hashes = b"".join(hashlib.blake2b(id.encode(), digest_size=8).digest() for id in ids)
    return np.frombuffer(hashes, dtype="<i8")


def _summaries(dataset: Dataset, ids: np.ndarray) -> np.ndarray:
    summaries = np.full((len(ids), 2), np.nan)
    if dataset.canonical_smiles is not None:
        return summaries
    if dataset.of_pairs and dataset.node_ids:  # an edge is summed up by its two ends
        graph = dataset.graphs[0]
        bare = Data(graph.x, graph.edge_index, y=torch.zeros(graph.num_nodes))
        nodes = replace(dataset, graphs=[bare], level="node", ids=dataset.node_ids[0])
        return _summaries(nodes, _hashed_ids(nodes))[graph.edge_index_labeled.numpy()].sum(axis=0)
    graphs = dataset.graphs
    packed = graphs if isinstance(graphs, PackedGraphs) else PackedGraphs.join(graphs)
    weights = torch.arange(1, packed.x.size(1) + 1, dtype=torch.float64).sin()
    own = torch.cat([rows.double() @ weights for rows in packed.x.split(100_000)])
    source, target = packed.edge_index + packed.per_edge(packed.node_ptr[:-1])
    if dataset.transductive:
        around = scatter(torch.from_numpy(ids / 2**63)[source], target, dim_size=len(own))
        summaries[:, 0] = own if own.max() > own.min() else np.nan
        summaries[:, 1] = around.where(around != 0, np.nan)
    else:
        for _ in range(2):
            own = (own + scatter(own.cos()[source], target, dim_size=len(own))).sin()
        member = torch.repeat_interleave(packed.node_ptr.diff())
        summaries[:, 0] = scatter(own, member)
    return summaries
