"""How ``train.sampler`` changes what a model is built, fed and checked with, and its memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.hop_features import FLOAT32_ENTRIES, AddHopFeatures
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.graphgym.functions import block_options
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.node_batches import fan_out, in_use, unlabelled
from graphgps_dgtat.graphgym.parts import share_batch, wrappers
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.minibatch.baselines import (
    MiniBatchGCN,
    MiniBatchMLP,
    MiniBatchNAGphormer,
)
from graphgps_dgtat.models.minibatch.batch import check_block
from graphgps_dgtat.models.minibatch.dgtat import MiniBatchDGTAT, check_options
from graphgps_dgtat.ops.minibatch.plans import EDGES_PER_NODE, PART_EDGES

KEYS = {
    "dgtat.minibatch.witnesses": Key(
        256, "Size of the uniform sample that the virtual nodes read in a batch.", minimum=1
    ),
    "dgtat.minibatch.index_period": Key(
        100, "Training passes after which the sampler's whole-graph index is rebuilt.", minimum=1
    ),
}

_BASELINES: dict[str, Callable[[Any], nn.Module]] = {
    "dgtat_mlp": MiniBatchMLP,
    "dgtat_gcn": MiniBatchGCN,
    "dgtat_nagphormer": MiniBatchNAGphormer,
}


def with_minibatches(spec: ModelSpec) -> ModelSpec:
    """``spec``, obeying ``train.sampler``. In full batches it is as it was."""

    def build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
        model = spec.build(cfg, dataset)
        return _wrap(cfg, model) if in_use(cfg) else model

    def encodings(cfg: CfgNode) -> list[Encoding]:
        if in_use(cfg) and cfg.model.type == "dgtat_nagphormer":
            return [*spec.encodings(cfg), AddHopFeatures(cfg.dgtat.nagphormer.hops)]
        return spec.encodings(cfg)

    def check(cfg: CfgNode) -> None:
        spec.check(cfg)
        if in_use(cfg):
            _check(cfg)

    def memory(cfg: CfgNode, dataset: Dataset) -> float:
        return (peak_bytes if in_use(cfg) else spec.memory)(cfg, dataset)

    return replace(spec, build=build, encodings=encodings, check=check, memory=memory)


def _check(cfg: CfgNode) -> None:
    check_block(block_options(cfg))
    if cfg.model.type == "dgtat":
        check_options(dgtat.attention_options(cfg))
    if cfg.model.type == "dgtat_nagphormer" and cfg.dgtat.train.node_dropout:
        raise InputError(
            "In mini-batches NAGphormer's tokens are computed once, so no node can be hidden from "
            "them. Set dgtat.train.node_dropout 0."
        )


def _wrap(cfg: CfgNode, model: Any) -> nn.Module:
    users_parts = wrappers(model)
    if cfg.model.type == "dgtat":
        share_batch(model)  # they get the sampled subgraph, which only the inner network sees
        return MiniBatchDGTAT(
            model,
            uniform_sample=cfg.dgtat.minibatch.witnesses,
            index_period=cfg.dgtat.minibatch.index_period,
            all_fields=bool(users_parts),
        )
    if users_parts:
        raise InputError(
            f"In mini-batches only model.type dgtat takes a part of your own, such as "
            f"{type(users_parts[0].module).__name__}. Choose it, or set train.sampler full_batch."
        )
    return _BASELINES[cfg.model.type](model) if cfg.model.type in _BASELINES else model


def peak_bytes(cfg: CfgNode, dataset: Dataset) -> float:
    """The peak beyond the data as it was loaded, on the device that the model is on.

    Tables of the whole graph stay in main memory throughout. On top of them comes the largest of a
    training step, the pass over all nodes, and the scoring of that pass. A GPU takes over the step
    and the layers of that pass, and the rest stays with the CPU.
    """
    sizes = nodes, _, _ = _sizes(dataset)
    step, whole = _step(cfg, *sizes), _whole_pass(cfg, *sizes)
    if dgtat.on_gpu(cfg):
        return max(step, whole + 8 * nodes * dataset.outputs)
    return cpu_bytes(cfg, dataset, step, whole)


def cpu_bytes(cfg: CfgNode, dataset: Dataset, step: float = 0, whole: float = 0) -> float:
    """In main memory; ``step`` and ``whole`` are the model's own bytes, unless it is on a GPU."""
    sizes = nodes, _, _ = _sizes(dataset)
    index = _index(cfg, nodes)
    scoring = 28 * nodes * dataset.outputs  # the logits, their copies, and the probabilities
    passing = step + cfg.gt.layers * index, whole + index + _propagation(cfg, *sizes), scoring
    return _tables(cfg, *sizes) + max(passing)


def _sizes(dataset: Dataset) -> tuple[int, int, int]:
    graph = dataset.graphs[0]
    return graph.num_nodes, graph.num_edges, graph.x.size(1)


def _table(entries: int) -> int:
    return entries * (2 if entries > FLOAT32_ENTRIES else 4)


def _tables(cfg: CfgNode, nodes: int, edges: int, features: int) -> float:
    """Encodings, which count once they are read from their files, and indexes."""
    if cfg.model.type == "dgtat_mlp":
        return 0
    if cfg.model.type == "dgtat_nagphormer":
        own = cfg.dgtat.nagphormer
        return _table(nodes * (own.hops + 1) * (features + own.eigenvectors))
    total = 16 * nodes + (12 if cfg.train.sampler == "saint_rw" else 8) * edges
    if cfg.model.type == "dgtat":
        size = dgtat.sizes(cfg)
        total += nodes * (4 * (size.eigenvectors + size.walk_length) + 5 * cfg.dgtat.max_near)
        total += _table(edges * size.walk_length) + 8 * edges * cfg.dgtat.sampling
    return total


def _index(cfg: CfgNode, nodes: int) -> float:
    """The sampler's index of one layer."""
    if cfg.model.type != "dgtat":
        return 0
    per_node = 16 * (cfg.dgtat.max_near + cfg.dgtat.attention_width) + 4 * dgtat.most_sampled(cfg)
    return cfg.dgtat.sampling * nodes * per_node


def _step(cfg: CfgNode, nodes: int, edges: int, features: int) -> float:
    rows = min(cfg.train.batch_size + unlabelled(cfg), nodes)
    if cfg.model.type == "dgtat_nagphormer":
        tokens = rows * (cfg.dgtat.nagphormer.hops + 1)
        return footprint.transformer(cfg, tokens, tokens, 2 * cfg.gt.dim_hidden)
    if cfg.train.sampler == "saint_rw":
        rows = min(rows * (cfg.train.walk_length + 1), nodes)
        return footprint.states(cfg, rows, 8) + 4 * rows * features + 80 * edges * rows / nodes
    triple = cfg.model.type == "dgtat"
    layers, top_k = 0.0, dgtat.most_sampled(cfg) if triple and cfg.dgtat.sampling else 0
    uniform = cfg.dgtat.minibatch.witnesses if triple and cfg.dgtat.virtual_nodes else 0
    for size in fan_out(cfg):
        # A neighbour's degree is above the mean, so a size is taken to be reached if it can be.
        drawn = min(rows * (4 * edges / nodes if size < 0 else size), edges)
        layers += dgtat.layer_bytes(cfg, rows, drawn) if triple else 40 * drawn
        rows, uniform = min(rows * (1 + top_k) + drawn + uniform, nodes), 0
        layers += 4 * rows * 6 * cfg.gt.dim_hidden
    if not layers:
        return footprint.states(cfg, rows, 8) + 12 * rows * features
    return cfg.dgtat.train.views * (layers + 8 * rows * features)


def _propagation(cfg: CfgNode, nodes: int, edges: int, features: int) -> float:
    """Features spread over the whole graph: by NAGphormer before training, by GRAND+ for a test."""
    if cfg.model.type == "dgtat_nagphormer":
        return 8 * edges + 12 * nodes * features
    return 12 * nodes * features if cfg.model.type == "dgtat_grandplus" else 0


def _whole_pass(cfg: CfgNode, nodes: int, edges: int, features: int) -> float:
    if cfg.model.type not in ("dgtat", "dgtat_gcn"):  # the others take a few rows at a time
        return 0
    total = 4 * nodes * cfg.gt.dim_hidden * (cfg.gt.layers + 2)
    part = min(PART_EDGES, edges + EDGES_PER_NODE * nodes)
    if cfg.model.type == "dgtat_gcn":
        return total + 64 * part
    size, width = dgtat.sizes(cfg), cfg.dgtat.attention_width
    streams = 4 * (size.eigenvectors + size.walk_length + 2 * cfg.dgtat.max_near)
    total += nodes * (streams + 16 * width * cfg.gt.layers)
    return total + part * (128 + 8 * size.walk_length + 16 * width + 24 * cfg.gt.n_heads)
