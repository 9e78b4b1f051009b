"""The batches of a task on pairs, in which no pair can read its own answer off the graph.

What the model is shown of a row is its link, or else its label. A step hides the rows that it
learns from, and encodes the graph that is left. No encoding comes from the cache.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.data import pairs
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.graphgym.networks.pairs import for_nodes, head_encodings, reads_labels
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.training.batches import Batch, Source

#: Each use of the run's seed has a stream of its own.
_STREAMS = {"folds": 0, "train": 1, "val": 2, "test": 3}

#: The fields of some pairs, one column of ``edge_index_labeled`` and one row of the others each.
Asked = dict[str, Tensor]


class PairBatches:
    """Batches of ``dataset``, for a model that is shown its rows ``known``."""

    def __init__(self, cfg: CfgNode, dataset: Dataset, known: Tensor, seed: int) -> None:
        self.section, self.dataset, self.seed = cfg.dataset, dataset, seed
        graph, self.of_links = dataset.graphs[0], dataset.task == "link_pred"
        self.hides = self.of_links or reads_labels(cfg, dataset)
        self.known = known[graph.y[known] == 1] if self.of_links else known
        self.keys = pairs.keys_of(graph.edge_index_labeled[:, self.known])
        self.graph = Data(graph.x, graph.edge_index, graph.edge_attr, num_nodes=graph.num_nodes)
        if self.of_links:
            self.graph = pairs.only_links(self.graph, self.keys)
        #: Those that each step computes anew. The others are computed here, once.
        self.encodings = []
        for one in model_spec(cfg).all_encodings(for_nodes(cfg, dataset)[0]) + head_encodings(cfg):
            if self.of_links and "edge_index" in one.reads:
                self.encodings.append(one)
            else:
                self.graph.update(one.compute(self.graph))
        self.whole = self._view(self.keys[:0])

    def training(self, epoch: int) -> Iterator[Batch]:
        """For links, each fold in turn, unless they are disjoint. For labels, one fold."""
        if not self.hides:
            yield Batch(copy(self.whole).update(asked_rows(self.dataset, self.known)))
            return
        folds = self._folds(epoch if self.section.resample_disjoint or not self.of_links else 0)
        if not self.of_links or self.section.edge_train_mode == "disjoint":
            folds = [torch.cat(folds)[: self._fold_size()]]
        for step, hidden in enumerate(folds):
            asked = asked_rows(self.dataset, self.known[torch.isin(self.keys, hidden)])
            if self.of_links:
                draw = [self.seed, _STREAMS["train"], epoch * self.section.resample_negative, step]
                asked = _with_non_links(asked, self.keys, self.dataset, self.section, draw)
            yield Batch(self._view(hidden).update(asked))

    def scoring(self, asked: Asked) -> Iterator[Batch]:
        """Batches that answer for ``asked``; their ``positions`` say for which of its pairs.

        A pair that is among the known ones is scored with its fold hidden, as in training. So no
        answer depends on which other pairs are asked for.
        """
        keys = pairs.keys_of(asked["edge_index_labeled"])
        is_known = torch.isin(keys, self.keys) & self.hides

        def batch(view: Data, chosen: Tensor) -> Batch:
            own = {k: v[:, chosen] if "index" in k else v[chosen] for k, v in asked.items()}
            return Batch(copy(view).update(own | {"positions": chosen.nonzero()[:, 0]}))

        if not is_known.all():
            yield batch(self.whole, ~is_known)
        for hidden in self._folds(0) if is_known.any() else ():
            if (chosen := torch.isin(keys, hidden)).any():
                yield batch(self._view(hidden), chosen)

    def _fold_size(self) -> int:
        return max(1, round(len(self.keys.unique()) * (1 - self.section.edge_message_ratio)))

    def _folds(self, draw: int) -> list[Tensor]:
        """The known keys, in two or more random shares."""
        keys, random = (
            self.keys.unique(),
            np.random.default_rng([self.seed, _STREAMS["folds"], draw]),
        )
        count = min(len(keys), max(2, round(len(keys) / self._fold_size())))
        return list(keys[random.permutation(len(keys))].tensor_split(count))

    def _view(self, hidden: Tensor) -> Data:
        """The encoded graph, with the known rows but for those of the keys ``hidden``."""
        view, shown = copy(self.graph), ~torch.isin(self.keys, hidden)
        if self.of_links:
            view = pairs.only_links(view, self.keys[shown])
        elif self.hides:
            view.update(pairs.label_inputs(self.dataset, self.known[shown]))
        for encoding in self.encodings:
            view.update(encoding.compute(view))
        return view


def asked_rows(dataset: Dataset, rows: Tensor) -> Asked:
    graph = dataset.graphs[0]
    own = {name: graph[name][rows] for name in ("y", "pair_attr") if name in graph}
    return own | {"edge_index_labeled": graph.edge_index_labeled[:, rows]}


def held_out(cfg: CfgNode, dataset: Dataset, split: Split, part: str, seed: int) -> Asked:
    """The rows of a part. Links get drawn non-links, unless the part has some of its own.

    Those of the validation part may be test links, which must not decide the best epoch.
    """
    asked, graph = asked_rows(dataset, split.parts[part]), dataset.graphs[0]
    if dataset.task != "link_pred" or (asked["y"] == 0).any():
        return asked
    seen = torch.cat([split.train, split.val]) if part == "val" else torch.arange(len(graph.y))
    links = pairs.keys_of(graph.edge_index_labeled[:, seen[graph.y[seen] == 1]])
    return _with_non_links(asked, links, dataset, cfg.dataset, [seed, _STREAMS[part]])


def _with_non_links(
    asked: Asked, links: Tensor, dataset: Dataset, section: CfgNode, seed: list[int]
) -> Asked:
    count = max(1, round(len(asked["y"]) * section.edge_negative_sampling_ratio))
    drawn = pairs.non_links(links, dataset.graphs[0].num_nodes, count, np.random.default_rng(seed))
    return {
        "edge_index_labeled": torch.cat([asked["edge_index_labeled"], drawn], dim=1),
        "y": torch.cat([asked["y"], torch.zeros_like(drawn[0])]),
    }


def sources(cfg: CfgNode, dataset: Dataset, split: Split, seed: int) -> dict[str, Source]:
    """The batches of each part that is not empty. Only the training rows are ever shown."""
    batches = PairBatches(cfg, dataset, split.train, seed)

    def scored(part: str) -> Source:
        fixed = list(batches.scoring(held_out(cfg, dataset, split, part, seed)))
        return lambda epoch: fixed

    parts = [part for part in ("val", "test") if len(split.parts[part])]
    return {"train": batches.training, **{part: scored(part) for part in parts}}


def unit_of(cfg: CfgNode, dataset: Dataset, split: Split) -> str:
    """What the rows of a split are; for links, with what they are ranked against."""
    if dataset.task != "link_pred":
        return "edges" if dataset.of_pairs else "nodes" if dataset.transductive else "graphs"
    if (dataset.graphs[0].y[split.val] == 0).any():
        return "pairs: links, and the data's own non-links"
    ratio = cfg.dataset.edge_negative_sampling_ratio
    return f"links, against {'' if ratio == 1 else f'{ratio:g} times '}as many random non-links"
