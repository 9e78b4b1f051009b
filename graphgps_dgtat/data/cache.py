"""Encodings on disk: computed once for each content and setting, then mapped into memory."""

import copy
import hashlib
import inspect
import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import is_dataclass, replace
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from torch import Tensor
from torch_geometric.data import Data
from tqdm import tqdm

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.files import atomic_path, cache_root, sha256, write_text

log = logging.getLogger(__name__)

#: Raise this when the layout changes, or when any encoding starts to give other values.
FORMAT_VERSION = 2

#: By field: the values of all graphs in one flat tensor, and their shapes [graphs, dimensions].
_Packed = dict[str, tuple[Tensor, Tensor]]


def encode(dataset: Dataset, encodings: Sequence[Encoding]) -> Dataset:
    """Return the data set with each encoding's fields added to copies of its graphs.

    Each encoding has its own entry, named by its settings, by the attributes that it reads and,
    for a user's own, by the file that defines it. A damaged entry is rebuilt. Runs that need the
    same entry take turns, so one computes it. Writing to a field changes this process's copy only.
    """
    if not encodings or not len(dataset.graphs):
        return dataset
    graphs = [copy.copy(graph) for graph in dataset.graphs]
    for encoding in encodings:
        for name, (flat, shapes) in _fetch(graphs, encoding).items():
            parts = flat.split(shapes.prod(dim=1).tolist())
            for graph, part, shape in zip(graphs, parts, shapes.tolist(), strict=True):
                graph[name] = part.view(shape)
    return replace(dataset, graphs=graphs)


def fingerprint(dataset: Dataset) -> str:
    """SHA-256 of the graphs' edges, features and labels, not of names, splits or encodings."""
    pairs = ["edge_index_labeled"] if dataset.task == "link" else []
    return _digest(dataset.graphs, ("edge_index", "edge_attr", "x", "y", *pairs))


def _digest(graphs: Iterable[Data], names: Sequence[str], heading: str = "") -> str:
    digest = hashlib.sha256(heading.encode())
    for graph in graphs:
        digest.update(f"graph {graph.num_nodes}".encode())
        for name in names:
            value = getattr(graph, name, None)
            if not isinstance(value, Tensor):
                digest.update(f"{name} {value!r}".encode())
                continue
            digest.update(f"{name} {value.dtype} {list(value.shape)}".encode())
            parts = [value]
            if value.layout != torch.strided:
                entries = value.to_sparse_coo().coalesce()
                parts = [entries.indices(), entries.values()]
            for part in parts:
                if part.numel():
                    digest.update(part.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()


def _fetch(graphs: Sequence[Data], encoding: Encoding) -> _Packed:
    kind = type(encoding)
    if not is_dataclass(kind):
        raise TypeError(f"{kind.__name__} must be a dataclass, or its key would lack its settings")
    heading = f"{kind.__module__} {encoding!r}"
    if not kind.__module__.startswith("graphgps_dgtat."):  # its author raises no FORMAT_VERSION
        try:
            heading += sha256(Path(inspect.getfile(kind)))
        except (OSError, TypeError):  # defined in a notebook, where an edit cannot be seen
            return _compute(graphs, encoding)
    key = _digest(graphs, encoding.reads, heading)
    path = cache_root() / "encodings" / f"v{FORMAT_VERSION}" / f"{kind.__name__}-{key[:32]}.pt"
    if (packed := _read(path)) is not None:
        log.info("%r: read from the cache", encoding)
        return packed
    with ExitStack() as held:
        try:
            _lock(path, held)
            if (packed := _read(path)) is not None:  # another run has written it meanwhile
                return packed
            if path.exists():
                log.warning("The cache entry %s is damaged, and is being rebuilt", path)
            _write(path, packed := _compute(graphs, encoding))
            return torch.load(path, mmap=True, weights_only=True)
        except (OSError, RuntimeError) as error:  # torch reports a full disk as the latter
            if packed is None and not isinstance(error, OSError):
                raise
            hint = "Set DGTAT_CACHE to a writable folder with free space"
            log.warning(
                "Cannot write to the cache in %s (%s), so encodings are not kept. %s.",
                path.parent,
                error,
                hint,
            )
    return packed or _compute(graphs, encoding)


def _lock(path: Path, held: ExitStack) -> None:
    """Take the entry's lock until ``held`` closes. The system frees the lock of a killed run."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        held.enter_context(lock.acquire(blocking=False))
    except Timeout:
        log.info("Waiting for another run that is computing the same encodings")
        held.enter_context(lock.acquire())


def _compute(graphs: Sequence[Data], encoding: Encoding) -> _Packed:
    log.info("%r: computing", encoding)
    quiet = True if len(graphs) == 1 else None
    bar = tqdm(graphs, desc="Encodings", unit=" graphs", leave=False, disable=quiet)
    results = [encoding.compute(graph) for graph in bar]
    packed = {}
    for name in results[0]:
        flat = [result[name].reshape(-1) for result in results]
        shapes = torch.tensor([result[name].shape for result in results], dtype=torch.int64)
        packed[name] = (torch.cat(flat) if len(flat) > 1 else flat[0]).cpu(), shapes
    return packed


def _write(path: Path, packed: _Packed) -> None:
    """The checksum comes first: an entry that a kill leaves behind is then whole or absent."""
    for leftover in path.parent.glob(f".*.{path.name}"):  # of a killed run: we hold the lock
        leftover.unlink()
    with atomic_path(path) as scratch:
        with scratch.open("wb") as file:
            torch.save(packed, file)
        write_text(path.with_suffix(".sha256"), sha256(scratch))


def _read(path: Path) -> _Packed | None:
    """The entry, or None if it is missing or damaged."""
    try:
        whole = path.with_suffix(".sha256").read_bytes() == sha256(path).encode()
    except OSError:
        return None
    return torch.load(path, mmap=True, weights_only=True) if whole else None
