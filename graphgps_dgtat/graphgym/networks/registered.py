"""What ``model.type`` names: a ``ModelSpec``, or a network in GraphGym's own form."""

from contextlib import AbstractContextManager

from torch import Tensor, nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.dgtat_parts import number_layers
from graphgps_dgtat.graphgym.encoders import posenc
from graphgps_dgtat.graphgym.global_config import construct, publish
from graphgps_dgtat.graphgym.networks.pairs import with_pairs
from graphgps_dgtat.graphgym.networks.stacked import with_stacked
from graphgps_dgtat.graphgym.parts import (
    check_parts,
    encodings_of,
    is_part,
    named_parts,
    predictions_of,
    whole_batch,
)
from graphgps_dgtat.graphgym.spec import ModelSpec


class RegisteredNetwork(nn.Module):
    """Gets a row for every node or graph out of a network that returns one split's rows."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, data: Data) -> Tensor:
        return predictions_of(self.model(whole_batch(data)))


def model_spec(cfg: CfgNode) -> ModelSpec:
    """The spec of ``model.type``; one is made for a network in GraphGym's form."""
    name = cfg.model.type
    if name not in model_types():
        raise registry.unknown("model.type", name, sorted(model_types()))
    if isinstance(entry := registry.lookup("network", name), ModelSpec):
        return with_pairs(entry)
    return with_pairs(with_stacked(ModelSpec(_build, _encodings, _check)))


def model_types() -> list[str]:
    """Each value of ``model.type``. Ours for GraphGPS's names go by those, without the prefix."""
    networks = registry.table("network")
    ours = {
        registry.prefixed(spec.name): spec.name
        for spec in networks.values()
        if isinstance(spec, ModelSpec) and spec.name
    }
    return list(dict.fromkeys(ours.get(name, name) for name in networks))


def _bare_names(cfg: CfgNode) -> AbstractContextManager[None]:
    """For a network that reads the tables itself, by the names in the config."""
    name = cfg.dataset.node_encoder_name
    composed = [("node_encoder", name, posenc.Composed)] if posenc.is_composed(name) else []
    return registry.bare_names(*composed)


def _check(cfg: CfgNode) -> None:
    """Only GraphGym's own ``gnn`` is known to look every part up. Others may read names freely."""
    with _bare_names(cfg):
        named = named_parts(cfg)
        if cfg.model.type == "gnn":
            keys = {"stage": "gnn.stage_type", "act": "gnn.act", "pooling": "model.graph_pooling"}
            named += [(kind, flatten(cfg)[key], key) for kind, key in keys.items()]
        else:
            named = [part for part in named if is_part(registry.table(part[0]).get(part[1]))]
        check_parts(cfg, named)


def _encodings(cfg: CfgNode) -> list[Encoding]:
    with _bare_names(cfg):
        entries = [registry.table(kind).get(name) for kind, name, _ in named_parts(cfg)]
    return encodings_of(cfg, entries)


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    publish(cfg)  # dgtat.stack may have changed the encoders that the network is to look up
    entry, dim_in = registry.lookup("network", cfg.model.type), dataset.graphs[0].x.size(1)
    try:
        with _bare_names(cfg):
            network = construct(entry, dataset, dim_in=dim_in, dim_out=dataset.outputs)
    except KeyError as error:  # GraphGym looks layers, heads and encoders up without a check
        keys = [key for key, value in flatten(cfg).items() if (value,) == error.args]
        if not keys:
            raise
        raise InputError(
            f"{keys[0]} {error.args[0]} is not registered with GraphGym, where model.type "
            f"{cfg.model.type} looks for it. Change it, or pass the --plugin that registers it."
        ) from None
    number_layers(network)
    return RegisteredNetwork(network)
