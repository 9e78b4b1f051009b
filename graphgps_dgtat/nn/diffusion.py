"""GRAND's fixed propagation (Feng et al., 2020), around a network's first linear map."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.ops.graph.neighbors import neighbors_of

#: Features diffused at a time, so that each step's rows stay in the processor's cache.
_COLUMNS = 64


class Diffusion(nn.Module):
    """The first embedding, with D the mean of Â⁰ … Â^diffusion::

        D embed(X)                    X stays sparse, and only narrow rows are propagated
        embed(BatchNorm(D X))         with ``input_norm``

    Args:
        encoder: the map that ``embed`` applies to X; only its kind and width are read.
    """

    def __init__(self, encoder: nn.Module, options: BlockOptions) -> None:
        super().__init__()
        self.steps, self.norm = options.diffusion, None
        if options.input_norm:
            if not isinstance(encoder, FeatureLinear):
                raise InputError("input_norm needs real-valued features, and no node encoder")
            self.norm = nn.BatchNorm1d(encoder.in_features)

    def forward(self, embed: Callable[[Tensor], Tensor], data: Data) -> Tensor:
        if not self.steps and self.norm is None:
            return embed(data.x)
        neighbors = neighbors_of(data, may_pad=True)
        if self.norm is None:
            return neighbors.diffuse(embed(data.x), self.steps)
        blocks = data.x.to_dense().to(self.norm.weight.dtype).split(_COLUMNS, dim=1)
        diffused = [neighbors.diffuse(block.contiguous(), self.steps) for block in blocks]
        return embed(self.norm(torch.cat(diffused, dim=1)))
