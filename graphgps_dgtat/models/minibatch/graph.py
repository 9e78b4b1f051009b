"""A mini-batch as the graph that DGTAT's layers work on.

Nothing is stored for an edge between layers. Equation 4 reads only e and what the edge's two ends
held in that layer, so each chunk works out its edges' ê again, from the first layer on.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.models.minibatch.batch import LargeGraph
from graphgps_dgtat.nn.dgtat.graph import Attend, Chunk, EdgeUpdate, FarNodes, Graph, Pool, Update
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.nn.dgtat.state import first_edge_encoding
from graphgps_dgtat.nn.rows import Rows
from graphgps_dgtat.ops.attention.jaccard import jaccard_vectors
from graphgps_dgtat.ops.minibatch.plans import Part, Plan
from graphgps_dgtat.ops.pairs import Pairs, join, virtual_links
from graphgps_dgtat.ops.topk.ranking import ranking

_NODE_TABLES = "ids", "members", "hops", "position", "laplacian", "root_degree"


@dataclass(frozen=True, kw_only=True, eq=False)
class MiniBatchGraph(Graph):
    """A plan's nodes before one layer. Ids, members and degrees are those of the large graph."""

    large: LargeGraph
    plan: Plan
    options: AttentionOptions
    self_loops: bool
    #: For each row of the edge features, its column of the large graph's edges; None if they agree.
    columns: Tensor | None
    #: What the virtual nodes of a layer read; it takes the depth, then the arguments of ``pool``.
    read: Callable[[int, Pool, Tensor, Tensor], Tensor]
    #: The layer, counted from 0, and equation 4 of each layer before it.
    depth: int = 0
    edge_updates: tuple[EdgeUpdate, ...] = ()

    @classmethod
    def of(
        cls, large: LargeGraph, plan: Plan, like: Tensor, *, self_loops: bool, **fields: Any
    ) -> "MiniBatchGraph":
        """For the first layer, on the device and in the number type of ``like``."""
        near, hops, laplacian = (
            large.rows(f"dgtat_{name}", plan.nodes).to(like.device)
            for name in ("near", "hops", "lap")
        )
        ids = large.rows("dgtat_id", plan.nodes) if "dgtat_id" in large.data else plan.nodes
        ids, nodes = ids.to(like.device, torch.int64), plan.nodes.numpy()
        members, position = jaccard_vectors(near, hops, ids, like.dtype)
        degree = large.incoming.degree(nodes) + self_loops * (large.incoming.loops[nodes] == 0)
        root = torch.from_numpy(degree).clamp(min=1).to(like).sqrt()
        tables = ids, members, hops, position, laplacian.to(like), root
        return cls(*tables, num_graphs=1, large=large, plan=plan, self_loops=self_loops, **fields)

    def propagate(self, attend: Attend, e: Tensor, far: FarNodes, only: Tensor | None) -> Update:
        x, p = zip(*(attend(chunk)[:2] for chunk in self._chunks(e, far)), strict=True)
        x_hat, p_hat = (parts[0] if len(parts) == 1 else torch.cat(parts) for parts in (x, p))
        return Update(x_hat, p_hat, e, None)

    def pool(self, pool: Pool, x: Tensor, structure: Tensor) -> Tensor:
        return self.read(self.depth, pool, x, structure)

    def for_next_layer(self, targets: int, update_edges: EdgeUpdate | None) -> Graph:
        return replace(
            self,
            depth=self.depth + 1,
            edge_updates=(*self.edge_updates, update_edges) if update_edges else (),
            **{name: getattr(self, name)[:targets] for name in _NODE_TABLES},
        )

    def _chunks(self, features: Tensor, far: FarNodes) -> Iterator[Chunk]:
        device, top_k = self.ids.device, None
        for part in self.plan.parts(self.depth):
            targets = Rows(part.targets.start, part.targets.stop)
            edges, e, scale = self._edges(part, features)

            table = edges.source.new_empty(0, 0) if part.sampled is None else part.sampled
            if far.sampler is not None and part.sampled is None:  # the plan left it to the layer
                with torch.no_grad():
                    topology = self.large.topology
                    top_k = top_k or ranking(far.sampler, far.affinity, topology, far.samples)
                    table = top_k(self.plan.nodes[part.targets])
            row, column = (table >= 0).nonzero().unbind(1)
            sampled = Pairs(table[row, column].to(device), row.to(device) + targets.start)

            node, virtual = virtual_links(self.ids.new_zeros(targets.size), far.virtual)
            links = Pairs(virtual + len(self.ids), node + targets.start)
            yield Chunk(self, targets, edges, sampled, links, e, scale)

    def _edges(self, part: Part, features: Tensor) -> tuple[Pairs, Tensor, Tensor]:
        """The part's edges and the self-loops that the model adds, with their e and their scale."""
        like, large = self.position, self.large
        lacking = large.incoming.loops[self.plan.nodes[part.targets].numpy()] == 0
        loops = torch.from_numpy((lacking & self.self_loops).nonzero()[0] + part.targets.start)
        edges = Pairs(*(end.to(like.device) for end in join(part.edges, Pairs(loops, loops))))

        own = None
        if features.size(1):
            columns = part.columns
            rows = columns if self.columns is None else torch.searchsorted(self.columns, columns)
            own = features[rows.to(like.device)]
        rrwp = large.rows("dgtat_rrwp", part.columns).to(like)
        rwse = large.rows("dgtat_rwse", self.plan.nodes[loops]).to(like)
        e = first_edge_encoding(own, rrwp, rwse, self.options)
        for update in self.edge_updates:
            e = update(e, edges)
        return edges, e, F.pad(part.scale, (0, len(loops)), value=1).to(like)
