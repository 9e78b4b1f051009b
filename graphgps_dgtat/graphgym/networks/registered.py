"""Networks from GraphGym's registry, such as a user's own, run like the models of this package."""

from copy import copy

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym.config import cfg as global_cfg
from torch_geometric.graphgym.register import network_dict
from yacs.config import CfgNode

from graphgps_dgtat.config.values import suggest
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.networks.stacked import with_stacked
from graphgps_dgtat.graphgym.schema import MODELS, flatten
from graphgps_dgtat.graphgym.spec import ModelSpec


class RegisteredNetwork(nn.Module):
    """Gets a row for every node or graph out of a network that returns one split's rows."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, data: Data) -> Tensor:
        batch = copy(data)  # GraphGym's layers overwrite batch.x
        if not isinstance(batch, Batch):
            batch.batch = data.edge_index.new_zeros(data.num_nodes)
        batch.split = "all"
        batch.all_mask = torch.ones_like(batch.batch, dtype=torch.bool)
        output = self.model(batch)
        return output if isinstance(output, Tensor) else output[0]


def model_spec(cfg: CfgNode) -> ModelSpec:
    """What ``model.type`` names: a model of ours, else a registered network."""
    name = cfg.model.type
    if name in MODELS:
        return MODELS[name]
    if name in network_dict:
        return with_stacked(ModelSpec(_build))
    known = sorted({*MODELS, *network_dict})
    hint = suggest(name, known) or " For a network of your own, pass --plugin."
    raise InputError(f"model.type {name} is not supported: use {', '.join(known)}.{hint}")


def publish(cfg: CfgNode) -> None:
    """Copy ``cfg`` into GraphGym's global config, which is where registered modules look."""
    global_cfg.update(cfg.clone())


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    dim_in = dataset.graphs[0].x.size(1)
    publish(cfg)
    global_cfg.share.update(dim_in=dim_in, dim_out=dataset.outputs)
    try:
        network = network_dict[cfg.model.type](dim_in=dim_in, dim_out=dataset.outputs)
    except KeyError as error:  # GraphGym looks layers, heads and encoders up without a check
        keys = [key for key, value in flatten(cfg).items() if (value,) == error.args]
        if not keys:
            raise
        raise InputError(
            f"{keys[0]} {error.args[0]} is not registered with GraphGym, where model.type "
            f"{cfg.model.type} looks for it. Change it, or pass the --plugin that registers it."
        ) from None
    return RegisteredNetwork(network)
