import gc
import logging
import subprocess
import sys
import tracemalloc

import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData

from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.encodings.concatenated import AddStructureProfile
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph import walks
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency

NODE_FIELDS = ["dgtat_lap", "dgtat_rwse", "dgtat_near", "dgtat_hops", "dgtat_id"]
FIELDS = [*NODE_FIELDS, "dgtat_rrwp"]


def graph(edges, n):
    return Data(edge_index=torch.tensor(edges, dtype=torch.int64).view(-1, 2).T, num_nodes=n)


def random_graph(n, edges):
    return Data(edge_index=torch.randint(n, (2, edges)), num_nodes=n)


def ring(n):
    return graph([(i, (i + 1) % n) for i in range(n)], n)


def assert_same(one, other, names=FIELDS):
    for name in names:
        assert torch.equal(one[name], other[name]), name


def test_shapes_and_types_follow_the_settings_and_not_x():
    data = ring(5).update({"x": torch.ones(5, 1, dtype=torch.int64)})
    encoded = AddDGTATEncodings(4, eigenvectors=0, hops=2, max_near=6)(data)
    assert {name: (encoded[name].dtype, *encoded[name].shape) for name in FIELDS} == {
        "dgtat_lap": (torch.float32, 5, 0),
        "dgtat_rwse": (torch.float32, 5, 4),
        "dgtat_rrwp": (torch.float32, 5, 4),
        "dgtat_near": (torch.int32, 5, 6),
        "dgtat_hops": (torch.int8, 5, 6),
        "dgtat_id": (torch.int32, 5),
    }
    assert encoded.dgtat_rwse[0].tolist() == [1, 0, 0.5, 0]
    assert encoded.dgtat_hops[0].tolist() == [0, 1, 1, -1, -1, -1]


def test_the_callers_graph_is_left_alone():
    data = random_graph(9, 30)
    data.update({"x": torch.randn(9, 2), "y": torch.arange(9), "edge_attr": torch.randn(30, 2)})
    before = data.clone()
    encoded = AddDGTATEncodings()(data)
    assert (
        set(data.keys())
        == set(before.keys())
        == set(encoded.keys()) - {*FIELDS, "dgtat_candidates"}
    )
    assert_same(encoded, before, ["x", "y", "edge_index", "edge_attr"])


def test_loops_repeats_and_directions_are_ignored_and_logged_once(caplog):
    clean = graph([(0, 1), (1, 0), (1, 2), (2, 1)], 3)
    messy = graph([(0, 1), (0, 1), (2, 1), (1, 1), (1, 1)], 3)
    transform = AddDGTATEncodings()
    with caplog.at_level(logging.INFO):
        expected, found, _ = transform(clean), transform(messy), transform(messy)
    assert_same(found, expected, NODE_FIELDS)
    assert found.dgtat_rrwp.tolist() == [[0, 0.5, 0]] * 3 + [[1, 0, 1]] * 2
    assert len(caplog.messages) == 1
    assert "5 listed edges become 2" in caplog.messages[0]


def test_weights_are_ignored():
    data = random_graph(100, 1000)
    weighted = data.clone().update({"edge_weight": torch.rand(1000), "edge_attr": torch.rand(1000)})
    found = AddDGTATEncodings(20)(weighted)
    assert_same(found, AddDGTATEncodings(20)(data))
    assert found.dgtat_rwse.min() >= 0 and found.dgtat_rwse.max() <= 1


@pytest.mark.parametrize("k", [1, 3, 8])
def test_tiny_graphs_batch_and_keep_their_members(k):
    graphs = [ring(7), graph([], 1), graph([], 0), graph([(0, 0)], 1), graph([], 4), ring(2)]
    graphs = [AddDGTATEncodings(k)(data) for data in graphs]
    batch = Batch.from_data_list(graphs)
    assert batch.dgtat_lap.shape == batch.dgtat_rwse.shape == (15, k)
    assert all(batch[name].isfinite().all() for name in FIELDS)
    members = batch.dgtat_near + torch.arange(15)[:, None]
    assert (batch.batch[members] == batch.batch[:, None]).all()
    for found, expected in zip(batch.to_data_list(), graphs, strict=True):
        assert_same(found, expected)


def test_a_graph_may_lack_edge_index():
    assert AddDGTATEncodings()(Data(x=torch.ones(2, 1))).dgtat_rwse.tolist() == [[1, 0, 0]] * 2


def test_one_transform_serves_graphs_of_any_size():
    transform = AddDGTATEncodings(4)
    for n in 200, 500:
        lap = transform(ring(n)).dgtat_lap.double()
        values = (lap - lap.roll(1, 0)).square().sum(0) / 2
        expected = 1 - torch.cos(2 * torch.pi * torch.tensor([1.0, 1, 2, 2]).double() / n)
        torch.testing.assert_close(values, expected, rtol=1e-4, atol=0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Batch.from_data_list([ring(3), ring(4)]), "a batch of 2. Encode each graph before"),
        (HeteroData(), "got HeteroData"),
        (Data(adj_t=torch.eye(2).to_sparse(), num_nodes=2), "Set edge_index"),
        (Data(torch.ones(3, 1), torch.tensor([[0], [4]])), "node 4, but the graph has 3 nodes"),
    ],
)
def test_what_is_not_one_graph_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        AddDGTATEncodings()(data)


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", 0), ("k", 2.5), ("k", None), ("eigenvectors", -1), ("hops", True), ("max_near", 0)],
)
def test_bad_sizes_are_refused(name, value):
    with pytest.raises(InputError, match=f"{name} must be a whole number"):
        AddDGTATEncodings(**{name: value})


def test_encoding_draws_no_global_random_numbers():
    data, state = random_graph(600, 2000), torch.get_rng_state()
    assert_same(AddDGTATEncodings()(data), AddDGTATEncodings()(data))
    assert torch.equal(torch.get_rng_state(), state)


def test_memory_does_not_grow_from_call_to_call():
    data, transform = random_graph(1000, 5000), AddDGTATEncodings(walk_length=50)
    transform(data)
    tracemalloc.start()
    for _ in range(4):
        transform(data)
    gc.collect()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 200_000  # one result takes 1.3 MB
    assert peak < 8_000_000  # as much as one dense power would


@pytest.mark.parametrize(("name", "zero_rows"), [("Cora", 223), ("CiteSeer", 1207)])
def test_eigenvectors_vanish_outside_the_largest_component(real_data, name, zero_rows):
    data = find("PyG-Planetoid", name).load(real_data).graphs[0]
    for k in 4, 16:
        lap = AddDGTATEncodings(eigenvectors=k)(data).dgtat_lap
        assert (lap == 0).all(dim=1).sum() == zero_rows


def test_every_esol_molecule_is_encoded(real_data):
    graphs = find("OGB", "ogbg-molesol").load(real_data).graphs
    batch = Batch.from_data_list(list(map(AddDGTATEncodings(8), graphs)))
    assert all(batch[name].isfinite().all() for name in FIELDS)
    norms = torch.zeros(len(graphs), 8).index_add(0, batch.batch, batch.dgtat_lap.square())
    torch.testing.assert_close(norms, 1.0 * (torch.arange(1, 9) < batch.ptr.diff()[:, None]))


def test_cora_is_encoded_alike_in_another_process(real_data, tmp_path):
    data = find("PyG-Planetoid", "Cora").load(real_data).graphs[0]
    file = tmp_path / "tensors.pt"
    torch.save({"edge_index": data.edge_index, "num_nodes": data.num_nodes}, file)
    script = (
        "import sys, torch; from torch_geometric.data import Data;"
        "from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings;"
        "data = Data(**torch.load(sys.argv[1]));"
        "torch.save(AddDGTATEncodings(4).compute(data), sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, file], check=True)
    assert_same(torch.load(file), AddDGTATEncodings(4)(data))


def test_the_structure_profile_takes_no_powers_of_the_whole_matrix(monkeypatch):
    edges = torch.randint(60, (2, 150))
    powers = walks.walk_probabilities(simple_adjacency(edges, 60), edges, 4)[0]
    monkeypatch.delattr(walks, "_exact_steps")
    monkeypatch.delattr(walks, "_estimate_later_steps")
    profile = AddStructureProfile()(Data(edge_index=edges, num_nodes=60)).structure_profile
    torch.testing.assert_close(profile[:, 2:], (powers[:, 2:] + 1e-4).log())
