"""DGTAT's encoders, layer and head in GraphGym's form, and a layer in that form inside DGTAT.

Either way s, p, e and the virtual nodes go from layer to layer as ``batch.dgtat_state``.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.graphgym.models import gnn
from torch_geometric.graphgym.models.layer import LayerConfig
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, registry
from graphgps_dgtat.graphgym.functions import block_options
from graphgps_dgtat.graphgym.global_config import current_config, current_dataset
from graphgps_dgtat.graphgym.parts import Part, Wrapper, build_layer, split_rows
from graphgps_dgtat.nn.block import Block, BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.ends import GraphHead, Stem
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.state import State, start_state
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.features import FeatureLinear


class DGTATPart(Part):
    """A registered module that reads DGTAT's encodings. Some of its weights must start at zero."""

    keeps_weights = True
    encodings = staticmethod(dgtat.encodings)

    @staticmethod
    def check(cfg: CfgNode) -> None:
        dgtat.attention_options(cfg)


class DGTATNodeEncoder(DGTATPart):
    """``dataset.node_encoder_name: dgtat``: a linear map of x ‖ Laplacian eigenvectors."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.stem = self.plain(current_config(), current_dataset(), dim)

    @staticmethod
    def plain(cfg: CfgNode, dataset: Dataset, dim: int) -> Stem:
        dropout = block_options(cfg).feature_dropout
        features = FeatureLinear(dataset.graphs[0].x.size(1), dim, dropout=dropout)
        return Stem(features, dgtat.sizes(cfg).eigenvectors, dim, cfg.dgtat.sign_flip)

    def forward(self, batch: Data) -> Data:
        batch.x = self.stem(batch.x, batch.dgtat_lap)
        return batch


class DGTATEdgeEncoder(DGTATPart):
    """``dataset.edge_encoder_name: dgtat``: a linear map of an edge's features, if any, ‖ RRWP."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        own = current_dataset().graphs[0].num_edge_features
        self.map = FeatureLinear(own + dgtat.sizes(current_config()).walk_length, dim)

    def forward(self, batch: Data) -> Data:
        batch.edge_attr = self.map(torch.column_stack([edge_input(batch), batch.dgtat_rrwp]))
        return batch


class Layer(DGTATPart):
    """``gnn.layer_type: dgtat``: the triple attention; GraphGym adds the norm and activation.

    GraphGym tells no layer its depth, so this one is built to work at any. ``number_layers`` then
    leaves it only the weights that its depth uses.
    """

    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__()
        cfg, dataset = current_config(), current_dataset()
        dim_in, dim = layer_config.dim_in, layer_config.dim_out
        self.widen = nn.Identity() if dim_in == dim else FeatureLinear(dim_in, dim)
        self.standalone, self.stack_size = cfg.dgtat.standalone_layers, max(cfg.gnn.layers_mp, 1)
        self.numbered = self.standalone
        self._new_attention = partial(
            TripleAttention,
            dim,
            dgtat.sizes(cfg),
            attention=dgtat.attention_options(cfg),
            block=block_options(cfg),
            edge_features=_edge_width(cfg, dataset),
            num_nodes=dataset.graphs[0].num_nodes if dataset.transductive else None,
        )
        self.attention = self._new_attention(last=True if self.standalone else None)

    def number(self, depth: int, last: bool, **arguments: Any) -> None:
        """Build the attention for its depth. Do it once, before there is an optimiser."""
        if not self.numbered:
            self.attention = self._new_attention(depth=depth, last=last, **arguments)
            self.numbered = True

    @staticmethod
    def check(cfg: CfgNode) -> None:
        dgtat.attention_options(cfg)
        if cfg.gnn.dim_inner % cfg.gt.n_heads:
            raise InputError(
                f"gt.n_heads {cfg.gt.n_heads} must divide gnn.dim_inner {cfg.gnn.dim_inner}, "
                "the width of DGTAT's layers. Change one of the two."
            )

    def forward(self, batch: Data) -> Data:
        attention, x = self.attention, self.widen(batch.x)
        if "dgtat_state" in batch and not (self.numbered and attention.depth == 1):
            state = batch.dgtat_state
        elif attention.edge_features:
            state = attention.start(batch, batch.edge_attr.view(-1, attention.edge_features))
        else:
            state = attention.start(batch)
        if "dgtat_graph" in batch:  # a mini-batch: the nodes that are no target keep their rows
            targets, state = attention(x[: len(state.structure)], state)
            batch.x = torch.cat([targets, x[len(targets) :]])
        else:
            batch.x, state = attention(x, state)
        if not self.standalone:
            batch.dgtat_state = state
        return batch


def number_layers(network: nn.Module) -> None:
    """Tell the ``Layer``s of a new network their depths; every ``gnn.layers_mp`` are one stack."""
    for index, layer in enumerate(_layers(network)):
        depth = index % layer.stack_size + 1
        layer.number(depth, last=depth == layer.stack_size)


def _layers(network: nn.Module) -> list[Layer]:
    return [module for module in network.modules() if isinstance(module, Layer)]


class GNN(gnn.GNN):
    """GraphGym's own ``gnn``, which also numbers any DGTAT layers, in whichever project it is."""

    def __init__(self, dim_in: int, dim_out: int, **kwargs: Any) -> None:
        super().__init__(dim_in, dim_out, **kwargs)
        number_layers(self)


class DGTATHead(DGTATPart):
    """A linear map for nodes; for graphs, the virtual nodes or a pooling, and a perceptron."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.settings = current_config()
        self.head = self.plain(self.settings, current_dataset(dim_out=dim_out), dim_in)

    @staticmethod
    def plain(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        if dataset.level != "graph":
            return nn.Linear(dim, dataset.outputs)
        options = dgtat.attention_options(cfg)
        return GraphHead(dim, dataset.outputs, dgtat.pooling(cfg), dgtat.sizes(cfg), options)

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        if isinstance(self.head, GraphHead):
            return self.head(batch.x, latest_state(batch, self.settings)), batch.y
        return split_rows(self.head(batch.x), batch)


registry.register_ours("node_encoder", {"dgtat": DGTATNodeEncoder})
registry.register_ours("edge_encoder", {"dgtat": DGTATEdgeEncoder})
registry.register_ours("head", {"dgtat": DGTATHead})
registry.register_ours("layer", {"dgtat": Layer})
if registry.table("network")["gnn"] is gnn.GNN:
    registry.table("network")["gnn"] = GNN


def _edge_width(cfg: CfgNode, dataset: Dataset) -> int:
    """That of the encoded edge features; without an encoder, of those that are numbers."""
    if cfg.dataset.edge_encoder:
        return cfg.gnn.dim_inner
    graph = dataset.graphs[0]
    numbers = graph.edge_attr is not None and graph.edge_attr.is_floating_point()
    return graph.num_edge_features if numbers and not cfg.dgtat.standalone_layers else 0


def latest_state(batch: Data, cfg: CfgNode) -> State:
    """What the last DGTAT layer left on the batch; after other layers, the graph's own."""
    if "dgtat_state" in batch:
        return batch.dgtat_state
    return start_state(batch, dgtat.sizes(cfg), dgtat.attention_options(cfg), self_loops=False)


class BatchLayer(Wrapper):
    """A registered layer instead of the attention, inside DGTAT's ``Block``.

    From ``dim`` on, its arguments are those of ``DGTATLayer``.
    """

    def __init__(
        self,
        entry: Any,
        cfg: CfgNode,
        dataset: Dataset,
        dim: int,
        sizes: Sizes,
        *,
        block: BlockOptions,
        depth: int,
        edge_features: int,
        **_: bool | int | AttentionOptions | None,
    ) -> None:
        super().__init__(build_layer(entry, cfg, dataset, dim, edge_features))
        for layer in _layers(self.module):
            layer.number(depth, depth == cfg.gt.layers, edge_features=edge_features)
        self.block, self.settings = Block(dim, block, depth), cfg

    def start(self, data: Data, edge_features: Tensor | None = None) -> State:
        if edge_features is not None:
            self.batch.edge_attr = edge_features
        return latest_state(self.batch, self.settings)

    def forward(self, x: Tensor, state: State, initial: Tensor) -> tuple[Tensor, State]:
        own = self.block.dropout(x)
        batch = self.call(x=own)
        return self.block(batch.x, x=x, own=own, initial=initial), batch.get("dgtat_state", state)
