"""Node encoders such as ``Atom+LapPE+RWSE``: one for the features, then positional ones."""

import re
import warnings
from collections.abc import Sequence

from torch import nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key, fraction
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.gps import (
    EIGENVECTOR_NORMS,
    ELECTROSTATIC_COLUMNS,
    AddElectrostatic,
    AddHeatKernel,
    AddLapPE,
    AddRWSE,
)
from graphgps_dgtat.encodings.paths import AddPathTypes, AddShortestPaths
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.encoders.inputs import check_path_types, named_node_encoder
from graphgps_dgtat.graphgym.parts import NodeEncoder, share_batch
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.gps.encoder import FeatureEncoder
from graphgps_dgtat.nn.gps.equivstable import EquivStableEncoder
from graphgps_dgtat.nn.gps.graphormer import BiasEncoder, DegreeEncoder, GraphormerEncoder
from graphgps_dgtat.nn.posenc import GraphEncoder, JoinedEncoder, LaplacianEncoder, WalkEncoder
from graphgps_dgtat.nn.signnet import SignNetEncoder

#: The encoders that append columns, and their values of ``model``, whose case does not matter.
APPENDING = {
    "LapPE": ("DeepSet", "Transformer"),
    "SignNet": ("DeepSet", "MLP"),
    **dict.fromkeys(("RWSE", "HKdiagSE", "ElstaticSE"), ("Linear", "MLP")),
}
STABLE, BIAS = "EquivStableLapPE", "GraphormerBias"
NAMES = (*APPENDING, STABLE, BIAS)
SPECTRAL = ("LapPE", "SignNet", STABLE)
_LONGEST_WALK = 1024


def _keys_of(name: str) -> dict[str, Key]:
    keys = {"enable": Key(False, f"Must be on when the node encoder names {name}.")}
    if name not in ("SignNet", BIAS):
        keys["raw_norm_type"] = Key("none", "BatchNorm or none, applied to the raw encoding.")
    if name in APPENDING:
        keys["model"] = Key("none", f"The encoder: {' or '.join(APPENDING[name])}.")
        keys["dim_pe"] = Key(16, "Columns that it takes of the node width.", minimum=1)
        keys["layers"] = Key(3, "Depth of the encoder, unless it is Linear.", minimum=1)
    if name in ("LapPE", "SignNet"):
        keys["post_layers"] = Key(0, "Linear maps after the frequencies are joined.", minimum=0)
        keys["eigen.laplacian_norm"] = Key("sym", "The Laplacian: none, sym or rw.")
    if name in SPECTRAL:
        keys["eigen.eigvec_norm"] = Key("L2", "Each vector's scale.", tuple(EIGENVECTOR_NORMS))
        keys["eigen.max_freqs"] = Key(10, "Eigenpairs, the trivial one included.", minimum=1)
    if name in ("RWSE", "HKdiagSE"):
        text, kind = ("Lengths of the walks.", int) if name == "RWSE" else ("Times.", float)
        keys["kernel.times"] = Key([], text, minimum=0, maximum=_LONGEST_WALK, kind=kind)
        keys["kernel.times_func"] = Key("", "The same as `range(1,21)`; wins over `times`.")
    return {f"posenc_{name}.{key}": value for key, value in keys.items()}


KEYS = {
    **{key: value for name in NAMES for key, value in _keys_of(name).items()},
    "posenc_LapPE.n_heads": Key(4, "Heads of its Transformer.", minimum=1),
    "posenc_SignNet.phi_hidden_dim": Key(64, "Width inside φ and ρ.", minimum=1),
    "posenc_SignNet.phi_out_dim": Key(4, "Width of φ's output.", minimum=1),
    f"posenc_{BIAS}.node_degrees_only": Key(False, "Embed degrees, and make no attention bias."),
    f"posenc_{BIAS}.num_spatial_types": Key(None, "Distances told apart.", None, 1, 255, int),
    f"posenc_{BIAS}.num_in_degrees": Key(None, "In-degrees told apart.", minimum=1, kind=int),
    f"posenc_{BIAS}.num_out_degrees": Key(None, "Out-degrees told apart.", minimum=1, kind=int),
    "graphormer.num_heads": Key(4, "Heads of Graphormer, and of GraphormerBias.", minimum=1),
    "graphormer.use_graph_token": Key(True, "GraphormerBias puts a token before each graph."),
    "graphormer.input_dropout": fraction(0.0, "Dropout after GraphormerBias."),
}


def _check_one(name: str, cfg: CfgNode) -> None:
    """Refuse an encoder that is off, or cannot be built."""
    group, section = f"posenc_{name}", cfg[f"posenc_{name}"]
    if not section.enable:
        raise InputError(f"dataset.node_encoder_name has {name}: set {group}.enable True.")
    if name == BIAS:
        sizes = ["num_in_degrees", "num_out_degrees"]
        for key in sizes if section.node_degrees_only else [*sizes, "num_spatial_types"]:
            if section[key] is None:
                raise InputError(f"{name} needs the size of a table: set {group}.{key}.")
        return
    _require(f"{group}.raw_norm_type", section.raw_norm_type, ("none", "BatchNorm"))
    if name in APPENDING:
        _require(f"{group}.model", section.model, APPENDING[name])
    has_heads = name == "LapPE" and section.model.lower() == "transformer"
    if has_heads and section.dim_pe % section.n_heads:
        raise InputError(
            f"{group}.dim_pe {section.dim_pe} must be a multiple of "
            f"{group}.n_heads {section.n_heads}."
        )
    if name == "SignNet" and not section.post_layers:
        raise InputError(f"SignNet's ρ needs a layer: set {group}.post_layers to 1 or more.")
    _encodings_of(name, cfg)


def _encodings_of(name: str, cfg: CfgNode) -> list[Encoding]:
    """What the encoder reads."""
    section = cfg[f"posenc_{name}"]
    if name in SPECTRAL:
        group = f"posenc_{'LapPE' if name == STABLE else name}"  # as upstream, not its own
        laplacian = cfg[group].eigen.laplacian_norm
        _require(f"{group}.eigen.laplacian_norm", laplacian, ("none", "sym", "rw"))
        return [AddLapPE(section.eigen.max_freqs, laplacian.lower(), section.eigen.eigvec_norm)]
    if name == BIAS:
        kinds = [AddShortestPaths, *[AddPathTypes] * bool(cfg.dataset.edge_encoder_num_types)]
        return [] if section.node_degrees_only else [k(section.num_spatial_types) for k in kinds]
    if name == "ElstaticSE":
        return [AddElectrostatic()]
    return [(AddRWSE if name == "RWSE" else AddHeatKernel)(times(name, cfg))]


def _build_one(
    name: str, cfg: CfgNode, dataset: Dataset, dim: int, features: FeatureLinear | None = None
) -> GraphEncoder:
    """The encoder, for an x that is ``dim`` wide, or that ``features`` makes so."""
    section = cfg[f"posenc_{name}"]
    if name == BIAS:
        return _graphormer(cfg, dataset, dim)
    batch_norm = section.raw_norm_type.lower() == "batchnorm"
    if name == STABLE:
        return EquivStableEncoder(section.eigen.max_freqs, dim, batch_norm=batch_norm)
    model = section.model.lower()
    if name == "LapPE":
        return LaplacianEncoder(
            section.eigen.max_freqs,
            section.dim_pe,
            layers=section.layers,
            heads=section.n_heads if model == "transformer" else None,
            post_layers=section.post_layers,
            batch_norm=batch_norm,
            features=features,
        )
    if name == "SignNet":
        return SignNetEncoder(
            section.eigen.max_freqs,
            section.dim_pe,
            layers=section.layers,
            post_layers=section.post_layers,
            hidden=section.phi_hidden_dim,
            phi_out=section.phi_out_dim,
            summed=model == "deepset",
            features=features,
        )
    return WalkEncoder(
        ELECTROSTATIC_COLUMNS if name == "ElstaticSE" else len(times(name, cfg)),
        section.dim_pe,
        layers=section.layers if model == "mlp" else None,
        batch_norm=batch_norm,
        features=features,
        field={"RWSE": "gps_rwse", "HKdiagSE": "gps_heat", "ElstaticSE": "gps_electrostatic"}[name],
    )


def times(name: str, cfg: CfgNode) -> tuple[int, ...]:
    """Read ``times_func`` as a range or a list of whole numbers. GraphGPS runs it as code."""
    kernel = cfg[f"posenc_{name}"].kernel
    text = "".join(kernel.times_func.split())
    numbers = [int(number) for number in re.findall(r"\d{1,4}", text)]
    lengths: Sequence[int] = () if text else kernel.times
    if re.fullmatch(r"range\(\d{1,4}(,\d{1,4}(,[1-9]\d{0,3})?)?\)", text):
        lengths = range(*numbers)
    elif re.fullmatch(r"\[\d{1,4}(,\d{1,4})*\]", text):
        lengths = numbers
    if not lengths or max(lengths) > _LONGEST_WALK:
        raise InputError(
            f"posenc_{name}.kernel.times_func '{kernel.times_func}' gives no usable "
            f"{'walk lengths' if name == 'RWSE' else 'times'}. Write range(1,21), or list numbers "
            f"up to {_LONGEST_WALK} in posenc_{name}.kernel.times."
        )
    return tuple(lengths)


def _graphormer(cfg: CfgNode, dataset: Dataset, dim: int) -> GraphEncoder:
    sizes, section = cfg.posenc_GraphormerBias, cfg.graphormer
    types, token, bias = cfg.dataset.edge_encoder_num_types, section.use_graph_token, None
    if token and dataset.level != "graph":
        raise InputError(
            f"A graph token serves labels of graphs, and {dataset.name} has one for each "
            f"{dataset.level}. Set graphormer.use_graph_token False."
        )
    if not sizes.node_degrees_only:
        bias = BiasEncoder(section.num_heads, sizes.num_spatial_types, types, token)
        if types and dataset.graphs[0].edge_attr is not None:
            check_path_types(dataset, types)
        else:
            bias.ignore_edges()
    tables = sizes.num_in_degrees, sizes.num_out_degrees
    return GraphormerEncoder(DegreeEncoder(dim, *tables, section.input_dropout, token), bias)


def _require(key: str, value: str, choices: Sequence[str]) -> None:
    if value.lower() not in map(str.lower, choices):
        raise InputError(f"{key} {value} is not supported: use {', '.join(choices)}.")


def check(cfg: CfgNode) -> None:
    """Refuse a node encoder that is unknown, or whose encodings are off or cannot be built."""
    features, names = _parts(cfg)
    for name in names:
        _check_one(name, cfg)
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
    return [encoding for name in _parts(cfg)[1] for encoding in _encodings_of(name, cfg)]


def node_encoder(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    """The encoder ``A``, ``A+B``, ``A+B+C`` or ``B``: A for the features, the others positional."""
    (features, names), width = _parts(cfg), _feature_width(cfg)
    if features is None:
        return _alone(names[0], cfg, dataset, width)
    first, rest = named_node_encoder(features, cfg, dataset, width), []
    for name in names:
        rest.append(_build_one(name, cfg, dataset, width))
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
        return _build_one(name, cfg, dataset, width)
    if width == 0 and columns:
        raise InputError(
            f"posenc_{name}.dim_pe fills the whole width and leaves no room for the node "
            f"features of {dataset.name}. Lower it, or make the model wider."
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Initializing zero-element")  # no features: a bias alone
        linear = FeatureLinear(columns, width) if width else None
    return _build_one(name, cfg, dataset, width, linear)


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
