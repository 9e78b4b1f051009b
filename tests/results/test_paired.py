import numpy as np
import pytest
from scipy import stats

from graphgps_dgtat.results.paired import paired_difference, student_95


@pytest.mark.parametrize("freedom", [1, 2, 9, 49, 999])
def test_quantile_matches_scipy(freedom):
    assert student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-5)


def ends(difference):
    return pytest.approx([difference.mean + sign * difference.margin for sign in (-1, 1)], abs=1e-5)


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
    assert paired_difference({(0, "a"): 3.0}, {(0, "a"): 1.0}).margin is None
