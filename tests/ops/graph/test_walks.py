import numpy as np
import pytest
import torch

from graphgps_dgtat.ops.graph import walks
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.kernels import threads


def run(edge_index, n, length):
    edge_index = torch.as_tensor(edge_index)
    return walks.walk_probabilities(simple_adjacency(edge_index, n), edge_index, length)


def messy(n, edges, seed):
    """Hubs, loops, repeats and lone nodes."""
    return (n * np.random.default_rng(seed).random((2, edges)) ** 2).astype(np.int64)


def dense_powers(edges, n, length):
    """T^t as [N, N, length], and the degrees."""
    matrix = np.zeros((n, n))
    matrix[edges[0], edges[1]] = matrix[edges[1], edges[0]] = 1
    np.fill_diagonal(matrix, 0)
    degree = np.maximum(matrix.sum(1), 1)
    powers = [np.linalg.matrix_power(matrix / degree[:, None], t) for t in range(length)]
    return np.stack(powers, axis=-1), degree


@pytest.mark.parametrize("length", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("seed", range(6))
def test_exact_walks_match_dense_powers(seed, length):
    n = 1 + 9 * seed
    edges = messy(n, 3 * n, seed)
    powers, _ = dense_powers(edges, n, length)
    returns, on_edges = run(edges, n, length)
    np.testing.assert_allclose(returns, powers[range(n), range(n)], rtol=1e-6)
    np.testing.assert_allclose(on_edges, powers[edges[1], edges[0]], rtol=1e-6)


def test_triangle_counts_from_step_zero():
    assert run([[0, 1, 2], [1, 2, 0]], 3, 4)[0].tolist() == [[1, 0, 0.5, 0.25]] * 3


@pytest.mark.parametrize("leaves", [3, 100_000])
def test_star(leaves):
    edges = np.stack([np.zeros(leaves, np.int64), np.arange(1, leaves + 1)])
    returns, on_edges = run(edges, leaves + 1, 3)
    np.testing.assert_allclose(returns, [[1, 0, 1]] + [[1, 0, 1 / leaves]] * leaves, rtol=1e-6)
    assert (on_edges == torch.tensor([0, 1, 0])).all()  # each leaf receives, and has one way to go


@pytest.mark.parametrize("n", [2, 2001])
@pytest.mark.parametrize("length", [3, 5])
def test_an_edge_listed_twice_counts_once(n, length):
    assert run([[0, 0], [1, 1]], n, length)[0][:2, 2].tolist() == [1, 1]


def test_two_hundred_common_neighbours_do_not_overflow():
    others = list(range(2, 202))
    on_edges = run([[0] + [0] * 200 + [1] * 200, [1, *others, *others]], 202, 3)[1]
    assert on_edges[0, 2] == pytest.approx(200 / 201 / 2)


@pytest.mark.parametrize("length", [4, 5, 10])
def test_estimates_keep_their_stated_error(length, monkeypatch):
    monkeypatch.setattr(walks, "EXACT_WORK", 0)
    n = 400
    edges = messy(n, 1000, seed=0)
    powers, degree = dense_powers(edges, n, length + 1)
    diagonal = powers[range(n), range(n)]
    returns, on_edges = run(edges, n, length)
    np.testing.assert_allclose(returns[:, :4], diagonal[:, :4], rtol=1e-6)
    np.testing.assert_allclose(on_edges[:, :3], powers[edges[1], edges[0], :3], rtol=1e-6)

    found = np.concatenate([on_edges, returns])
    assert found.min() >= 0 and found.max() <= 1
    j, i = np.concatenate([edges, [range(n), range(n)]], axis=1)
    for t in range(3, length):
        a, b = t // 2, t - t // 2
        variance = 2 * diagonal[i, 2 * a] * diagonal[j, 2 * b] * degree[j] / degree[i]
        deviations = np.abs(found[:, t] - powers[i, j, t]) / np.sqrt(
            variance / walks.PROBES + 1e-12
        )
        assert 0.1 < np.sqrt(np.mean(deviations**2)) < 1.1
        assert deviations.max() < 5


def test_estimates_converge_on_the_exact_values(monkeypatch):
    edges = messy(30, 90, seed=1)
    exact = run(edges, 30, 8)
    monkeypatch.setattr(walks, "EXACT_WORK", 0)
    monkeypatch.setattr(walks, "PROBES", 2**16)
    torch.testing.assert_close(run(edges, 30, 8), exact, atol=0.002, rtol=0.02)


@pytest.mark.parametrize("exact_work", [0, 1e11])
def test_blocks_threads_and_half_storage_change_only_the_rounding(exact_work, monkeypatch):
    monkeypatch.setattr(walks, "EXACT_WORK", exact_work)
    edges = messy(100, 300, seed=2)
    returns, on_edges = run(edges, 100, 6)
    monkeypatch.setattr(walks, "_EDGES_PER_BLOCK", 77)
    monkeypatch.setattr(walks, "FLOAT32_VALUES", 300 * 6 - 1)
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(threads.torch, "get_num_threads", lambda: 3)
    other_returns, halves = run(edges, 100, 6)
    assert torch.equal(other_returns, returns)
    assert halves.dtype == torch.float16
    torch.testing.assert_close(halves.float(), on_edges, atol=3e-8, rtol=2**-11)
