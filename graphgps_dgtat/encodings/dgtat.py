"""DGTAT's positional and structural encodings."""

import logging
from copy import copy
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from numbers import Integral

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.attention.affinity import Position
from graphgps_dgtat.ops.attention.jaccard import jaccard_vectors
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.graph.hops import nearest_nodes, rarest_nodes
from graphgps_dgtat.ops.graph.spectrum import laplacian_eigenpairs
from graphgps_dgtat.ops.graph.walks import walk_probabilities, walks_are_exact
from graphgps_dgtat.ops.topk.candidates import CANDIDATES, likely_candidates
from graphgps_dgtat.ops.topk.table import WINDOW
from graphgps_dgtat.ops.transforms import reads_graph

log = logging.getLogger(__name__)


@dataclass
class AddDGTATEncodings(Encoding):
    """Add the encodings that DGTAT reads to a copy of one graph.

    They describe the simple undirected graph: directions, weights, self-loops and repeated edges
    are ignored, and the graph's own attributes stay as they are. With T = D⁻¹A, for N nodes and E
    columns of ``edge_index``:

    - ``dgtat_lap`` [N, eigenvectors]: unit eigenvectors of I - D^-1/2 A D^-1/2 for its lowest
      non-zero eigenvalues, padded with zeros.
    - ``dgtat_rwse`` [N, walk_length]: T^t[i, i] for t = 0 … walk_length - 1.
    - ``dgtat_rrwp`` [E, walk_length]: T^t[i, j] for the edge j -> i.
    - ``dgtat_near``, ``dgtat_hops`` [N, max_near]: the Jaccard vector exp(-hops²/2), as each
      member's id minus the node's own, and its hop count (-1 in padding), nearest first.
    - ``dgtat_id`` [N]: the node's own id, by which a subgraph still reads ``dgtat_near``.
    - ``dgtat_candidates`` [N, candidates]: the tensor sampler's, as ids minus the node's.

    Args:
        k: the default of the next three sizes.
        eigenvectors: how many; 0 skips the solver.
        walk_length: the number of steps, counting step 0.
        hops: the Jaccard vector covers 0 … hops - 1 hops.
        max_near: the most members that it keeps, counting the node itself.
        rare_first: where not all fit, keep the members of lowest degree, and tied nodes all or
            not at all. False breaks ties by id, so that node order matters.
        candidates: for the tensor sampler, which a GPU uses; 0 saves their time and memory.
    """

    k: int = 3
    _: KW_ONLY
    eigenvectors: int | None = None
    walk_length: int | None = None
    hops: int | None = None
    max_near: int = 16
    rare_first: bool = True
    candidates: int = CANDIDATES

    def __post_init__(self) -> None:
        for name in "k", "eigenvectors", "walk_length", "hops", "max_near", "candidates":
            value, least = getattr(self, name), 0 if name in ("eigenvectors", "candidates") else 1
            if value is None and name not in ("k", "max_near", "candidates"):
                continue
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number from {least} up, got {value!r}.")
        self._cleaning_logged = False

    def compute(self, data: Data) -> dict[str, Tensor]:
        return self._fields(*_structure(data))

    def compute_batch(self, batch: Batch) -> tuple[dict[str, Tensor], dict[str, Tensor]] | None:
        """Walks and nearest nodes never leave their graph, so the union's are the graphs' own."""
        edges, spans = batch.edge_index, list(pairwise(batch.ptr.tolist()))
        graph = simple_adjacency(edges, batch.num_nodes)
        exact = walks_are_exact(graph, self._size(self.walk_length))
        if not exact or type(self) is not AddDGTATEncodings:  # a subclass may add other fields
            return None
        local = copy(self)
        local.eigenvectors = local.candidates = 0
        fields = local._fields(edges, batch.num_nodes)
        self._cleaning_logged = local._cleaning_logged
        fields["dgtat_id"] -= batch.ptr[batch.batch].int()
        if count := self._size(self.eigenvectors):
            vectors = [laplacian_eigenpairs(graph.section(*span), count)[1] for span in spans]
            fields["dgtat_lap"] = torch.cat(vectors)
        if self.candidates:
            fields["dgtat_candidates"] = table = torch.zeros(batch.num_nodes, self.candidates).int()
            for at, (start, stop) in enumerate(spans):
                if stop - start > WINDOW:  # smaller graphs have none
                    table[start:stop] = self.compute(batch[at])["dgtat_candidates"]
        return fields, {"dgtat_rrwp": fields.pop("dgtat_rrwp")}

    @reads_graph
    def _fields(self, edge_index: Tensor, num_nodes: int) -> dict[str, Tensor]:
        graph = simple_adjacency(edge_index, num_nodes)
        if len(graph.indices) != edge_index.size(1) and not self._cleaning_logged:
            self._cleaning_logged = True  # one line, and not one for each graph of a collection
            log.info(
                "Encoding the simple undirected graph: %d listed edges become %d in each direction",
                edge_index.size(1),
                len(graph.indices) // 2,
            )
        _, lap = laplacian_eigenpairs(graph, self._size(self.eigenvectors))
        nearest = rarest_nodes if self.rare_first else nearest_nodes
        near, hops = nearest(graph, self._size(self.hops), self.max_near)
        rwse, rrwp = walk_probabilities(graph, edge_index, self._size(self.walk_length))
        fields = {"lap": lap, "rwse": rwse, "rrwp": rrwp, "near": near, "hops": hops}
        fields["id"] = torch.arange(num_nodes, dtype=torch.int32)
        if self.candidates:
            position = Position(*jaccard_vectors(near, hops, fields["id"], rwse.dtype))
            fields["candidates"] = likely_candidates(
                graph, position, rwse, self.candidates, together=self.rare_first
            )
        return {f"dgtat_{name}": field.to(edge_index.device) for name, field in fields.items()}

    def _size(self, chosen: int | None) -> int:
        return int(self.k if chosen is None else chosen)


def _structure(data: Data) -> tuple[Tensor, int]:
    """The edges and node count of what must be one plain graph."""
    if not isinstance(data, Data):
        raise InputError(f"AddDGTATEncodings takes a PyG Data object, got {type(data).__name__}.")
    if isinstance(data, Batch) and data.num_graphs > 1:
        raise InputError(
            f"AddDGTATEncodings takes one graph, but got a batch of {data.num_graphs}. Encode each "
            "graph before batching, for example as the data set's pre_transform."
        )
    num_nodes, edge_index = data.num_nodes, data.edge_index
    if num_nodes is None:
        raise InputError("The graph does not say how many nodes it has. Set x or num_nodes.")
    if edge_index is None and "adj_t" not in data and "adj" not in data:
        edge_index = torch.empty(2, 0, dtype=torch.int64)
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        raise InputError("AddDGTATEncodings needs the edges as a dense tensor. Set edge_index.")
    return edge_index, int(num_nodes)
