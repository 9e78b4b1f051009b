"""The keys that train one large graph in mini-batches."""

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError

#: The models that each ``train.sampler`` serves, and those among them that draw edges.
SERVED = {
    "neighbor": ("dgtat", "dgtat_gcn", "dgtat_mlp", "dgtat_nagphormer", "dgtat_grandplus"),
    "saint_rw": ("dgtat_gcn",),
}
_DRAW_EDGES = ("dgtat", "dgtat_gcn")
#: For ``train.sampler auto``: a graph is large beyond so many nodes, if so many edges count as one.
_LARGE, _EDGES_PER_NODE = 50_000, 20
#: And its batches then hold at least so many labelled nodes.
LEAST_BATCH = 512

KEYS = {
    "train.sampler": Key(
        "full_batch",
        "One graph trains whole, in batches of labelled nodes, or on GraphSAINT's subgraphs. "
        "`auto` takes `neighbor` for a large graph, and else `full_batch`.",
        choices=("full_batch", "auto", *SERVED),
    ),
    "train.neighbor_sizes": Key(
        [20, 15, 10, 5],
        "Edges drawn for each node of a mini-batch, from the last layer back; -1 takes all.",
        minimum=-1,
        maximum=10_000,
        kind=int,
    ),
    "train.walk_length": Key(4, "Steps of each of `saint_rw`'s walks.", minimum=1),
    "train.iter_per_epoch": Key(32, "Subgraphs in an epoch of `saint_rw`.", minimum=1),
    "dgtat.minibatch.epoch_nodes": Key(
        None,
        "The most nodes that an epoch of `neighbor` trains on, and validates on. Not set: all.",
        minimum=1,
        kind=int,
    ),
    "dgtat.minibatch.coverage": Key(
        50, "Mean appearances of a node in all of `saint_rw`'s subgraphs.", minimum=1
    ),
    "dgtat.minibatch.unlabelled": Key(
        100, "Other nodes that join each `neighbor` batch for the consistency loss.", minimum=0
    ),
}


def in_use(cfg: CfgNode) -> bool:
    return cfg.train.sampler in SERVED


def pay_off(dataset: Dataset, *, on_gpu: bool) -> bool:
    """Whether a step on the whole graph would cost more than an epoch of a few batches."""
    graph = dataset.graphs[0]
    work = graph.num_nodes + graph.num_edges / _EDGES_PER_NODE
    return dataset.transductive and work > _LARGE * (10 if on_gpu else 1)


def fan_out(cfg: CfgNode) -> list[int]:
    """One size for each layer that draws edges."""
    return cfg.train.neighbor_sizes[: cfg.gt.layers] if cfg.model.type in _DRAW_EDGES else []


def unlabelled(cfg: CfgNode) -> int:
    return cfg.dgtat.minibatch.unlabelled if cfg.dgtat.train.consistency else 0


def check(cfg: CfgNode) -> None:
    """Refuse what the config alone rules out."""
    if not in_use(cfg):
        return
    sampler, model = cfg.train.sampler, cfg.model.type
    if model not in SERVED[sampler]:
        raise InputError(
            f"train.sampler {sampler} serves {', '.join(SERVED[sampler])}, and not model.type "
            f"{model}. Choose one of those, or set train.sampler full_batch."
        )
    if model in _DRAW_EDGES and len(cfg.train.neighbor_sizes) < cfg.gt.layers:
        raise InputError(
            f"train.neighbor_sizes has {len(cfg.train.neighbor_sizes)} sizes, and gt.layers is "
            f"{cfg.gt.layers}. Give a size for each layer."
        )
    stack = cfg.dgtat.stack
    if "rrwp" in stack.encodings:
        raise InputError("rrwp in dgtat.stack.encodings needs train.sampler full_batch.")
    if model == "dgtat_nagphormer" and (stack.encodings or stack.profile or stack.labels):
        raise InputError(
            "In mini-batches NAGphormer's tokens are computed once, from the features alone. "
            "Turn off the dgtat.stack keys, or set train.sampler full_batch."
        )
