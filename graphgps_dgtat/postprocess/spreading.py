"""Spreading values from the nodes that have them over the graph (Jia and Benson, 2020)."""

import torch
from scipy import sparse
from torch import Tensor

from graphgps_dgtat.postprocess.features import degrees, times
from graphgps_dgtat.training.known_labels import FOLDS

STEPS = 20


def spread(links: sparse.csr_array, values: Tensor, alpha: float) -> Tensor:
    """Steps of z ← α D^-1/2 A D^-1/2 z, in which every entry of ``values`` but NaN stays."""
    scale = degrees(links).clamp(min=1).rsqrt()
    known, z = ~values.isnan(), values.float().nan_to_num()
    for _ in range(STEPS):
        z = torch.where(known, z, alpha * scale * times(links, scale * z))
    return z.double()


def spread_from_others(links: sparse.csr_array, values: Tensor, alpha: float) -> Tensor:
    """The same, but no node gets its own value: those that have one are hidden a part at a time."""
    result = spread(links, values, alpha)
    known = (~values.isnan()).any(1).nonzero().flatten()
    for fold in range(min(FOLDS, len(known))):
        hidden = known[fold::FOLDS]
        result[hidden] = spread(links, values.index_fill(0, hidden, torch.nan), alpha)[hidden]
    return result
