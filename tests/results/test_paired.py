import numpy as np
import pytest
from scipy import stats

from graphgps_dgtat.results import paired
from graphgps_dgtat.results.runs import Runs


def runs(scores, metric="spearmanr"):
    """From a score for each seed and split."""
    return Runs(
        [
            {"seed": seed, "split": {"fingerprint": split}, "metric": metric}
            | {"scores": {"test": {metric: score}}}
            for (seed, split), score in scores.items()
        ]
    )


def paired_difference(first, second):
    return paired.paired_difference(runs(first), runs(second))


def ends(difference):
    return pytest.approx(difference.interval)


def test_one_split_gives_the_paired_t_interval_over_shared_seeds():
    a, b = np.random.default_rng(0).normal(size=(2, 8))
    first = {(seed, "public"): score for seed, score in enumerate([*a, 100.0])}
    second = {(seed, "public"): b[seed] for seed in reversed(range(8))}
    found = paired_difference(first, second)
    assert list(stats.ttest_rel(a, b).confidence_interval()) == ends(found)
    assert (found.pairs, found.splits) == (8, 1)


def test_runs_on_the_same_split_are_one_observation():
    a, b = np.random.default_rng(1).normal(size=(2, 5, 4))
    first, second = ({(n, str(n % 4)): v for n, v in enumerate(x.flat)} for x in (a, b))
    found = paired_difference(first, second)
    assert list(stats.ttest_rel(a.mean(0), b.mean(0)).confidence_interval()) == ends(found)
    assert (found.pairs, found.splits) == (20, 4)


def test_too_little_in_common():
    assert paired_difference({(0, "a"): 1.0}, {(0, "b"): 1.0}) is None
    assert paired_difference({(0, "a"): 3.0}, {(0, "a"): 1.0}).interval == []


@pytest.mark.parametrize(
    ("metric", "rivals", "leaders"),
    [
        ("auc", {"few": {0: 0.8}, "many": {0: 0.9, 1: 0.1}}, ["many"]),
        ("mae", {"few": {0: 0.8}, "many": {0: 0.9, 1: 0.1}}, ["few"]),
        # All three share seed 0 alone, but a and b are judged on both of theirs.
        ("auc", {"a": {0: 0.6, 1: 0.5}, "b": {0: 0.5, 1: 0.9}, "c": {0: 0.1}}, ["b"]),
        ("auc", {"a": {0: 0.5}, "b": {0: 0.50001}, "c": {0: 0.4}, "d": {0: None}}, ["a", "b"]),
        ("auc", {"a": {0: 0.9}, "b": {1: 0.1}}, []),
        ("auc", {"a": {0: 1, 2: 0}, "b": {0: 0, 1: 1}, "c": {1: 0, 2: 1}}, []),
    ],
)
def test_leaders_are_judged_on_the_runs_that_they_share(metric, rivals, leaders):
    by_name = {
        name: runs({(seed, "public"): score for seed, score in scores.items()}, metric)
        for name, scores in rivals.items()
    }
    assert paired.leaders(by_name) == leaders
