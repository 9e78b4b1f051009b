"""Dropout that is quick on a CPU, where torch draws its masks one number at a time."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

#: Each entry is decided by 16 random bits, so rates are rounded to multiples of 1 / 65536.
_LEVELS = 2**16
#: Under this many entries, seeding a second generator costs more than it saves.
_SMALL = 2048


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """As ``F.dropout``. Masks are seeded from torch's generator, so its state decides them."""
    if not training or rate == 0:
        return x
    cut = round(rate * _LEVELS)
    if not x.is_cpu or x.numel() < _SMALL or not 0 < cut < _LEVELS:
        return F.dropout(x, rate)
    source = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = source.random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
    mask = torch.from_numpy((draws >= cut).astype(np.float32)).mul_(_LEVELS / (_LEVELS - cut))
    return x * mask.view(x.shape).to(x.dtype)
