"""ρ, the signed square root."""

from typing import Any

import torch
from torch import Tensor

from graphgps_dgtat.ops.pairs import fusable
from graphgps_dgtat.ops.transforms import differentiable_as

SMOOTHING = 1e-4


def signed_root(z: Tensor) -> Tensor:
    """z / (z² + 1e-4)^¼: within 0.25% of sign(z) √|z| from |z| = 0.1 on, with slope 10 at 0."""
    return _SignedRoot.apply(z) if fusable(z) else _plain(z)


def _plain(z: Tensor) -> Tensor:
    return z * (z.square() + SMOOTHING).rsqrt().sqrt()


class _SignedRoot(torch.autograd.Function):
    """The same in place. With r = (z² + ε)^-¼, the slope is r (1 + ε r⁴) / 2."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        ctx.save_for_backward(z)
        return (z * z).add_(SMOOTHING).rsqrt_().sqrt_().mul_(z)

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (z,) = ctx.saved_tensors
        r = (z * z).add_(SMOOTHING).rsqrt_().sqrt_()
        return (r * r).square_().mul_(SMOOTHING / 2).add_(0.5).mul_(r).mul_(grad)
