import math

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.utils import grid, to_dense_adj

from graphgps_dgtat.encodings.gps import AddLapPE, AddRWSE
from graphgps_dgtat.ops.graph import low_frequencies


def path(nodes, first=0):
    return first + torch.stack([torch.arange(nodes - 1), torch.arange(1, nodes)])


def dense_laplacian(data, kind):
    adjacency = to_dense_adj(data.edge_index, max_num_nodes=data.num_nodes)[0]
    adjacency = ((adjacency + adjacency.T) > 0).double().fill_diagonal_(0)
    degree = adjacency.sum(1)
    if kind == "none":
        return degree.diag() - adjacency
    inverse = 1 / degree.clamp(min=1)
    scale = inverse[:, None] if kind == "rw" else (inverse[:, None] * inverse).sqrt()
    return torch.eye(data.num_nodes) - scale * adjacency


GRAPHS = {
    "repeated eigenvalues": lambda: Data(edge_index=grid(12, 12)[0], num_nodes=144),
    "slow to converge": lambda: Data(edge_index=path(500), num_nodes=500),
    "components and a lone node": lambda: Data(
        edge_index=torch.cat([path(60), path(60, 60)], 1), num_nodes=121
    ),
    "more components than frequencies": lambda: Data(
        edge_index=torch.cat([path(15, 15 * i) for i in range(9)], 1), num_nodes=135
    ),
    "no edges": lambda: Data(edge_index=path(1), num_nodes=120),
}


@pytest.mark.parametrize("kind", ["none", "sym", "rw"])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_sparse_solver_finds_the_lowest_eigenpairs(name, kind, monkeypatch):
    monkeypatch.setattr(low_frequencies, "DENSE_NODES", 0)
    data = AddLapPE(6, kind)(GRAPHS[name]())
    values, vectors = data.gps_frequencies[0].double(), data.gps_eigenvectors.double()
    lowest = torch.linalg.eigvalsh(dense_laplacian(data, "none" if kind == "none" else "sym"))[:6]
    torch.testing.assert_close(values, lowest, atol=1e-7, rtol=1e-6)
    assert (dense_laplacian(data, kind) @ vectors - vectors * values).abs().max() < 1e-6
    assert torch.linalg.matrix_rank(vectors, atol=0.1) == 6
    torch.testing.assert_close(vectors.norm(dim=0).float(), torch.ones(6))


def test_a_small_graph_keeps_the_trivial_pair_and_is_padded():
    data = AddLapPE(4, "none")(Data(edge_index=path(3), num_nodes=3))
    torch.testing.assert_close(data.gps_frequencies, torch.tensor([[0.0, 1, 3, -1]] * 3))
    torch.testing.assert_close(data.gps_eigenvectors[:, 0].abs(), torch.full((3,), 3**-0.5))
    assert not data.gps_eigenvectors[:, 3].any()


@pytest.mark.parametrize(
    ("norm", "entry"),
    [
        ("L1", 0.5),
        ("L2", 0.5**0.5),
        ("abs-max", 1),
        ("wavelength", math.pi / 2**1.5),
        ("wavelength-asin", math.pi / 2**1.5),
        ("wavelength-soft", 0.5**0.5),
    ],
)
def test_eigenvector_norms_on_one_edge(norm, entry):
    vectors = AddLapPE(2, "none", norm)(Data(edge_index=path(2), num_nodes=2)).gps_eigenvectors
    np.testing.assert_allclose(vectors[:, 1].abs(), entry, rtol=1e-6)
    assert vectors.isfinite().all()


@pytest.mark.parametrize(("nodes", "edges"), [(1, 0), (9, 20), (300, 900)])
def test_returns_are_the_diagonals_of_dense_powers_on_the_stored_edges(nodes, edges):
    edge_index = torch.randint(nodes, (2, edges))
    step = torch.zeros(nodes, nodes).index_put_(tuple(edge_index), torch.tensor(1.0), True)
    step /= step.sum(1, keepdim=True).clamp(min=1)
    wanted = torch.stack([step.matrix_power(t).diag() for t in (2, 0, 5)], dim=1)
    data = AddRWSE((2, 0, 5))(Data(edge_index=edge_index, num_nodes=nodes))
    torch.testing.assert_close(data.gps_rwse, wanted)
