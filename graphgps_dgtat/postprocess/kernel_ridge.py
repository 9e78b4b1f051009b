"""Predicting a row from similar rows whose labels are known: kernel ridge regression.

With K_nm the kernel between n training rows and m of them, the landmarks, the weights w minimise
‖K_nm w − (y − mean)‖² + λ wᵀ K_mm w. If all rows are landmarks, that is the exact regression;
otherwise it is Nyström's, and nothing grows with n².
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphgps_dgtat.postprocess.features import Table, sample

#: Fingerprints need more landmarks than numbers, whose kernel is smooth.
_LANDMARKS, _MOLECULE_LANDMARKS, _FEW_LANDMARKS = 768, 2048, 256
_FITTED_ROWS = 50_000
_RIDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)
_CHUNK = 2048
#: The share of the training rows that would themselves count as unfamiliar.
_UNFAMILIAR = 0.01


@dataclass(frozen=True)
class KernelRidge:
    #: [m, columns]
    landmarks: Tensor
    #: The weight of each column in a distance. None compares counts, by equation 3.
    relevance: Tensor | None
    #: [m, outputs] and [outputs]
    weights: Tensor
    mean: Tensor
    #: A row whose kernel with every landmark is below this is unlike any in training.
    familiar_from: float = 0.0

    @classmethod
    def fit(cls, table: Table, y: Tensor, train: Tensor) -> "KernelRidge":
        """Learn from the rows ``train`` of ``table``, and of ``y`` [rows, outputs] with its gaps.

        A first, coarse fit tells how much each column of numbers matters: the root mean square of
        the prediction's slope along it (Radhakrishnan et al., 2024).
        """
        if sparse.issparse(table):
            return _solved(table, y, train, None, _MOLECULE_LANDMARKS)
        few = sample(train, 4 * _CHUNK)
        coarse = _solved(table, y, few, torch.ones(table.size(1)), _FEW_LANDMARKS)
        return _solved(table, y, train, coarse._slopes(table[few]), _LANDMARKS)

    def __call__(self, table: Table) -> tuple[Tensor, Tensor]:
        """The predictions [rows, outputs], and which rows are unlike any in training [rows]."""
        chunks = self._chunks(table, torch.arange(table.shape[0]))
        values, nearest = zip(*((k @ self.weights, k.amax(1)) for _, k in chunks), strict=True)
        return self.mean + torch.cat(values), torch.cat(nearest) < self.familiar_from

    def similarity(self, rows: Table, others: Table) -> Tensor:
        """[rows, others], from 0 to 1: equation 3, or Matérn's (1 + r) exp(−r) of a distance r."""
        if self.relevance is None:
            return tanimoto(rows, others)
        distance = torch.cdist(rows * self.relevance, others * self.relevance)
        return (-distance).exp_().mul_(distance.add_(1))

    def kernel(self, rows: Table, others: Table) -> Tensor:
        """For molecules, the 1 fits an intercept, and the square favours close analogues."""
        k = self.similarity(rows, others)
        return k if self.relevance is not None else 1 + (k + k.square()) / 2

    def _chunks(self, table: Table, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        landmarks = self.landmarks if self.relevance is not None else _csr(self.landmarks)
        for part in rows.split(_CHUNK):
            yield part, self.kernel(table[part.numpy()], landmarks)

    def _slopes(self, rows: Tensor) -> Tensor:
        assert self.relevance is not None
        x, z = rows * self.relevance, self.landmarks * self.relevance
        decay, total = (-torch.cdist(x, z)).exp(), torch.zeros_like(self.relevance)
        for weights in self.weights.T[:16]:
            slope = decay @ (weights[:, None] * z) - (decay @ weights)[:, None] * x
            total += slope.square().mean(0) / slope.square().mean().clamp(min=1e-30)
        return total.sqrt() if total.any() else self.relevance


def tanimoto(rows: sparse.csr_array, others: sparse.csr_array) -> Tensor:
    """Equation 3, Σ min(a, b) / Σ max(a, b), for every pair of two tables of counts."""
    levels = int(max(rows.data.max(initial=1), others.data.max(initial=1)))
    a, b = _unary(rows, levels), _unary(others, levels)
    shared = torch.from_numpy((a @ b.T).toarray()).double()
    sizes = torch.from_numpy(np.diff(a.indptr)[:, None] + np.diff(b.indptr))
    return shared / (sizes - shared).clamp(min=1)


def _unary(counts: sparse.csr_array, levels: int) -> sparse.csr_array:
    """A count c becomes c ones, so that a product of two rows is the sum of their minima."""
    times = counts.data.astype(np.int64)
    starts = np.concatenate([[0], times.cumsum()])
    columns = np.repeat(counts.indices * levels - starts[:-1], times) + np.arange(starts[-1])
    entries = np.ones(len(columns), np.float32), columns, starts[counts.indptr]
    return sparse.csr_array(entries, shape=(counts.shape[0], counts.shape[1] * levels))


def _csr(counts: Tensor) -> sparse.csr_array:
    return sparse.csr_array(counts.numpy())


def _solved(
    table: Table, y: Tensor, train: Tensor, relevance: Tensor | None, landmarks: int
) -> KernelRidge:
    train = sample(train, _FITTED_ROWS)
    # Outputs with the same gaps share a system. Many systems must each be smaller.
    known, system_of = (~y[train].isnan()).unique(dim=1, return_inverse=True)
    chosen = sample(train, max(landmarks // 8, round(landmarks / math.sqrt(known.size(1)))))
    if relevance is None:
        points = torch.from_numpy(table[chosen.numpy()].toarray().astype(np.int16))
    else:
        points = table[chosen]
        spread = (2 * (points * relevance.double()).var(0, correction=0).sum()).sqrt()
        relevance = relevance.double() / (spread or 1)  # so that a typical distance is 1
    mean, count = y[train].nanmean(0).nan_to_num(), len(chosen)
    model = KernelRidge(points, relevance, y.new_zeros(count, y.size(1)), mean)

    own = torch.cat([k for _, k in model._chunks(table, chosen)])
    root = torch.linalg.cholesky(own + 1e-6 * torch.eye(count))
    centred = (y - mean).nan_to_num()
    grams, moments = y.new_zeros(known.size(1), count, count), torch.zeros_like(model.weights)
    for (part, k), present in zip(model._chunks(table, train), known.split(_CHUNK), strict=True):
        whitened = torch.linalg.solve_triangular(root.T, k, upper=True, left=False)
        moments += whitened.T @ centred[part]
        for gram, rows in zip(grams, present.T, strict=True):
            gram.addmm_(whitened[rows].T, whitened[rows])
    squares = centred[train].square().sum(0)
    for system, gram in enumerate(grams):
        of, rows = system_of == system, int(known[:, system].sum())
        model.weights[:, of] = _likeliest(gram, moments[:, of], squares[of], rows)
    return replace(
        model,
        weights=torch.linalg.solve_triangular(root.T, model.weights, upper=True),
        familiar_from=float(own.fill_diagonal_(0).amax(1).quantile(_UNFAMILIAR)) - 1e-9,
    )


def _likeliest(gram: Tensor, moments: Tensor, squares: Tensor, rows: int) -> Tensor:
    """The ridge solution whose λ gives the training labels the highest marginal likelihood."""

    def solution(ridge: float) -> tuple[float, Tensor]:
        root = torch.linalg.cholesky(gram / ridge + torch.eye(len(gram)))
        weights = torch.cholesky_solve(moments, root) / ridge
        misfit = (squares - (moments * weights).sum(0)).clamp(min=1e-30).log()
        return float(rows * misfit.mean() + 2 * root.diagonal().log().sum()), weights

    return min(map(solution, _RIDGES), key=lambda found: found[0])[1]
