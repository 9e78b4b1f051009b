import logging

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat.data import preprocess
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError


def collection(graphs):
    return Dataset("Toy", graphs, "graph", "binary", 1)


def random_graphs():
    """Small enough for many loops, repeats and reverse pairs; edge features number the edges."""
    sizes = zip(torch.randint(1, 6, [80]).tolist(), torch.randint(9, [80]).tolist(), strict=True)
    return [
        Data(torch.rand(n, 2), torch.randint(n, (2, e)), torch.arange(e), torch.tensor([0]))
        for n, e in sizes
    ]


@pytest.mark.parametrize("hold", [list, PackedGraphs.join])
def test_undirected_agrees_with_a_dictionary_of_edges(hold, monkeypatch):
    monkeypatch.setattr(preprocess, "_CHUNK", 4)
    graphs = random_graphs()
    dataset = collection(hold([graph.clone() for graph in graphs]))
    cleaned = preprocess.undirected(dataset)
    for graph, kept, clean in zip(graphs, dataset.graphs, cleaned.graphs, strict=True):
        listed, expected = graph.edge_index.T.tolist(), {}
        for at, (i, j) in [*enumerate(listed), *enumerate(edge[::-1] for edge in listed)]:
            if i != j:
                expected.setdefault((i, j), at)
        found = zip(map(tuple, clean.edge_index.T.tolist()), clean.edge_attr.tolist(), strict=True)
        assert sorted(found) == sorted(expected.items())
        assert kept.edge_index.equal(graph.edge_index) and clean.x.equal(graph.x)
    again = preprocess.undirected(cleaned).graphs
    assert again is cleaned.graphs or all(
        a is b for a, b in zip(again, cleaned.graphs, strict=True)
    )


def test_weights_are_not_summed_and_counts_are_logged(caplog):
    edges = torch.tensor([[0, 1, 0, 2, 2], [1, 0, 1, 2, 2]])
    graph = Data(edge_index=edges, edge_weight=torch.ones(5), num_nodes=3)
    with caplog.at_level(logging.INFO, "graphgps_dgtat"):
        (clean,) = preprocess.undirected(collection([graph])).graphs
    assert clean.edge_index.tolist() == [[0, 1], [1, 0]] and clean.edge_weight.tolist() == [1, 1]
    assert "5 directed edges before, 2 after" in caplog.text


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_millions_of_nodes_do_not_overflow(dtype):
    edges = torch.tensor([[1, 1790], [5, 1367301]], dtype=dtype)
    (clean,) = preprocess.undirected(collection([Data(None, edges, num_nodes=2_400_000)])).graphs
    assert clean.edge_index.tolist() == [[1, 5, 1790, 1367301], [5, 1, 1367301, 1790]]


@pytest.mark.parametrize("hold", [list, PackedGraphs.join])
def test_rows_are_scaled_without_a_shift(hold):
    x = torch.tensor([[-1, 1], [0.1, 0.3], [0, 0]])
    dataset = collection(hold([Data(x.clone(), torch.zeros(2, 0).long(), y=torch.tensor([0]))]))
    scaled = preprocess.normalize_features(dataset).graphs[0].x
    torch.testing.assert_close(scaled, torch.tensor([[-0.5, 0.5], [0.25, 0.75], [0, 0]]))
    assert dataset.graphs[0].x.equal(x)


def test_category_ids_are_not_scaled():
    with pytest.raises(InputError, match="category ids"):
        preprocess.normalize_features(collection([Data(torch.ones(2, 1).long())]))


def test_a_pack_indexes_and_batches_like_its_list():
    graphs = random_graphs()
    pack = PackedGraphs.join(graphs)
    ours, theirs = (Batch.from_data_list([held[-1], *held[3:9:2]]) for held in (pack, graphs))
    for key in ("x", "edge_index", "edge_attr", "y", "batch"):
        assert ours[key].equal(theirs[key])
    assert len(list(pack)) == 80 and pack[torch.tensor(5)].x.equal(graphs[5].x)
