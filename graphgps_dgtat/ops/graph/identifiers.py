"""The random part of TokenGT's node identifiers: orthogonal features and sign flips."""

import torch
from torch import Tensor
from torch.nn import functional as F


def orthogonal_rows(sizes: Tensor, dim: int, generator: torch.Generator | None = None) -> Tensor:
    """Random unit rows [Σ sizes, dim] for graphs of the given sizes, on the device of ``sizes``.

    A graph of n <= dim nodes gets n orthonormal rows. A larger one gets the rows of an n × dim
    matrix with orthonormal columns, each scaled to unit length.
    """
    rows = torch.arange(max(int(sizes.max()), dim), device=sizes.device)
    gaussian = torch.randn(len(sizes), len(rows), dim, generator=generator, device=sizes.device)
    q, r = torch.linalg.qr(gaussian * (rows < sizes.clamp(min=dim)[:, None])[..., None])
    # QR picks signs by a fixed rule; undoing it makes every rotation equally likely.
    q = q * r.diagonal(dim1=1, dim2=2).sign()[:, None]
    return F.normalize(q[rows < sizes[:, None]], dim=1)


def fixed_orthogonal_rows(sizes: Tensor, dim: int) -> Tensor:
    """As :func:`orthogonal_rows`, but a graph's draw depends on nothing except its size."""
    listed = sizes.tolist()
    draws = {
        size: orthogonal_rows(torch.tensor([size]), dim, torch.Generator().manual_seed(size))
        for size in set(listed)
    }
    return torch.cat([draws[size] for size in listed]).to(sizes.device)


def flip_signs(vectors: Tensor, graph: Tensor, num_graphs: int) -> Tensor:
    """Negate each column of ``vectors`` [N, k] with probability 1/2, once per graph."""
    signs = torch.randint(2, (num_graphs, vectors.shape[1]), device=vectors.device) * 2 - 1
    return vectors * signs[graph]
