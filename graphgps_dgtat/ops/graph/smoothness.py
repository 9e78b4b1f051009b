"""The DGTAT paper's measure of over-smoothing (its appendix C)."""

import torch
from torch import Tensor
from torch.nn import functional as F

_PAIRS_AT_ONCE = 1 << 22


def smoothness(x: Tensor) -> float:
    """Σ_ij ‖x_i / ‖x_i‖ − x_j / ‖x_j‖‖ / (2 N (N − 1)), for x [N, D] with N > 1.

    It is 0 when all rows point the same way, and at most 1. A row of zeros stays zero.
    """
    unit, count = F.normalize(x.double(), dim=1), len(x)
    blocks = unit.split(max(_PAIRS_AT_ONCE // count, 1))
    return sum(torch.cdist(block, unit).sum().item() for block in blocks) / (
        2 * count * (count - 1)
    )
