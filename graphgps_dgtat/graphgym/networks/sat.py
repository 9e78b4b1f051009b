"""``model.type: dgtat_sat``, the Structure-Aware Transformer."""

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.gps import AddRWSE
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import functions
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.layers.mixing import lacks_edge_features
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.sat import EXTRACTORS, READ_EDGE_FEATURES, SAT, TOWERS, SATOptions

KEYS: dict[str, Key] = {
    "dgtat.sat.gnn": Key("pna2", "The GNN behind queries and keys.", choices=tuple(EXTRACTORS)),
    "dgtat.sat.hops": Key(3, "Its layers: the paper's k.", minimum=1, maximum=16),
    "dgtat.sat.subgraphs": Key(False, "Run it on each node's k-hop subgraph, not on the graph."),
    "dgtat.sat.dim_edge": Key(32, "Width of the encoded edge features.", minimum=1),
    "dgtat.sat.steps": Key(20, "Return probabilities added to each node.", minimum=0, maximum=1024),
}


def _check(cfg: CfgNode) -> None:
    check_heads(cfg)
    inputs.check_encoders(cfg)
    functions.pooling(cfg)
    if cfg.gt.dim_hidden % (towers := TOWERS.get(cfg.dgtat.sat.gnn, 1)):
        raise InputError(
            f"dgtat.sat.gnn {cfg.dgtat.sat.gnn} needs a gt.dim_hidden that is a multiple of "
            f"{towers}, not {cfg.gt.dim_hidden}."
        )


def _encodings(cfg: CfgNode) -> list[Encoding]:
    steps = cfg.dgtat.sat.steps
    return [AddRWSE(tuple(range(1, steps + 1)))] if steps else []


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, sat, edges = cfg.gt, cfg.dgtat.sat, None
    if sat.gnn in READ_EDGE_FEATURES:
        edges = inputs.edge_encoder(cfg, dataset, sat.dim_edge)
    if edges is None and sat.gnn == "gine":
        raise lacks_edge_features("dgtat.sat.gnn gine")
    options = SATOptions(
        gt.dim_hidden,
        gt.n_heads,
        gnn=sat.gnn,
        hops=sat.hops,
        subgraphs=sat.subgraphs,
        dim_edge=None if edges is None else sat.dim_edge,
        dropout=gt.dropout,
        batch_norm=not gt.layer_norm,
    )
    return SAT(
        inputs.node_encoder(cfg, dataset, gt.dim_hidden),
        dataset.outputs,
        options,
        layers=gt.layers,
        steps=sat.steps,
        pooling=functions.pooling(cfg) if dataset.level == "graph" else None,
        edge_encoder=edges,
    )


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    """A subgraph is judged by a tree of the mean degree, and holds its whole graph at most."""
    step, sat, copies = footprint.Step.of(cfg, dataset, 1000), cfg.dgtat.sat, 1.0
    if sat.subgraphs:
        tree = sum((step.edges / step.nodes) ** hop for hop in range(sat.hops + 1))
        copies = min(tree, step.pairs / step.nodes)
    extractor = footprint.states(cfg, copies * (step.nodes + step.edges), 6 * sat.hops)
    scores = footprint.states(cfg, step.graphs * step.most_nodes**2, 3, cfg.gt.n_heads)
    return extractor + footprint.states(cfg, step.nodes, 20) + (scores if cfg.gt.dropout else 0)


MODELS: dict[str, ModelSpec] = {"dgtat_sat": ModelSpec(_build, _encodings, _check, _memory)}
