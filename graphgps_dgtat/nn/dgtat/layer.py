"""The triple attention with its residual, norm and activation."""

from typing import Any

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.block import Block
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import Sizes
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.rows import by_rows


class DGTATLayer(nn.Module):
    """``TripleAttention`` inside a ``Block``; it takes the same arguments.

    Example::

        first, second = DGTATLayer(64), DGTATLayer(64)
        x, state = first(x, first.start(data))
        x, state = second(x, state)
    """

    def __init__(self, dim: int, k: int | Sizes = 3, **arguments: Any) -> None:
        super().__init__()
        self.attention = TripleAttention(dim, k, **arguments)
        self.block = Block(dim, self.attention.block_options, self.attention.depth)

    def start(self, data: Data, edge_features: Tensor | None = None) -> State:
        """The state to give to the first layer."""
        return self.attention.start(data, edge_features)

    def forward(
        self, x: Tensor, state: State, initial: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """``initial`` is the network's first embedding, for ``residual="initial"``."""
        own = self.block.dropout(x)
        message, state = self.attention(own, state)

        def block(message: Tensor, x: Tensor, own: Tensor, initial: Tensor) -> Tensor:
            return self.block(message, x=x, own=own, initial=initial)

        tables = message, x, own, x if initial is None else initial
        return by_rows(self, block, tables, out=message), state
