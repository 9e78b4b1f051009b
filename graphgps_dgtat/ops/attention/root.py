"""ρ, the signed square root."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgps_dgtat.ops.pairs import fusable

SMOOTHING = 1e-4


def signed_root(z: Tensor) -> Tensor:
    """z / (z² + 1e-4)^¼: within 0.25% of sign(z) √|z| from |z| = 0.1 on, with slope 10 at 0."""
    if fusable(z):
        return _SignedRoot.apply(z)
    return z * (z.square() + SMOOTHING).rsqrt().sqrt()


class _SignedRoot(torch.autograd.Function):
    """The same in place. With r = (z² + ε)^-¼, the slope is r (1 + ε r⁴) / 2."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        r = (z * z).add_(SMOOTHING).rsqrt_().sqrt_()
        ctx.save_for_backward(r)
        return z * r

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (r,) = ctx.saved_tensors
        return (r * r).square_().mul_(SMOOTHING / 2).add_(0.5).mul_(r).mul_(grad)
