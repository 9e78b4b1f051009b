"""What passes from one DGTAT layer to the next, beside the node states."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.senders import Graph, Senders, virtual_links
from graphgps_dgtat.ops.attention.jaccard import jaccard_vectors
from graphgps_dgtat.ops.graph.batches import node_count
from graphgps_dgtat.ops.memo import memoized
from graphgps_dgtat.ops.pairs import Pairs, eager_on_cpu, join, require, require_nodes
from graphgps_dgtat.ops.topk.topology import Topology


@dataclass(frozen=True)
class State:
    """The streams that DGTAT keeps apart from the node states."""

    graph: Senders
    #: s, [N, walk_length].
    structure: Tensor
    #: p, [N, M]: the values at ``graph.members``. Passes share the first: never write to it.
    position: Tensor
    #: e, one row for each edge of a whole graph.
    edge: Tensor
    #: The virtual nodes, [graphs × V, dim]; None until a layer has made them.
    virtual: Tensor | None = None
    #: Whether it comes from a layer that was built as the last, and so left s and p as they were.
    after_last: bool = False


def edge_width(edge_features: int, sizes: Sizes, options: AttentionOptions) -> int:
    """The width of e before any update. An edge with nothing else to say holds a single 1."""
    return max(1, edge_features + (sizes.walk_length if options.position else 0))


def start_state(
    data: Data,
    sizes: Sizes,
    options: AttentionOptions,
    *,
    self_loops: bool,
    edge_features: Tensor | None = None,
    dtype: torch.dtype = torch.float32,
) -> State:
    """The first layer's state, from a ``Data`` or ``Batch`` that ``AddDGTATEncodings`` prepared.

    Args:
        self_loops: give a loop to each node that has none; its own edge features are zeros.
        edge_features: one row for each column of ``data.edge_index``.
    """
    _check(data, sizes)
    graph = _graph(
        data.edge_index,
        data.dgtat_near,
        data.dgtat_hops,
        data.dgtat_lap,
        getattr(data, "dgtat_id", None),
        getattr(data, "dgtat_candidates", None),
        data.batch,
        getattr(data, "ptr", None),
        sizes.hops,
        sizes.virtual_nodes if options.virtual_nodes else 0,
        self_loops,
        options.position_update == "full",
        dtype,
    )
    walks, columns = read_walks(data.dgtat_rwse.to(dtype), options), []
    if edge_features is not None:
        columns.append(F.pad(edge_features.to(dtype), (0, 0, 0, len(graph.loops))))
    if options.position:
        own = read_walks(data.dgtat_rrwp.to(dtype), options)
        columns.append(torch.cat([own, walks.index_select(0, graph.loops)]) if self_loops else own)
    edges = len(graph.topology.edges.source)
    edge = torch.cat(columns, dim=1) if columns else walks.new_ones(edges, 1)
    return State(graph, walks, graph.position, edge)


@memoized
def _graph(
    edge_index: Tensor,
    near: Tensor,
    hops: Tensor,
    laplacian: Tensor,
    encoded_ids: Tensor | None,
    candidates: Tensor | None,
    batch: Tensor | None,
    ptr: Tensor | None,
    levels: int,
    virtual: int,
    self_loops: bool,
    dense: bool,
    dtype: torch.dtype,
) -> Graph:
    """All that no weight affects. The kernels trust ids, so this is where they are checked."""
    nodes, hops = torch.arange(len(near), device=near.device), hops.long()
    require(hops < levels, "the encodings reach further than the model's hop levels")
    require_nodes(edge_index, len(nodes))
    edges, loops = Pairs(*edge_index.long()), nodes[:0]
    live = torch.ones_like(edges.source, dtype=torch.bool)
    if self_loops:
        own = (edges.source == edges.target).long()
        lacking = torch.zeros_like(nodes).index_add(0, edges.source, own) == 0
        loops = nodes[lacking] if eager_on_cpu(nodes) else nodes
        edges, live = join(edges, Pairs(loops, loops)), torch.cat([live, lacking[loops]])

    ptr = _pointers(batch, ptr, nodes)
    ids = nodes if encoded_ids is None else _ids(encoded_ids.long(), near, ptr)
    topology = Topology(edges, ptr, ids=ids, offsets=candidates)
    members, position = jaccard_vectors(near, hops, ids, dtype)
    require(
        (members >= 0) | (hops < 0),
        "the encodings name nodes that are not in this graph: encode it again",
    )
    if dense:  # W_P reaches every node
        whole = (members < len(nodes)).all(1) & (ids == nodes)
        require(whole, "position_update full needs the graph as it was encoded")
        zeros = position.new_zeros(len(nodes), len(nodes))
        position = zeros.scatter_add(1, members.long().clamp(min=0), position)
        members = nodes.int().repeat(len(nodes), 1)
    links = virtual_links(topology.batch, virtual)
    return Graph(topology, members, hops, laplacian.to(dtype), links, ids, position, loops, live)


def read_walks(walks: Tensor, options: AttentionOptions) -> Tensor:
    """Rows of RWSE or RRWP as the first layer takes them: as they are, or 4 (Tᵗ)^(1/t).

    A ring of seven adds about 0.005 to T⁷, which training is slow to notice. The root is the
    walk's chance per step, and the 4 gives it the size of an embedding's entries.
    """
    if not options.walk_roots:
        return walks
    steps = torch.arange(walks.size(1), dtype=walks.dtype, device=walks.device).clamp(min=1)
    return 4 * walks.clamp(min=0) ** (1 / steps)  # an estimated step can be negative


def _ids(ids: Tensor, near: Tensor, ptr: Tensor) -> Tensor:
    """Each node's id when it was encoded, which a subgraph keeps. Each graph gets its own range."""
    graphs = len(ptr) - 1
    if graphs == 1:
        return ids
    batch = torch.repeat_interleave(ptr.diff(), output_size=len(ids))
    sizes = ids.new_zeros(graphs).scatter_reduce_(0, batch, ids + near.amax(1) + 1, "amax")
    return ids + (sizes.cumsum(0) - sizes)[batch]


def _pointers(batch: Tensor | None, ptr: Tensor | None, nodes: Tensor) -> Tensor:
    """Where each graph starts. A batch's subgraph has the whole batch's ``ptr``."""
    if ptr is not None and eager_on_cpu(ptr) and ptr[-1] == len(nodes):
        return ptr
    if batch is None:
        return torch.arange(2, device=nodes.device) * len(nodes)
    message = "`batch` must give each node's graph, in rising order"
    if len(batch) != len(nodes):
        raise InputError(message)
    require(batch.diff(prepend=batch.new_zeros(1)) >= 0, message)
    graphs = int(batch[-1]) + 1 if ptr is None or eager_on_cpu(ptr) else len(ptr) - 1
    return torch.searchsorted(batch, torch.arange(graphs + 1, device=batch.device))


def _check(data: Data, sizes: Sizes) -> None:
    if not hasattr(data, "dgtat_rwse"):
        raise InputError("the graph has no encodings: apply AddDGTATEncodings to it first")
    nodes, edges = node_count(data), data.edge_index.size(1)
    if nodes == 0:
        raise InputError("the graph has no nodes")
    wanted = {
        "dgtat_rwse": (nodes, sizes.walk_length),
        "dgtat_rrwp": (edges, sizes.walk_length),
        "dgtat_near": (nodes, data.dgtat_hops.size(1)),
        "dgtat_lap": (nodes, sizes.eigenvectors),
    }
    for name, shape in wanted.items():
        if data[name].shape != shape:
            raise InputError(
                f"{name} has shape {list(data[name].shape)}, but the model needs {list(shape)}: "
                "apply AddDGTATEncodings last, with the model's k"
            )
