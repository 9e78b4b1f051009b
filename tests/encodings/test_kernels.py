"""HKdiagSE, ElstaticSE and GNN+'s edge walks against dense matrix functions."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_adj, to_undirected

from graphgps_dgtat.encodings.gps import MOST_NODES, AddEdgeWalks, AddElectrostatic, AddHeatKernel
from graphgps_dgtat.errors import InputError

#: A triangle with a tail.
GRAPH = Data(edge_index=torch.tensor([[0, 1, 2, 2, 3], [1, 2, 0, 3, 4]]), num_nodes=5)
ADJACENCY = to_dense_adj(to_undirected(GRAPH.edge_index))[0].double()
LAPLACIAN = ADJACENCY.sum(1).diag() - ADJACENCY
NO_EDGES = torch.empty(2, 0, dtype=torch.long)


def test_heat_kernel_leaves_out_the_constant_vector():
    wanted = torch.stack([(-t * LAPLACIAN).matrix_exp().diag() - 1 / 5 for t in (0.5, 2)], dim=1)
    assert_close(AddHeatKernel((0.5, 2))(GRAPH).gps_heat, wanted.float())


def test_electrostatic_statistics():
    g = torch.linalg.inv(LAPLACIAN + 1 / 5)  # the pseudo-inverse plus a constant, which cancels
    g = g - g.diag()
    local = g * ADJACENCY / ADJACENCY.sum(1, keepdim=True)
    wanted = [g.amin(0), g.amax(0), g.mean(0), g.std(0), g.amin(1), g.amax(0), g.mean(1), g.std(1)]
    wanted = torch.stack([*wanted, local.sum(0), local.sum(1)], dim=1)
    assert_close(AddElectrostatic()(GRAPH).gps_electrostatic, wanted.float())


@pytest.mark.parametrize("encoding", [AddHeatKernel((1,)), AddElectrostatic()])
def test_lone_nodes_get_zeros_and_a_large_graph_is_refused(encoding):
    for nodes in (1, 3):
        (field,) = encoding.compute(Data(edge_index=NO_EDGES, num_nodes=nodes)).values()
        assert field.eq(0).all()
    with pytest.raises(InputError, match="up to 10,000 nodes"):
        encoding(Data(edge_index=NO_EDGES, num_nodes=MOST_NODES + 1))


@pytest.mark.parametrize("nodes", [6, 150])
def test_edge_walks(nodes):
    edges = torch.randint(nodes, (2, 3 * nodes))
    step = to_dense_adj(edges, max_num_nodes=nodes)[0]
    step = step / step.sum(1, keepdim=True).clamp(min=1)
    wanted = torch.stack([step.matrix_power(t)[edges[0], edges[1]] for t in (0, 1, 4)], dim=1)
    data = AddEdgeWalks((0, 1, 4))(Data(edge_index=edges, num_nodes=nodes))
    assert_close(data.gps_edge_walks, wanted)
