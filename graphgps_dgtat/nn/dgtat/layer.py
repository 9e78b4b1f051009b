"""The triple attention with its residual, norm and activation."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.block import Block, BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.senders import Rows
from graphgps_dgtat.nn.dgtat.state import State

_ROWS = 1 << 16


class DGTATLayer(nn.Module):
    """``TripleAttention`` inside a ``Block``; it takes the same arguments.

    Example::

        first, second = DGTATLayer(64), DGTATLayer(64)
        x, state = first(x, first.start(data))
        x, state = second(x, state)
    """

    def __init__(
        self,
        dim: int,
        k: int | Sizes = 3,
        *,
        attention: AttentionOptions | None = None,
        block: BlockOptions | None = None,
        depth: int | None = None,
        last: bool | None = None,
        edge_features: int = 0,
        num_nodes: int | None = None,
    ) -> None:
        super().__init__()
        self.attention = TripleAttention(
            dim,
            k,
            attention=attention,
            block=block,
            depth=depth,
            last=last,
            edge_features=edge_features,
            num_nodes=num_nodes,
        )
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
        first = x if initial is None else initial

        def block(rows: Rows) -> Tensor:
            m, old, dropped, start = (rows.of(table) for table in (message, x, own, first))
            return self.block(m, x=old, own=dropped, initial=start)

        at_once = self.training or torch.is_grad_enabled() or torch.compiler.is_compiling()
        if at_once or len(message) <= _ROWS:
            return block(Rows(0, len(message))), state
        for at in range(0, len(message), _ROWS):  # in place: a large graph has no room for more
            rows = Rows(at, min(at + _ROWS, len(message)))
            message[at : rows.stop] = block(rows)
        return message, state
