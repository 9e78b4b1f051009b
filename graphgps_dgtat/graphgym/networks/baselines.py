"""The baselines' config keys, and how the runner builds and feeds each of them."""

from functools import partial

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key, fraction
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.gps import AddRWSE
from graphgps_dgtat.encodings.laplacian import AddLaplacianVectors
from graphgps_dgtat.encodings.paths import AddShortestPaths
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import functions
from graphgps_dgtat.graphgym.encoders.inputs import check_encoders, edge_encoder, node_encoder
from graphgps_dgtat.graphgym.functions import block_options, ignored_keys
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.layers.mixing import lacks_edge_features
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gat import GAT
from graphgps_dgtat.models.gcn import GCN, MLP, GraphSAGE
from graphgps_dgtat.models.gcnii import GCNII
from graphgps_dgtat.models.graphormer import Graphormer
from graphgps_dgtat.models.gt import GT
from graphgps_dgtat.models.message_passing import NetworkShape
from graphgps_dgtat.models.nagphormer import NAGphormer
from graphgps_dgtat.models.sat import EXTRACTORS, READ_EDGE_FEATURES, SAT, TOWERS, SATOptions
from graphgps_dgtat.nn.encoders import LinearEncoder
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.prenorm import TransformerShape

_INPUT_DROPOUT = fraction(0.0, "Dropout on features that are numbers.")

KEYS = {
    "dgtat.gcnii.alpha": fraction(0.1, "GCNII's α: the first embedding's share."),
    "dgtat.gcnii.theta": Key(0.5, "GCNII's λ: layer l's weights count ln(λ / l + 1).", minimum=0),
    "dgtat.gt.eigenvectors": Key(8, "Laplacian eigenvectors in GT's input.", minimum=0),
    "dgtat.graphormer.distances": Key(
        20, "Path lengths that Graphormer tells apart, from 0.", minimum=1, maximum=255
    ),
    "dgtat.graphormer.degrees": Key(64, "Degrees that Graphormer tells apart, from 0.", minimum=1),
    "dgtat.graphormer.distance_slope": Key(
        0.0, "Its bias starts lower by so much for each hop after the first.", minimum=0
    ),
    "dgtat.graphormer.paths": Key(
        "all",
        "Average its edge bias over all shortest paths, or follow one, as published.",
        choices=("all", "one"),
    ),
    "dgtat.graphormer.input_dropout": _INPUT_DROPOUT,
    "dgtat.nagphormer.hops": Key(3, "NAGphormer's K: tokens beyond the node's own.", minimum=1),
    "dgtat.nagphormer.eigenvectors": Key(3, "Eigenvectors in NAGphormer's input.", minimum=0),
    "dgtat.nagphormer.hop_readout": Key(True, "Its head reads the hops' tokens beside the node's."),
    "dgtat.nagphormer.input_dropout": _INPUT_DROPOUT,
    "dgtat.sat.gnn": Key("pna2", "The GNN behind queries and keys.", choices=tuple(EXTRACTORS)),
    "dgtat.sat.hops": Key(3, "Its layers: the paper's k.", minimum=1, maximum=16),
    "dgtat.sat.subgraphs": Key(False, "Run it on each node's k-hop subgraph, not on the graph."),
    "dgtat.sat.dim_edge": Key(32, "Width of the encoded edge features.", minimum=1),
    "dgtat.sat.steps": Key(20, "Return probabilities added to each node.", minimum=0, maximum=1024),
}


def _shared(cfg: CfgNode, dataset: Dataset) -> tuple[nn.Module, NetworkShape]:
    """The first two arguments of every ``MessagePassingNetwork``."""
    dim, options = cfg.gt.dim_hidden, block_options(cfg)
    pooling = functions.pooling(cfg) if dataset.level == "graph" else None
    if pooling and dim < 4:
        raise InputError(f"A graph's head halves the width twice: gt.dim_hidden {dim} is under 4.")
    encoder = node_encoder(cfg, dataset, dim)
    if isinstance(encoder, LinearEncoder):
        encoder = FeatureLinear(dataset.graphs[0].x.size(1), dim, dropout=options.feature_dropout)
    return encoder, NetworkShape(
        layers=cfg.gt.layers, dim=dim, dim_out=dataset.outputs, block=options, pooling=pooling
    )


def width_of_node_task(cfg: CfgNode, dataset: Dataset) -> int:
    """The input width, for a model that only predicts nodes from real numbers."""
    hint = "Choose another model.type, such as dgtat_gcn or dgtat_gt."
    if dataset.level != "node":
        raise InputError(
            f"{cfg.model.type} predicts nodes, but {dataset.name} labels graphs. {hint}"
        )
    x = dataset.graphs[0].x
    if not x.is_floating_point():
        raise InputError(
            f"{cfg.model.type} takes numbers, but {dataset.name}'s features are categories. {hint}"
        )
    return x.size(1)


def transformer_shape(
    cfg: CfgNode, dim_feed_forward: int, activation_dropout: float
) -> TransformerShape:
    return TransformerShape(
        layers=cfg.gt.layers,
        dim=cfg.gt.dim_hidden,
        heads=cfg.gt.n_heads,
        dim_feed_forward=dim_feed_forward,
        dropout=cfg.gt.dropout,
        attention_dropout=cfg.gt.attn_dropout,
        activation_dropout=activation_dropout,
    )


def _gat(cfg: CfgNode, dataset: Dataset, v2: bool) -> nn.Module:
    return GAT(
        *_shared(cfg, dataset),
        heads=cfg.gt.n_heads,
        v2=v2,
        attention_dropout=cfg.gt.attn_dropout,
        edge_encoder=edge_encoder(cfg, dataset, cfg.gt.dim_hidden),
    )


def _gt(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return GT(
        *_shared(cfg, dataset),
        heads=cfg.gt.n_heads,
        eigenvectors=cfg.dgtat.gt.eigenvectors,
        attention_dropout=cfg.gt.attn_dropout,
        edge_encoder=edge_encoder(cfg, dataset, cfg.gt.dim_hidden),
    )


def _gcnii(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return GCNII(
        width_of_node_task(cfg, dataset),
        dataset.outputs,
        dim=cfg.gt.dim_hidden,
        layers=cfg.gt.layers,
        dropout=cfg.gt.dropout,
        **cfg.dgtat.gcnii,
    )


def _graphormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    return Graphormer(
        node_encoder(cfg, dataset, cfg.gt.dim_hidden, cfg.dgtat.graphormer.input_dropout),
        dataset.outputs,
        transformer_shape(cfg, cfg.gt.dim_hidden, activation_dropout=cfg.gt.dropout),
        level="graph" if dataset.level == "graph" else "node",
        distances=cfg.dgtat.graphormer.distances,
        degrees=cfg.dgtat.graphormer.degrees,
        edge_encoder=edge_encoder(cfg, dataset, cfg.gt.n_heads),
        distance_slope=cfg.dgtat.graphormer.distance_slope,
    )


def _nagphormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    shape = transformer_shape(cfg, 2 * cfg.gt.dim_hidden, activation_dropout=0.0)
    return NAGphormer(
        width_of_node_task(cfg, dataset), dataset.outputs, shape, **cfg.dgtat.nagphormer
    )


def _eigenvectors(model: str, cfg: CfgNode) -> list[Encoding]:
    count = cfg.dgtat[model].eigenvectors
    return [AddLaplacianVectors(count, skip_trivial=True)] if count else []


def _shortest_paths(cfg: CfgNode) -> list[Encoding]:
    section = cfg.dgtat.graphormer
    one_path = section.paths == "one" and cfg.dataset.edge_encoder
    return [AddShortestPaths(section.distances, edges=one_path)]


def _mlp_memory(cfg: CfgNode, dataset: Dataset) -> float:
    return _block_memory(cfg, footprint.Step.of(cfg, dataset).nodes)


def _block_memory(cfg: CfgNode, rows: float) -> float:
    return footprint.states(cfg, rows, 12 if cfg.dgtat.block.feed_forward else 5)


def _message_memory(cfg: CfgNode, dataset: Dataset, per_head: int = 0, wide: int = 0) -> float:
    """For a layer that keeps ``per_head`` tensors [pairs, heads] and ``wide`` ones [pairs, dim]."""
    step = footprint.Step.of(cfg, dataset)
    pairs = step.nodes + step.edges
    total = _block_memory(cfg, step.nodes) + footprint.pair_lists(step)
    if per_head:
        total += footprint.states(cfg, pairs, per_head, cfg.gt.n_heads)
    if wide or (per_head and cfg.dataset.edge_encoder):
        total += footprint.states(cfg, pairs, wide)
    return total


def _gt_memory(cfg: CfgNode, dataset: Dataset) -> float:
    return _message_memory(cfg, dataset, 5, wide=15 if cfg.dataset.edge_encoder else 2)


def _graphormer_memory(cfg: CfgNode, dataset: Dataset) -> float:
    step = footprint.Step.of(cfg, dataset)
    length = step.most_nodes + 1
    pairs = step.graphs * length**2
    # The bias and its gradient, each pair's int64 index, and the lists of edges along the paths.
    bias = pairs * (8 * cfg.gt.n_heads + 16 + 200 * cfg.dataset.edge_encoder)
    bias += 56 * step.edges * length * cfg.dataset.edge_encoder  # each edge with each end point
    blocks = footprint.transformer(cfg, step.nodes, step.graphs * length, cfg.gt.dim_hidden)
    return bias + blocks + footprint.attention_weights(cfg, step.graphs, length)


def _nagphormer_memory(cfg: CfgNode, dataset: Dataset) -> float:
    step, length = footprint.Step.of(cfg, dataset), cfg.dgtat.nagphormer.hops + 1
    rows = step.nodes
    if dataset.transductive and dataset.splits and not cfg.dgtat.train.consistency:
        rows = max(len(split.train) for split in dataset.splits)
    hop_tokens = 8 * step.nodes * length * cfg.gt.dim_hidden  # of all nodes, and their stack
    blocks = footprint.transformer(cfg, rows * length, rows * length, 2 * cfg.gt.dim_hidden)
    return footprint.pair_lists(step) + hop_tokens + blocks


def _check(cfg: CfgNode) -> None:
    block_options(cfg)
    functions.pooling(cfg)
    check_encoders(cfg)


def _check_attention(cfg: CfgNode) -> None:
    _check(cfg)
    check_heads(cfg)


def _check_sat(cfg: CfgNode) -> None:
    check_heads(cfg)
    check_encoders(cfg)
    functions.pooling(cfg)
    if cfg.gt.dim_hidden % (towers := TOWERS.get(cfg.dgtat.sat.gnn, 1)):
        raise InputError(
            f"dgtat.sat.gnn {cfg.dgtat.sat.gnn} needs a gt.dim_hidden that is a multiple of "
            f"{towers}, not {cfg.gt.dim_hidden}."
        )


def _sat_encodings(cfg: CfgNode) -> list[Encoding]:
    steps = cfg.dgtat.sat.steps
    return [AddRWSE(tuple(range(1, steps + 1)))] if steps else []


def _sat(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, sat, edges = cfg.gt, cfg.dgtat.sat, None
    if sat.gnn in READ_EDGE_FEATURES:
        edges = edge_encoder(cfg, dataset, sat.dim_edge)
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
        node_encoder(cfg, dataset, gt.dim_hidden),
        dataset.outputs,
        options,
        layers=gt.layers,
        steps=sat.steps,
        pooling=functions.pooling(cfg) if dataset.level == "graph" else None,
        edge_encoder=edges,
    )


def _sat_memory(cfg: CfgNode, dataset: Dataset) -> float:
    """A subgraph is judged by a tree of the mean degree, and holds its whole graph at most."""
    step, sat, copies = footprint.Step.of(cfg, dataset, 1000), cfg.dgtat.sat, 1.0
    if sat.subgraphs:
        tree = sum((step.edges / step.nodes) ** hop for hop in range(sat.hops + 1))
        copies = min(tree, step.pairs / step.nodes)
    extractor = footprint.states(cfg, copies * (step.nodes + step.edges), 6 * sat.hops)
    scores = footprint.states(cfg, step.graphs * step.most_nodes**2, 3, cfg.gt.n_heads)
    return extractor + footprint.states(cfg, step.nodes, 20) + (scores if cfg.gt.dropout else 0)


_spec = partial(ModelSpec, check=_check, sparse_features=True, ignores=ignored_keys)
_attention = partial(_spec, check=_check_attention)

MODELS: dict[str, ModelSpec] = {
    "dgtat_mlp": _spec(lambda cfg, data: MLP(*_shared(cfg, data)), memory=_mlp_memory),
    "dgtat_gcn": _spec(lambda cfg, data: GCN(*_shared(cfg, data)), memory=_message_memory),
    "dgtat_sage": _spec(lambda cfg, data: GraphSAGE(*_shared(cfg, data)), memory=_message_memory),
    "dgtat_gcnii": _spec(_gcnii, check=lambda cfg: None, memory=_message_memory),
    "dgtat_gat": _attention(partial(_gat, v2=False), memory=partial(_message_memory, per_head=5)),
    "dgtat_gatv2": _attention(
        partial(_gat, v2=True), memory=partial(_message_memory, per_head=4, wide=1)
    ),
    "dgtat_gt": _attention(_gt, partial(_eigenvectors, "gt"), memory=_gt_memory),
    "dgtat_graphormer": _attention(_graphormer, _shortest_paths, memory=_graphormer_memory),
    "dgtat_nagphormer": _attention(
        _nagphormer, partial(_eigenvectors, "nagphormer"), memory=_nagphormer_memory
    ),
    "dgtat_sat": ModelSpec(_sat, _sat_encodings, _check_sat, _sat_memory),
}
