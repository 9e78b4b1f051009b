"""PascalVOC-SP and COCO-SP, of the Long Range Graph Benchmark (Dwivedi et al., 2022)."""

from functools import partial
from pathlib import Path

import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.pickles import load_pickle
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import consecutive_split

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
_FILES = [f"{part}.pickle" for part in ("train", "val", "test")]


def superpixels(source: str, compactness: int) -> dict[str, Benchmark]:
    """The graphs made from the pictures of ``source``, "VOC" or "COCO", by their kind of edges."""
    read, rows = partial(_read, labels=_LABELS[source]), {}
    for (edges, width), archive in zip(_EDGES.items(), _ARCHIVES[source, compactness], strict=True):
        folders = [f"{source}Superpixels/slic_compactness_{compactness}/{edges}/raw"]
        if (edges, compactness) == ("edge_wt_region_boundary", 30):  # the benchmark proper
            folders.append(f"LRGBDataset/{_PYG_FOLDERS[source]}/raw")
        rows[edges] = Benchmark(
            f"{source}Superpixels-{edges}-{compactness}",
            [Layout(folder, _FILES, read) for folder in folders],
            [f"https://www.dropbox.com/s/{archive}/{source.lower()}_superpixels_{edges}.zip?dl=1"],
            collection=True,
            metric="f1",
            form=Form(14, len(_LABELS[source]), width),
        )
    return rows


def _read(paths: list[Path], labels: list[int]) -> Contents:
    known, graphs, counts = torch.tensor(labels), [], []
    for path in paths:
        counts.append(len(part := load_pickle(path)))
        for x, edge_attr, edge_index, label in part:
            label = torch.as_tensor(label).long().contiguous()
            if not torch.isin(label, known).all():
                raise ValueError(f"{path.name} has a label that is none of the data set's")
            y = torch.searchsorted(known, label)
            graphs.append(Data(x.float(), edge_index.long(), edge_attr.float(), y))
    return Contents(PackedGraphs.join(graphs, node_labels=True), [consecutive_split(counts)])
