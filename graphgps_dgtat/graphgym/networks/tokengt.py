"""TokenGT's config keys, and how the runner builds and feeds it."""

import math
from pathlib import Path

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key, fraction
from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.laplacian import AddLaplacianVectors
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.encoders.inputs import check_encoders, edge_encoder, node_encoder
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.networks.baselines import transformer_shape
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.tokengt import TokenGT
from graphgps_dgtat.nn.tokens import NodeIdentifiers
from graphgps_dgtat.training.checkpoints import put_weights, read_checkpoint

_KEYS = {
    "identifiers": Key(
        "laplacian",
        "TokenGT's node identifiers: eigenvectors, orthogonal random features, or none.",
        choices=("laplacian", "orf", "none"),
    ),
    "dim_identifiers": Key(
        None, "Their width. Not set: 16 for `laplacian`, 64 for `orf`.", minimum=1, kind=int
    ),
    "skip_trivial": Key(False, "Leave out the eigenvectors that only mark a component."),
    "identifier_dropout": fraction(0.0, "Dropout on eigenvector entries."),
    "attention": Key("softmax", "TokenGT's attention.", choices=("softmax", "performer")),
    "redraw_every": Key(100, "Steps between draws of Performer's features; 0 is never.", minimum=0),
    "dim_feed_forward": Key(
        None, "TokenGT's feed-forward width. Not set: `gt.dim_hidden`.", minimum=1, kind=int
    ),
    "activation_dropout": fraction(0.0, "Dropout in the feed-forward network."),
    "stochastic_depth": fraction(0.0, "Chance that a graph skips a branch of the last layer."),
    "null_token": Key(False, "Add a learned `[null]` token to every graph."),
    "matched_start": Key(False, "Start with heads that match identifiers; not in the paper."),
    "start_from": Key("", "A TokenGT checkpoint to fine-tune, with either kind of attention."),
}
KEYS = flatten(_KEYS, "dgtat.tokengt.")


def _dim_identifiers(own: CfgNode) -> int:
    return own.dim_identifiers or (16 if own.identifiers == "laplacian" else 64)


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    own, dim = cfg.dgtat.tokengt, cfg.gt.dim_hidden
    shape = transformer_shape(cfg, own.dim_feed_forward or dim, own.activation_dropout)
    identifiers = None
    if own.identifiers != "none":
        identifiers = NodeIdentifiers(
            own.identifiers, _dim_identifiers(own), own.identifier_dropout
        )
    model = TokenGT(
        node_encoder(cfg, dataset, dim),
        dataset.outputs,
        shape,
        level="graph" if dataset.level == "graph" else "node",
        identifiers=identifiers,
        edge_encoder=edge_encoder(cfg, dataset, dim),
        attention=own.attention,
        redraw_every=own.redraw_every,
        stochastic_depth=own.stochastic_depth,
        null_token=own.null_token,
    )
    if own.matched_start:
        model.start_matched()
    if own.start_from:
        _start_from(model, Path(own.start_from).expanduser())
    return model


def _start_from(model: TokenGT, path: Path) -> None:
    """Take all but Performer's random features, which only one of the two models may have."""
    if not path.is_file():
        raise InputError(
            f"dgtat.tokengt.start_from names {path}, which is not a file. Train the model to be "
            'fine-tuned first and give its <seed>/ckpt/best.ckpt, or set the key to "".'
        )
    saved = read_checkpoint(path)["model_state"]
    weights = {name: value for name, value in saved.items() if ".performer." not in name}
    weights |= {name: value for name, value in model.state_dict().items() if ".performer." in name}
    put_weights(model, weights, path)


def _encodings(cfg: CfgNode) -> list[Encoding]:
    own = cfg.dgtat.tokengt
    if own.identifiers != "laplacian":
        return []
    return [AddLaplacianVectors(_dim_identifiers(own), own.skip_trivial)]


def _check(cfg: CfgNode) -> None:
    check_heads(cfg)
    check_encoders(cfg)
    if cfg.dgtat.tokengt.attention == "performer" and cfg.gt.attn_dropout:
        raise InputError(
            "Performer attention never forms the weights that gt.attn_dropout would drop. "
            "Set gt.attn_dropout 0, or dgtat.tokengt.attention softmax."
        )


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    own, step = cfg.dgtat.tokengt, footprint.Step.of(cfg, dataset)
    length = 2 + step.most_nodes + step.most_edges
    tokens, slots = step.nodes + step.edges, step.graphs * length
    total = footprint.transformer(cfg, tokens, slots, own.dim_feed_forward or cfg.gt.dim_hidden)
    if own.attention == "performer":
        width = cfg.gt.dim_hidden / cfg.gt.n_heads
        return total + footprint.states(cfg, slots, 3 + 4 * math.log(width + 1))
    if cfg.gt.attn_dropout:
        return total + footprint.attention_weights(cfg, step.graphs, length)
    return total


MODELS = {"dgtat_tokengt": ModelSpec(_build, _encodings, _check, _memory, sparse_features=True)}
