"""The Open Graph Benchmark (Hu et al., 2020).

Its CSV files are read directly: the ``ogb`` package's loaders prompt, delete folders and write
beside the raw files.
"""

import gzip
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import cumsum, to_undirected

from graphgps_dgtat.data.benchmarks.benchmark import ATOMS, BONDS, Benchmark, Form, Layout
from graphgps_dgtat.data.benchmarks.pickles import load_torch
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.dataset import SEQUENCE_LENGTH, Level, Split, Task
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.smiles import ogb_graphs, rdkit_reader
from graphgps_dgtat.data.splits import consecutive_split

_URL = "https://snap.stanford.edu/ogb/data"
#: Targets of the molecule data sets that have more than one.
_TARGETS = {
    **{"chembl": 1310, "clintox": 2, "muv": 17, "pcba": 128},
    **{"sider": 27, "tox21": 12, "toxcast": 617},
}
_NODE_FORMS = {"arxiv": Form(128, 40), "products": Form(100, 47), "proteins": Form(0, 112, 8)}
#: ogbg-code2's commonest training words. Two more ids mean "another word" and "the end".
_WORDS = 5000
#: Larger trees lose their last nodes.
_MAX_NODES = 1000
_EDGE_KINDS = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]])
_PCQM_URL = "https://dgl-data.s3-accelerate.amazonaws.com/dataset/OGB-LSC/pcqm4m-v2.zip"
_SHUFFLE_SEED, _HELD_OUT = 42, 150_000


def molecules(stem: str, task: Task, metric: str, archive: str | None = None) -> Benchmark:
    """``ogbg-mol<stem>``, with its scaffold split."""
    name = f"ogbg-mol{stem}"
    layout = _layout(name, "graph", task, "scaffold", ("node-feat", "edge-feat"), one_way=True)
    urls = [f"{_URL}/graphproppred/csv_mol_download/{archive or stem}.zip"]
    form = Form(ATOMS, _TARGETS.get(stem, 1), BONDS)
    return Benchmark(name, [layout], urls, "graph", task, metric, form)


def ppa() -> Benchmark:
    """Neighbourhoods of proteins. Their nodes have no features, and so are all of category 0."""
    files = _files("graph", "species", ["edge-feat"])
    read = partial(_read, level="graph", task="multiclass", one_way=True, kind=np.float32)
    layouts, urls = [Layout("ogbg_ppa", files, read)], [f"{_URL}/graphproppred/ogbg_ppi_medium.zip"]
    return Benchmark("ogbg-ppa", layouts, urls, "graph", metric="accuracy", form=Form((1,), 37, 7))


def nodes(stem: str, task: Task, split: str, features: str, *, one_way: bool) -> Benchmark:
    """``ogbn-<stem>``. With ``one_way``, its files list each undirected edge once.

    Otherwise they list directed edges, which are made undirected as GraphGym's loader does.
    """
    name = f"ogbn-{stem}"
    layout = _layout(name, "node", task, split, [features], one_way=one_way)
    metric = "auc" if task == "multilabel" else "accuracy"
    urls = [f"{_URL}/nodeproppred/{stem}.zip"]
    return Benchmark(name, [layout], urls, task=task, metric=metric, form=_NODE_FORMS[stem])


def links(stem: str, archive: str, split: str, metric: str, features: int) -> Benchmark:
    """``ogbl-<stem>``, with the non-links that OGB ranks its held-out links against."""
    name, tables = f"ogbl-{stem}", ["num-node-list", *["node-feat"] * bool(features)]
    files = [f"split/{split}/{part}.pt" for part in ("train", "valid", "test")]
    layout = Layout(f"ogbl_{stem}", files + [f"raw/{one}.csv.gz" for one in tables], _read_links)
    urls = [f"{_URL}/linkproppred/{archive}.zip"]
    return Benchmark(name, [layout], urls, "edge", "link_pred", metric, Form(features))


def _read_links(paths: list[Path]) -> Contents:
    tables, parts = _Tables(paths[3:]), [load_torch(path) for path in paths[:3]]
    nodes, kinds = int(tables.read("num-node-list")), {"edge": 1, "edge_neg": 0}
    x = tables.read("node-feat", np.float32) if len(paths) > 4 else torch.zeros(nodes, 0)
    blocks = [(torch.as_tensor(p[k]), label) for p in parts for k, label in kinds.items() if k in p]
    pairs = torch.cat([rows for rows, _ in blocks]).long().T.contiguous()
    y = torch.cat([torch.full((len(rows),), label) for rows, label in blocks])
    graph = Data(x, to_undirected(pairs[:, y == 1], num_nodes=nodes), y=y, edge_index_labeled=pairs)
    split = consecutive_split([sum(len(part.get(kind, ())) for kind in kinds) for part in parts])
    return Contents(PackedGraphs.join([graph]), [split])


def arxiv_structure() -> Benchmark:
    """ogbn-arxiv without its features: a real large graph for measuring speed and memory."""
    name = "ogbn-arxiv-structure"
    layouts = [
        _layout(folder, "node", "multiclass", "time", (), one_way=False)
        for folder in (name, "ogbn-arxiv")
    ]
    urls = [f"{_URL}/nodeproppred/arxiv.zip"]
    return Benchmark(name, layouts, urls, metric="accuracy", form=Form(0, 40))


def _files(level: Level, split: str, features: Sequence[str]) -> list[str]:
    """The files of a data set's edges, labels and split, and those of ``features``."""
    tables = ("edge", "num-node-list", "num-edge-list", f"{level}-label", *features)
    files = [f"raw/{table}.csv.gz" for table in tables]
    return files + [f"split/{split}/{part}.csv.gz" for part in ("train", "valid", "test")]


class _Tables:
    """Such files, by their names without the ending."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.files = {path.name.removesuffix(".csv.gz"): path for path in paths}

    def read(self, name: str, dtype: type = np.int64) -> Tensor:
        import pandas as pd

        # In a file of one column, a blank line is a missing label.
        frame = pd.read_csv(self.files[name], header=None, dtype=dtype, skip_blank_lines=False)
        return torch.from_numpy(frame.to_numpy().copy())

    def split(self) -> Split:
        train, val, test = (self.read(part)[:, 0] for part in ("train", "valid", "test"))
        return Split(train, val, test)


def _layout(
    name: str, level: Level, task: Task, split: str, features: Sequence[str], *, one_way: bool
) -> Layout:
    kind = np.int64 if level == "graph" else np.float32  # atoms and bonds are categories
    read = partial(_read, level=level, task=task, one_way=one_way, kind=kind)
    return Layout(name.replace("-", "_"), _files(level, split, features), read)


def _read(paths: list[Path], level: Level, task: Task, one_way: bool, kind: type) -> Contents:
    tables = _Tables(paths)
    table, files = tables.read, tables.files
    node_ptr, edge_ptr = cumsum(table("num-node-list")[:, 0]), cumsum(table("num-edge-list")[:, 0])
    if "node-feat" in files:
        x = table("node-feat", kind)
    elif level == "graph":
        x = torch.zeros(int(node_ptr[-1]), 1, dtype=torch.int64)
    else:
        x = torch.zeros(int(node_ptr[-1]), 0)
    edge_attr = table("edge-feat", kind) if "edge-feat" in files else None
    edges, y = table("edge"), table(f"{level}-label", np.float32)
    rows = len(x) if level == "node" else len(node_ptr) - 1
    edge_rows = len(edges if edge_attr is None else edge_attr)
    if not (len(x) == node_ptr[-1] and len(edges) == edge_rows == edge_ptr[-1] and len(y) == rows):
        raise ValueError("the files disagree on the numbers of nodes, edges or labels")
    if one_way:  # as in ogb, each edge is followed by its reverse
        edges, edge_ptr = torch.cat([edges, edges.flip(1)], dim=1).view(-1, 2), 2 * edge_ptr
        edge_attr = None if edge_attr is None else edge_attr.repeat_interleave(2, dim=0)
    else:  # one graph; two papers that cite each other get one edge in each direction
        edges = to_undirected(edges.T, num_nodes=len(x)).T
        edge_ptr = torch.tensor([0, len(edges)])
    if task in ("multiclass", "binary"):
        y = y[:, 0].nan_to_num(-1).long()
    graphs = PackedGraphs(
        x, edges.T.contiguous(), edge_attr, y, node_ptr, edge_ptr, node_labels=level == "node"
    )
    return Contents(graphs, [tables.split()])


def code2() -> Benchmark:
    """From a Python method's syntax tree to the words of its name, prepared as in GraphGPS.

    A node's columns are its type, attribute and depth. An edge's say whether it joins two
    consecutive tokens, and whether it has been reversed.
    """
    files = _files("graph", "project", ("node-feat", "node_depth", "node_is_attributed"))
    layouts, urls = [Layout("ogbg_code2", files, _read_code)], [f"{_URL}/graphproppred/code2.zip"]
    form = Form((98, 10030, 21), _WORDS + 2, (2, 2))
    return Benchmark("ogbg-code2", layouts, urls, "graph", "sequence", form=form)


def _read_code(paths: list[Path]) -> Contents:
    tables = _Tables(paths)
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
    return Contents(PackedGraphs.join([_syntax_tree(*tree) for tree in trees]), [split])


def _syntax_tree(nodes: Tensor, edges: Tensor, y: Tensor) -> Data:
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


def pcqm4mv2(kind: str) -> Benchmark:
    """Of Hu et al. (2021). Its test labels are secret, so it is divided as GraphGPS divides it.

    ``full`` tests on the official validation part, and validates on some training molecules.
    ``subset`` keeps a tenth of the training and a third of the validation ones. The parts of
    ``inference`` are the official "valid", "test-dev" and "test-challenge".
    """
    files, form = ["raw/data.csv.gz", "split_dict.pt"], Form(ATOMS, 1, BONDS)
    layouts = [Layout("pcqm4m-v2", files, partial(_read_pcqm, kind=kind))]
    return Benchmark(f"PCQM4Mv2-{kind}", layouts, [_PCQM_URL], "graph", "regression", "mae", form)


def _read_pcqm(paths: list[Path], kind: str) -> Contents:
    import pandas as pd

    rdkit_reader()
    official = load_torch(paths[1])
    shuffled = np.random.default_rng(_SHUFFLE_SEED).permutation(np.asarray(official["train"]))
    val, train, test = shuffled[:_HELD_OUT], shuffled[_HELD_OUT:], np.asarray(official["valid"])
    origin = "GraphGPS's, tested on 'valid'"
    if kind == "inference":
        train, val, test = (official[part] for part in ("valid", "test-dev", "test-challenge"))
        origin = "valid, test-dev and test-challenge"
    elif kind == "subset":
        train, val = train[: len(train) // 10], val[: len(val) // 3]
    table = pd.read_csv(paths[0]).iloc[np.concatenate([train, val, test])]
    y = torch.tensor(table[["homolumogap"]].to_numpy(np.float32))
    split = consecutive_split([len(train), len(val), len(test)], origin)
    return Contents(ogb_graphs(list(table["smiles"]), y), [split])
