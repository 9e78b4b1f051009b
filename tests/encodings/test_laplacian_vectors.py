import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat.encodings.laplacian import AddLaplacianVectors


@pytest.mark.parametrize(("n", "edges"), [(1, 0), (4, 0), (5, 3), (9, 6), (12, 30), (40, 30)])
def test_they_are_the_lowest_eigenvectors_of_the_dense_laplacian(n, edges):
    index = torch.randint(n, (2, edges))
    a = torch.zeros(n, n).index_put_(tuple(index), torch.tensor(1.0))
    a = a.maximum(a.T).fill_diagonal_(0)
    root = a.sum(1).clamp(min=1).sqrt()
    laplacian = torch.eye(n) - a / root / root[:, None]
    values = torch.linalg.eigvalsh(laplacian)[:8]

    vectors = AddLaplacianVectors(8)(Data(edge_index=index, num_nodes=n)).lap_vectors
    assert vectors.shape == (n, 8)
    assert not vectors[:, n:].any()
    vectors = vectors[:, :n]
    torch.testing.assert_close(vectors.T @ vectors, torch.eye(len(values)))
    torch.testing.assert_close(laplacian @ vectors, vectors * values)


def test_the_trivial_vector_can_be_skipped():
    path = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 3]]), num_nodes=4)
    whole = AddLaplacianVectors(3)(path).lap_vectors
    assert AddLaplacianVectors(2, skip_trivial=True)(path).lap_vectors.equal(whole[:, 1:])
