"""The ``dgtat.block`` keys, which DGTAT and the baselines share."""

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.graphgym import functions
from graphgps_dgtat.graphgym.encoders.inputs import EMBEDDINGS
from graphgps_dgtat.nn.activations import ACTIVATIONS
from graphgps_dgtat.nn.block import BlockOptions, choices_of

_DEFAULT, _CHOICES = BlockOptions(), choices_of(BlockOptions)


def _key(name: str, text: str, maximum: float | None = None) -> tuple[str, Key]:
    default = getattr(_DEFAULT, name)
    numeric = default is None or type(default) in (int, float)
    return f"dgtat.block.{name}", Key(
        default,
        text,
        choices=_CHOICES.get(name),
        minimum=0 if numeric else None,
        maximum=maximum,
        kind=float if default is None else None,
    )


KEYS: dict[str, Key] = dict(
    [
        _key("input_dropout", "Dropout on features that are numbers. Not set: `gt.dropout`.", 1),
        _key("output_dropout", "Dropout before the head; follows gt.dropout if not set.", 1),
        _key("self_loops", "Count each node among its own neighbours."),
        _key("root_weight", "Add a separate linear map of the node's own state."),
        _key("scaling", "Keep the weighted mean, or scale it by degrees as GCN does."),
        _key("transform", "A linear map of the values, GCNII's identity mapping, or no weights."),
        _key("identity_lambda", "GCNII's λ, for the identity mapping."),
        _key("residual", "Add the layer's input (previous) or mix in the first embedding."),
        _key("initial_share", "GCNII's α, for the initial residual.", 1),
        _key("norm", "Normalisation of node states in each layer."),
        _key("act", "Activation after the first embedding and in each layer, as in `gnn.act`."),
        _key("feed_forward", "Give each layer a Transformer's feed-forward network."),
        _key("readout", "Use the last layer, the mean of all depths, or FSGNN's gates."),
        _key("diffusion", "Steps of GRAND's fixed propagation of the first embedding.", 1000),
        _key("input_norm", "Diffuse the features themselves, as dense rows, then apply BatchNorm."),
        _key("output_norm", "BatchNorm before the head's dropout."),
    ]
)


def ignored_act(cfg: CfgNode) -> list[str]:
    """An activation of the user's own is also taken from ``gnn.act``, where GraphGym names it."""
    return ["gnn.act"] if cfg.gnn.act in ACTIVATIONS else []


def ignored_keys(cfg: CfgNode) -> list[str]:
    """That key, and the dropout of features where they are category ids."""
    ids = cfg.dataset.node_encoder and cfg.dataset.node_encoder_name in EMBEDDINGS
    dropouts = ["dgtat.block.input_dropout", "dgtat.graphormer.input_dropout"]
    return ignored_act(cfg) + (dropouts if ids else [])


def block_options(cfg: CfgNode) -> BlockOptions:
    key = "dgtat.block.act" if ignored_act(cfg) else "gnn.act"
    values = {**cfg.dgtat.block, "act": functions.act(cfg, key)}
    return BlockOptions(dropout=cfg.gt.dropout, **values)
