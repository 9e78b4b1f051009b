"""GraphGPS: layers of message passing beside global attention (Rampášek et al., 2022)."""

from typing import NamedTuple

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.gps.bigbird import BigBird
from graphgps_dgtat.nn.gps.encoder import FeatureEncoder
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.skeleton import Skeleton, Step


class GPSStack(nn.ModuleList):
    """Layers of GPS, SAN, Graphormer or ``custom_gnn`` in a row, any of which may hold ``dgtat``.

    DGTAT's state starts at its first layer, from the edge features as they are there. It goes from
    each such layer to the next, past the others.

    Shapes:
        x [N, dim], e [E, dim] or None, and the graph they belong to -> [N, dim]
    """

    def forward(
        self, x: Tensor, e: Tensor | None, data: Data, layout: Layout | None = None
    ) -> Tensor:
        layout, state = layout or Layout.of(data.edge_index, data.batch, len(x)), None
        for layer in self:
            if hasattr(layer, "dgtat"):
                x, e, state = layer(x, e, layout, state or self._start(data, e))
            else:
                x, e = layer(x, e, layout)
        return x

    def _start(self, data: Data, e: Tensor | None) -> State:
        # The state must have room for virtual nodes if any layer has them.
        attentions = [part for part in self.modules() if isinstance(part, TripleAttention)]
        return max(attentions, key=lambda one: one.options.virtual_nodes).start(data, e)


class BigBirdStack(BigBird):
    """BigBird's layers, called as a ``GPSStack`` is. They know nothing of edges."""

    def forward(  # type: ignore[override]
        self, x: Tensor, e: Tensor | None, data: Data, layout: Layout
    ) -> Tensor:
        return super().forward(x, layout.padding)


class _Inputs(NamedTuple):
    e: Tensor | None
    data: Data
    layout: Layout


class GPS(Skeleton[_Inputs]):
    """Encoders, optional dense layers, a stack of layers and a head.

    SAN, Graphormer, BigBird and ``custom_gnn`` are this network too, around other layers.

    Args:
        stack_name: the attribute that holds ``layers``, which their checkpoints differ in.
    """

    def __init__(
        self,
        encoder: FeatureEncoder,
        layers: nn.Module,
        head: nn.Module,
        pre_mp: nn.Module | None = None,
        stack_name: str = "layers",
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.pre_mp = pre_mp or nn.Identity()
        self.stack_name = stack_name
        self.add_module(stack_name, layers)
        self.post_mp = head

    def start(self, data: Data) -> tuple[Tensor, _Inputs]:
        (x, e), layout = self.encoder(data), self.encoder.layout(data)
        return self.pre_mp(x).to_dense(), _Inputs(e, data, layout)

    def steps(self) -> list[Step[_Inputs]]:
        """The stack is one step, as a GraphGPS checkout also calls it whole."""
        stack = self.get_submodule(self.stack_name)
        return [lambda x, inputs, _: (stack(x, *inputs), inputs)]

    def predict(self, states: list[Tensor], state: _Inputs) -> Tensor:
        return self.post_mp(states[-1], state.layout.batch, getattr(state.data, "num_graphs", 1))
