"""How ``train.sampler`` changes what a model is built, fed and checked with."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.hop_features import AddHopFeatures
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.graphgym.bridge import share_batch, wrappers
from graphgps_dgtat.graphgym.networks.minibatch_memory import peak_bytes
from graphgps_dgtat.graphgym.networks.options import block_options
from graphgps_dgtat.graphgym.node_batches import in_use
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.minibatch.baselines import (
    MiniBatchGCN,
    MiniBatchMLP,
    MiniBatchNAGphormer,
)
from graphgps_dgtat.models.minibatch.batch import check_block
from graphgps_dgtat.models.minibatch.dgtat import MiniBatchDGTAT, check_options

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
