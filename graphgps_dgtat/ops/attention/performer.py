"""Softmax attention in linear time, by positive random features (Choromanski et al., 2021)."""

import math

import torch
from torch import Tensor

#: Added to every feature, so that no query's weights sum to zero.
FLOOR = 1e-4


def random_projection(
    width: int, features: int | None = None, generator: torch.Generator | None = None
) -> Tensor:
    """Draw Ω ``[m, h]``: rows orthogonal within blocks of h, each as long as a Gaussian vector.

    ``features`` is m, by default ⌊h ln h⌋.
    """
    features = features or max(1, int(width * math.log(width)))
    blocks = math.ceil(features / width)
    q, r = torch.linalg.qr(torch.randn(blocks, width, width, generator=generator))
    # QR alone favours some directions, which would bias the estimate.
    directions = q.mT * r.diagonal(dim1=1, dim2=2).sign()[:, :, None]
    lengths = torch.randn(features, width, generator=generator).norm(dim=1, keepdim=True)
    return directions.reshape(-1, width)[:features] * lengths


def performer_attention(
    q: Tensor, k: Tensor, v: Tensor, projection: Tensor, mask: Tensor | None = None
) -> Tensor:
    """Estimate softmax(Q Kᵀ / √h) V as φ(Q) (φ(K)ᵀ V) / φ(Q) (φ(K)ᵀ 1).

    With z a row scaled by h^-1/4, φ(z) = exp(Ω z - |z|²/2 - c) + 1e-4. The constant c is the
    largest Ω z of that query, or of all real keys of that graph and head. Padded keys enter
    neither c nor the sums, so a graph's result does not depend on the rest of its batch.

    Shapes:
        q, k, v [B, H, L, h], projection [m, h], mask [B, L] (True on real rows) -> [B, H, L, h]
    """
    scale = q.size(-1) ** -0.25
    q, k = q * scale, k * scale
    queries, keys = q @ projection.T, k @ projection.T
    key_peaks = keys.detach().amax(-1, keepdim=True)
    v = torch.cat([v, torch.ones_like(v[..., :1])], dim=-1)  # the last column sums the weights
    if mask is not None:
        padded = ~mask[:, None, :, None]
        v = v.masked_fill(padded, 0.0)
        peak = key_peaks.masked_fill(padded, -math.inf).amax(-2, keepdim=True)
        key_peaks = key_peaks.maximum(peak)  # a padded key keeps its own, and cannot overflow
    else:
        key_peaks = key_peaks.amax(-2, keepdim=True)
    queries = _features(q, queries, queries.detach().amax(-1, keepdim=True))
    sums = queries @ (_features(k, keys, key_peaks).mT @ v)
    return sums[..., :-1] / sums[..., -1:]


def _features(z: Tensor, projected: Tensor, peak: Tensor) -> Tensor:
    return (projected - (z.square().sum(-1, keepdim=True) / 2 + peak)).exp() + FLOOR
