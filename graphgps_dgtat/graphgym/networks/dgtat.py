"""``model.type: dgtat``, and the ``dgtat.*`` keys that every DGTAT layer reads."""

from dataclasses import replace

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.networks.options import block_options
from graphgps_dgtat.graphgym.samplers import chosen_sampler
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.nn.block import choices_of
from graphgps_dgtat.nn.dgtat.ends import Pooling
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.ops.topk.samplers import BUDGET, EXACT_NODES

#: Keys under ``dgtat`` that are fields of ``AttentionOptions`` by the same name.
_SWITCHES = {
    "structure": "Use RWSE and the structural score s.",
    "position": "Use eigenvectors, RRWP on edges and the Jaccard score p.",
    "sampling": "Attend to sampled non-neighbours. Needs structure or position.",
    "virtual_nodes": "Attend to virtual nodes.",
    "learnable": "Update the structural, positional and edge encodings from layer to layer.",
    "coupling": "Replace α s + β p by one score of RWSE ‖ eigenvectors (‖ node states).",
    "structure_score": "Equation 2 as published, or a learned distance.",
    "position_update": "Equation 8 with a weight per hop, as published (small graphs), or not.",
    "normalization": "How scores become weights; linear is softplus divided by its sum.",
    "offset": "Where the learned offsets of sampled and virtual nodes' scores start.",
    "edge_values": "Add a linear map of each edge's encoding ê to its message; not in the paper.",
    "walk_roots": "Read step t of RWSE and RRWP by its t-th root; not in the paper.",
}
#: Keys under ``dgtat`` that override ``dgtat.k``, by the field of ``Sizes`` that they set.
_SIZES = {
    "eigenvectors": ("eigenvectors", "Laplacian eigenvectors appended to the features", 0),
    "walk_length": ("walk_length", "Steps of RWSE and RRWP, counting step 0", 1),
    "hops": ("hops", "Hop levels of the Jaccard vector, counting the node itself", 1),
    "samples": ("num_samples", "Non-neighbours sampled for each node", 1),
    "virtual_nodes": ("num_virtual", "Virtual nodes of each graph", 1),
}
_DEFAULT, _CHOICES = AttentionOptions(), choices_of(AttentionOptions)

KEYS: dict[str, Key] = {
    "dgtat.k": Key(3, "The paper's K: the default of five sizes.", minimum=1, maximum=127),
    **{
        f"dgtat.{key}": Key(None, f"{text}. Not set: `dgtat.k`.", None, least, 127, int)
        for key, text, least in _SIZES.values()
    },
    **{
        f"dgtat.{name}": Key(getattr(_DEFAULT, name), text, _CHOICES.get(name))
        for name, text in _SWITCHES.items()
    },
    "dgtat.max_near": Key(16, "Most entries of a Jaccard vector.", minimum=1, maximum=4096),
    "dgtat.attention_width": Key(8, "Hidden width of scores and edge encodings.", minimum=1),
    "dgtat.sampler": Key(
        "auto", f"exact, indexed, auto (exact up to {EXACT_NODES:,} nodes), or one you registered."
    ),
    "dgtat.sampler_budget": Key(BUDGET, "Work per node of the indexed sampler.", minimum=1),
    "dgtat.sign_flip": Key(False, "Give eigenvectors random signs in training."),
    "dgtat.virtual_readout": Key(
        True, "Predict for graphs from the virtual nodes, if on; else by `model.graph_pooling`."
    ),
}


def sizes(cfg: CfgNode) -> Sizes:
    given = {field: cfg.dgtat[key] for field, (key, _, _) in _SIZES.items()}
    chosen = replace(Sizes.of(cfg.dgtat.k), **{f: n for f, n in given.items() if n is not None})
    return chosen if cfg.dgtat.position else replace(chosen, eigenvectors=0)


def attention_options(cfg: CfgNode) -> AttentionOptions:
    return AttentionOptions(
        heads=cfg.gt.n_heads,
        width=cfg.dgtat.attention_width,
        dropout=cfg.gt.attn_dropout,
        sampler=chosen_sampler(cfg),
        **{name: cfg.dgtat[name] for name in _SWITCHES},
    )


def encodings(cfg: CfgNode, size: Sizes | None = None) -> list[Encoding]:
    size = size or sizes(cfg)
    return [
        AddDGTATEncodings(
            eigenvectors=size.eigenvectors,
            walk_length=size.walk_length,
            hops=size.hops,
            max_near=cfg.dgtat.max_near,
        )
    ]


def pooling(cfg: CfgNode) -> Pooling:
    virtual = cfg.dgtat.virtual_readout and cfg.dgtat.virtual_nodes
    return "virtual" if virtual else cfg.model.graph_pooling


def check(cfg: CfgNode) -> None:
    attention_options(cfg)
    inputs.check_edge_encoder(cfg)
    check_heads(cfg)


def _build(cfg: CfgNode, dataset: Dataset) -> DGTAT:
    graph, dim = dataset.graphs[0], cfg.gt.dim_hidden
    node_encoder = None
    if cfg.dataset.node_encoder or not graph.x.is_floating_point():
        node_encoder = inputs.node_encoder(cfg, dataset, dim)
    edge_encoder = inputs.edge_encoder(cfg, dataset, cfg.dgtat.attention_width)
    if edge_encoder is not None:
        edge_features = cfg.dgtat.attention_width
    elif graph.edge_attr is None or graph.edge_attr.is_floating_point():
        edge_features = graph.num_edge_features
    else:
        raise InputError(
            f"The edge features of {dataset.name} are category ids. Set dataset.edge_encoder True "
            "and dataset.edge_encoder_name to TypeDictEdge or Bond, or DummyEdge to ignore them."
        )
    return DGTAT(
        graph.x.size(1),
        dim,
        cfg.gt.layers,
        dataset.outputs,
        sizes(cfg),
        attention=attention_options(cfg),
        block=block_options(cfg),
        pooling=pooling(cfg) if dataset.level == "graph" else None,
        edge_features=edge_features,
        node_encoder=node_encoder,
        edge_encoder=edge_encoder,
        sign_flip=cfg.dgtat.sign_flip,
        num_nodes=graph.num_nodes if dataset.transductive else None,
    )


def layer_bytes(cfg: CfgNode, nodes: float, edges: float) -> float:
    """Roughly what one layer keeps for the backward pass."""
    size, heads = sizes(cfg), cfg.gt.n_heads
    pairs = edges + nodes * (1 + size.samples + 2 * size.virtual_nodes)
    per_node = (12 if cfg.dgtat.block.feed_forward else 8) * cfg.gt.dim_hidden
    per_node += 6 * cfg.dgtat.max_near
    return 4 * (nodes * per_node + 4 * edges * cfg.dgtat.attention_width + pairs * (4 * heads + 14))


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    graphs = inputs.inspected_graphs(dataset, 100)
    share = min(cfg.train.batch_size, len(dataset.graphs)) / len(graphs)
    nodes, edges = sum(g.num_nodes for g in graphs), sum(g.num_edges for g in graphs)
    return (cfg.gt.layers + 1) * layer_bytes(cfg, share * nodes, share * edges)


MODELS = {"dgtat": ModelSpec(_build, encodings, check, _memory, sparse_features=True)}
