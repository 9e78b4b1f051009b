"""Putting DGTAT into the GPS model of a GraphGPS checkout that imports this package.

GraphGPS's model ignores GraphGym's layer registry, and its loader refuses encodings that it does
not know. So its model is wrapped, and a loader is put before its own. Both step aside, without
drawing a random number, unless the config asks for DGTAT.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

import torch
from torch import nn
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.graphgym.register import loader_dict, network_dict
from torch_geometric.utils import cumsum
from yacs.config import CfgNode

from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.global_config import overridden, snapshot
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.networks import gps
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gps import GPSStack
from graphgps_dgtat.nn.gps.equivstable import edge_distances
from graphgps_dgtat.nn.gps.layout import Layout

LOADER = "dgtat_mixing"


def install() -> None:
    """Wrap the checkout's model, if there is one, and put our loader first.

    Called at each ``set_cfg``, by when both packages are imported, in whichever order.
    """
    if gps.NAME not in network_dict or isinstance(network_dict[gps.NAME], ModelSpec):
        return
    if not isinstance(network_dict[gps.NAME], _MixingModel):
        network_dict[gps.NAME] = _MixingModel(network_dict[gps.NAME])
    loader_dict[LOADER] = _load
    for name in [name for name in loader_dict if name != LOADER]:
        loader_dict[name] = loader_dict.pop(name)


class _BatchStack(GPSStack):
    """Our layers, called as GraphGPS calls its own: on the batch, whose x they replace."""

    #: Whether ``edge_attr`` went through an encoder.
    edges: bool

    def forward(self, batch: Data) -> Data:  # type: ignore[override]
        layout = Layout.of(batch.edge_index, batch.batch, len(batch.x))
        if "attn_bias" in batch:
            layout = layout._replace(bias=batch.attn_bias.unflatten(0, (layout.padding.graphs, -1)))
        if "pe_EquivStableLapPE" in batch:
            distances = edge_distances(batch.pe_EquivStableLapPE, batch.edge_index)
            layout = layout._replace(distances=distances)
        batch.x = super().forward(batch.x, batch.edge_attr if self.edges else None, batch, layout)
        return batch


@dataclass(frozen=True)
class _MixingModel:
    """Builds the checkout's own model, with our layers between its encoders and its head."""

    original: Callable[..., nn.Module]

    @property
    def __wrapped__(self) -> Callable[..., nn.Module]:
        return self.original

    def __call__(self, dim_in: int, dim_out: int) -> nn.Module:
        cfg = snapshot()
        if not _requested(cfg):
            return self.original(dim_in=dim_in, dim_out=dim_out)
        _check(cfg)
        narrow_edges = mixing.edge_width(cfg) < cfg.gt.dim_hidden  # GraphGPS looks for "PNA"
        with overridden("gt", layers=0, layer_type="PNA+None" if narrow_edges else "+"):
            model = self.original(dim_in=dim_in, dim_out=dim_out)
        stable = _enabled(cfg, "posenc_EquivStableLapPE")
        layers = mixing.build_layers(cfg, edges=cfg.dataset.edge_encoder, equivstable=stable)
        model.layers = _BatchStack(layers)
        model.layers.edges = cfg.dataset.edge_encoder
        return model


def _requested(cfg: CfgNode) -> bool:
    return cfg.model.type == gps.NAME and "gt" in cfg and mixing.requested(cfg)


def _check(cfg: CfgNode) -> None:
    mixing.check(cfg)
    if not cfg.dataset.edge_encoder:
        mixing.require_edge_features(cfg)
    if _enabled(cfg, "posenc_GraphormerBias") and cfg.graphormer.use_graph_token:
        raise InputError(
            "GraphGPS's graph token moves the nodes away from their edges, which DGTAT reads. Set "
            "graphormer.use_graph_token False, or run this file with the dgtat command."
        )


def _enabled(cfg: CfgNode, group: str) -> bool:
    return cfg.get(group, {}).get("enable", False)


def _load(format: str, name: str, directory: str) -> InMemoryDataset | None:
    """The next loader's data, with DGTAT's encodings; None if the config has no use for them."""
    cfg = snapshot()
    if not _requested(cfg):
        return None
    _check(cfg)
    # GraphGPS fails on the degree histogram that it makes for PNA, which our layer does not need.
    with overridden("gt", layer_type="+"):
        answers = (load(format, name, directory) for load in loader_dict.values() if load != _load)
        data = next((answer for answer in answers if answer is not None), None)
    if not isinstance(data, InMemoryDataset):
        raise InputError(
            f"DGTAT's encodings are added to an InMemoryDataset, but no registered loader gave "
            f"one for dataset.format {format} and dataset.name {name}."
        )
    if encodings := mixing.encodings(cfg):
        _add_encodings(data, name, encodings)
    return data


def _add_encodings(data: InMemoryDataset, name: str, encodings: list[Encoding]) -> None:
    view = copy(data)
    if data.slices is not None:
        # Splits are stored as if there were one graph, so no later graph could be read with them.
        view.slices = {k: ends for k, ends in data.slices.items() if not k.endswith("_graph_index")}
    view._data_list = data._data_list = None
    graphs = [
        Data(edge_index=graph.edge_index, num_nodes=graph.num_nodes)
        for graph in map(view.get, range(view.len()))
    ]
    encoded = encode(Dataset(name, graphs, "graph", "regression", 1), encodings).graphs
    for field in sorted(set(encoded[0].keys()) - set(graphs[0].keys())):
        parts = [graph[field] for graph in encoded]
        data._data[field] = torch.cat(parts)
        if data.slices is not None:
            data.slices[field] = cumsum(torch.tensor([len(part) for part in parts]))
