"""What a model of links or edges answers, and what a simple heuristic does on the same pairs."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from yacs.config import CfgNode

from graphgps_dgtat.data import pairs
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.own.edge_tasks import read_pairs
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.splits import labelled_rows
from graphgps_dgtat.ops.graph.neighbors import neighbors_of
from graphgps_dgtat.ops.graph.pair_quantities import PairGraph, adamic_adar
from graphgps_dgtat.ops.topk.links import candidate_links
from graphgps_dgtat.results.tables import Table
from graphgps_dgtat.runner.pair_sources import Asked, PairBatches, asked_rows, held_out
from graphgps_dgtat.training.evaluation import device_of, placed
from graphgps_dgtat.training.history import rounded
from graphgps_dgtat.training.objective import Objective

log = logging.getLogger(__name__)


def heuristic(
    cfg: CfgNode, dataset: Dataset, split: Split, seed: int, objective: Objective
) -> dict[str, Any]:
    """A record's ``baseline``: on the model's own held-out pairs, from its own training rows."""
    graph, of_links, scores = dataset.graphs[0], dataset.task == "link_pred", {}
    for part in ("val", "test"):
        if len(rows := split.parts[part]):
            asked = held_out(cfg, dataset, split, part, seed)
            if of_links:
                links = graph.edge_index_labeled[:, split.train[graph.y[split.train] == 1]]
                known = PairGraph.of(links, graph.num_nodes)
                output = adamic_adar(known, asked["edge_index_labeled"])[:, None]
            else:
                output = pairs.mean_label_of_ends(dataset, split.train, rows)
            scores[part] = rounded(objective.scores(output, asked["y"]), cfg.round)
    return {"name": "Adamic-Adar" if of_links else "mean label at both ends", "scores": scores}


@torch.no_grad()
def outputs(model: nn.Module, batches: PairBatches, asked: Asked) -> Tensor:
    """[pairs, outputs], in the order of ``asked``."""
    positions, found = [], []
    for batch in batches.scoring(asked):
        positions.append(batch.data.positions)
        found.append(model(placed(batch.data, device_of(model))).float().cpu())
    return torch.cat(found)[torch.cat(positions).argsort()] if found else torch.empty(0, 1)


def edge_outputs(cfg: CfgNode, model: nn.Module, inputs: Dataset, shown: Tensor) -> Tensor:
    """The outputs for every labelled or unlabelled edge."""
    labelled, everything = (
        labelled_rows(inputs),
        asked_rows(inputs, torch.arange(inputs.split_rows)),
    )
    shown = labelled[torch.isin(labelled, shown)]
    return outputs(model, PairBatches(cfg, inputs, shown, cfg.seed), everything)


class Links:
    """The links that some trained models expect in one graph; several give their mean."""

    def __init__(self, cfg: CfgNode, models: Sequence[tuple[nn.Module, PairBatches]]) -> None:
        self.models, self.batches = models, models[0][1]
        self.options, self.dataset = TableOptions(**cfg.dgtat.table), self.batches.dataset
        named, nodes = self.dataset.node_ids, self.dataset.graphs[0].num_nodes
        self.ids = list(named[0] if named else map(str, range(nodes)))

    def chances(self, asked: Tensor) -> Tensor:
        """Float64 [P], for pairs [2, P]. No node is linked to itself."""
        logits = (outputs(*model, {"edge_index_labeled": asked})[:, 0] for model in self.models)
        return torch.stack([z.double().sigmoid() for z in logits]).mean(0) * (asked[0] != asked[1])

    def of_file(self, path: Path) -> Table:
        """``source``, ``target`` and ``p`` for each row of a table of pairs."""
        asked = torch.from_numpy(read_pairs(path, self.ids, self.dataset.name, self.options))
        return self._table(asked, self.chances(asked))

    def top(self, count: int) -> Table:
        """The same for each node's ``count`` likeliest missing links, with their ``rank``."""
        graph = self.batches.whole
        alike = graph.get("latent_features")
        if alike is not None and alike.size(1):
            alike = F.normalize(neighbors_of(graph).propagate(alike))
        found = candidate_links(graph.edge_index, graph.num_nodes, count, alike)
        log.info("Scoring %s candidate links", f"{found.size(1):,}")
        p, order = self.chances(found).sort(descending=True, stable=True)
        # Each pair stands twice, once for each end, and a stable sort keeps the best ones first.
        source, at = found[:, order].T.flatten().sort(stable=True)
        rank = torch.arange(len(at)) - torch.searchsorted(source, source)
        source, at, rank = (values[rank < count] for values in (source, at, rank))
        target = found[1 - at % 2, order[at // 2]]
        return self._table(torch.stack([source, target]), p[at // 2], rank=(rank + 1).tolist())

    def _table(self, asked: Tensor, p: Tensor, **more: list[int]) -> Table:
        ends = ([self.ids[node] for node in end] for end in asked.tolist())
        digits = [float(f"{chance:.9g}") for chance in p.tolist()]
        return [["source", "target", "p", *more], *zip(*ends, digits, *more.values(), strict=True)]
