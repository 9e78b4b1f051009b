"""The cache of parsed data sets: one file of plain tensors for each content of the raw files."""

import hashlib
import logging
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import consecutive_split
from graphgps_dgtat.files import atomic_path, cache_root, sha256

log = logging.getLogger(__name__)

#: Raise it when the stored form, or the output of any reader, changes.
_VERSION = 2


@dataclass(frozen=True)
class Contents:
    """What a reader makes of raw files."""

    graphs: PackedGraphs
    splits: Sequence[Split] = ()
    #: Tells apart different data that go by one name.
    edition: str = ""

    @classmethod
    def of_graph(cls, graph: Data, splits: Sequence[Split] = (), edition: str = "") -> "Contents":
        return cls(PackedGraphs.join([graph], node_labels=True), splits, edition)

    @classmethod
    def of_parts(cls, parts: Sequence[Sequence[Data]], node_labels: bool = False) -> "Contents":
        """A collection that comes as its training, validation and test graphs."""
        graphs = PackedGraphs.join([one for part in parts for one in part], node_labels=node_labels)
        return cls(graphs, [consecutive_split([len(part) for part in parts])])


def cached(name: str, sources: Sequence[Path], read: Callable[[], Contents]) -> Contents:
    """The result of ``read``, which is called unless a sound copy is stored for these files."""
    digest = hashlib.sha256()
    for source in sources:
        for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if file.is_file():
                digest.update(bytes.fromhex(sha256(file)))
    path = cache_root() / "datasets" / f"{name}-v{_VERSION}-{digest.hexdigest()[:24]}.pt"
    if path.is_file():
        try:
            return _load(path)
        except Exception as error:  # damage can surface as nearly any error
            log.warning("Rebuilding the damaged cache file %s (%s)", path, type(error).__name__)
    contents = read()
    try:
        _save(contents, path)
    except (OSError, RuntimeError) as error:  # torch reports a full disk as a RuntimeError
        log.warning("Cannot cache %s (%s). Set DGTAT_CACHE to a writable folder.", name, error)
    return contents


def _save(contents: Contents, path: Path) -> None:
    graphs = contents.graphs
    stored = {
        "graphs": {field.name: getattr(graphs, field.name) for field in fields(graphs)},
        "splits": [vars(split) for split in contents.splits],
        "edition": contents.edition,
    }
    with atomic_path(path) as scratch:
        torch.save(stored, scratch)


def _load(path: Path) -> Contents:
    with zipfile.ZipFile(path) as archive:  # torch writes checksums, but does not read them
        if archive.testzip() is not None:
            raise zipfile.BadZipFile(path)
    stored = torch.load(path, weights_only=True, mmap=True)
    splits = [Split(**split) for split in stored["splits"]]
    return Contents(PackedGraphs(**stored["graphs"]), splits, stored["edition"])
