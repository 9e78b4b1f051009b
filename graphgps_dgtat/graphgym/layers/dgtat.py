"""DGTAT's layer in GraphGym's form, and a layer in GraphGym's form inside DGTAT.

Either way s, p, e and the virtual nodes go from layer to layer as ``batch.dgtat_state``.
"""

from functools import partial
from typing import Any

from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg as global_cfg
from torch_geometric.graphgym.models.layer import LayerConfig
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, registry
from graphgps_dgtat.graphgym.bridge import Wrapper, build_layer
from graphgps_dgtat.graphgym.global_config import current_config, current_dataset
from graphgps_dgtat.graphgym.networks.options import block_options
from graphgps_dgtat.nn.block import Block, BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.state import State, start_state
from graphgps_dgtat.nn.features import FeatureLinear


class Layer(dgtat.DGTATPart):
    """``gnn.layer_type: dgtat``: the triple attention; GraphGym adds the norm and activation.

    GraphGym tells no layer its depth, so these count themselves in ``cfg.share`` as they are built:
    every ``gnn.layers_mp`` of them are one stack.
    """

    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__()
        cfg, dataset = current_config(), current_dataset()
        built, layers, edges = global_cfg.share.get("dgtat_layers") or (
            (0, max(cfg.gnn.layers_mp, 1), _edge_width(cfg, dataset))
        )
        global_cfg.share.dgtat_layers = ((built + 1) % layers, layers, edges)
        dim_in, dim = layer_config.dim_in, layer_config.dim_out
        self.widen = nn.Identity() if dim_in == dim else FeatureLinear(dim_in, dim)
        self._attention_at = partial(
            TripleAttention,
            dim,
            dgtat.sizes(cfg),
            attention=dgtat.attention_options(cfg),
            block=block_options(cfg),
            edge_features=edges,
            num_nodes=dataset.graphs[0].num_nodes if dataset.transductive else None,
        )
        self.attention = self._attention_at(depth=built + 1, last=built + 1 == layers)
        #: Whether it leaves no state for the next layer, as in release 0.1.
        self.alone = False

    @staticmethod
    def check(cfg: CfgNode) -> None:
        dgtat.attention_options(cfg)
        if cfg.gnn.dim_inner % cfg.gt.n_heads:
            raise InputError(
                f"gt.n_heads {cfg.gt.n_heads} must divide gnn.dim_inner {cfg.gnn.dim_inner}, "
                "the width of DGTAT's layers. Change one of the two."
            )

    def forward(self, batch: Data) -> Data:
        attention = self.attention
        if attention.depth > 1 and "dgtat_state" in batch:
            state = batch.dgtat_state
        elif attention.edge_features:
            state = attention.start(batch, batch.edge_attr.view(-1, attention.edge_features))
        else:
            state = attention.start(batch)
        batch.x, state = attention(self.widen(batch.x), state)
        if not self.alone:
            batch.dgtat_state = state
        return batch

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        """In release 0.1 each layer was a first and a last one. Given such weights, it is again."""
        own = f"{prefix}attention."
        given = {name: value.shape for name, value in state_dict.items() if name.startswith(own)}

        def fits(attention: nn.Module) -> bool:
            return given == {name: w.shape for name, w in attention.state_dict(prefix=own).items()}

        if not fits(self.attention) and fits(alone := self._attention_at(depth=1, last=True)):
            self.attention = alone.to(self.attention.attribute.weight).train(self.training)
            self.alone = True
        super()._load_from_state_dict(state_dict, prefix, *args)


registry.register_ours("layer", {"dgtat": Layer})


def _edge_width(cfg: CfgNode, dataset: Dataset) -> int:
    """That of the encoded edge features; without an encoder, of those that are numbers."""
    if cfg.dataset.edge_encoder:
        return cfg.gnn.dim_inner
    graph = dataset.graphs[0]
    numbers = graph.edge_attr is not None and graph.edge_attr.is_floating_point()
    return graph.num_edge_features if numbers else 0


def latest_state(batch: Data, cfg: CfgNode) -> State:
    """What the last DGTAT layer left on the batch; after other layers, the graph's own."""
    if "dgtat_state" in batch:
        return batch.dgtat_state
    return start_state(batch, dgtat.sizes(cfg), dgtat.attention_options(cfg), self_loops=False)


class BatchLayer(Wrapper):
    """A registered layer in the place of the attention, inside DGTAT's ``Block``.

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
        global_cfg.share.dgtat_layers = (depth - 1, cfg.gt.layers, edge_features)
        super().__init__(build_layer(entry, cfg, dataset, dim, edge_features))
        self.block, self.settings = Block(dim, block, depth), cfg

    def start(self, data: Data, edge_features: Tensor | None = None) -> State:
        if edge_features is not None:
            self.batch.edge_attr = edge_features
        return latest_state(self.batch, self.settings)

    def forward(self, x: Tensor, state: State, initial: Tensor) -> tuple[Tensor, State]:
        own = self.block.dropout(x)
        batch = self.call(x=own)
        return self.block(batch.x, x=x, own=own, initial=initial), batch.get("dgtat_state", state)
