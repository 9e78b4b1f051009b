"""ogbg-code2 (Hu et al., 2020): from a Python method's syntax tree to the words of its name.

The graphs are prepared as in GraphGPS. A node's columns are its type, attribute and depth. An
edge's say whether it joins two consecutive tokens, and whether it has been reversed.
"""

import gzip
from collections import Counter
from pathlib import Path

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import Form
from graphgps_dgtat.data.benchmarks.open_graph import URL, Tables, ogb_files
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import SEQUENCE_LENGTH
from graphgps_dgtat.data.packed import PackedGraphs

#: The commonest words of the training part. Two more ids mean "another word" and "the end".
_WORDS = 5000
#: Larger trees lose their last nodes.
_MAX_NODES = 1000
_EDGE_KINDS = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]])


def code2() -> Benchmark:
    files = ogb_files("graph", "project", ("node-feat", "node_depth", "node_is_attributed"))
    return Benchmark(
        "ogbg-code2",
        [Layout("ogbg_code2", files, _read)],
        [f"{URL}/graphproppred/code2.zip"],
        collection=True,
        level="graph",
        task="sequence",
        form=Form((98, 10030, 21), _WORDS + 2, (2, 2)),
    )


def _read(paths: list[Path]) -> Contents:
    tables = Tables(paths)
    split = tables.split()
    with gzip.open(tables.files["graph-label"], "rt", encoding="utf-8") as stream:
        y = _word_ids([line.rstrip("\n").split(" ") for line in stream], split.train)
    nodes = torch.cat(
        [tables.read(t) for t in ("node-feat", "node_depth", "node_is_attributed")], 1
    )
    trees = zip(
        nodes.split(tables.read("num-node-list")[:, 0].tolist()),
        tables.read("edge").split(tables.read("num-edge-list")[:, 0].tolist()),
        y.split(1),
        strict=True,
    )
    return Contents(PackedGraphs.join([_graph(*tree) for tree in trees]), [split])


def _graph(nodes: Tensor, edges: Tensor, y: Tensor) -> Data:
    nodes, tree = nodes[:_MAX_NODES], edges[(edges < _MAX_NODES).all(dim=1)].T
    tokens = nodes[:, -1].nonzero()[:, 0]  # nodes come in the order of the source text
    chain = torch.stack([tokens[:-1], tokens[1:]])
    kinds = [tree, tree.flip(0), chain, chain.flip(0)]
    counts = torch.tensor([kind.size(1) for kind in kinds])
    return Data(nodes[:, :-1], torch.cat(kinds, 1), _EDGE_KINDS.repeat_interleave(counts, 0), y)


def _word_ids(names: list[list[str]], train: Tensor) -> Tensor:
    """[graphs, longest name]. Rare words keep ids of their own, after the end's, for the score."""
    counts = Counter(word for at in train.tolist() for word in names[at])
    common = {word: at for at, (word, _) in enumerate(counts.most_common(_WORDS))}
    rare = dict.fromkeys(word for name in names for word in name if word not in common)
    end = _WORDS + 1
    ids = common | {word: at for at, word in enumerate(rare, end + 1)}
    length = max(SEQUENCE_LENGTH, *map(len, names))
    return torch.tensor([[*map(ids.get, name), *[end] * (length - len(name))] for name in names])
