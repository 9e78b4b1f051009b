"""Node encoders such as ``Atom+LapPE+RWSE``: one for the features, and then positional ones."""

import warnings

from torch import nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.bridge import share_batch
from graphgps_dgtat.graphgym.encoders import positional
from graphgps_dgtat.graphgym.encoders.inputs import named_node_encoder
from graphgps_dgtat.graphgym.encoders.positional import APPENDING, BIAS, NAMES, SPECTRAL
from graphgps_dgtat.graphgym.parts import NodeEncoder
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.gps.encoder import FeatureEncoder
from graphgps_dgtat.nn.posenc import JoinedEncoder


def check(cfg: CfgNode) -> None:
    """Refuse a node encoder that is unknown, or whose encodings are off or cannot be built."""
    features, names = _parts(cfg)
    for name in names:
        positional.check(name, cfg)
    if len(spectral := [name for name in names if name in SPECTRAL]) > 1:
        raise InputError(f"dataset.node_encoder_name has {' and '.join(spectral)}: keep one.")
    if has_token(cfg) and names[-1] != BIAS:
        raise InputError(
            f"{names[-1]} has no row for the graph token. Set graphormer.use_graph_token False, or "
            f"put {BIAS} last in dataset.node_encoder_name."
        )
    if _feature_width(cfg) < (1 if features else 0):
        keys = " + ".join(f"posenc_{name}.dim_pe" for name in names if name in APPENDING)
        raise InputError(
            f"{keys} leaves no room for node features in the width {cfg.gnn.dim_inner}. "
            "Lower it, or make the model wider."
        )


def uses(cfg: CfgNode, name: str) -> bool:
    """Whether the node encoder has this positional one."""
    return name in _parts(cfg)[1]


def has_token(cfg: CfgNode) -> bool:
    return uses(cfg, BIAS) and cfg.graphormer.use_graph_token


def has_bias(cfg: CfgNode) -> bool:
    return uses(cfg, BIAS) and not cfg.posenc_GraphormerBias.node_degrees_only


def encodings(cfg: CfgNode) -> list[Encoding]:
    """The encodings that the node encoder reads; one that is merely enabled is not computed."""
    return [encoding for name in _parts(cfg)[1] for encoding in positional.encodings(name, cfg)]


def node_encoder(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    """The encoder ``A``, ``A+B``, ``A+B+C`` or ``B``: A for the features, the others positional."""
    (features, names), width = _parts(cfg), _feature_width(cfg)
    if features is None:
        return _alone(names[0], cfg, dataset, width)
    first, rest = named_node_encoder(features, cfg, dataset, width), []
    for name in names:
        rest.append(positional.build(name, cfg, dataset, width))
        width += _columns(name, cfg)
    return JoinedEncoder(first, rest) if rest else first


def is_composed(name: str) -> bool:
    """Whether a node encoder's name has a positional encoder in it."""
    return any(part in NAMES for part in name.split("+"))


class Composed(NodeEncoder):
    """Whatever ``dataset.node_encoder_name`` composes, for a network in GraphGym's form."""

    encoder: FeatureEncoder
    wrapper = "encoder.node_encoder."
    encodings, check = staticmethod(encodings), staticmethod(check)

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        encoder = FeatureEncoder(node_encoder(cfg, dataset))
        encoder.freeze_unused(edges=False)
        share_batch(encoder)
        return encoder

    def forward(self, batch: Data) -> Data:
        (x, _), layout = self.encoder(batch), self.encoder.layout(batch)
        return batch.update({"x": x, "edge_index": layout.edge_index, "batch": layout.batch})


def _alone(name: str, cfg: CfgNode, dataset: Dataset, width: int) -> nn.Module:
    """A positional encoder by itself, for features that get at most a linear map."""
    columns = dataset.graphs[0].x.size(1)
    if name not in APPENDING:
        if columns != width and (columns or name != BIAS):
            raise InputError(
                f"{name} alone needs {width} node features, and {dataset.name} has {columns}. "
                f"Set dataset.node_encoder_name LinearNode+{name}."
            )
        return positional.build(name, cfg, dataset, width)
    if width == 0 and columns:
        raise InputError(
            f"posenc_{name}.dim_pe fills the whole width and leaves no room for the node "
            f"features of {dataset.name}. Lower it, or make the model wider."
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Initializing zero-element")  # no features: a bias alone
        linear = FeatureLinear(columns, width) if width else None
    return positional.build(name, cfg, dataset, width, linear)


def _parts(cfg: CfgNode) -> tuple[str | None, list[str]]:
    """The names of the features' encoder, if there is one, and of the positional ones."""
    if not cfg.dataset.node_encoder:
        return None, []
    name = cfg.dataset.node_encoder_name
    first, *rest = name.split("+")
    whole = registry.lookup("node_encoder", name)
    if whole not in (None, Composed) and not registry.is_upstream(whole):
        return name, []
    if first in NAMES and not rest:
        return None, [first]
    distinct = len(set(rest) & set(NAMES)) == len(rest)
    if first not in NAMES and registry.lookup("node_encoder", first) and rest and distinct:
        return first, rest
    if whole not in (None, Composed):
        return name, []
    raise InputError(
        f"dataset.node_encoder_name {name} is not supported. Use one of "
        f"{', '.join(registry.names('node_encoder'))}, alone or followed by any of "
        f"+{', +'.join(NAMES)}; or one of those alone."
    )


def _columns(name: str, cfg: CfgNode) -> int:
    return cfg[f"posenc_{name}"].dim_pe if name in APPENDING else 0


def _feature_width(cfg: CfgNode) -> int:
    return cfg.gnn.dim_inner - sum(_columns(name, cfg) for name in _parts(cfg)[1])
