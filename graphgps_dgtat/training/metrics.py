"""Scores of predictions, as scikit-learn and ogb define them.

A score that the labels leave undefined, such as the AUC of a single class, is None.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

Scores = dict[str, float | None]
#: The probability above which an answer is yes: one for all outputs, or one for each.
Threshold = float | tuple[float, ...]
#: A batch's part in scores that are means over all batches: a total, and its weight.
Sums = dict[str, tuple[float, float]]

#: The K of Hits@K, in small graphs and in one large graph.
HITS, _HITS_IN_ONE_GRAPH = (1, 3, 10), (20, 50, 100)
_RANKING = ("mrr", *(f"hits@{k}" for k in HITS))

#: The scores of each task; the first is the one that it is usually judged by.
METRICS = {
    "multiclass": ("accuracy", "f1", "auc", "accuracy-SBM"),
    "binary": ("auc", "accuracy", "precision", "recall", "f1", "ap", "accuracy-SBM"),
    "multilabel": ("ap", "accuracy", "auc"),
    "regression": ("mae", "r2", "spearmanr", "mse", "rmse"),
    "link": tuple(name + end for end in ("", "_filt", "_filt_self") for name in _RANKING),
    "link_pred": ("auc", "ap", "mrr", *(f"hits@{k}" for k in _HITS_IN_ONE_GRAPH)),
    "sequence": ("f1", "precision", "recall"),
}
LOWER_IS_BETTER = frozenset({"loss", "mae", "mse", "rmse"})
#: The most probabilities that are ranked at a time, which bounds the memory on a large graph.
_RANKED = 1 << 22

#: Scores that are computed only if they are asked for.
_Pending = dict[str, Callable[[], float | None]]


def score(
    task: str,
    output: np.ndarray,
    target: np.ndarray,
    threshold: Threshold = 0.5,
    only: str | None = None,
) -> Scores:
    """All of ``METRICS[task]``, leaving out missing labels (-1 for classes, otherwise NaN).

    Args:
        output: [rows, outputs], logits or regressed values.
        target: [rows] class ids, or [rows, outputs] for multi-label and regression tasks.
        threshold: the probability above which a binary or multi-label answer is yes.
        only: the one metric to compute, where the others would not be read.

    For sequences both hold ids of words, padded with -1. Links get the scores of a binary task
    here; their ranks need whole graphs, and are in ``links.py``.
    """
    pending = _pending("binary" if task == "link" else task, output, target, threshold)
    return {name: compute() for name, compute in pending.items() if only in (None, name)}


def _pending(task: str, output: np.ndarray, target: np.ndarray, threshold: Threshold) -> _Pending:
    if task == "sequence":
        return _word_overlap(output, target)
    if target.ndim == 1 and (target < 0).any():
        output, target = output[target >= 0], target[target >= 0]
    if np.isnan(target).all():
        return dict.fromkeys(METRICS[task], lambda: None)
    if task == "regression":
        return _regression(output.astype(np.float64), target.astype(np.float64))
    if task == "multiclass":
        return _multiclass(output, target)
    if task == "link_pred":
        return _links(output[:, 0], target)
    with np.errstate(divide="ignore"):
        cut = np.log(threshold) - np.log1p(np.negative(threshold))
    yes = output > cut
    if task == "binary":
        return _binary(output[:, 0], target, yes[:, 0])
    return {
        "accuracy": lambda: _by_column(lambda said, y: float(np.mean(said == y)), yes, target),
        "auc": lambda: _by_column(_auc, output, target),
        "ap": lambda: _by_column(_average_precision, output, target),
    }


def _multiclass(logits: np.ndarray, target: np.ndarray) -> _Pending:
    classes = logits.shape[1]
    guess = logits.argmax(1)
    right = np.bincount(target[guess == target], minlength=classes)
    true = np.bincount(target, minlength=classes)
    guessed = np.bincount(guess, minlength=classes)
    seen = true + guessed > 0
    return {
        "accuracy": lambda: float(right.sum() / len(target)),
        "f1": lambda: float((2 * right[seen] / (true + guessed)[seen]).mean()),
        "auc": lambda: _macro_auc(logits, target),
        "accuracy-SBM": lambda: float((right[seen] / np.maximum(true[seen], 1)).mean()),
    }


def _binary(logits: np.ndarray, target: np.ndarray, yes: np.ndarray) -> _Pending:
    positive = target == 1
    rows, true, guessed = len(yes), int(positive.sum()), int(yes.sum())
    found, rejected = int((yes & positive).sum()), int((~yes & ~positive).sum())
    recall = found / max(true, 1)
    classes_seen = (true + guessed > 0) + (true + guessed < 2 * rows)
    return {
        "accuracy": lambda: (found + rejected) / rows,
        "precision": lambda: found / max(guessed, 1),
        "recall": lambda: recall,
        "f1": lambda: 2 * found / max(true + guessed, 1),
        "auc": lambda: _auc(logits, target),
        "ap": lambda: _average_precision(logits, target),
        "accuracy-SBM": lambda: (recall + rejected / max(rows - true, 1)) / classes_seen,
    }


def _links(values: np.ndarray, target: np.ndarray) -> _Pending:
    """As in OGB, each link is ranked among all the non-links."""
    rivals, links = np.sort(values[target == 0]), values[target == 1]
    best, worst = (1 + len(rivals) - rivals.searchsorted(links, side) for side in ("right", "left"))
    worths = rank_worths(best, worst, _HITS_IN_ONE_GRAPH) if _can_rank(values, target) else {}

    def mean(name: str) -> float | None:
        return float(worths[name].mean()) if worths else None

    return {
        "auc": lambda: _auc(values, target),
        "ap": lambda: _average_precision(values, target),
        **{name: partial(mean, name) for name in METRICS["link_pred"][2:]},
    }


def rank_worths(best: np.ndarray, worst: np.ndarray, hits: Sequence[int]) -> dict[str, np.ndarray]:
    """Hits@K and the reciprocal rank of links that may take any rank from ``best`` to ``worst``."""
    ties = 1 + worst - best
    harmonic = np.r_[0, (1 / np.arange(1, worst.max(initial=1) + 1)).cumsum()]
    worths = {f"hits@{k}": ((1 + k - best) / ties).clip(0, 1) for k in hits}
    return worths | {"mrr": (harmonic[worst] - harmonic[best - 1]) / ties}


def _regression(output: np.ndarray, target: np.ndarray) -> _Pending:
    error = (output - target)[~np.isnan(target)]
    return {
        "mae": lambda: float(np.abs(error).mean()),
        "r2": lambda: _by_column(_r2, output, target),
        "spearmanr": lambda: _by_column(_spearman, output, target),
        "mse": lambda: float(np.square(error).mean()),
        "rmse": lambda: _by_column(lambda z, y: math.sqrt(np.square(z - y).mean()), output, target),
    }


def _word_overlap(output: np.ndarray, target: np.ndarray) -> _Pending:
    """Means over the rows, of which only the sets of words count."""
    sizes = []
    for guess, truth in zip(output.tolist(), target.tolist(), strict=True):
        guessed, true = set(guess) - {-1}, set(truth) - {-1}
        sizes.append((len(guessed & true), len(guessed), len(true)))
    found, guesses, truths = np.array(sizes).T
    return {
        "precision": lambda: float(np.mean(found / np.maximum(guesses, 1))),
        "recall": lambda: float(np.mean(found / np.maximum(truths, 1))),
        "f1": lambda: float(np.mean(2 * found / np.maximum(guesses + truths, 1))),
    }


def _auc(values: np.ndarray, target: np.ndarray) -> float | None:
    return float(_areas(values, target == 1)) if _can_rank(values, target) else None


def _macro_auc(logits: np.ndarray, target: np.ndarray) -> float | None:
    """The mean AUC of each class that occurs against the rest."""
    from scipy.special import softmax

    if not _can_rank(logits, target):
        return None
    chances, classes = softmax(logits.T.copy(), axis=0), np.bincount(target).nonzero()[0]
    blocks = np.array_split(classes, min(len(classes), math.ceil(logits.size / _RANKED)))
    return float(np.concatenate([_areas(chances[b], target == b[:, None]) for b in blocks]).mean())


def _areas(values: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The AUC along the last axis, as the Mann-Whitney U of SciPy's ranks.

    It equals ``roc_auc_score``, whose checks of its input would double an epoch on Cora.
    """
    from scipy.stats import rankdata

    count = positive.sum(-1)
    rank_sum = (rankdata(values, axis=-1) * positive).sum(-1, dtype=np.float64)
    return (rank_sum - count * (count + 1) / 2) / (count * (positive.shape[-1] - count))


def _average_precision(values: np.ndarray, target: np.ndarray) -> float | None:
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(target, values)) if _can_rank(values, target) else None


def _spearman(output: np.ndarray, target: np.ndarray) -> float | None:
    from scipy.stats import spearmanr

    defined = _can_rank(output, target) and np.ptp(output)
    return float(spearmanr(output, target).statistic) if defined else None


def _can_rank(output: np.ndarray, target: np.ndarray) -> bool:
    return bool(np.ptp(target) and np.isfinite(output).all())


def _r2(output: np.ndarray, target: np.ndarray) -> float | None:
    return float(1 - np.square(output - target).mean() / target.var()) if np.ptp(target) else None


def _by_column(
    metric: Callable[[np.ndarray, np.ndarray], float | None], output: np.ndarray, target: np.ndarray
) -> float | None:
    """The mean of a metric over the target columns where it is defined."""
    columns = zip(output.T, target.T, ~np.isnan(target.T), strict=True)
    values = (metric(z[known], y[known]) for z, y, known in columns if known.any())
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None
