"""The keys that train one large graph in mini-batches, and the batches that they stand for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch
from graphgps_dgtat.ops.minibatch.saint import WalkSubgraphs
from graphgps_dgtat.training.batches import Batch, Source
from graphgps_dgtat.training.processes import Processes
from graphgps_dgtat.training.views import drop_nodes

#: The models that each ``train.sampler`` serves, and those among them that draw edges.
SERVED = {
    "neighbor": ("dgtat", "dgtat_gcn", "dgtat_mlp", "dgtat_nagphormer", "dgtat_grandplus"),
    "saint_rw": ("dgtat_gcn",),
}
_DRAW_EDGES = ("dgtat", "dgtat_gcn")
#: Unlabelled nodes come from a fixed pool, so that GRAND+ pushes few rows.
_POOL = 10_000
#: Without gradients to keep, a batch this many times larger takes about the same memory.
_VAL_FACTOR = 4

KEYS = {
    "train.sampler": Key(
        "full_batch",
        "One graph trains whole, in batches of labelled nodes, or on GraphSAINT's subgraphs.",
        choices=("full_batch", *SERVED),
    ),
    "train.neighbor_sizes": Key(
        [20, 15, 10, 5],
        "Edges drawn for each node of a mini-batch, from the last layer back; -1 takes all.",
        minimum=-1,
        maximum=10_000,
        kind=int,
    ),
    "train.walk_length": Key(4, "Steps of each of `saint_rw`'s walks.", minimum=1),
    "train.iter_per_epoch": Key(32, "Subgraphs in an epoch of `saint_rw`.", minimum=1),
    "dgtat.minibatch.coverage": Key(
        50, "Mean appearances of a node in all of `saint_rw`'s subgraphs.", minimum=1
    ),
    "dgtat.minibatch.unlabelled": Key(
        100, "Other nodes that join each `neighbor` batch for the consistency loss.", minimum=0
    ),
}


def in_use(cfg: CfgNode) -> bool:
    return cfg.train.sampler != "full_batch"


def fan_out(cfg: CfgNode) -> list[int]:
    """One size for each layer that draws edges."""
    return cfg.train.neighbor_sizes[: cfg.gt.layers] if cfg.model.type in _DRAW_EDGES else []


def unlabelled(cfg: CfgNode) -> int:
    return cfg.dgtat.minibatch.unlabelled if cfg.dgtat.train.consistency else 0


def check(cfg: CfgNode) -> None:
    """Refuse what the config alone rules out."""
    if not in_use(cfg):
        return
    sampler, model = cfg.train.sampler, cfg.model.type
    if model not in SERVED[sampler]:
        raise InputError(
            f"train.sampler {sampler} serves {', '.join(SERVED[sampler])}, and not model.type "
            f"{model}. Choose one of those, or set train.sampler full_batch."
        )
    if model in _DRAW_EDGES and len(cfg.train.neighbor_sizes) < cfg.gt.layers:
        raise InputError(
            f"train.neighbor_sizes has {len(cfg.train.neighbor_sizes)} sizes, and gt.layers is "
            f"{cfg.gt.layers}. Give a size for each layer."
        )
    stack = cfg.dgtat.stack
    if "rrwp" in stack.encodings:
        raise InputError("rrwp in dgtat.stack.encodings needs train.sampler full_batch.")
    if model == "dgtat_nagphormer" and (stack.encodings or stack.profile or stack.labels):
        raise InputError(
            "In mini-batches NAGphormer's tokens are computed once, from the features alone. "
            "Turn off the dgtat.stack keys, or set train.sampler full_batch."
        )


def sources(
    cfg: CfgNode, data: Data, parts: Mapping[str, Tensor], seed: int, processes: Processes
) -> dict[str, Source]:
    """Samples for "train", the same samples in every epoch for "val", and one pass for "test"."""
    sampled = NodeBatch(LargeGraph(data), torch.empty(0, dtype=torch.long), fan_out(cfg))
    found = {}
    for name, ids in parts.items():
        if name == "train":
            rate = cfg.dgtat.train.node_dropout
            hidden = replace(sampled, hide=partial(drop_nodes, rate=rate) if rate else None)
            make = _subgraphs if cfg.train.sampler == "saint_rw" else _shuffled
            found[name] = make(cfg, hidden, ids, seed, processes)
        elif name == "val":
            found[name] = _in_order(sampled, ids, _VAL_FACTOR * cfg.train.batch_size, processes)
        else:
            found[name] = _in_order(replace(sampled, fan_out=None), ids, len(ids), processes)
    return found


def _in_order(request: NodeBatch, ids: Tensor, size: int, processes: Processes) -> Source:
    return lambda epoch: (_share(request, part, ids[:0], processes) for part in ids.split(size))


def _shuffled(
    cfg: CfgNode, request: NodeBatch, ids: Tensor, seed: int, processes: Processes
) -> Source:
    others = np.delete(np.arange(request.graph.data.num_nodes), ids.numpy())
    count = min(unlabelled(cfg), len(others))
    pool = np.random.default_rng(seed).choice(others, min(max(_POOL, count), len(others)), False)

    def batches(epoch: int) -> Iterator[Batch]:
        random = np.random.default_rng([seed, epoch, 1])
        for part in ids[random.permutation(len(ids))].split(cfg.train.batch_size):
            extra = torch.from_numpy(random.choice(pool, count, replace=False))
            yield _share(replace(request, key=int(random.integers(2**62))), part, extra, processes)

    return batches


def _subgraphs(
    cfg: CfgNode, request: NodeBatch, ids: Tensor, seed: int, processes: Processes
) -> Source:
    """Each process takes whole subgraphs of its own."""
    labelled = torch.zeros(request.graph.data.num_nodes, dtype=torch.bool).index_fill_(0, ids, True)
    steps = max(cfg.train.iter_per_epoch, processes.size)

    @cache
    def drawn() -> WalkSubgraphs:
        return WalkSubgraphs(
            request.graph.incoming,
            roots=cfg.train.batch_size,
            length=cfg.train.walk_length,
            coverage=cfg.dgtat.minibatch.coverage,
            seed=seed,
        )

    def batches(epoch: int) -> Iterator[Batch]:
        for step in range(processes.rank, steps, processes.size):
            plan, stands_for = drawn().subgraph(epoch * steps + step)
            rows = labelled[plan.nodes].nonzero().flatten()
            weights = stands_for[rows] * len(rows) / len(ids)  # the loop divides by len(rows)
            yield Batch(_as_data(replace(request, nodes=plan.nodes, plan=plan)), rows, weights)

    return batches


def _share(request: NodeBatch, counted: Tensor, extra: Tensor, processes: Processes) -> Batch:
    """This process's share of a batch, in which the labels of ``extra`` do not count."""
    busy = min(processes.size, len(counted))
    if processes.rank >= busy:
        return Batch(_as_data(replace(request, nodes=counted[:1]))).muted()
    mine, others = (nodes[processes.rank :: busy] for nodes in (counted, extra))
    data = _as_data(replace(request, nodes=torch.cat([mine, others])))
    return Batch(data, torch.arange(len(mine)))


def _as_data(request: NodeBatch) -> Data:
    return Data(y=request.graph.rows("y", request.nodes), node_batch=request)
