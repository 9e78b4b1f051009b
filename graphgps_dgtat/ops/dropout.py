"""Dropout that is quick on a CPU, where torch draws its masks one number at a time."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.ops.pairs import eager_on_cpu

#: Each entry is decided by 16 random bits, so rates are rounded to multiples of 1 / 65536.
_LEVELS = 2**16
#: Under this many entries, seeding a second generator costs more than it saves.
_SMALL = 2048


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """As ``F.dropout``. Masks are seeded from torch's generator, so its state decides them."""
    if not training or rate == 0:
        return x
    if not (cut := _cut(x, rate)):
        return F.dropout(x, rate)
    mask = torch.from_numpy(_kept(x, cut).astype(np.float32)).mul_(_LEVELS / (_LEVELS - cut))
    return x * mask.to(x.dtype)


def relu_dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """``dropout(x.relu(), rate, training)``, keeping no mask for the backward pass."""
    if not training or not (cut := _cut(x, rate)):
        return dropout(x.relu(), rate, training)
    out = x * (_LEVELS / (_LEVELS - cut))
    # Autograd need not see this: ReLU passes no gradient to an entry that is zero.
    out.detach().mul_(torch.from_numpy(_kept(x, cut).view(np.uint8)))
    return out.relu_()


def _cut(x: Tensor, rate: float) -> int:
    """How many of the levels mean "drop"; 0 where torch's own dropout should run."""
    cut = round(rate * _LEVELS) if eager_on_cpu(x) and x.numel() >= _SMALL else 0
    return cut if cut < _LEVELS else 0


def _kept(x: Tensor, cut: int) -> np.ndarray:
    source = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = source.random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
    return (draws >= cut).reshape(x.shape)
