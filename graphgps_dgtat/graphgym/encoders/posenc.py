"""GraphGPS's ``posenc_LapPE`` and ``posenc_RWSE``, and the node encoders that are made of them."""

import re
import warnings
from collections.abc import Sequence

from torch import nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.gps import EIGENVECTOR_NORMS, AddLapPE, AddRWSE
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.bridge import lend_batches
from graphgps_dgtat.graphgym.encoders.inputs import named_node_encoder
from graphgps_dgtat.graphgym.parts import NodeEncoder
from graphgps_dgtat.models.frame import FeatureEncoder
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.posenc import JoinedEncoder, LaplacianEncoder, PositionalEncoder, WalkEncoder

#: Each encoding's values of ``model``, whose case does not matter.
_MODELS = {"LapPE": ("DeepSet", "Transformer"), "RWSE": ("Linear", "MLP")}
_LONGEST_WALK = 1024


def _common_keys(name: str) -> dict[str, Key]:
    keys = {
        "enable": Key(False, f"Must be on when the node encoder names {name} (GPS, GRIT)."),
        "model": Key("none", f"The encoder: {' or '.join(_MODELS[name])}."),
        "dim_pe": Key(16, "Columns that it takes of the node width.", minimum=1),
        "layers": Key(3, "Depth of the encoder, unless it is Linear.", minimum=1),
        "n_heads": Key(4, "Heads; only LapPE's Transformer has any.", minimum=1),
        "post_layers": Key(0, "Linear maps after the sum over frequencies; LapPE only.", minimum=0),
        "raw_norm_type": Key("none", "BatchNorm or none, applied to the raw encoding."),
        "pass_as_var": Key(False, "No effect: no supported layer reads that variable."),
    }
    return {f"posenc_{name}.{key}": value for key, value in keys.items()}


KEYS = {
    **_common_keys("LapPE"),
    "posenc_LapPE.eigen.laplacian_norm": Key("sym", "The Laplacian: none, sym or rw."),
    "posenc_LapPE.eigen.eigvec_norm": Key(
        "L2", "Scaling of each eigenvector.", choices=tuple(EIGENVECTOR_NORMS)
    ),
    "posenc_LapPE.eigen.max_freqs": Key(10, "Eigenpairs, the trivial one included.", minimum=1),
    **_common_keys("RWSE"),
    "posenc_RWSE.kernel.times": Key(
        [], "Lengths of the walks.", minimum=0, maximum=_LONGEST_WALK, kind=int
    ),
    "posenc_RWSE.kernel.times_func": Key("", "The same as `range(1,21)`; wins over `times`."),
}


def check(cfg: CfgNode) -> None:
    """Refuse a node encoder that is unknown, or whose encodings are off or cannot be built."""
    features, names = _parts(cfg)
    for name in names:
        section = cfg[f"posenc_{name}"]
        if not section.enable:
            raise InputError(
                f"dataset.node_encoder_name has {name}: set posenc_{name}.enable True."
            )
        _require(f"posenc_{name}.model", section.model, _MODELS[name])
        _require(f"posenc_{name}.raw_norm_type", section.raw_norm_type, ("none", "BatchNorm"))
    if "LapPE" in names:
        lap = cfg.posenc_LapPE
        _require(
            "posenc_LapPE.eigen.laplacian_norm", lap.eigen.laplacian_norm, ("none", "sym", "rw")
        )
        if lap.model.lower() == "transformer" and lap.dim_pe % lap.n_heads:
            raise InputError(
                f"posenc_LapPE.dim_pe {lap.dim_pe} must be a multiple of "
                f"posenc_LapPE.n_heads {lap.n_heads}."
            )
    if "RWSE" in names:
        _walk_lengths(cfg)
    if _feature_width(cfg) < (1 if features else 0):
        keys = " + ".join(f"posenc_{name}.dim_pe" for name in names)
        raise InputError(
            f"{keys} leaves no room for node features in the width {cfg.gnn.dim_inner}. "
            "Lower it, or raise gt.dim_hidden."
        )


def encodings(cfg: CfgNode) -> list[Encoding]:
    """The encodings that the node encoder reads; one that is merely enabled is not computed."""
    eigen = cfg.posenc_LapPE.eigen
    return [
        AddLapPE(eigen.max_freqs, eigen.laplacian_norm.lower(), eigen.eigvec_norm)
        if name == "LapPE"
        else AddRWSE(_walk_lengths(cfg))
        for name in _parts(cfg)[1]
    ]


def node_encoder(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    """The encoder ``A``, ``A+B``, ``A+B+C`` or ``B``: A for the features, the others positional."""
    (features, names), width = _parts(cfg), _feature_width(cfg)
    if features:
        first = named_node_encoder(features, cfg, dataset, width)
        return JoinedEncoder(first, [_positional(n, cfg) for n in names]) if names else first
    x = dataset.graphs[0].x
    if width == 0 and x.size(1):
        raise InputError(
            f"posenc_{names[0]}.dim_pe fills the whole width and leaves no room for the node "
            f"features of {dataset.name}. Lower it, or raise gt.dim_hidden."
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Initializing zero-element")  # no features: a bias alone
        linear = FeatureLinear(x.size(1), width) if width else None
    return _positional(names[0], cfg, linear)


def is_composed(name: str) -> bool:
    """Whether a node encoder's name has a positional encoder in it."""
    return any(part in _MODELS for part in name.split("+"))


class Composed(NodeEncoder):
    """Whatever ``dataset.node_encoder_name`` composes, for a network in GraphGym's form."""

    encodings, check = staticmethod(encodings), staticmethod(check)

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        encoder = FeatureEncoder(node_encoder(cfg, dataset))
        lend_batches(encoder)
        return encoder

    def forward(self, batch: Data) -> Data:
        batch.x, _ = self.encoder(batch)
        return batch


def _parts(cfg: CfgNode) -> tuple[str | None, list[str]]:
    """The names of the features' encoder, if there is one, and of the positional ones."""
    if not cfg.dataset.node_encoder:
        return None, []
    name = cfg.dataset.node_encoder_name
    first, *rest = name.split("+")
    whole = registry.lookup("node_encoder", name)
    if whole not in (None, Composed) and not registry.is_upstream(whole):
        return name, []
    if first in _MODELS and not rest:
        return None, [first]
    if registry.lookup("node_encoder", first) and rest in (["LapPE"], ["RWSE"], ["LapPE", "RWSE"]):
        return first, rest
    if whole not in (None, Composed):
        return name, []
    raise InputError(
        f"dataset.node_encoder_name {name} is not supported. Use LapPE, RWSE, or one of "
        f"{', '.join(registry.names('node_encoder'))}, alone or followed by +LapPE, +RWSE or "
        "+LapPE+RWSE."
    )


def _feature_width(cfg: CfgNode) -> int:
    return cfg.gnn.dim_inner - sum(cfg[f"posenc_{name}"].dim_pe for name in _parts(cfg)[1])


def _positional(
    name: str, cfg: CfgNode, features: FeatureLinear | None = None
) -> PositionalEncoder:
    section = cfg[f"posenc_{name}"]
    model, batch_norm = section.model.lower(), section.raw_norm_type.lower() == "batchnorm"
    if name == "RWSE":
        return WalkEncoder(
            len(_walk_lengths(cfg)),
            section.dim_pe,
            layers=section.layers if model == "mlp" else None,
            batch_norm=batch_norm,
            features=features,
        )
    return LaplacianEncoder(
        section.eigen.max_freqs,
        section.dim_pe,
        layers=section.layers,
        heads=section.n_heads if model == "transformer" else None,
        post_layers=section.post_layers,
        batch_norm=batch_norm,
        features=features,
    )


def _walk_lengths(cfg: CfgNode) -> tuple[int, ...]:
    """Read ``times_func`` as a range or a list of whole numbers. GraphGPS runs it as code."""
    kernel = cfg.posenc_RWSE.kernel
    text = "".join(kernel.times_func.split())
    numbers = [int(number) for number in re.findall(r"\d{1,4}", text)]
    lengths: Sequence[int] = () if text else kernel.times
    if re.fullmatch(r"range\(\d{1,4}(,\d{1,4}(,[1-9]\d{0,3})?)?\)", text):
        lengths = range(*numbers)
    elif re.fullmatch(r"\[\d{1,4}(,\d{1,4})*\]", text):
        lengths = numbers
    if not lengths or max(lengths) > _LONGEST_WALK:
        raise InputError(
            f"posenc_RWSE.kernel.times_func '{kernel.times_func}' gives no usable walk lengths. "
            f"Write range(1,21), or list whole numbers up to {_LONGEST_WALK} in "
            "posenc_RWSE.kernel.times."
        )
    return tuple(lengths)


def _require(key: str, value: str, choices: Sequence[str]) -> None:
    if value.lower() not in map(str.lower, choices):
        raise InputError(f"{key} {value} is not supported: use {', '.join(choices)}.")
