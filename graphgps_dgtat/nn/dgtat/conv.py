"""DGTAT's attention as a layer like PyG's own."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.nn import Linear, MessagePassing

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.conv_encodings import GraphEncoder
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.dgtat.whole_graph import WholeGraph
from graphgps_dgtat.ops.pairs import require, require_nodes

#: One tensor for all nodes, or one for the sources and one for the targets of a bipartite graph.
PerNode = Tensor | tuple[Tensor, Tensor | None]
#: Where the layer departs from ``AttentionOptions``. Weight decay pulls the far nodes' offsets
#: towards 0, so they start low; dropout keeps the attention from settling on a node's own features.
_DEFAULTS: dict[str, Any] = {"dropout": 0.3, "offset": -5.0}


class DGTATConv(MessagePassing):
    """x̂_i = Σ_j a_ij W x_j, over i's neighbours, K sampled nodes and K virtual nodes.

    The layer computes the graph's walks and Jaccard vectors itself, and keeps them while the graph
    is unchanged. It adds no eigenvectors, and starts s, p and the virtual nodes afresh: to pass
    them from layer to layer, use ``DGTATLayer``.

    Args:
        in_channels: the width of x, or -1 to take it from the first input. A pair gives the sources
            and the targets a linear map each; a node that is both gets the mean of the two.
        k: the paper's K, or each size apart.
        edge_dim: the width of ``edge_attr``, if there is one; -1 takes it from the first input.
        concat: by default the heads share ``out_channels``. Otherwise, as in ``GATConv``, each is
            that wide, and they are concatenated (True) or averaged (False).
        add_self_loops: count each node among its own neighbours.
        options: fields of ``AttentionOptions``, such as ``channels``. Here ``dropout`` is 0.3
            and ``offset`` -5, unless they are given.
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int = 1,
        k: int | Sizes = 3,
        edge_dim: int | None = None,
        *,
        concat: bool | None = None,
        add_self_loops: bool = True,
        **options: Any,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.heads, self.edge_dim, self.concat = heads, edge_dim, concat
        sizes, attention = Sizes.of(k), AttentionOptions(heads=heads, **_DEFAULTS | options)
        dim = heads * (math.ceil(out_channels / heads) if concat is None else out_channels)
        self._new_attention = partial(
            TripleAttention,
            dim,
            replace(sizes, eigenvectors=0),
            attention=attention,
            block=BlockOptions(self_loops=add_self_loops, transform="none"),
            last=True,
            edge_features=attention.width if edge_dim == -1 else edge_dim or 0,
        )
        shared = isinstance(in_channels, int)
        sources, targets = (in_channels, None) if shared else in_channels  # type: ignore[misc]
        linear = partial(Linear, weight_initializer="glorot", bias_initializer="zeros")
        self.lin = linear(sources, dim)
        self.lin_dst = None if targets is None else linear(targets, dim)
        self.lin_edge = Linear(-1, attention.width) if edge_dim == -1 else None
        self.attention = self._new_attention()
        self.encoder = GraphEncoder(sizes)

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for lin in (self.lin, self.lin_dst, self.lin_edge):
            if lin is not None:
                lin.reset_parameters()
        self.attention.load_state_dict(self._new_attention().state_dict())

    def forward(
        self,
        x: PerNode,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: PerNode | None = None,
        *,
        edge_weight: Tensor | None = None,
        size: tuple[int, int] | None = None,
        return_attention_weights: bool | None = None,
        encodings: dict[str, Tensor] | None = None,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        """One row for each target node.

        A bipartite graph is read as one graph of N nodes: its sources, and then its targets.

        Args:
            x: [N, in_channels], or a pair for sources and targets. Targets may have None.
            batch: each node's graph, or a pair of those. Sampled and virtual nodes stay within a
                graph; without ``batch``, as inside ``GPSConv``, within a connected component.
            edge_weight: [E], none below 0. In the normalisation an edge counts as so many edges.
            size: the numbers of sources and targets, needed if the targets have no features.
            return_attention_weights: also return (pairs [2, P], weights [P, heads]), before
                dropout: for the given edges, then the added self-loops, the sampled nodes and the
                virtual nodes. Virtual nodes are numbered from N on, K for each graph.
            encodings: what ``encode`` gave for this graph, as ``torch.export`` needs.
        """
        edge_attr = self._edge_features(edge_index, edge_attr)
        x, first_target = self._nodes(x, size)
        edge_index, batch = _as_one_graph(edge_index, batch, x.size(0), first_target)
        if x.size(0) == 0:
            out, weights = self._merge_heads(x), x.new_empty(0, self.heads)
            return (out, (edge_index, weights)) if return_attention_weights else out

        graph = encodings or self.encoder(edge_index, x.size(0), batch)
        order, inverse = graph["order"], graph["inverse"]
        data = Data(x.index_select(0, order), **graph)
        state = _with_weights(self.attention.start(data, edge_attr), edge_weight)
        out, state = self.attention(data.x, state)
        out = self._merge_heads(out.index_select(0, inverse[first_target:]))
        if not return_attention_weights:
            return out
        assert state.trace is not None
        trace = state.trace.without_padding()
        source, target = trace.pairs
        source = source.where(source >= x.size(0), order[source.clamp(max=x.size(0) - 1)])
        pairs = torch.stack([source, order[target] - (first_target or 0)])
        kept = pairs[1] >= 0  # the sources of a bipartite graph have no output
        return out, (pairs[:, kept], trace.weights[kept])

    def encode(
        self, edge_index: Tensor, size: int | tuple[int, int], batch: PerNode | None = None
    ) -> dict[str, Tensor]:
        """The graph's encodings. ``size`` is its number of nodes, or of sources and targets."""
        nodes, first_target = (size, None) if isinstance(size, int) else (sum(size), size[0])
        edge_index, batch = _as_one_graph(edge_index, batch, nodes, first_target)
        return self.encoder(edge_index, nodes, batch)

    def __repr__(self) -> str:
        return f"DGTATConv({self.in_channels}, {self.out_channels}, heads={self.heads})"

    def _nodes(self, x: PerNode, size: tuple[int, int] | None) -> tuple[Tensor, int | None]:
        """W x for all nodes; and in a bipartite graph, the row at which the targets start."""
        if isinstance(x, Tensor):
            if size is not None and tuple(size) != (x.size(0), x.size(0)):
                raise InputError(f"size is {size}, so x must be a pair: (sources, targets)")
            mapped = self.lin(x) if self.lin_dst is None else (self.lin(x) + self.lin_dst(x)) / 2
            return mapped, None
        sources = self.lin(x[0])
        if x[1] is None:
            targets = sources.new_zeros(size[1] if size else sources.size(0), sources.size(1))
        elif self.lin_dst is None and x[0].size(1) != x[1].size(1):
            raise InputError("sources and targets differ in width: give in_channels=(-1, -1)")
        else:
            targets = (self.lin_dst or self.lin)(x[1])
        if size is not None and tuple(size) != (sources.size(0), targets.size(0)):
            raise InputError(f"size is {size}, but x has {len(sources)} and {len(targets)} rows")
        return torch.cat([sources, targets]), sources.size(0)

    def _edge_features(self, edge_index: Tensor, edge_attr: Tensor | None) -> Tensor | None:
        if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
            raise InputError("DGTATConv takes its edges as a dense edge_index [2, E]")
        if (edge_attr is None) != (not self.edge_dim):
            raise InputError(
                f"DGTATConv has edge_dim={self.edge_dim}, and was given "
                f"{'no' if edge_attr is None else 'an'} edge_attr: give both or neither. "
                "Weights go by keyword, as edge_weight=."
            )
        if edge_attr is not None and edge_attr.dim() == 1:
            edge_attr = edge_attr[:, None]
        return edge_attr if self.lin_edge is None else self.lin_edge(edge_attr)

    def _merge_heads(self, out: Tensor) -> Tensor:
        if self.concat is None:
            return out if out.size(1) == self.out_channels else out[:, : self.out_channels]
        return out if self.concat else out.unflatten(1, (self.heads, -1)).mean(1)


def _as_one_graph(
    edge_index: Tensor, batch: PerNode | None, nodes: int, first_target: int | None
) -> tuple[Tensor, Tensor | None]:
    """A bipartite graph's edges and batch, with its targets numbered after its sources."""
    if batch is not None and not isinstance(batch, Tensor):
        batch = torch.cat([part for part in batch if part is not None])
    if first_target is None:
        return edge_index, batch
    require_nodes(edge_index[0], first_target)
    require_nodes(edge_index[1], nodes - first_target)
    return torch.stack([edge_index[0], edge_index[1] + first_target]), batch


def _with_weights(state: State, edge_weight: Tensor | None) -> State:
    if edge_weight is None:
        return state
    graph = cast(WholeGraph, state.graph)
    loops = graph.loops.size(0)
    if list(edge_weight.shape) != (shape := [state.edge.size(0) - loops]):
        raise InputError(f"edge_weight must have shape {shape}, not {list(edge_weight.shape)}")
    weight = edge_weight.to(state.edge.dtype)
    require((weight >= 0) & weight.isfinite(), "edge_weight must be finite, and not below 0")
    weight = weight.where(weight > 0, 0)  # so that the logarithm of 0 passes no NaN back
    return replace(state, graph=replace(graph, edge_weight=F.pad(weight, (0, loops), value=1)))
