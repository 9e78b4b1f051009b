"""GraphSAGE (Hamilton et al., 2017), with the mean aggregator and whole neighbourhoods."""

from dataclasses import replace

from torch import nn

from graphgps_dgtat.models.gcn import GCN
from graphgps_dgtat.models.message_passing import NetworkShape


class GraphSAGE(GCN):
    """The network with W_root x_i + the mean of W_V x_j over i's neighbours, i left out.

    That fixes the block's ``root_weight``, ``self_loops`` and ``scaling``, whatever ``shape`` says.
    """

    def __init__(self, encoder: nn.Module, shape: NetworkShape) -> None:
        block = replace(shape.block, root_weight=True, self_loops=False, scaling="mean")
        super().__init__(encoder, replace(shape, block=block))
