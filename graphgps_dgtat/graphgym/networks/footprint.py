"""Estimates of the memory that one training step takes, in bytes.

Each counts the float32 tensors that the backward pass keeps, and the few alive beside them.
"""

from dataclasses import dataclass

from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym.encoders.inputs import INSPECTED_GRAPHS, inspected_graphs

_FLOAT = 4


@dataclass(frozen=True)
class Step:
    """What a step holds: its graphs, their nodes and edges in all, and the largest one's."""

    graphs: int
    nodes: float
    edges: float
    #: Ordered pairs of nodes within graphs.
    pairs: float
    most_nodes: int
    most_edges: int

    @classmethod
    def of(cls, cfg: CfgNode, dataset: Dataset, limit: int = INSPECTED_GRAPHS) -> "Step":
        """A batch of the largest graph and of average ones, judged by at most ``limit``."""
        graphs = inspected_graphs(dataset, limit)
        nodes = [graph.num_nodes for graph in graphs]
        edges = [graph.edge_index.size(1) for graph in graphs]
        count = min(cfg.train.batch_size, len(dataset.graphs))

        def total(sizes: list[int]) -> float:
            return max(sizes) + (count - 1) * sum(sizes) / len(sizes)

        pairs = [size**2 for size in nodes]
        return cls(count, total(nodes), total(edges), total(pairs), max(nodes), max(edges))


def states(cfg: CfgNode, rows: float, kept: float, width: int | None = None) -> float:
    """``kept`` tensors [rows, width] in each layer of each view, and three more in passing."""
    copies = kept * cfg.gt.layers * cfg.dgtat.train.views + 3
    return _FLOAT * copies * rows * (width or cfg.gt.dim_hidden)


def dense_features(cfg: CfgNode, dataset: Dataset) -> float:
    """What ``input_norm`` keeps of the features in each view, and two more copies in passing."""
    if not cfg.dgtat.block.input_norm:
        return 0.0
    copies = 3 * cfg.dgtat.train.views + 2
    return _FLOAT * copies * Step.of(cfg, dataset, 100).nodes * dataset.graphs[0].x.size(1)


def copied_inputs(cfg: CfgNode, dataset: Dataset) -> float:
    """The features and the edges of a step's graphs, once they are on a GPU."""
    step, graph = Step.of(cfg, dataset, 100), dataset.graphs[0]
    per_edge = 16 + _FLOAT * graph.num_edge_features
    return _FLOAT * step.nodes * graph.x.size(1) + step.edges * per_edge


def pair_lists(step: Step) -> float:
    """The int64 ids, degrees and weights of every edge and self-loop."""
    return 64 * (step.nodes + step.edges)


def transformer(cfg: CfgNode, tokens: float, slots: float, dim_feed_forward: int) -> float:
    """Pre-norm blocks without their attention weights; ``slots`` counts the padding too."""
    return states(cfg, tokens, 7) + states(cfg, slots, 4) + states(cfg, tokens, 3, dim_feed_forward)


def attention_weights(cfg: CfgNode, sequences: int, length: int) -> float:
    """The scores of all pairs, which a learned bias or dropout forces torch to store."""
    kept = 3 if cfg.gt.attn_dropout else 1
    return states(cfg, sequences * length**2, kept, cfg.gt.n_heads)
