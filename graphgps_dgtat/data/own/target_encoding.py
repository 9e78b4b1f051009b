"""A column of very many categories, as what the training rows say of each.

A category with n training rows, whose standardised labels sum to s, gets log(1 + n) and

    τ² s / (n τ² + 1 − τ²),

its mean label shrunk towards 0. τ² is the share of the labels' variance that lies between the
categories, so a column that says nothing gives 0. The training rows are in five folds, by a hash of
their ids, and each reads a table that was made without its fold: no row's holds its own label.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

_FOLDS = 5


def fit_encoding(
    codes: np.ndarray, count: int, ids: Sequence[str] | None, y: np.ndarray
) -> dict[str, Any]:
    """From the training rows' categories (of ``count``; -1 for none), ids and labels [rows, T].

    Rows without ids, such as edges, have no labels and need no folds.
    """
    keys = _keys(ids or ())
    others = [keys % _FOLDS != fold for fold in range(_FOLDS)] if ids else []
    tables = [_table(codes[rows], count, y[rows]) for rows in others] + [_table(codes, count, y)]
    return {"encodings": np.round(tables, 4).tolist(), "trained": np.unique(keys).tolist()}


def encode(codes: np.ndarray, ids: Sequence[str] | None, step: dict[str, Any]) -> np.ndarray:
    """``[rows, 1 + T]``, which is 0 for no category, or one that training did not have."""
    keys, tables = _keys(ids) if ids else np.full(len(codes), -1), np.array(step["encodings"])
    folds = np.where(np.isin(keys, step["trained"]), keys % _FOLDS, -1)
    return tables[folds, :, codes] * (codes >= 0)[:, None]


def _keys(ids: Sequence[str]) -> np.ndarray:
    return np.array([zlib.crc32(name.encode()) for name in ids], dtype=np.int64)


def _table(codes: np.ndarray, count: int, y: np.ndarray) -> np.ndarray:
    """``[1 + T, count]``. Labels count by their ranks, so that no wild one moves a mean far."""
    rows = [np.log1p(np.bincount(codes[codes >= 0], minlength=count)) / 2]
    for labels in y.T:
        known = (codes >= 0) & ~np.isnan(labels)
        own, ranks = codes[known], rankdata(labels[known]) - (known.sum() + 1) / 2
        z = ranks / np.sqrt(max(ranks @ ranks, 1) / max(len(ranks), 1))
        n, s = np.bincount(own, minlength=count), np.bincount(own, z, count)
        # The mean product of the labels of two rows in one category.
        between = np.clip((s @ s - z @ z) / max(n @ (n - 1), 1), 0, 0.99)
        rows.append(between * s / (n * between + 1 - between))
    return np.stack(rows)
