"""What DGTAT's registered parts share: the ``dgtat.*`` keys, and the values they stand for."""

from dataclasses import replace

import torch
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.graphgym import functions, node_batches
from graphgps_dgtat.graphgym.samplers import chosen_sampler, chosen_terms
from graphgps_dgtat.nn.block import choices_of
from graphgps_dgtat.nn.dgtat.ends import Pooling
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.heads import POOLINGS
from graphgps_dgtat.ops.topk.candidates import CANDIDATES
from graphgps_dgtat.ops.topk.samplers import BUDGET, EXACT_NODES, Automatic, InTensors, Scoring
from graphgps_dgtat.ops.topk.table import BLOCK, WINDOW
from graphgps_dgtat.ops.topk.ties import TiesTogether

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
    "channels": "One normalisation for all source nodes, or a gated one for each kind of them.",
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
    "dgtat.rare_first": Key(
        True, "A full Jaccard vector keeps the nodes of lowest degree; false breaks ties by id."
    ),
    "dgtat.ties": Key(
        "auto",
        "Take nodes that tie in the top K together, or by id, so that node order matters. `auto` "
        "is `together`, but leaves the choice of a sampler that you registered as it is.",
        ("auto", "together", "id"),
    ),
    "dgtat.score_terms": Key([], "Registered terms that are added to the scores.", kind=str),
    "dgtat.attention_width": Key(8, "Hidden width of scores and edge encodings.", minimum=1),
    "dgtat.sampler": Key(
        "auto",
        f"The sampler; `auto` is `exact` up to {EXACT_NODES:,} nodes, then `indexed`; "
        "on a GPU, `tensor`.",
    ),
    "dgtat.candidates": Key(
        CANDIDATES, "Overlapping nodes that the tensor sampler tries.", minimum=1, maximum=4096
    ),
    "dgtat.sampler_budget": Key(BUDGET, "Work per node of the indexed sampler.", minimum=1),
    "dgtat.budget_by_id": Key(
        False, "That work may end among tied nodes, by id, even if ties are taken together."
    ),
    "dgtat.search_period": Key(
        20,
        "Training passes over one whole graph that share a search for the top K. 1 is the paper's. "
        "Evaluation always searches.",
        minimum=1,
    ),
    "dgtat.sign_flip": Key(False, "Give eigenvectors random signs in training."),
    "dgtat.virtual_readout": Key(
        True, "Predict for graphs from the virtual nodes, if on; else by `model.graph_pooling`."
    ),
}


def sizes(cfg: CfgNode) -> Sizes:
    given = {field: cfg.dgtat[key] for field, (key, _, _) in _SIZES.items()}
    chosen = replace(Sizes.of(cfg.dgtat.k), **{f: n for f, n in given.items() if n is not None})
    return chosen if cfg.dgtat.position else replace(chosen, eigenvectors=0)


def _ties_together(cfg: CfgNode) -> bool:
    """That needs a sampler that ranks by score, which a user's own may not do."""
    if cfg.dgtat.ties == "auto":
        return isinstance(chosen_sampler(cfg), Scoring)
    return cfg.dgtat.ties == "together"


def search_period(cfg: CfgNode) -> int:
    """A batch of graphs or of nodes never comes twice, and a user's sampler may draw at random."""
    repeats = cfg.dataset.task != "graph" and not node_batches.in_use(cfg)
    keeps = repeats and cfg.dgtat.sampling and isinstance(chosen_sampler(cfg), Scoring)
    return cfg.dgtat.search_period if keeps else 1


def attention_options(cfg: CfgNode) -> AttentionOptions:
    sampler = chosen_sampler(cfg)
    return AttentionOptions(
        heads=cfg.gt.n_heads,
        width=cfg.dgtat.attention_width,
        dropout=cfg.gt.attn_dropout,
        sampler=TiesTogether(sampler) if _ties_together(cfg) else sampler,
        search_period=search_period(cfg),
        terms=chosen_terms(cfg),
        **{name: cfg.dgtat[name] for name in _SWITCHES},
    )


def on_gpu(cfg: CfgNode) -> bool:
    return cfg.accelerator != "cpu" and torch.cuda.is_available()


def samples_in_tensors(cfg: CfgNode) -> bool:
    """Mini-batches of nodes are planned on the CPU, whatever the device."""
    sampler = chosen_sampler(cfg)
    by_default = isinstance(sampler, Automatic) and on_gpu(cfg)
    wanted = cfg.dgtat.sampling and cfg.train.sampler == "full_batch"
    return wanted and (by_default or isinstance(sampler, InTensors))


def encodings(cfg: CfgNode, size: Sizes | None = None) -> list[Encoding]:
    size = size or sizes(cfg)
    return [
        AddDGTATEncodings(
            eigenvectors=size.eigenvectors,
            walk_length=size.walk_length,
            hops=size.hops,
            max_near=cfg.dgtat.max_near,
            rare_first=cfg.dgtat.rare_first,
            candidates=cfg.dgtat.candidates if samples_in_tensors(cfg) else 0,
        )
    ]


def pooling(cfg: CfgNode) -> Pooling:
    """The virtual nodes, where they are on, replace all poolings but a user's own."""
    virtual = cfg.dgtat.virtual_readout and cfg.dgtat.virtual_nodes
    if virtual and cfg.model.graph_pooling in POOLINGS:
        return "virtual"
    return functions.pooling(cfg)


def most_sampled(cfg: CfgNode) -> int:
    """The most nodes that the sampler gives to one node."""
    return sizes(cfg).samples * (2 if _ties_together(cfg) else 1)


def layer_bytes(cfg: CfgNode, nodes: float, edges: float) -> float:
    """Roughly what one layer keeps for the backward pass."""
    size, heads = sizes(cfg), cfg.gt.n_heads
    pairs = edges + nodes * (1 + most_sampled(cfg) + 2 * size.virtual_nodes)
    per_node = (12 if cfg.dgtat.block.feed_forward else 8) * cfg.gt.dim_hidden
    per_node += 6 * cfg.dgtat.max_near
    per_pair, per_edge = 4 * heads + 14, 4 * cfg.dgtat.attention_width
    if on_gpu(cfg):  # tensor code keeps each pair's rows, which the CPU's kernels only pass over
        per_pair += cfg.gt.dim_hidden + 3 * cfg.dgtat.attention_width
        per_edge += 6 * cfg.dgtat.attention_width + 6 * cfg.dgtat.max_near
        per_node += 6 * cfg.dgtat.max_near * (1 + most_sampled(cfg)) + 2 * cfg.dgtat.candidates
    return 4 * (nodes * per_node + edges * per_edge + pairs * per_pair)


def sampler_bytes(cfg: CfgNode, nodes: float) -> float:
    """What the tensor sampler holds while it scores one block of pairs."""
    pairs = min(nodes * (cfg.dgtat.candidates + WINDOW), BLOCK) if samples_in_tensors(cfg) else 0
    return pairs * (32 * cfg.dgtat.max_near + 64)
