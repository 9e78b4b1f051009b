"""PCQM-Contact (Dwivedi et al., 2022): which distant atoms of a molecule touch in space."""

from pathlib import Path

from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import ATOMS, BONDS, Form
from graphgps_dgtat.data.benchmarks.pickles import load_torch
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import consecutive_split

#: Of the node embeddings, for a model whose head does not set a width of its own.
_EMBEDDING_WIDTH = 64


def pcqm_contact() -> Benchmark:
    """From the ready-made graphs that PyG reads, which need no RDKit."""
    files = [f"{part}.pt" for part in ("train", "val", "test")]
    return Benchmark(
        "PCQM-Contact",
        [Layout("LRGBDataset/pcqm-contact/raw", files, _read)],
        ["https://www.dropbox.com/s/qdag867u6h6i60y/pcqmcontact.zip?dl=1"],
        collection=True,
        level="edge",
        task="link",
        form=Form(ATOMS, _EMBEDDING_WIDTH, BONDS),
    )


def _read(paths: list[Path]) -> Contents:
    parts = [load_torch(path) for path in paths]
    graphs = [
        Data(x, edge_index, edge_attr, y.long(), edge_index_labeled=pairs)
        for part in parts
        for x, edge_attr, edge_index, pairs, y in part
    ]
    return Contents(PackedGraphs.join(graphs), [consecutive_split([len(part) for part in parts])])
