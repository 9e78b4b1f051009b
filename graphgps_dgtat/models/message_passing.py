"""The network of the baselines that differ only in their message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.block import Block, BlockOptions
from graphgps_dgtat.nn.diffusion import Diffusion
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.heads import PoolFunction, SANHead
from graphgps_dgtat.nn.readout import LayerReadout
from graphgps_dgtat.nn.skeleton import Skeleton, Step
from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.graph.batches import graph_ids
from graphgps_dgtat.ops.graph.neighbors import Neighbors, neighbors_of


@dataclass(frozen=True, kw_only=True)
class NetworkShape:
    """What every ``MessagePassingNetwork`` is built from."""

    layers: int
    dim: int
    dim_out: int
    block: BlockOptions = field(default_factory=BlockOptions)
    #: ``add``, ``mean``, ``max`` or a function for one row per graph; None for one row per node.
    pooling: str | PoolFunction | None = None


class _State(NamedTuple):
    data: Data
    neighbors: Neighbors
    edges: Tensor | None


class MessagePassingNetwork(Skeleton[_State]):
    """An embedding, one ``Block`` per message, a readout over depths, and a head.

    The head is a linear map for nodes; for graphs it is pooling and a small MLP.

    Args:
        encoder: x -> [N, dim].
        messages: one for each layer; (x [N, dim], ``Neighbors``, e) -> (message [N, dim], next e),
            where e is [P, dim], or None without an edge encoder.
        edge_encoder: edge_attr -> [E, dim].
    """

    def __init__(
        self,
        encoder: nn.Module,
        shape: NetworkShape,
        messages: Sequence[nn.Module],
        edge_encoder: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.shape, self.encoder, self.edge_encoder = shape, encoder, edge_encoder
        self.diffusion, self.act = Diffusion(encoder, shape.block), shape.block.activation()
        self.messages = nn.ModuleList(messages)
        self.blocks = nn.ModuleList(
            Block(shape.dim, shape.block, depth) for depth in range(1, shape.layers + 1)
        )
        self.readout = LayerReadout(shape.dim, shape.layers, shape.block)
        self.head = (
            nn.Linear(self.readout.dim_out, shape.dim_out)
            if shape.pooling is None
            else SANHead(self.readout.dim_out, shape.dim_out, shape.pooling, "relu")
        )

    def first_embedding(self, data: Data) -> Tensor:
        return self.act(self.diffusion(self.encoder, data))

    def start(self, data: Data) -> tuple[Tensor, _State]:
        options = self.shape.block
        symmetric = options.scaling == "symmetric"
        neighbors = neighbors_of(data, self_loops=options.self_loops, symmetric=symmetric)
        edges = None
        if self.edge_encoder is not None:
            edges = neighbors.of_edges(self.edge_encoder(edge_input(data)))
        return self.first_embedding(data), _State(data, neighbors, edges)

    def steps(self) -> Iterator[Step[_State]]:
        return (partial(self._layer, depth) for depth in range(len(self.blocks)))

    def _layer(self, depth: int, x: Tensor, state: _State, first: Tensor) -> tuple[Tensor, _State]:
        own = dropout(x, self.shape.block.dropout, self.training)
        message, edges = self.messages[depth](own, state.neighbors, state.edges)
        return self.blocks[depth](message, x=x, own=own, initial=first), state._replace(edges=edges)

    def predict(self, states: list[Tensor], state: _State) -> Tensor:
        x = self.readout(states)
        return self.head(x) if self.shape.pooling is None else self.head(x, *graph_ids(state.data))
