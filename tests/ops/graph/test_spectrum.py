import math
import tracemalloc

import numpy as np
import pytest
import torch
from scipy import sparse

from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph import spectrum, subspace
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.graph.spectrum import laplacian_eigenpairs


def path(n):
    return sparse.eye_array(n, k=1)


def ring(n):
    return path(n) + sparse.eye_array(n, k=n - 1)


def hypercube(dimensions):
    return sparse.kronsum(hypercube(dimensions - 1), path(2)) if dimensions > 1 else path(2)


def star(leaves):
    return sparse.coo_array(
        (np.ones(leaves), (np.zeros(leaves), np.arange(1, leaves + 1))),
        shape=(leaves + 1, leaves + 1),
    )


def random_graph(n, edges, seed):
    ends = np.random.default_rng(seed).integers(n, size=(2, edges))
    return sparse.coo_array((np.ones(edges), tuple(ends)), shape=(n, n))


def graph_of(matrix):
    return simple_adjacency(torch.from_numpy(np.stack(matrix.nonzero())), matrix.shape[0])


def laplacian(graph):
    """Lone nodes get a zero row, so that they count as components."""
    scale = sparse.diags_array(np.maximum(graph.degree, 1) ** -0.5)
    return sparse.diags_array(1.0 * (graph.degree > 0)) - scale @ graph.to_scipy() @ scale


def dense_values(graph, count):
    values = np.linalg.eigvalsh(laplacian(graph).toarray())
    return np.pad(values[values > 1e-10], (0, count))[:count]


def solve(graph, count, tolerance=1e-6):
    """The eigenvalues, after checking that the vectors are orthonormal eigenvectors for them."""
    values, vectors = (part.double().numpy() for part in laplacian_eigenpairs(graph, count))
    np.testing.assert_allclose(vectors.T @ vectors, np.diag(values > 0), atol=1e-5)
    residuals = np.linalg.norm(laplacian(graph) @ vectors - vectors * values, axis=0)
    assert (residuals <= tolerance * values + 3e-7).all()  # the second term is float32's rounding
    return values


@pytest.mark.parametrize("seed", range(12))
def test_small_graphs_match_the_dense_spectrum(seed):
    graph = graph_of(random_graph(3 + 4 * seed, 3 * seed, seed))
    np.testing.assert_allclose(solve(graph, 6), dense_values(graph, 6), rtol=1e-6)


@pytest.mark.parametrize(("edges", "count"), [(300, 3), (500, 20), (4000, 9)])
def test_the_iterative_solver_matches_the_dense_one(edges, count, monkeypatch):
    graph = graph_of(random_graph(350, edges, seed=edges))
    _, expected = laplacian_eigenpairs(graph, count)
    monkeypatch.setattr(spectrum, "DENSE_NODES", 0)
    np.testing.assert_allclose(solve(graph, count), dense_values(graph, count), rtol=1e-6)
    torch.testing.assert_close(laplacian_eigenpairs(graph, count)[1], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        pytest.param(path(3), [1, 2, 0], id="fewer nodes than vectors"),
        pytest.param(sparse.block_diag([path(2), path(1)]), [2, 0], id="an edge and a lone node"),
        pytest.param(sparse.kronsum(ring(30), ring(30)), [0.0109262] * 4, id="torus"),
        pytest.param(sparse.block_diag([path(100)] * 20), [0.00050346] * 8, id="equal paths"),
        pytest.param(ring(200), [0.00049344] * 2 + [0.00197327] * 2, id="ring"),
        pytest.param(hypercube(10), [0.2] * 10 + [0.4] * 3, id="more copies than columns"),
        pytest.param(star(2000), [1] * 3, id="star"),
        pytest.param(np.ones((420, 420)), [420 / 419] * 3, id="clique"),
        pytest.param(path(50_001), 2 * np.sin(np.pi * np.arange(1, 4) / 1e5) ** 2, id="long path"),
    ],
)
def test_known_spectra(matrix, expected):
    np.testing.assert_allclose(solve(graph_of(matrix), len(expected)), expected, rtol=1e-5)


def test_a_small_component_can_hold_the_lowest_eigenvalue():
    graph = graph_of(sparse.block_diag([random_graph(100, 900, 0), path(30), path(2)]))
    np.testing.assert_allclose(solve(graph, 4), dense_values(graph, 4), rtol=1e-6)
    assert not laplacian_eigenpairs(graph, 4)[1][:100].any()


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3])
def test_large_graphs_tolerances_hold_for_outliers_above_a_crowd(tolerance, monkeypatch):
    monkeypatch.setattr(subspace, "TOLERANCES", {math.inf: tolerance})
    groups = sparse.block_diag([random_graph(150, 1200, seed) for seed in range(4)])
    graph = graph_of(groups + random_graph(600, 100, 9))
    np.testing.assert_allclose(solve(graph, 7, tolerance), dense_values(graph, 7), rtol=tolerance)


def test_no_convergence_is_an_error(monkeypatch):
    monkeypatch.setattr(subspace, "product_limit", lambda graph: 10)
    with pytest.raises(InputError, match=r"900 nodes did not converge.*eigenvectors to 0"):
        laplacian_eigenpairs(graph_of(sparse.kronsum(ring(30), ring(30))), 4)


def test_one_vector_tells_nodes_apart_and_starts_positive():
    vector = laplacian_eigenpairs(graph_of(path(3)), 1)[1]
    torch.testing.assert_close(vector[:, 0], torch.tensor([1.0, 0, -1]) / 2**0.5)


def test_memory_is_a_few_blocks_of_vectors():
    solve(graph_of(random_graph(500, 2000, 0)), 5)  # compiles
    graph = graph_of(random_graph(20_000, 60_000, 0))
    tracemalloc.start()
    laplacian_eigenpairs(graph, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 8 * graph.num_nodes * subspace.block_width(5)


@pytest.mark.parametrize(
    ("format", "name", "expected"),
    [
        ("PyG-Planetoid", "Cora", [0.00478, 0.00743, 0.00863, 0.01751]),
        ("PyG-Planetoid", "CiteSeer", [0.00155, 0.00351, 0.00379, 0.00508]),
        ("PyG-Actor", "none", [0.03268, 0.04642, 0.04889, 0.05080]),
    ],
)
def test_public_graphs(real_data, format, name, expected):
    data = find(format, name).load(real_data).graphs[0]
    graph = simple_adjacency(data.edge_index, data.num_nodes)
    np.testing.assert_allclose(solve(graph, 4), expected, atol=5e-6)
