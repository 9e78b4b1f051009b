"""Scores of predictions, as scikit-learn and ogb define them, at a small part of their cost.

A score that the labels leave undefined, such as the AUC of a single class, is None.
"""

from collections.abc import Callable

import numpy as np

Scores = dict[str, float | None]
#: A batch's part in scores that are means over all batches: a total, and its weight.
Sums = dict[str, tuple[float, float]]

#: The K of Hits@K.
HITS = (1, 3, 10)
_RANKING = ("mrr", *(f"hits@{k}" for k in HITS))

#: The scores of each task; the first is the one that it is usually judged by.
METRICS = {
    "multiclass": ("accuracy", "f1", "auc", "accuracy-SBM"),
    "binary": ("auc", "accuracy", "precision", "recall", "f1", "ap", "accuracy-SBM"),
    "multilabel": ("ap", "accuracy", "auc"),
    "regression": ("mae", "r2", "spearmanr", "mse", "rmse"),
    "link": tuple(name + end for end in ("", "_filt", "_filt_self") for name in _RANKING),
    "sequence": ("f1", "precision", "recall"),
}
LOWER_IS_BETTER = frozenset({"loss", "mae", "mse", "rmse"})


def score(task: str, output: np.ndarray, target: np.ndarray, threshold: float = 0.5) -> Scores:
    """All of ``METRICS[task]``, leaving out missing labels (-1 for classes, otherwise NaN).

    Args:
        output: [rows, outputs], logits or regressed values.
        target: [rows] class ids, or [rows, outputs] for multi-label and regression tasks.
        threshold: the probability above which a binary or multi-label answer is yes.

    For sequences both hold ids of words, padded with -1. Links get the scores of a binary task
    here; their ranks need whole graphs, and are in ``links.py``.
    """
    if task == "sequence":
        return _word_overlap(output, target)
    task = "binary" if task == "link" else task
    if target.ndim == 1 and (target < 0).any():
        output, target = output[target >= 0], target[target >= 0]
    if np.isnan(target).all():
        return dict.fromkeys(METRICS[task])
    if task == "regression":
        return _regression(output.astype(np.float64), target.astype(np.float64))
    if task == "multiclass":
        return _multiclass(output, target)
    with np.errstate(divide="ignore"):
        cut = np.log(threshold) - np.log1p(-threshold)
    if task == "binary":
        return _binary(output[:, 0], target == 1, cut)
    return {
        "accuracy": _by_column(lambda z, y: float(np.mean((z > cut) == (y == 1))), output, target),
        "auc": _by_column(lambda z, y: roc_auc(z, y == 1), output, target),
        "ap": _by_column(lambda z, y: average_precision(z, y == 1), output, target),
    }


def roc_auc(values: np.ndarray, positive: np.ndarray) -> float | None:
    """The chance that a positive row outranks a negative one, ties counting half."""
    hits = np.sort(values[positive])
    count, others = len(hits), len(values) - len(hits)
    if count == 0 or others == 0:
        return None
    return float(_ranks(hits, np.sort(values)).sum() - count * (count + 1) / 2) / (count * others)


def average_precision(values: np.ndarray, positive: np.ndarray) -> float | None:
    """The mean, over positive rows, of the precision among all rows that score at least as high."""
    hits = np.sort(values[positive])
    if len(hits) in (0, len(values)):
        return None
    found = len(hits) - hits.searchsorted(hits)
    return float(np.mean(found / (len(values) - np.sort(values).searchsorted(hits))))


def _ranks(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Ranks from 1 within ``ordered``; equal values share their mean rank."""
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def _multiclass(logits: np.ndarray, target: np.ndarray) -> Scores:
    classes = logits.shape[1]
    guess = logits.argmax(1)
    right = np.bincount(target[guess == target], minlength=classes)
    true = np.bincount(target, minlength=classes)
    guessed = np.bincount(guess, minlength=classes)
    seen = true + guessed > 0
    return {
        "accuracy": float(right.sum() / len(target)),
        "f1": float((2 * right[seen] / (true + guessed)[seen]).mean()),
        "auc": _macro_auc(logits, target, true),
        "accuracy-SBM": float((right[seen] / np.maximum(true[seen], 1)).mean()),
    }


def _macro_auc(logits: np.ndarray, target: np.ndarray, counts: np.ndarray) -> float | None:
    """The mean AUC of each class that occurs against the rest, for all classes in one pass."""
    rows, classes = logits.shape
    if counts.max() == rows:
        return None
    chances = np.array(logits.T, dtype=np.float32, order="C")
    chances -= chances.max(0)
    np.exp(chances, out=chances)
    chances /= chances.sum(0)
    # Positive floats sort as their bits do. With the class above those, one ranking serves all.
    keys = chances.view(np.int32) + (np.arange(classes, dtype=np.int64) << 32)[:, None]
    hits = np.sort(keys[target, np.arange(rows)])
    keys.sort()
    ranks = np.bincount(hits >> 32, _ranks(hits, keys.ravel()), classes)
    wins = ranks - counts * (np.arange(classes) * rows + (counts + 1) / 2)
    return float((wins[counts > 0] / (counts * (rows - counts))[counts > 0]).mean())


def _binary(logits: np.ndarray, positive: np.ndarray, cut: float) -> Scores:
    yes = logits > cut
    rows, true, guessed = len(yes), int(positive.sum()), int(yes.sum())
    found, rejected = int((yes & positive).sum()), int((~yes & ~positive).sum())
    recall = found / max(true, 1)
    classes_seen = (true + guessed > 0) + (true + guessed < 2 * rows)
    return {
        "accuracy": (found + rejected) / rows,
        "precision": found / max(guessed, 1),
        "recall": recall,
        "f1": 2 * found / max(true + guessed, 1),
        "auc": roc_auc(logits, positive),
        "ap": average_precision(logits, positive),
        "accuracy-SBM": (recall + rejected / max(rows - true, 1)) / classes_seen,
    }


def _regression(output: np.ndarray, target: np.ndarray) -> Scores:
    error = (output - target)[~np.isnan(target)]
    return {
        "mae": float(np.abs(error).mean()),
        "r2": _by_column(_r2, output, target),
        "spearmanr": _by_column(_spearman, output, target),
        "mse": float(np.square(error).mean()),
        "rmse": _by_column(lambda z, y: float(np.sqrt(np.square(z - y).mean())), output, target),
    }


def _word_overlap(output: np.ndarray, target: np.ndarray) -> Scores:
    """Means over the rows, of which only the sets of words count."""
    sizes = []
    for guess, truth in zip(output.tolist(), target.tolist(), strict=True):
        guessed, true = set(guess) - {-1}, set(truth) - {-1}
        sizes.append((len(guessed & true), len(guessed), len(true)))
    found, guesses, truths = np.array(sizes).T
    return {
        "precision": float(np.mean(found / np.maximum(guesses, 1))),
        "recall": float(np.mean(found / np.maximum(truths, 1))),
        "f1": float(np.mean(2 * found / np.maximum(guesses + truths, 1))),
    }


def _r2(output: np.ndarray, target: np.ndarray) -> float | None:
    return float(1 - np.square(output - target).mean() / target.var()) if np.ptp(target) else None


def _spearman(output: np.ndarray, target: np.ndarray) -> float | None:
    if not (np.ptp(output) and np.ptp(target)):
        return None
    a, b = (_ranks(values, np.sort(values)) - (len(values) + 1) / 2 for values in (output, target))
    return float(a @ b / np.sqrt((a @ a) * (b @ b)))


def _by_column(
    metric: Callable[[np.ndarray, np.ndarray], float | None], output: np.ndarray, target: np.ndarray
) -> float | None:
    """The mean of a metric over the target columns where it is defined."""
    columns = zip(output.T, target.T, ~np.isnan(target.T), strict=True)
    values = (metric(z[known], y[known]) for z, y, known in columns if known.any())
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None
