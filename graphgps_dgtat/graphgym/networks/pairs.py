"""``dataset.task: link_pred`` and ``edge``: any model gives node states, and a head reads pairs."""

from copy import copy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.pairs import is_directed, label_inputs
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.latent import AddLatentFeatures
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.global_config import construct, publish
from graphgps_dgtat.graphgym.parts import Head, Wrapper, encodings_of, predictions_of
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.pairs import PairNetwork, as_nodes
from graphgps_dgtat.nn.pair_head import PairHead

TASKS = ("link_pred", "edge")
_DECODINGS = ["dot", "cosine_similarity", "concat"]


class Pair(Head):
    """``gnn.head: pair``. In GraphGym's form it reads the fields that GraphGym's own head does."""

    level = "edge"
    keeps_weights = True
    head: Any

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        own = dataset.graphs[0].get("pair_attr")
        return PairHead(
            dim,
            dataset.outputs,
            pair_features=0 if own is None else own.size(1),
            directed=is_directed(dataset),
            dropout=cfg.gt.dropout,
        )

    @staticmethod
    def encodings(cfg: CfgNode) -> list[Encoding]:
        return [AddLatentFeatures()]

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        pairs, labels = (batch[f"{batch.split}_edge_{name}"] for name in ("index", "label"))
        return self.head.per_pair(self.head.per_node(batch.x, batch), pairs), labels


registry.register_ours("head", {"pair": Pair})


class BatchPairHead(Wrapper):
    """A head in GraphGym's form, such as its own, which decodes by ``model.edge_decoding``."""

    def per_node(self, states: Tensor, data: Data) -> Tensor:
        return states

    def per_pair(self, states: Tensor, pairs: Tensor, own: Tensor | None) -> Tensor:
        labels = torch.zeros_like(pairs[0])
        fields = dict.fromkeys(("all_edge_index", "edge_label_index", "edge_index_labeled"), pairs)
        fields |= dict.fromkeys(("all_edge_label", "edge_label"), labels)
        return predictions_of(self.call(x=states, pair_attr=own, **fields)).reshape(len(labels), -1)


def default_head(values: dict[str, Any], decoding_given: bool) -> str:
    """What ``gnn.head: default`` means. GraphGym's own model and keys keep GraphGym's head."""
    task = values["dataset.task"]
    ours = task in TASKS and not decoding_given and values["model.type"] != "gnn"
    return "pair" if ours else task


def reads_labels(cfg: CfgNode, dataset: Dataset) -> bool:
    return cfg.dgtat.stack.labels and dataset.task != "link_pred"


def head_encodings(cfg: CfgNode) -> list[Encoding]:
    return encodings_of(cfg, [_head(cfg)])


def for_nodes(cfg: CfgNode, dataset: Dataset) -> tuple[CfgNode, Dataset]:
    """The config and the data of the network under the head, which gives each node a state."""
    graph = copy(dataset.graphs[0])
    if reads_labels(cfg, dataset):
        graph.update(label_inputs(dataset, torch.arange(0)))
    cfg = cfg.clone()
    cfg.dataset.task = cfg.gnn.head = "node"
    cfg.gnn.layers_post_mp, cfg.dgtat.stack.labels = 1, False
    dim, graphs = cfg.gnn.dim_inner, [as_nodes(graph)]
    return cfg, replace(dataset, graphs=graphs, level="node", task="regression", outputs=dim)


def with_pairs(spec: ModelSpec) -> ModelSpec:
    """``spec``, under a head for pairs where the data asks for one. Otherwise it is as it was."""

    def build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
        return _build(spec, cfg, dataset) if dataset.of_pairs else spec.build(cfg, dataset)

    def memory(cfg: CfgNode, dataset: Dataset) -> float:
        if not dataset.of_pairs:
            return spec.memory(cfg, dataset)
        section, graph = cfg.dataset, dataset.graphs[0]
        share = (1 - section.edge_message_ratio) * (1 + section.edge_negative_sampling_ratio)
        per_pair = 4 * (20 * cfg.gnn.dim_inner + 8 * min(graph.x.size(1), AddLatentFeatures.size))
        return spec.memory(cfg, dataset) + share * dataset.split_rows * per_pair

    def ignores(cfg: CfgNode) -> list[str]:
        of_pairs = cfg.dataset.task in TASKS
        return [key for key in spec.ignores(cfg) if not (of_pairs and key == "gnn.head")]

    return replace(spec, build=build, memory=memory, ignores=ignores)


def _build(spec: ModelSpec, cfg: CfgNode, dataset: Dataset) -> PairNetwork:
    inner, nodes = for_nodes(cfg, dataset)
    publish(inner)
    network = spec.build(inner, nodes)
    publish(cfg)
    if (head := _head(cfg)) is Pair:
        return PairNetwork(network, Pair.build(cfg, dataset, nodes.outputs))
    if cfg.gnn.head in TASKS and cfg.model.edge_decoding not in _DECODINGS:
        raise registry.unknown("model.edge_decoding", cfg.model.edge_decoding, _DECODINGS)
    if cfg.gnn.head in TASKS and dataset.outputs > 1 and cfg.model.edge_decoding != "concat":
        raise InputError(
            f"model.edge_decoding {cfg.model.edge_decoding} gives one number, and {dataset.name} "
            f"needs {dataset.outputs}. Set it to concat, or set gnn.head pair."
        )
    module = construct(head, dataset, dim_in=nodes.outputs, dim_out=dataset.outputs)
    return PairNetwork(network, BatchPairHead(module))


def _head(cfg: CfgNode) -> Any:
    """Heads for nodes or graphs give way to ours, since the data decides the task."""
    name = cfg.gnn.head
    entry = registry.find("head", name, "gnn.head")
    return entry if name in TASKS or not registry.is_ours(entry) else Pair
