"""ρ, the signed square root."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.kernels.threads import Array, kernel
from graphgps_dgtat.ops.pairs import arrays, fusable
from graphgps_dgtat.ops.transforms import differentiable_as

SMOOTHING = 1e-4


def signed_root(z: Tensor) -> Tensor:
    """z / (z² + 1e-4)^¼: within 0.25% of sign(z) √|z| from |z| = 0.1 on, with slope 10 at 0."""
    return _SignedRoot.apply(z) if fusable(z) else _plain(z)


def _plain(z: Tensor) -> Tensor:
    return z * (z.square() + SMOOTHING).rsqrt().sqrt()


class _SignedRoot(torch.autograd.Function):
    """With r = (z² + ε)^-¼, the value is z r, and the slope is r (1 + ε r⁴) / 2."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        out, slope = z.new_empty(z.shape), z.new_empty(z.shape)
        _forward(*(array.reshape(-1) for array in arrays(z, out, slope)))
        ctx.save_for_backward(z, slope)
        return out

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return grad * ctx.saved_tensors[1]


@kernel
def _forward(z: Array, out: Array, slope: Array) -> None:
    one, half, smoothing = z.dtype.type(1), z.dtype.type(0.5), z.dtype.type(SMOOTHING)
    for at in range(len(z)):
        inverse = one / (z[at] * z[at] + smoothing)
        r = np.sqrt(np.sqrt(inverse))
        out[at], slope[at] = z[at] * r, half * r * (one + smoothing * inverse)
