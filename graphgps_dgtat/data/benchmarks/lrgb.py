"""The Long Range Graph Benchmark (Dwivedi et al., 2022): peptides, contacts and superpixels."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import ATOMS, BONDS, PARTS, Benchmark, Form, Layout
from graphgps_dgtat.data.benchmarks.pickles import load_pickle, load_torch
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.smiles import ogb_graphs, rdkit_reader

_URL = "https://www.dropbox.com/s"
#: The ways in which superpixels are joined, and the number of edge features of each.
_EDGES = {"edge_wt_only_coord": 1, "edge_wt_coord_feat": 1, "edge_wt_region_boundary": 2}
#: Dropbox's names for the archives, by source and compactness, in the order of ``_EDGES``.
_ARCHIVES = {
    ("VOC", 10): ("rk6pfnuh7tq3t37", "2a53nmfp6llqg8y", "6pfz2mccfbkj7r3"),
    ("VOC", 30): ("toqulkdpb1jrswk", "xywki8ysj63584d", "8x722ai272wqwl4"),
    ("COCO", 10): ("prqizdep8gk0ndk", "zftoyln1pkcshcg", "fhihfcyx2y978u8"),
    ("COCO", 30): ("hrbfkxmc5z9lsaz", "4rfa2d5ij1gfu9b", "r6ihg1f4pmyjjy0"),
}
#: The labels in the files, in the order of the classes. COCO leaves ten of its numbers unused.
_LABELS = {
    "VOC": list(range(21)),
    "COCO": sorted(set(range(91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}),
}
_PYG_FOLDERS = {"VOC": "pascalvoc-sp", "COCO": "coco-sp"}
#: Of PCQM-Contact's node embeddings, for a model whose head does not set a width of its own.
_EMBEDDING_WIDTH = 64


def peptides_func() -> Benchmark:
    """From PyG's ready-made graphs, or else from the SMILES strings that GraphGPS keeps."""
    files = ["raw/peptide_multi_class_dataset.csv.gz", "splits_random_stratified_peptide.pickle"]
    layouts = [_pyg("peptides-func", _peptide), Layout("peptides-functional", files, _read_smiles)]
    urls, form = [f"{_URL}/ycsq37q8sxs1ou8/peptidesfunc.zip?dl=1"], Form(ATOMS, 10, BONDS)
    return Benchmark("Peptides-func", layouts, urls, "graph", "multilabel", "ap", form)


def peptides_struct() -> Benchmark:
    layouts = [_pyg("peptides-struct", _peptide)]
    urls, form = [f"{_URL}/zgv4z8fcpmknhs8/peptidesstruct.zip?dl=1"], Form(ATOMS, 11, BONDS)
    return Benchmark("Peptides-struct", layouts, urls, "graph", "regression", "mae", form)


def pcqm_contact() -> Benchmark:
    """Which distant atoms of a molecule touch in space."""
    layouts, form = [_pyg("pcqm-contact", _contacts)], Form(ATOMS, _EMBEDDING_WIDTH, BONDS)
    urls = [f"{_URL}/qdag867u6h6i60y/pcqmcontact.zip?dl=1"]
    return Benchmark("PCQM-Contact", layouts, urls, "edge", "link", form=form, inductive=True)


def superpixels(source: str, compactness: int) -> dict[str, Benchmark]:
    """The graphs made from the pictures of ``source``, "VOC" or "COCO", by their kind of edges."""
    read, rows = partial(_read_superpixels, labels=_LABELS[source]), {}
    files = [f"{part}.pickle" for part in PARTS]
    for (edges, width), archive in zip(_EDGES.items(), _ARCHIVES[source, compactness], strict=True):
        folders = [f"{source}Superpixels/slic_compactness_{compactness}/{edges}/raw"]
        if (edges, compactness) == ("edge_wt_region_boundary", 30):  # the benchmark proper
            folders.append(f"LRGBDataset/{_PYG_FOLDERS[source]}/raw")
        rows[edges] = Benchmark(
            f"{source}Superpixels-{edges}-{compactness}",
            [Layout(folder, files, read) for folder in folders],
            [f"{_URL}/{archive}/{source.lower()}_superpixels_{edges}.zip?dl=1"],
            inductive=True,
            metric="f1",
            form=Form(14, len(_LABELS[source]), width),
        )
    return rows


def _read_superpixels(paths: list[Path], labels: list[int]) -> Contents:
    known = torch.tensor(labels)

    def graph(path: Path, x: Tensor, edge_attr: Tensor, edge_index: Tensor, label: Any) -> Data:
        label = torch.as_tensor(label).long().contiguous()
        if not torch.isin(label, known).all():
            raise ValueError(f"{path.name} has a label that is none of the data set's")
        y = torch.searchsorted(known, label)
        return Data(x.float(), edge_index.long(), edge_attr.float(), y)

    parts = [[graph(path, *stored) for stored in load_pickle(path)] for path in paths]
    return Contents.of_parts(parts, node_labels=True)


def _pyg(name: str, graph: Callable[..., Data]) -> Layout:
    """The ready-made graphs that PyG reads, which need no RDKit."""

    def read(paths: list[Path]) -> Contents:
        return Contents.of_parts([[graph(*one) for one in load_torch(path)] for path in paths])

    return Layout(f"LRGBDataset/{name}/raw", [f"{part}.pt" for part in PARTS], read)


def _peptide(x: Tensor, edge_attr: Tensor, edge_index: Tensor, y: Tensor) -> Data:
    return Data(x, edge_index, edge_attr, y.float().view(1, -1))


def _contacts(x: Tensor, edge_attr: Tensor, edge_index: Tensor, pairs: Tensor, y: Tensor) -> Data:
    return Data(x, edge_index, edge_attr, y.long(), edge_index_labeled=pairs)


def _read_smiles(paths: list[Path]) -> Contents:
    import pandas as pd

    rdkit_reader()
    table, parts = pd.read_csv(paths[0]), load_pickle(paths[1])
    y = torch.tensor([json.loads(text) for text in table["labels"]], dtype=torch.float32)
    train, val, test = (torch.as_tensor(parts[part]).long() for part in PARTS)
    return Contents(ogb_graphs(list(table["smiles"]), y), [Split(train, val, test)])
