import sys

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as sk

from graphgps_dgtat.training import metrics
from graphgps_dgtat.training.metrics import METRICS, score

SEEDS = range(4)


def tied_logits(rng, *shape):
    return rng.normal(size=shape).round(1)


@pytest.fixture
def evaluator(monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # no version check over the network
    from ogb.graphproppred import Evaluator

    return Evaluator


@pytest.mark.parametrize("seed", SEEDS)
def test_multiclass_matches_sklearn_with_ties(seed, monkeypatch):
    monkeypatch.setattr(metrics, "_RANKED", 10 ** (seed + 1))  # from one class at a time to all
    rng = np.random.default_rng(seed)
    logits, y = rng.normal(size=(25, 4))[rng.integers(25, size=80)], rng.integers(4, size=80)
    guess = logits.argmax(1)
    expected = {
        "accuracy": sk.accuracy_score(y, guess),
        "f1": sk.f1_score(y, guess, average="macro"),
        "auc": sk.roc_auc_score(y, special.softmax(logits, 1), multi_class="ovr"),
        "accuracy-SBM": sk.balanced_accuracy_score(y, guess),
    }
    assert score("multiclass", logits, y) == pytest.approx(expected)


def test_a_class_that_never_occurs_is_left_out():
    logits, y = np.array([[2.0, 0, -9], [0, 1, -9], [3, 0, -9]]), np.array([0, 1, 1])
    scores = score("multiclass", logits, y)
    assert scores["f1"] == pytest.approx(sk.f1_score(y, logits.argmax(1), average="macro"))
    assert scores["auc"] == 0.5


@pytest.mark.parametrize("threshold", [0.5, 0.7])
@pytest.mark.parametrize("seed", SEEDS)
def test_binary_matches_sklearn_with_ties(seed, threshold):
    rng = np.random.default_rng(seed)
    logits, y = tied_logits(rng, 60), rng.integers(2, size=60)
    guess = special.expit(logits) > threshold
    expected = {
        "accuracy": sk.accuracy_score(y, guess),
        "precision": sk.precision_score(y, guess),
        "recall": sk.recall_score(y, guess),
        "f1": sk.f1_score(y, guess),
        "auc": sk.roc_auc_score(y, logits),
        "ap": sk.average_precision_score(y, logits),
        "accuracy-SBM": sk.balanced_accuracy_score(y, guess),
    }
    assert score("binary", logits[:, None], y, threshold) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "theirs", "ours"), [("ogbg-moltox21", "rocauc", "auc"), ("ogbg-molmuv", "ap", "ap")]
)
def test_multilabel_matches_ogb_with_missing_and_constant_columns(evaluator, name, theirs, ours):
    official, rng = evaluator(name), np.random.default_rng(0)
    logits = tied_logits(rng, 50, official.num_tasks)
    y = rng.choice([0, 1, np.nan], size=logits.shape)
    y[:, 0], y[:, 1], y[:, 2] = 1, 0, np.nan
    expected = official.eval({"y_true": y, "y_pred": logits})[theirs]
    assert score("multilabel", logits, y)[ours] == pytest.approx(expected)


def test_multilabel_accuracy_is_a_mean_over_labels():
    logits, y = np.ones((2, 2)), np.array([[1, 1], [0, np.nan]])
    assert score("multilabel", logits, y)["accuracy"] == 0.75


@pytest.mark.parametrize("columns", [1, 3])
def test_regression_matches_sklearn_and_scipy(columns):
    rng = np.random.default_rng(columns)
    output, y = tied_logits(rng, 40, columns), tied_logits(rng, 40, columns)
    expected = {
        "mae": sk.mean_absolute_error(y, output),
        "mse": sk.mean_squared_error(y, output),
        "rmse": sk.root_mean_squared_error(y, output),
        "r2": sk.r2_score(y, output),
        "spearmanr": np.mean([stats.spearmanr(y[:, c], output[:, c])[0] for c in range(columns)]),
    }
    assert score("regression", output, y) == pytest.approx(expected)


@pytest.mark.parametrize("task", ["multiclass", "binary", "multilabel", "regression"])
def test_missing_labels_are_left_out(task):
    rng = np.random.default_rng(0)
    output = rng.normal(size=(30, 1 if task == "binary" else 2))
    by_class = task in ("binary", "multiclass")
    y = rng.integers(2, size=30) if by_class else rng.integers(2, size=(30, 2)).astype(float)
    y[20:] = -1 if by_class else np.nan
    assert score(task, output, y) == score(task, output[:20], y[:20])
    assert score(task, output[20:], y[20:]) == dict.fromkeys(METRICS[task])


def test_undefined_scores_are_none():
    assert score("binary", np.array([[0.3], [0.1]]), np.array([1, 1]))["auc"] is None
    assert score("multiclass", np.eye(3), np.array([2, 2, 2]))["auc"] is None
    constant = score("regression", np.array([[0.3], [0.1]]), np.ones((2, 1)))
    assert (constant["r2"], constant["spearmanr"]) == (None, None)


def test_a_diverged_output_has_no_ranking_scores():
    output = np.array([[np.nan], [np.inf], [0.0]])
    scores = score("binary", output, np.array([0, 1, 1]))
    assert (scores["auc"], scores["ap"]) == (None, None)


def test_one_metric_is_computed_without_the_others(monkeypatch):
    monkeypatch.setattr(stats, "rankdata", None)
    assert score("multiclass", np.eye(2), np.arange(2), only="accuracy") == {"accuracy": 1.0}
