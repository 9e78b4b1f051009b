import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.subset import subset


def test_of_one_graph_the_best_connected_nodes_stay_with_their_labels_edges_and_ids():
    edges = torch.tensor([[3, 3, 3, 1, 4], [0, 1, 4, 4, 2]])
    graph = Data(torch.arange(5.0)[:, None], edges, torch.arange(5), torch.arange(5), num_nodes=5)
    splits = [Split(*torch.arange(5).chunk(3))]
    part = subset(Dataset("g", [graph], "node", "multiclass", 5, splits, ids="abcde"), 3)
    [kept] = part.graphs
    assert (kept.y.tolist(), part.ids, part.splits) == ([1, 3, 4], ["b", "d", "e"], ())
    assert kept.y[kept.edge_index].tolist() == [[3, 3, 1], [1, 4, 4]]
    assert kept.edge_attr.tolist() == [1, 2, 3]


def test_of_a_collection_that_is_sorted_by_class_every_class_stays():
    graphs = [Data(y=torch.tensor([index // 10])) for index in range(30)]
    part = subset(Dataset("many", graphs, "graph", "multiclass", 3), 6)
    assert [int(graph.y) for graph in part.graphs] == [0, 0, 1, 1, 2, 2]
