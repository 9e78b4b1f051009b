import pytest
import torch
from torch_geometric.utils import coalesce, is_undirected, scatter

from graphgps_dgtat.data import generated_large
from graphgps_dgtat.data.cache import fingerprint
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.generated_large import Size, by_name, heavy_tailed
from graphgps_dgtat.errors import InputError


@pytest.mark.parametrize(("nodes", "edges"), [(300, 1), (300, 5625), (1001, 4003)])
def test_counts_are_exact_and_the_graph_is_simple(nodes, edges, monkeypatch):
    monkeypatch.setattr(generated_large, "_DRAWS_PER_BLOCK", 500)
    dataset = heavy_tailed(nodes, edges, 7, 3, seed=0)
    check_dataset(dataset)
    (graph,) = dataset.graphs
    assert graph.x.shape == (nodes, 7)
    assert graph.edge_index.shape == (2, 2 * edges)
    assert torch.equal(coalesce(graph.edge_index), graph.edge_index)
    assert is_undirected(graph.edge_index) and not graph.has_self_loops()


def test_the_seed_decides_the_graph():
    first, again, other = (fingerprint(by_name("hubs-600", seed)) for seed in (0, 0, 1))
    assert first == again != other


def test_there_are_hubs_and_neighbours_help():
    dataset = by_name("hubs-10000")
    (graph,), (split,) = dataset.graphs, dataset.splits
    senders, receivers = graph.edge_index
    assert receivers.bincount().max() > 30 * receivers.bincount().median()
    assert 0.6 < (graph.y[senders] == graph.y[receivers]).float().mean() < 0.75

    def accuracy(x):
        centres = scatter(x[split.train], graph.y[split.train], reduce="mean")
        return (torch.cdist(x, centres).argmin(1) == graph.y)[split.test].float().mean()

    around = scatter(graph.x[senders], receivers, dim_size=10_000, reduce="mean")
    assert 0.5 < accuracy(graph.x) < accuracy(graph.x + 3 * around) - 0.1


@pytest.mark.parametrize(("name", "balanced"), [("aminer-cs", True), ("amazon2m", False)])
def test_names_and_splits(name, balanced, monkeypatch):
    monkeypatch.setitem(generated_large.SIZES, name, Size(1000, 3000, 4, 6))
    dataset = by_name(name)
    (graph,), (split,) = dataset.graphs, dataset.splits
    assert dataset.name == f"generated-{name}"
    assert (len(split.train), len(split.val), len(split.test)) == (120, 180, 700)
    assert (graph.y[split.train].bincount() == 20).all() == balanced


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: by_name("hubs-many"), "hubs-<nodes>"),
        (lambda: by_name("hubs-20"), "100 nodes a class"),
        (lambda: heavy_tailed(200, 10_000, 4, 2, 0), "1 to 2500 edges"),
    ],
)
def test_impossible_requests_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
