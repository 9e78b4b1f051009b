"""GraphGPS's positional encoders, each with its ``posenc_<name>`` keys."""

import re
from collections.abc import Sequence

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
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
from graphgps_dgtat.graphgym.encoders.inputs import check_path_types
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.gps.equivstable import EquivStableEncoder
from graphgps_dgtat.nn.gps.graphormer import BiasEncoder, DegreeEncoder, GraphormerEncoder
from graphgps_dgtat.nn.posenc import GraphEncoder, LaplacianEncoder, WalkEncoder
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
    "graphormer.input_dropout": Key(0.0, "Dropout after GraphormerBias.", minimum=0, maximum=1),
}


def check(name: str, cfg: CfgNode) -> None:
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
    if (
        name == "LapPE"
        and section.model.lower() == "transformer"
        and section.dim_pe % section.n_heads
    ):
        raise InputError(
            f"{group}.dim_pe {section.dim_pe} must be a multiple of "
            f"{group}.n_heads {section.n_heads}."
        )
    if name == "SignNet" and not section.post_layers:
        raise InputError(f"SignNet's ρ needs a layer: set {group}.post_layers to 1 or more.")
    encodings(name, cfg)


def encodings(name: str, cfg: CfgNode) -> list[Encoding]:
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


def build(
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
    sizes, section, types = (
        cfg.posenc_GraphormerBias,
        cfg.graphormer,
        cfg.dataset.edge_encoder_num_types,
    )
    token, bias = section.use_graph_token, None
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
