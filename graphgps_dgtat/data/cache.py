"""Encodings on disk: computed once for each content and setting, then mapped into memory."""

import copy
import hashlib
import inspect
import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import TypeGuard

import torch
from filelock import FileLock, Timeout
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import cumsum
from tqdm import tqdm

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.files import atomic_path, cache_root, sha256, write_text

log = logging.getLogger(__name__)

#: Raise this when the layout changes, or when any encoding starts to give other values.
FORMAT_VERSION = 2

#: Small graphs are encoded together, about so many nodes at a time.
_BATCH_NODES = 16_000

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
    graphs = dataset.graphs
    for encoding in encodings:
        graphs = _with_fields(graphs, _fetch(graphs, encoding))
    return replace(dataset, graphs=graphs)


def _with_fields(graphs: Sequence[Data], fields: _Packed) -> Sequence[Data]:
    """A packed collection stays packed if PyG would batch each field by joining its rows."""
    if _is_collection(graphs) and all(_joins_by_rows(name, s) for name, (_, s) in fields.items()):
        added = {}
        for name, (flat, shapes) in fields.items():
            ptr = cumsum(shapes[:, 0])
            ptr = next((p for p in (graphs.node_ptr, graphs.edge_ptr) if p.equal(ptr)), ptr)
            added[name] = flat.view(int(ptr[-1]), *shapes[0, 1:].tolist()), ptr
        return replace(graphs, encodings=graphs.encodings | added)
    copies = [copy.copy(graph) for graph in graphs]
    for name, (flat, shapes) in fields.items():
        parts = flat.split(shapes.prod(dim=1).tolist())
        for graph, part, shape in zip(copies, parts, shapes.tolist(), strict=True):
            graph[name] = part.view(shape)
    return copies


def _is_collection(graphs: Sequence[Data]) -> TypeGuard[PackedGraphs]:
    return isinstance(graphs, PackedGraphs) and len(graphs) > 1


def _joins_by_rows(name: str, shapes: Tensor) -> bool:
    special = re.search("index|batch|face|adj|^(x|y|edge_attr|num_nodes)$", name)
    return not special and shapes.size(1) > 0 and bool((shapes[:, 1:] == shapes[:1, 1:]).all())


def fingerprint(dataset: Dataset) -> str:
    """SHA-256 of the graphs' edges, features and labels, not of names, splits or encodings."""
    pairs = ["edge_index_labeled"] if dataset.level == "edge" else []
    pairs += ["pair_attr"] * dataset.of_pairs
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
    if _is_collection(graphs):  # hashed in one go
        ptrs = {f"{name}_ptr": ptr for name, (_, ptr) in graphs.attributes.items()}
        whole = {name: values for name, (values, _) in graphs.attributes.items()}
        names = [*encoding.reads, "x_ptr", *(f"{name}_ptr" for name in encoding.reads)]
        key = _digest([Data(**whole, **ptrs)], names, heading)
    else:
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
    if _is_collection(graphs) and (batched := _in_batches(graphs, encoding)):
        return batched
    quiet = True if len(graphs) == 1 else None
    bar = tqdm(graphs, desc="Encodings", unit=" graphs", leave=False, disable=quiet)
    results = [encoding.compute(graph) for graph in bar]
    packed = {}
    for name in results[0]:
        flat = [result[name].reshape(-1) for result in results]
        shapes = torch.tensor([result[name].shape for result in results], dtype=torch.int64)
        packed[name] = (torch.cat(flat) if len(flat) > 1 else flat[0]).cpu(), shapes
    return packed


def _in_batches(graphs: PackedGraphs, encoding: Encoding) -> _Packed | None:
    """For many small graphs, which cost little beside the calls that each would need alone."""
    sizes = graphs.node_ptr.diff(), graphs.edge_ptr.diff()
    results, count = [], max(_BATCH_NODES * len(graphs) // max(len(graphs.x), 1), 1)
    batches = torch.arange(len(graphs)).split(count)
    for ids in tqdm(batches, desc="Encodings", leave=False, disable=None):
        if (fields := encoding.compute_batch(graphs.batch(ids))) is None:
            return None
        results.append(fields)
    packed = {}
    for side, rows in enumerate(sizes):
        for name in results[0][side]:
            values = torch.cat([fields[side][name] for fields in results])
            others = rows.new_tensor(values.shape[1:]).expand(len(rows), -1)
            packed[name] = values.flatten(), torch.column_stack([rows, others])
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
