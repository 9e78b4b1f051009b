"""A trained network's outputs for chosen rows, however its config batches them."""

from copy import copy
from dataclasses import replace

import torch
from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.runner.pair_answers import edge_outputs
from graphgps_dgtat.runner.training import make_sources
from graphgps_dgtat.training.evaluation import run_splits

NO_ROWS = torch.empty(0, dtype=torch.int64)


def network_outputs(
    cfg: CfgNode,
    model: nn.Module,
    inputs: Dataset,
    parts: dict[str, Tensor],
    known: Tensor | None,
    *,
    all_rows: bool = True,
) -> Tensor:
    """What the model gives for every row of ``inputs``, in their order.

    Args:
        known: for a model that reads labels, each node's class or -1; of edges, the rows shown.
        all_rows: if not, only validation and test rows are answered, and the others are NaN.
    """
    if inputs.of_pairs and known is not None:
        return edge_outputs(cfg, model, inputs, known)
    # Validation and test rows go through in the batches that scored them, for the same bits.
    val, test = parts.get("val", NO_ROWS), parts.get("test", NO_ROWS)
    units = torch.arange(inputs.split_rows)
    others = units[~torch.isin(units, torch.cat([val, test]))] if all_rows else NO_ROWS
    if node_batches.in_use(cfg):  # test rows cost a pass that answers for all nodes
        test, others = torch.cat([test, others]), NO_ROWS
        if cfg.dgtat.minibatch.epoch_nodes:  # and training validated on a sample
            val, test = NO_ROWS, torch.cat([val, test])
    numbered, device, rows, outputs = _numbered(inputs), choose_device(cfg), [], []
    held_out, rest = Split(NO_ROWS, val, test), Split(NO_ROWS, NO_ROWS, others)
    for batching, scored in (cfg, held_out), (_with_larger_batches(cfg, inputs), rest):
        sources = make_sources(batching, numbered, scored, cfg.seed, device=device, known=known)
        for done in run_splits(model, sources).values():
            rows += done.targets
            outputs += done.outputs
    found = torch.cat(outputs).float().cpu()
    table = found.new_full((len(labels(inputs)), *found.shape[1:]), torch.nan)
    return table.index_copy_(0, torch.cat(rows).cpu(), found)


def _with_larger_batches(cfg: CfgNode, inputs: Dataset) -> CfgNode:
    """DGTAT's memory is linear in a batch, and far smaller where no gradient is kept."""
    if cfg.model.type != "dgtat" or len(inputs.graphs) == 1:
        return cfg
    cfg = cfg.clone()
    cfg.train.batch_size *= 4
    return cfg


def rows_of(dataset: Dataset, part: Tensor) -> Tensor:
    """The predicted rows of a split's part, which for the nodes of a collection lists graphs."""
    if dataset.level != "node" or dataset.transductive:
        return part
    sizes = torch.tensor([graph.num_nodes for graph in dataset.graphs])
    return torch.isin(torch.repeat_interleave(sizes), part).nonzero().flatten()


def _numbered(dataset: Dataset) -> Dataset:
    """Put each row's number in place of its label, so that a batch tells where its rows go."""
    if isinstance(packed := dataset.graphs, PackedGraphs) and len(packed) > 1:
        return replace(dataset, graphs=replace(packed, y=torch.arange(len(packed.y))))
    graphs, rows = [], 0
    for graph in map(copy, dataset.graphs):
        graph.y = torch.arange(rows, rows + len(graph.y))
        rows += len(graph.y)
        graphs.append(graph)
    return replace(dataset, graphs=graphs)
