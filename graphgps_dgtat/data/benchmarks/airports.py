"""Air traffic networks (Ribeiro et al., 2017): no features; the label is a quartile of traffic."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import remove_self_loops, to_undirected

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import random_split

_COMMIT = "77b4cc63e79a37b1496f340c7772d932038417ec"
_URL = f"https://github.com/leoribeiro/struc2vec/raw/{_COMMIT}/graph"
_SPLITS = 10


def airports(region: str) -> Benchmark:
    """The publisher gives no split, so ten are drawn, with the seeds 0 to 9."""
    stem = region.lower()
    files = [f"{stem}-airports.edgelist", f"labels-{stem}-airports.txt"]
    layout = Layout(f"Airports/{stem}/raw", files, _read)
    urls = [f"{_URL}/{file}" for file in files]
    return Benchmark(f"Airports-{region}", [layout], urls, form=Form(0, 4))


def _read(paths: list[Path]) -> Contents:
    ids, labels = np.loadtxt(paths[1], dtype=np.int64, skiprows=1, ndmin=2).T
    position = {airport: at for at, airport in enumerate(ids.tolist())}
    routes = np.loadtxt(paths[0], dtype=np.int64, ndmin=2).T.tolist()
    edges, _ = remove_self_loops(torch.tensor([[position[end] for end in row] for row in routes]))
    graph = Data(
        x=torch.zeros(len(ids), 0),
        edge_index=to_undirected(edges, num_nodes=len(ids)),
        y=torch.tensor(labels),
    )
    splits = [
        replace(
            random_split(torch.arange(len(ids)), (0.6, 0.2, 0.2), seed),
            origin=f"60/20/20, {seed + 1} of {_SPLITS}",
        )
        for seed in range(_SPLITS)
    ]
    return Contents(PackedGraphs.join([graph], node_labels=True), splits)
