"""SGFormer, Polynormer, Exphormer and GRAND+, which are made for one large graph."""

from functools import partial
from typing import Any

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key, fraction
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.functions import block_options
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.networks.baselines import width_of_node_task
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.exphormer import Exphormer
from graphgps_dgtat.models.grandplus import GRANDPlus, Propagation
from graphgps_dgtat.models.polynormer import Polynormer
from graphgps_dgtat.models.sgformer import SGFormer

KEYS = {
    "dgtat.sgformer.global_layers": Key(
        1, "SGFormer's attention layers; `gt.layers` counts its GCN's.", minimum=1
    ),
    "dgtat.sgformer.graph_weight": fraction(0.8, "The GCN's share of SGFormer's output."),
    "dgtat.polynormer.global_layers": Key(
        2, "Polynormer's global layers; `gt.layers` counts the local ones.", minimum=1
    ),
    "dgtat.polynormer.local_steps": Key(
        0, "Training passes before the global layers join in.", minimum=0
    ),
    "dgtat.polynormer.beta": fraction(0.5, "Where Polynormer's β starts."),
    "dgtat.polynormer.input_dropout": fraction(0.15, "Dropout on the features."),
    "dgtat.exphormer.cycles": Key(
        3, "Hamiltonian cycles in the expander; each gives a node two neighbours.", minimum=1
    ),
    "dgtat.grandplus.steps": Key(6, "GRAND+'s T: the longest walk that Π counts.", minimum=0),
    "dgtat.grandplus.alpha": fraction(0.2, "Its α: step n weighs (1 − α)ⁿ."),
    "dgtat.grandplus.top_k": Key(32, "Entries kept of each row of Π.", minimum=1, maximum=4096),
    "dgtat.grandplus.r_max": Key(1e-5, "Mass per edge below which the push stops.", minimum=0),
    "dgtat.grandplus.unit_rows": Key(False, "Scale each layer's input to unit rows."),
    "dgtat.grandplus.batch_norm": Key(False, "Then apply BatchNorm to it."),
}


def _whole_graph(cfg: CfgNode, dataset: Dataset) -> dict[str, Any]:
    """The arguments that the three Transformers take."""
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
    return SGFormer(**_whole_graph(cfg, dataset), **cfg.dgtat.sgformer)


def _polynormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return Polynormer(**_whole_graph(cfg, dataset), **cfg.dgtat.polynormer)


def _exphormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return Exphormer(**_whole_graph(cfg, dataset), **cfg.dgtat.exphormer)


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


def _check_grandplus(cfg: CfgNode) -> None:
    if cfg.train.sampler != "neighbor":
        raise InputError("dgtat_grandplus trains on batches of nodes: set train.sampler neighbor.")


def _grandplus(cfg: CfgNode, dataset: Dataset) -> GRANDPlus:
    width, own = width_of_node_task(cfg, dataset), cfg.dgtat.grandplus
    walks = {name: own[name] for name in ("steps", "alpha", "top_k", "r_max")}
    return GRANDPlus(
        [width, *[cfg.gt.dim_hidden] * (cfg.gt.layers - 1), dataset.outputs],
        Propagation(**walks, dropout=cfg.dgtat.train.node_dropout),
        input_dropout=block_options(cfg).feature_dropout,
        dropout=cfg.gt.dropout,
        unit_rows=own.unit_rows,
        batch_norm=own.batch_norm,
    )


_spec = partial(ModelSpec, check=check_heads)

MODELS: dict[str, ModelSpec] = {
    "dgtat_sgformer": _spec(_sgformer, memory=_sgformer_memory),
    "dgtat_polynormer": _spec(_polynormer, memory=_polynormer_memory, sparse_features=True),
    "dgtat_exphormer": _spec(_exphormer, memory=_exphormer_memory, sparse_features=True),
    "dgtat_grandplus": ModelSpec(_grandplus, check=_check_grandplus),
}
