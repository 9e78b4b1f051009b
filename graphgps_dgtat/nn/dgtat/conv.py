"""DGTAT's attention as a layer like PyG's own."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.nn import Linear, MessagePassing

from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency


class DGTATConv(MessagePassing):
    """x̂_i = Σ_j a_ij W x_j, over i's neighbours, K sampled nodes and K virtual nodes.

    The layer computes the graph's walks and Jaccard vectors itself, and keeps them while the graph
    is unchanged. It adds no eigenvectors, and starts s, p and the virtual nodes afresh: to pass
    them from layer to layer, use ``DGTATLayer``.

    Sampled and virtual nodes stay within a graph of ``batch``. Without ``batch``, as inside
    ``GPSConv``, they stay within a connected component, so that graphs never mix. To let them span
    the components of one graph, pass zeros.

    Args:
        in_channels: the width of x, or -1 to take it from the first input.
        out_channels: the width of the output, which the heads share.
        k: the paper's K, or each size apart.
        edge_dim: the width of ``edge_attr``, if there is one.
        add_self_loops: count each node among its own neighbours.
        options: fields of ``AttentionOptions``, such as ``dropout`` or ``channels``.

    Shapes: x [N, in_channels], edge_index [2, E], edge_attr [E, edge_dim], batch [N]
        -> [N, out_channels]
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 1,
        k: int | Sizes = 3,
        edge_dim: int | None = None,
        *,
        add_self_loops: bool = True,
        **options: Any,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.heads, self.edge_dim = heads, edge_dim
        sizes, attention = Sizes.of(k), AttentionOptions(heads=heads, **options)
        dim = -(-out_channels // heads) * heads
        self._new_attention = partial(
            TripleAttention,
            dim,
            replace(sizes, eigenvectors=0),
            attention=attention,
            block=BlockOptions(self_loops=add_self_loops, transform="none"),
            last=True,
            edge_features=edge_dim or 0,
        )
        self.lin, self.attention = Linear(in_channels, dim), self._new_attention()
        self._encode = AddDGTATEncodings(
            eigenvectors=0, walk_length=sizes.walk_length, hops=sizes.hops, rare_first=True
        )
        self._encoded: _Encoded | None = None

    def reset_parameters(self) -> None:
        """Draw all weights anew, and forget the graph."""
        self.lin.reset_parameters()
        self.attention.load_state_dict(self._new_attention().state_dict())
        self._encoded = None

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
    ) -> Tensor:
        if not all(isinstance(t, Tensor) and t.layout == torch.strided for t in (x, edge_index)):
            raise InputError("DGTATConv takes dense x and edge_index of one homogeneous graph")
        if (edge_attr is None) != (not self.edge_dim):
            raise InputError(
                f"DGTATConv has edge_dim={self.edge_dim}, and was given "
                f"{'no' if edge_attr is None else 'an'} edge_attr: give both or neither"
            )
        x = self.lin(x)
        if not len(x):
            return x[:, : self.out_channels]
        if edge_attr is not None and edge_attr.dim() == 1:
            edge_attr = edge_attr[:, None]
        graph = self._graph(edge_index, batch, len(x))
        out, _ = self.attention(x[graph.order], self.attention.start(graph.data, edge_attr))
        return out[graph.place, : self.out_channels]

    def __repr__(self) -> str:
        return f"DGTATConv({self.in_channels}, {self.out_channels}, heads={self.heads})"

    def _graph(self, edge_index: Tensor, batch: Tensor | None, nodes: int) -> "_Encoded":
        settings = repr(self._encode)
        for known in (self._encoded, _LATEST.get(settings)):
            if known and known.is_of(edge_index, batch, nodes):
                break
        else:
            known = _LATEST[settings] = _Encoded.of(edge_index, batch, nodes, self._encode)
        self._encoded = known
        return known


@dataclass(frozen=True)
class _Encoded:
    """A caller's graph, and its encoded copy, in which the nodes of each graph come together."""

    edge_index: Tensor
    batch: Tensor | None
    data: Data
    #: The caller's row of each node of the copy, and the reverse.
    order: Tensor
    place: Tensor

    @classmethod
    @torch.inference_mode(False)  # a later pass may need gradients
    def of(
        cls, edge_index: Tensor, batch: Tensor | None, nodes: int, encode: AddDGTATEncodings
    ) -> "_Encoded":
        if batch is not None and batch.shape != (nodes,):
            raise InputError(f"batch has shape {list(batch.shape)}, but x has {nodes} rows")
        adjacency = simple_adjacency(edge_index, nodes)  # which checks the ids
        graphs = torch.from_numpy(adjacency.components()) if batch is None else batch
        graphs, order = (
            graphs.to(edge_index.device).unique(return_inverse=True)[1].sort(stable=True)
        )
        place = order.argsort()
        encode = replace(encode, candidates=0) if edge_index.is_cpu else encode
        data = encode(Data(edge_index=place[edge_index.long()], num_nodes=nodes))
        data.batch, data.ptr = graphs, F.pad(graphs.bincount().cumsum(0), (1, 0))
        return cls(edge_index.clone(), None if batch is None else batch.clone(), data, order, place)

    def is_of(self, edge_index: Tensor, batch: Tensor | None, nodes: int) -> bool:
        return nodes == len(self.order) and all(
            a is b if a is None or b is None else a.device == b.device and torch.equal(a, b)
            for a, b in ((edge_index, self.edge_index), (batch, self.batch))
        )


#: By settings, the last graph that any layer encoded, so that a stack of layers encodes it once.
_LATEST: "WeakValueDictionary[str, _Encoded]" = WeakValueDictionary()
