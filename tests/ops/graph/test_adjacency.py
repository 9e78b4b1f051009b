import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import connected_components

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.graph.transition import aligned_zeros, transition
from graphgps_dgtat.ops.kernels import threads


def messy(seed):
    """Directed edges with loops, repeats and lone nodes, and the dense matrix that they mean."""
    random = np.random.default_rng(seed)
    n = int(random.integers(1, 40))
    edges = random.integers(n, size=(2, random.integers(2 * n)))
    dense = np.zeros((n, n))
    dense[edges[0], edges[1]] = dense[edges[1], edges[0]] = 1
    np.fill_diagonal(dense, 0)
    return simple_adjacency(torch.from_numpy(edges), n), dense


@pytest.mark.parametrize("seed", range(10))
def test_rows_components_and_renumbering_match_the_dense_matrix(seed):
    graph, dense = messy(seed)
    assert graph.indices.tolist() == dense.nonzero()[1].tolist()
    assert graph.degree.tolist() == dense.sum(1).tolist()
    assert graph.components().tolist() == connected_components(dense)[1].tolist()
    order = np.random.default_rng(seed).permutation(len(dense))
    assert (graph.renumbered(order).to_scipy().toarray() == dense[order][:, order]).all()


def test_int32_ids_of_a_large_graph_do_not_collide():
    edge_index = torch.tensor([[1, 1790], [5, 1_367_301]], dtype=torch.int32)
    assert simple_adjacency(edge_index, 2_400_000).indices.tolist() == [5, 1, 1_367_301, 1790]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([[0], [4]], "node 4, but the graph has 3 nodes"),
        ([[-1], [2]], "node -1"),
        ([[0.0], [1.0]], "must hold integers"),
        ([[0, 1], [1, 2], [2, 0]], r"shape \[2, edges\]"),
    ],
)
def test_bad_edges_are_refused(edges, message):
    with pytest.raises(InputError, match=message):
        simple_adjacency(torch.tensor(edges), 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_transition_matches_the_dense_product(seed, dtype):
    graph, dense = messy(seed)
    x, out = np.random.default_rng(seed).normal(size=(2, len(dense), 48)).astype(dtype)
    walk = dense / np.maximum(dense.sum(1, keepdims=True), 1)
    expected = 2 * walk @ x - 0.5 * x + 3 * out
    found = transition(graph, x, out, 2.0, -0.5, 3.0)
    np.testing.assert_allclose(found, expected, atol=100 * np.finfo(dtype).eps)


def test_transition_refuses_a_width_that_it_would_overrun():
    graph, dense = messy(0)
    with pytest.raises(ValueError, match="a multiple of 16"):
        transition(graph, np.zeros((len(dense), 5)), np.zeros((len(dense), 5)))


def test_aligned_blocks_start_on_a_cache_line():
    assert {aligned_zeros((rows, 16), np.float32).ctypes.data % 64 for rows in range(1, 9)} == {0}


def test_a_bar_and_threads_visit_each_row_once(monkeypatch):
    monkeypatch.setattr(threads.torch, "get_num_threads", lambda: 3)
    visits = np.zeros(101)

    def visit(start, stop, counts):
        counts[start:stop] += 1

    threads.over_rows_with_bar("Test", visit, len(visits), visits, work=7e9)
    assert (visits == 1).all()
