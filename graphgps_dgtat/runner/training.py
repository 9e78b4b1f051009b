"""What one run trains with: its split, its device and its batches."""

import copy
import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.graphgym.training_settings import loop_settings
from graphgps_dgtat.runner import node_sources, pair_sources, train_modes
from graphgps_dgtat.training.batches import Source, graph_batches, whole_graph
from graphgps_dgtat.training.known_labels import labels_of, with_known_labels
from graphgps_dgtat.training.processes import ALONE, Processes, launched

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    #: Its sub-folder: the seed, or the split's index with ``run_multiple_splits``.
    name: str
    seed: int
    split: Split


def check_task(cfg: CfgNode, dataset: Dataset) -> None:
    """Refuse what does not fit the data."""
    loop_settings(cfg, dataset)
    train_modes.check_task(cfg, dataset)
    if dataset.of_pairs and (node_batches.in_use(cfg) or launched() > 1):
        raise InputError(
            "Links and edges are learned on the whole graph, in one process. Set train.sampler "
            "full_batch, and start it without torchrun."
        )
    if node_batches.in_use(cfg) and not dataset.transductive:
        raise InputError(
            f"train.sampler {cfg.train.sampler} batches the nodes of one graph, but {dataset.name} "
            "is batched by whole graphs. Set train.sampler full_batch."
        )
    if dataset.transductive and not node_batches.in_use(cfg) and launched() > 1:
        raise InputError(
            f"{dataset.name} is one graph and is trained as one batch, which {launched()} "
            "processes cannot share. Start it without torchrun, or set train.sampler neighbor."
        )


def make_sources(
    cfg: CfgNode,
    dataset: Dataset,
    split: Split,
    seed: int,
    *,
    device: torch.device | None = None,
    processes: Processes = ALONE,
    known: Tensor | None = None,
) -> dict[str, Source]:
    """Batches for each part of ``split`` that is not empty. A single graph goes to ``device`` once.

    On a single graph, ``dgtat_rows`` tells models which rows will be read, unless all will.

    Args:
        known: for a model that reads labels, each node's class or -1; by default, the split's.
    """
    if dataset.earlier:
        if label_columns(cfg, dataset) and known is None:
            known = labels_of(dataset.graphs[0].y, split.train)
        make = partial(make_sources, cfg, seed=seed, device=device, processes=processes)
        return {
            part: make(then, alone, known=None if known is None else known[nodes])[part]
            for part, nodes, then, alone in _by_time(dataset, split)
        }
    if dataset.of_pairs:
        return pair_sources.sources(cfg, dataset, split, seed)
    sources = _plain_sources(cfg, dataset, split, seed, device, processes)
    if not label_columns(cfg, dataset):
        return sources
    known = labels_of(dataset.graphs[0].y, split.train) if known is None else known
    stack = cfg.dgtat.stack
    return with_known_labels(sources, known, stack.hidden_labels, stack.unlabelled_steps, seed)


def _by_time(dataset: Dataset, split: Split) -> Iterator[tuple[str, Tensor, Dataset, Split]]:
    """Each part, the nodes of its time, their graph, and a split of that with this part alone."""
    whole = dataset.graphs[0]
    for part, rows in split.parts.items():
        nodes, graph = dataset.earlier.get(part, (rows[:0], whole))
        if not torch.isin(rows, nodes).all():
            nodes, graph = torch.arange(whole.num_nodes), whole
        if len(rows):
            then = replace(
                dataset, graphs=[copy.copy(graph).update({"y": whole.y[nodes]})], earlier={}
            )
            parts = dict.fromkeys(split.parts, rows[:0]) | {part: torch.searchsorted(nodes, rows)}
            yield part, nodes, then, Split(parts["train"], parts["val"], parts["test"])


def _plain_sources(
    cfg: CfgNode,
    dataset: Dataset,
    split: Split,
    seed: int,
    device: torch.device | None,
    processes: Processes,
) -> dict[str, Source]:
    parts = {name: ids for name, ids in split.parts.items() if len(ids)}
    if node_batches.in_use(cfg):
        return node_sources.sources(cfg, dataset.graphs[0], parts, seed, processes)
    if not dataset.transductive:
        return {
            name: graph_batches(
                dataset.graphs,
                ids,
                cfg.train.batch_size,
                seed=seed if name == "train" else None,
                workers=cfg.num_workers,
                processes=processes,
            )
            for name, ids in parts.items()
        }
    device = device or torch.device("cpu")
    trained = copy.copy(dataset.graphs[0]).to(device)
    scored = copy.copy(trained)
    scored.dgtat_rows = torch.cat([split.val, split.test]).to(device)
    if not cfg.dgtat.train.consistency:
        trained.dgtat_rows = split.train.to(device)
    return {
        name: whole_graph(trained if name == "train" else scored, ids.to(device))
        for name, ids in parts.items()
    }


def digest_of_split(split: Split) -> str:
    """What records hold to tell one split from another."""
    content = b"|".join(ids.numpy().tobytes() for ids in split.parts.values())
    return hashlib.sha256(content).hexdigest()[:16]
