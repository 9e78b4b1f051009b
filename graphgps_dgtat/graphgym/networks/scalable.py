"""SGFormer, Polynormer and Exphormer: their config keys, and how the runner builds them."""

from typing import Any

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.networks.baselines import width_of_node_task
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.exphormer import Exphormer
from graphgps_dgtat.models.polynormer import Polynormer
from graphgps_dgtat.models.sgformer import SGFormer

KEYS = {
    "dgtat.sgformer.global_layers": Key(
        1, "SGFormer's attention layers; `gt.layers` counts its GCN's.", minimum=1
    ),
    "dgtat.sgformer.graph_weight": Key(
        0.8, "The GCN's share of SGFormer's output.", minimum=0, maximum=1
    ),
    "dgtat.polynormer.global_layers": Key(
        2, "Polynormer's global layers; `gt.layers` counts the local ones.", minimum=1
    ),
    "dgtat.polynormer.local_steps": Key(
        0, "Training passes before the global layers join in.", minimum=0
    ),
    "dgtat.polynormer.beta": Key(0.5, "Where Polynormer's β starts.", minimum=0, maximum=1),
    "dgtat.polynormer.input_dropout": Key(0.15, "Dropout on the features.", minimum=0, maximum=1),
    "dgtat.exphormer.cycles": Key(
        3, "Hamiltonian cycles in the expander; each gives a node two neighbours.", minimum=1
    ),
}


def _shared(cfg: CfgNode, dataset: Dataset) -> dict[str, Any]:
    """The arguments that all three take."""
    dim_in = width_of_node_task(cfg, dataset)
    if not dataset.transductive:
        raise InputError(
            f"{cfg.model.type} attends over one graph, but {dataset.name} has "
            f"{len(dataset.graphs):,}. Choose another model.type, such as GPSModel."
        )
    gt = cfg.gt
    sizes = {"dim": gt.dim_hidden, "layers": gt.layers, "heads": gt.n_heads, "dropout": gt.dropout}
    return {"dim_in": dim_in, "dim_out": dataset.outputs, **sizes}


def _sgformer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return SGFormer(**_shared(cfg, dataset), **cfg.dgtat.sgformer)


def _polynormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return Polynormer(**_shared(cfg, dataset), **cfg.dgtat.polynormer)


def _exphormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return Exphormer(**_shared(cfg, dataset), **cfg.dgtat.exphormer)


def _sgformer_memory(cfg: CfgNode, dataset: Dataset) -> float:
    step = footprint.Step.of(cfg, dataset)
    attention = 10 * cfg.gt.n_heads * cfg.dgtat.sgformer.global_layers / cfg.gt.layers
    nodes = footprint.states(cfg, step.nodes, 5 + attention)
    return nodes + footprint.pair_lists(step) + footprint.states(cfg, step.nodes + step.edges, 0)


def _polynormer_memory(cfg: CfgNode, dataset: Dataset) -> float:
    step = footprint.Step.of(cfg, dataset)
    depth = 1 + cfg.dgtat.polynormer.global_layers / cfg.gt.layers
    scores = footprint.states(cfg, step.nodes + step.edges, 3, cfg.gt.n_heads)
    return footprint.states(cfg, step.nodes, 10 * depth) + footprint.pair_lists(step) + scores


def _exphormer_memory(cfg: CfgNode, dataset: Dataset) -> float:
    step = footprint.Step.of(cfg, dataset)
    pairs = step.edges + step.nodes * (1 + 2 * cfg.dgtat.exphormer.cycles)
    nodes = footprint.states(cfg, step.nodes, 16)
    return nodes + footprint.pair_lists(step) + footprint.states(cfg, pairs, 2)


MODELS: dict[str, ModelSpec] = {
    "dgtat_sgformer": ModelSpec(_sgformer, check=check_heads, memory=_sgformer_memory),
    "dgtat_polynormer": ModelSpec(
        _polynormer, check=check_heads, memory=_polynormer_memory, sparse_features=True
    ),
    "dgtat_exphormer": ModelSpec(
        _exphormer, check=check_heads, memory=_exphormer_memory, sparse_features=True
    ),
}
