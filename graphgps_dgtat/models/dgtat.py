"""The whole DGTAT network."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.ends import GraphHead, LazyFeatureLinear, Pooling, Stem
from graphgps_dgtat.nn.dgtat.layer import DGTATLayer
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.dgtat.whole_graph import WholeGraph
from graphgps_dgtat.nn.diffusion import Diffusion
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.readout import LayerReadout
from graphgps_dgtat.nn.rows import by_rows
from graphgps_dgtat.nn.skeleton import Skeleton, Step
from graphgps_dgtat.ops.pairs import eager_on_cpu

#: The defaults for nodes, where labels are often few. Without them the attention soon turns to each
#: node's own features, and learns the training nodes by heart.
NODE_ATTENTION = AttentionOptions(dropout=0.5, offset=-5.0)
NODE_BLOCK = BlockOptions(dropout=0.5, input_dropout=0.0, init="smoothing")


class DGTAT(Skeleton[State]):
    """A stem, DGTAT layers, a readout over depths and a head.

    It reads a ``Data`` or ``Batch`` that ``AddDGTATEncodings`` prepared with the same sizes, or
    a mini-batch that ``MiniBatchDGTAT`` drew from such a graph.

    Args:
        in_channels: the width of x, or -1 to take it from the first input.
        k: the paper's K, or each size apart.
        attention, block: given neither, a model for nodes takes ``NODE_ATTENTION`` and
            ``NODE_BLOCK``. Otherwise what is missing has its class's defaults, without dropout.
        pooling: predict for graphs and not for nodes.
        edge_features: the width of ``edge_attr``, or of the edge encoder's output; 0 ignores it.
        node_encoder: maps x to [N, hidden_channels], in place of a linear map; or a whole ``Stem``.
        edge_encoder: maps ``edge_attr`` to [E, edge_features].
        sign_flip: give eigenvectors random signs in training, as collections of graphs need.
        num_nodes: the graph's size, for ``position_update="full"`` alone.
        layer: makes each layer, from the arguments of ``DGTATLayer``.
        head: makes the head, from the width that it takes.
        only_read_rows: if ``data.dgtat_rows`` lists the nodes that the caller will read, the last
            layer attends for those alone wherever that is exact. The other outputs are then zero.

    Shapes: x [N, in_channels] -> [N, out_channels], or [graphs, out_channels] with ``pooling``
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        k: int | Sizes = 3,
        *,
        attention: AttentionOptions | None = None,
        block: BlockOptions | None = None,
        pooling: Pooling | None = None,
        edge_features: int = 0,
        node_encoder: nn.Module | None = None,
        edge_encoder: nn.Module | None = None,
        sign_flip: bool = False,
        num_nodes: int | None = None,
        layer: Callable[..., nn.Module] = DGTATLayer,
        head: Callable[[int], nn.Module] | None = None,
        only_read_rows: bool = False,
    ) -> None:
        super().__init__()
        dim, sizes = hidden_channels, Sizes.of(k)
        if not (attention or block or pooling):
            attention, block = NODE_ATTENTION, NODE_BLOCK
        attention, block = attention or AttentionOptions(), block or BlockOptions()
        self.hidden_channels, self.sizes = dim, sizes
        self.options, self.block_options, self.only_read_rows = attention, block, only_read_rows
        if num_layers < 1:
            raise InputError(f"DGTAT needs at least one layer, not {num_layers}")
        if pooling == "virtual" and block.readout == "gated":
            raise InputError("virtual pooling cannot follow the gated readout: change either")
        if node_encoder is None and in_channels == -1:
            node_encoder = LazyFeatureLinear(dim, block.feature_dropout)
        elif node_encoder is None:
            node_encoder = FeatureLinear(in_channels, dim, dropout=block.feature_dropout)
        eigenvectors = sizes.eigenvectors if attention.position else 0
        if not isinstance(node_encoder, Stem):
            node_encoder = Stem(node_encoder, eigenvectors, dim, sign_flip)
        self.stem = node_encoder
        self.diffusion, self.act = Diffusion(self.stem.features, block), block.activation()
        if block.input_norm and isinstance(self.stem.features, LazyFeatureLinear):
            self.diffusion.norm = nn.LazyBatchNorm1d()  # type: ignore[assignment]
        self.edge_encoder, self.edge_features = edge_encoder, edge_features
        self.layers = nn.ModuleList(
            layer(
                dim,
                sizes,
                attention=attention,
                block=block,
                depth=depth,
                last=depth == num_layers,
                edge_features=edge_features,
                num_nodes=num_nodes,
            )
            for depth in range(1, num_layers + 1)
        )
        self.readout = LayerReadout(dim, num_layers, block)
        self.head: nn.Module
        if head is not None:
            self.head = head(self.readout.dim_out)
        elif pooling is None:
            self.head = nn.Linear(self.readout.dim_out, out_channels)
        else:
            self.head = GraphHead(self.readout.dim_out, out_channels, pooling, sizes, attention)
        if block.init == "smoothing":
            self._start_quietly()

    def start(self, data: Data) -> tuple[Tensor, State]:
        state = self.layers[0].start(data, self._edge_features(data))  # type: ignore[operator]
        wanted = self.only_read_rows and eager_on_cpu(state.structure) and "dgtat_rows" in data
        if wanted and self._ends_row_by_row(state):
            state = replace(state, output_rows=data.dgtat_rows)
        stem = partial(self.stem, laplacian=state.graph.laplacian)
        return self.act(self.diffusion(stem, data)), state

    def steps(self) -> Iterable[Step[State]]:
        return self.layers

    def predict(self, states: list[Tensor], state: State) -> Tensor:
        x = by_rows(self, lambda *rows: self.readout(rows), states, state.graph.num_outputs)
        out = self.head(x, state) if isinstance(self.head, GraphHead) else self.head(x)
        if (rows := state.output_rows) is None:
            return out
        return out * out.new_zeros(out.size(0), 1).index_fill_(0, rows, 1)

    def _start_quietly(self) -> None:
        """So that the first steps' signal is not lost in random biases and random logits."""
        if isinstance(features := self.stem.features, FeatureLinear):
            features.zero_bias = True
            features.reset_parameters()
        if type(self.head) is nn.Linear:
            self.head.weight.data /= 10
            nn.init.zeros_(self.head.bias)

    def _ends_row_by_row(self, state: State) -> bool:
        """Whether nothing after the last attention mixes nodes, as BatchNorm does in training."""
        last = self.layers[-1]
        if type(last) is not DGTATLayer or type(self.head) is not nn.Linear:
            return False
        if not isinstance(state.graph, WholeGraph):  # a mini-batch has only the rows that it needs
            return False
        parts = *last.block.modules(), self.readout.norm
        return not any(isinstance(part, nn.BatchNorm1d) and part.training for part in parts)

    def _edge_features(self, data: Data) -> Tensor | None:
        """The edges' own features as the first layer takes them, if it takes any."""
        if self.edge_encoder is not None:
            return self.edge_encoder(edge_input(data))
        if not self.edge_features:
            return None
        features = edge_input(data)
        return features[:, None] if features.dim() == 1 else features
