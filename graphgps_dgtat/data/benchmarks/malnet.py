"""MalNet-Tiny (Freitas et al., 2021): 5,000 directed call graphs of five kinds of program."""

import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import Constant, LocalDegreeProfile
from torch_geometric.utils import remove_isolated_nodes

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Form, Layout
from graphgps_dgtat.data.benchmarks.store import Contents

_URL = "http://malnet.cc.gatech.edu"
_GRAPHS = "malnet-graphs-tiny"
_CLASSES = ("addisplay", "adware", "benign", "downloader", "trojan")
_HEADER_LINES = 5
#: The graphs have no features: a transform that makes some, and their width.
_FEATURES = {"Constant": (Constant, 1), "LocalDegreeProfile": (LocalDegreeProfile, 5)}


def malnet_tiny(features: str) -> Benchmark:
    """From the publisher's archive, or from the folder that GraphGPS unpacks it into."""
    lists = [f"split_info_tiny/type/{part}.txt" for part in ("train", "val", "test")]
    read = partial(_read, features=features)
    return Benchmark(
        f"MalNetTiny-{features}",
        [Layout("MalNetTiny/raw", [top, *lists], read) for top in (f"{_GRAPHS}.tar.gz", _GRAPHS)],
        [f"{_URL}/graph-data/{_GRAPHS}.tar.gz", f"{_URL}/split-info/split_info_tiny.zip"],
        level="graph",
        form=Form(_FEATURES[features][1], len(_CLASSES)),
    )


def _read(paths: list[Path], features: str) -> Contents:
    add_features, by_name = _FEATURES[features][0](), {}
    for name, text in _edge_lists(paths[0]):
        ends = np.loadtxt(text.splitlines(), dtype=np.int64, skiprows=_HEADER_LINES, ndmin=2)
        edge_index, _, kept = remove_isolated_nodes(torch.from_numpy(ends).T.contiguous())
        by_name[name] = add_features(Data(edge_index=edge_index, num_nodes=int(kept.sum())))

    def labelled(line: str) -> Data:
        entry = PurePosixPath(line)
        return by_name[entry.name].update({"y": torch.tensor([_CLASSES.index(entry.parts[0])])})

    return Contents.of_parts([list(map(labelled, path.read_text().split())) for path in paths[1:]])


def _edge_lists(source: Path) -> Iterator[tuple[str, str]]:
    """The name and the text of each graph in a folder or an archive."""
    if source.is_dir():
        yield from ((path.stem, path.read_text()) for path in source.rglob("[!.]*.edgelist"))
        return
    with tarfile.open(source) as archive:
        for member in archive:
            path = PurePosixPath(member.name)
            if path.match("[!.]*.edgelist") and (stream := archive.extractfile(member)):
                yield path.stem, stream.read().decode()
