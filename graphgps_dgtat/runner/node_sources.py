"""The mini-batches of one large graph that ``train.sampler`` stands for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.graphgym.node_batches import fan_out, unlabelled
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch
from graphgps_dgtat.ops.minibatch.saint import WalkSubgraphs
from graphgps_dgtat.training.batches import Batch, Source
from graphgps_dgtat.training.processes import Processes
from graphgps_dgtat.training.views import drop_nodes

#: Unlabelled nodes come from a fixed pool, so that GRAND+ pushes few rows.
_POOL = 10_000
#: Without gradients to keep, a batch this many times larger takes about the same memory.
_VAL_FACTOR = 4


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
            if len(ids) > (most := cfg.dgtat.minibatch.epoch_nodes or len(ids)):
                ids = ids[np.random.default_rng(0).choice(len(ids), most, replace=False)]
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
        order = random.permutation(len(ids))[: cfg.dgtat.minibatch.epoch_nodes]
        for part in ids[order].split(cfg.train.batch_size):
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
