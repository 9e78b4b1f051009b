"""What passes from one DGTAT layer to the next, beside the node states."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.senders import Graph, Senders, virtual_links
from graphgps_dgtat.ops.memo import memoized
from graphgps_dgtat.ops.pairs import Pairs, join
from graphgps_dgtat.ops.topk.topology import Topology


@dataclass(frozen=True)
class State:
    """The streams that DGTAT keeps apart from the node states."""

    graph: Senders
    #: s, [N, walk_length].
    structure: Tensor
    #: p, [N, M]: the values at ``graph.members``.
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
    fields = "dgtat_near", "dgtat_hops", "dgtat_lap", "dgtat_id", "batch", "ptr"
    tables = (getattr(data, name, None) for name in fields)
    virtual = sizes.virtual_nodes if options.virtual_nodes else 0
    dense = options.position_update == "full"
    graph = _graph(data.edge_index, *tables, sizes.hops, virtual, self_loops, dense, dtype)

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
    if hops.max() >= levels:
        raise InputError(f"the encodings reach further than the model's {levels} hop levels")
    for extreme in edge_index.aminmax() if edge_index.numel() else ():
        if not 0 <= extreme < len(nodes):
            raise InputError(f"an edge names node {int(extreme)}, but there are {len(nodes)} nodes")
    edges, loops = Pairs(*edge_index.long()), nodes[:0]
    if self_loops:
        lacking = torch.ones_like(nodes, dtype=torch.bool)
        lacking[edges.source[edges.source == edges.target]] = False
        loops = nodes[lacking]
        edges = join(edges, Pairs(loops, loops))

    topology = Topology(edges, _pointers(batch, ptr, nodes))
    ids = nodes if encoded_ids is None else _ids(encoded_ids.long(), near, topology)
    members, position = jaccard_vectors(near, hops, ids, dtype)
    if ((members < 0) & (hops >= 0)).any():
        raise InputError("the encodings name nodes that are not in this graph: encode it again")
    if dense:  # W_P reaches every node
        if members.max() >= len(nodes) or not torch.equal(ids, nodes):
            raise InputError("position_update full needs the graph as it was encoded")
        zeros = position.new_zeros(len(nodes), len(nodes))
        position = zeros.scatter_add(1, members.long().clamp(min=0), position)
        members = nodes.int().repeat(len(nodes), 1)
    links = virtual_links(topology.batch, virtual)
    return Graph(topology, members, hops, laplacian.to(dtype), links, ids, position, loops)


def read_walks(walks: Tensor, options: AttentionOptions) -> Tensor:
    """Rows of RWSE or RRWP as the first layer takes them: as they are, or 4 (Tᵗ)^(1/t).

    A ring of seven adds about 0.005 to T⁷, which training is slow to notice. The root is the
    walk's chance per step, and the 4 gives it the size of an embedding's entries.
    """
    if not options.walk_roots:
        return walks
    steps = torch.arange(walks.size(1)).clamp(min=1).to(walks)
    return 4 * walks.clamp(min=0) ** (1 / steps)  # an estimated step can be negative


def jaccard_vectors(
    near: Tensor, hops: Tensor, nodes: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """The members and values of p for ``nodes``, from their rows of the two encodings."""
    members = torch.where(hops >= 0, near + nodes.int()[:, None], -1).int()
    return members, (hops.to(dtype).square() / -2).exp() * (hops >= 0)


def _ids(ids: Tensor, near: Tensor, topology: Topology) -> Tensor:
    """Each node's id when it was encoded, which a subgraph keeps. Each graph gets its own range."""
    graphs = len(topology.ptr) - 1
    if graphs == 1:
        return ids
    reach = ids + near.amax(1) + 1
    sizes = ids.new_zeros(graphs).scatter_reduce_(0, topology.batch, reach, "amax")
    return ids + (sizes.cumsum(0) - sizes)[topology.batch]


def _pointers(batch: Tensor | None, ptr: Tensor | None, nodes: Tensor) -> Tensor:
    if ptr is not None and ptr[-1] == len(nodes):  # a batch's subgraph keeps the batch's
        return ptr
    if batch is None:
        return nodes.new_tensor([0, len(nodes)])
    if len(batch) != len(nodes) or (batch.diff() < 0).any():
        raise InputError("`batch` must give each node's graph, in rising order")
    return torch.cat([nodes.new_zeros(1), batch.bincount().cumsum(0)])


def _check(data: Data, sizes: Sizes) -> None:
    if not hasattr(data, "dgtat_rwse"):
        raise InputError("the graph has no encodings: apply AddDGTATEncodings to it first")
    nodes, edges = data.num_nodes, data.edge_index.size(1)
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
