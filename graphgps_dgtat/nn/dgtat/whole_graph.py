"""An encoded graph, or a batch of them, in which every node attends to all its neighbours."""

from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.graph import Attend, Chunk, FarNodes, Graph, Pool, Update
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.rows import Rows
from graphgps_dgtat.ops.attention.jaccard import jaccard, jaccard_vectors
from graphgps_dgtat.ops.graph.batches import node_count
from graphgps_dgtat.ops.memo import lazy, memoized
from graphgps_dgtat.ops.pairs import (
    Pairs,
    arrays,
    eager_on_cpu,
    join,
    require,
    require_nodes,
    virtual_links,
)
from graphgps_dgtat.ops.topk.ranking import ranking
from graphgps_dgtat.ops.topk.samplers import as_pairs
from graphgps_dgtat.ops.topk.topology import Topology
from graphgps_dgtat.ops.transforms import eager


@dataclass(frozen=True, eq=False)
class WholeGraph(Graph):
    """All its pairs make one chunk."""

    #: Its edges carry the messages: the caller's, and then any self-loops that were added.
    topology: Topology
    #: From each node to each virtual node of its graph; graph g has the rows gV .. gV + V - 1.
    links: Pairs
    #: The nodes that were given a self-loop.
    loops: Tensor
    #: Which edges are not padding. On a GPU every node is given a self-loop, even if it has one.
    live: Tensor
    #: How many edges each one counts as.
    edge_weight: Tensor | None = None

    @lazy
    def _everyone(self) -> "_Targets":
        from_virtual = Pairs(self.links.target + self.ids.size(0), self.links.source)
        return _Targets(self.topology, None, None, self.topology.edges, from_virtual)

    @lazy
    def _first_p(self) -> Tensor:
        """Until equation 8 has changed p, no weight affects the edges' p_ij."""
        return jaccard(self.members, self.position, self.topology.edges)

    def propagate(self, attend: Attend, e: Tensor, far: FarNodes, only: Tensor | None) -> Update:
        padded = not eager_on_cpu(self.live)
        targets = self._everyone if only is None else _some_targets(only, self)
        sampled = no_pairs = targets.edges.between(0, 0)
        live = self.live if padded else None
        if far.sampler is not None:
            with torch.no_grad():
                top_k = targets.top_k(far)
            sampled = as_pairs(top_k, self.topology)
            live = None if live is None else torch.cat([live, top_k.flatten() >= 0])
        pairs = targets.edges, sampled, targets.links if far.virtual else no_pairs
        weight = None if self.edge_weight is None else targets.of_edges(self.edge_weight)
        rows, e = Rows(0, self.ids.size(0)), targets.of_edges(e)
        p = far.affinity.position
        as_encoded = not padded and p is not None and p.weights is self.position
        p_of_edges = targets.of_edges(self._first_p) if as_encoded else None
        return attend(Chunk(self, rows, *pairs, e, weight, live, targets.nodes, p_of_edges))

    def pool(self, pool: Pool, x: Tensor, structure: Tensor) -> Tensor:
        return pool(x, structure, self.links)


@dataclass(frozen=True, eq=False)
class _Targets:
    """The nodes of a whole graph that attend in one layer, with their edges and virtual links."""

    topology: Topology
    #: Their rows, and their edges' positions among all edges; None if all nodes attend.
    nodes: Tensor | None
    columns: Tensor | None
    edges: Pairs
    links: Pairs

    def of_edges(self, table: Tensor) -> Tensor:
        return table if self.columns is None else table.index_select(0, self.columns)

    def top_k(self, far: FarNodes) -> Tensor:
        """The sampler's table for all nodes, in which the other nodes have only padding."""
        if far.period is None or self.topology.ptr.size(0) > 2 or not eager():
            return self._search(far)
        return far.period(self._digest, partial(self._search, far)).to(self.topology.ptr.device)

    def _search(self, far: FarNodes) -> Tensor:
        assert far.sampler is not None
        if self.nodes is None:
            return far.sampler(far.affinity, self.topology, far.samples)
        found = ranking(far.sampler, far.affinity, self.topology, far.samples)(self.nodes)
        table = found.new_full((len(self.topology.batch), found.size(1)), -1)
        return table.index_copy_(0, self.nodes, found)

    @lazy
    def _digest(self) -> str:
        """Tells these targets in this graph from any others, in a resumed run too."""
        parts = *self.topology.edges, self.topology.ptr, self.topology.ids, self.nodes
        hashes = (sha256(arrays(part)[0].data).hexdigest() for part in parts if part is not None)
        return "".join(hashes)


@memoized
def _some_targets(nodes: Tensor, graph: WholeGraph) -> _Targets:
    require_nodes(nodes, len(graph.ids))
    wanted = torch.zeros(len(graph.ids), dtype=torch.bool).index_fill_(0, nodes, True)
    edges, links = graph._everyone.edges, graph._everyone.links
    columns, kept = wanted[edges.target].nonzero()[:, 0], wanted[links.target]
    edges, links = Pairs(*(end[columns] for end in edges)), Pairs(*(end[kept] for end in links))
    return _Targets(graph.topology, wanted.nonzero()[:, 0], columns, edges, links)


def whole_graph(
    data: Data, sizes: Sizes, options: AttentionOptions, self_loops: bool, dtype: torch.dtype
) -> WholeGraph:
    """From a ``Data`` or ``Batch`` that ``AddDGTATEncodings`` prepared."""
    _check(data, sizes)
    encodings = data.dgtat_near, data.dgtat_hops, data.dgtat_lap
    ids, candidates, ptr = (getattr(data, n, None) for n in ("dgtat_id", "dgtat_candidates", "ptr"))
    tensors = data.edge_index, *encodings, ids, candidates, ptr, data.batch
    virtual, dense = sizes.virtual_nodes * options.virtual_nodes, options.position_update == "full"
    return _build(*tensors, sizes.hops, virtual, self_loops, dense, dtype)


@memoized
def _build(
    edge_index: Tensor,
    near: Tensor,
    hops: Tensor,
    laplacian: Tensor,
    encoded_ids: Tensor | None,
    candidates: Tensor | None,
    ptr: Tensor | None,
    batch: Tensor | None,
    levels: int,
    virtual: int,
    self_loops: bool,
    dense: bool,
    dtype: torch.dtype,
) -> WholeGraph:
    """All that no weight affects. The kernels trust ids, so this is where they are checked."""
    nodes, hops = torch.arange(near.size(0), device=near.device), hops.long()
    require(hops < levels, "the encodings reach further than the model's hop levels")
    require_nodes(edge_index, nodes.size(0))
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
    root_degree = torch.zeros_like(nodes).index_add(0, edges.target, live.long()).clamp(min=1)
    tables = ids, members, hops, position, laplacian.to(dtype), root_degree.to(dtype).sqrt()
    links = virtual_links(topology.batch, virtual)
    return WholeGraph(*tables, ptr.size(0) - 1, nodes.size(0), topology, links, loops, live)


def _ids(ids: Tensor, near: Tensor, ptr: Tensor) -> Tensor:
    """Each node's id when it was encoded, which a subgraph keeps. Each graph gets its own range."""
    graphs = ptr.size(0) - 1
    if graphs == 1:
        return ids
    batch = torch.repeat_interleave(ptr.diff(), output_size=ids.size(0))
    sizes = ids.new_zeros(graphs).scatter_reduce_(0, batch, ids + near.amax(1) + 1, "amax")
    return ids + (sizes.cumsum(0) - sizes)[batch]


def _pointers(batch: Tensor | None, ptr: Tensor | None, nodes: Tensor) -> Tensor:
    """Where each graph starts. A batch's subgraph has the whole batch's ``ptr``."""
    if ptr is not None and eager_on_cpu(ptr) and ptr[-1] == nodes.size(0):
        return ptr
    if batch is None:
        return torch.arange(2, device=nodes.device) * nodes.size(0)
    message = "`batch` must give each node's graph, in rising order"
    if batch.size(0) != nodes.size(0):
        raise InputError(message)
    require(batch.diff(prepend=batch.new_zeros(1)) >= 0, message)
    graphs = int(batch[-1]) + 1 if ptr is None or eager_on_cpu(ptr) else ptr.size(0) - 1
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
