"""What passes from one DGTAT layer to the next, beside the node states."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.nn.dgtat.graph import Graph
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.trace import Trace
from graphgps_dgtat.nn.dgtat.whole_graph import whole_graph

Output = TypeVar("Output")


@dataclass(frozen=True)
class State:
    """The streams that DGTAT keeps apart from the node states."""

    graph: Graph
    #: s, [N, walk_length].
    structure: Tensor
    #: p, [N, M]: the values at ``graph.members``. Passes share the first: never write to it.
    position: Tensor
    #: e, one row for each edge. A mini-batch keeps only the edges' own features here.
    edge: Tensor
    #: The virtual nodes, [graphs × V, dim]; None until a layer has made them.
    virtual: Tensor | None = None
    #: How the layer before weighed the pairs of a whole graph.
    trace: Trace | None = None
    #: Whether it comes from a layer that was built as the last, and so left s and p as they were.
    after_last: bool = False
    #: The only nodes whose states will be read after the last layer, if that is known. Only in
    #: eager code on the CPU: a GPU would wait to learn the number of their pairs.
    output_rows: Tensor | None = None


def start_state(
    data: Data,
    sizes: Sizes,
    options: AttentionOptions,
    *,
    self_loops: bool,
    edge_features: Tensor | None = None,
    dtype: torch.dtype = torch.float32,
) -> State:
    """The first layer's state, from an encoded ``Data`` or ``Batch``, or from a mini-batch.

    Args:
        self_loops: give a self-loop to each node that has none.
        edge_features: one row for each column of ``data.edge_index``.
    """
    features = None if edge_features is None else edge_features.to(dtype)
    if "dgtat_graph" in data:  # a mini-batch, which encodes the edges of one chunk at a time
        graph = data.dgtat_graph
        edge = graph.position.new_empty(0, 0) if features is None else features
    else:
        graph = whole_graph(data, sizes, options, self_loops, dtype)
        loops = data.dgtat_rwse.index_select(0, graph.loops).to(dtype)
        edge = first_edge_encoding(features, data.dgtat_rrwp.to(dtype), loops, options)
    return State(graph, read_walks(data.dgtat_rwse.to(dtype), options), graph.position, edge)


def first_edge_encoding(
    features: Tensor | None, rrwp: Tensor, loop_rwse: Tensor, options: AttentionOptions
) -> Tensor:
    """Equation 1's e = features ‖ RRWP, for some edges and then for some added self-loops.

    A self-loop's features are zeros. An edge with neither part holds a single 1.
    """
    loops = loop_rwse.size(0)
    columns = [] if features is None else [F.pad(features, (0, 0, 0, loops))]
    if options.position:
        columns.append(read_walks(torch.cat([rrwp, loop_rwse]), options))
    if not columns:
        return rrwp.new_ones(rrwp.size(0) + loops, 1)
    return torch.cat(columns, dim=1) if len(columns) > 1 else columns[0]


def edge_width(edge_features: int, sizes: Sizes, options: AttentionOptions) -> int:
    """The width of ``first_edge_encoding``."""
    return max(1, edge_features + (sizes.walk_length if options.position else 0))


def read_walks(walks: Tensor, options: AttentionOptions) -> Tensor:
    """Rows of RWSE or RRWP as the first layer takes them: as they are, or 4 (Tᵗ)^(1/t).

    A ring of seven adds about 0.005 to T⁷, which training is slow to notice. The root is the
    walk's chance per step, and the 4 gives it the size of an embedding's entries.
    """
    if not options.walk_roots:
        return walks
    steps = torch.arange(walks.size(1), dtype=walks.dtype, device=walks.device).clamp(min=1)
    return 4 * walks.clamp(min=0) ** (1 / steps)  # an estimated step can be negative


def full_precision(
    forward: Callable[[Any, Tensor, State], Output],
) -> Callable[[Any, Tensor, State], Output]:
    """Run ``forward(x, state)`` in the state's own number type."""

    @wraps(forward)
    def wrapper(self: Any, x: Tensor, state: State) -> Output:
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            return forward(self, x.to(state.structure.dtype), state)

    return wrapper
