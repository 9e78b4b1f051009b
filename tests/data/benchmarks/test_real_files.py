"""The readers on the published files, against known sizes and against PyG's and ogb's readers."""

import shutil
import sys

import pytest
import torch
from torch_geometric import datasets

from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.preprocess import count_edges, undirected


def form(dataset):
    graph = dataset.graphs[0]
    return [(graph[key].dtype, graph[key].shape[1:]) for key in ("x", "edge_attr") if key in graph]


@pytest.fixture
def load(real_data):
    def load(format, name):
        if not (benchmark := find(format, name)).at_hand(real_data):
            pytest.skip(f"{benchmark.name} is not in DGTAT_DATA")
        check_dataset(dataset := benchmark.load(real_data))
        synthetic = benchmark.synthetic()
        assert synthetic.outputs == dataset.outputs and form(synthetic) == form(dataset)
        return dataset

    return load


@pytest.mark.parametrize(
    ("family", "name", "edges"),
    [
        ("Planetoid", "Cora", 5278),
        ("Planetoid", "CiteSeer", 4552),
        ("Planetoid", "PubMed", 44324),
        ("WebKB", "texas", 279),
        ("WebKB", "cornell", 277),
        ("Actor", "", 26659),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(align|scipy.sparse.csr)")
def test_node_benchmarks_equal_pygs(load, real_data, tmp_path, monkeypatch, family, name, edges):
    dataset = load(f"PyG-{family}", name or "none")
    (tmp_path / name).mkdir(exist_ok=True)
    (tmp_path / name / "raw").symlink_to(real_data / family / name / "raw")
    reader = getattr(datasets, family)
    monkeypatch.setattr(reader, "download", lambda _: pytest.skip("PyG wants other files"))
    (theirs,) = reader(str(tmp_path), *filter(None, [name]))
    (ours,) = dataset.graphs
    assert ours.x.equal(theirs.x) and ours.edge_index.equal(theirs.edge_index)
    assert ours.y.clamp(min=0).equal(theirs.y)
    assert (ours.y < 0).sum() == (15 if name == "CiteSeer" else 0)
    for part in ("train", "val", "test"):
        masks = theirs[f"{part}_mask"].view(ours.num_nodes, -1).T
        for split, mask in zip(dataset.splits, masks, strict=True):
            assert getattr(split, part).equal(mask.nonzero()[:, 0])
    assert count_edges(undirected(dataset).graphs) == 2 * edges


@pytest.mark.parametrize(
    ("format", "name", "sizes", "outputs"),
    [
        ("PyG-ZINC", "subset", [10000, 1000, 1000], 1),
        ("PyG-GNNBenchmarkDataset", "CSL", [90, 30, 30], 10),
        ("OGB", "ogbg-molbace", [1210, 151, 152], 1),
        ("OGB", "ogbn_arxiv_structure", [90941, 29799, 48603], 40),
    ],
)
def test_published_sizes(load, format, name, sizes, outputs):
    dataset = load(format, name)
    split = dataset.splits[0]
    assert [len(split.train), len(split.val), len(split.test)] == sizes
    assert dataset.outputs == outputs


@pytest.mark.parametrize("name", ["MUTAG", "ENZYMES"])
def test_tu_collections_equal_pygs(load, real_data, tmp_path, name):
    dataset = load("PyG-TUDataset", name)
    shutil.copytree(real_data / "TUDataset" / name / "raw", tmp_path / name / "raw")
    for ours, theirs in zip(dataset.graphs, datasets.TUDataset(str(tmp_path), name), strict=True):
        assert all(ours[key].equal(value) for key, value in theirs)


def test_the_published_files_pass_their_checksums(real_data, tmp_path, server):
    if not (raw := real_data / "Airports/brazil/raw").is_dir():
        pytest.skip("Airports-Brazil is not in DGTAT_DATA")
    server.files = {path.name: path.read_bytes() for path in raw.iterdir()}
    assert find("PyG-Airports", "brazil").load(tmp_path).graphs[0].num_nodes == 131


def test_molecules_equal_ogbs_on_the_first_load_and_the_second(load, real_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # no version check
    from ogb.io.read_graph_raw import read_csv_graph_raw

    loads = [load("OGB", "ogbg-molesol") for _ in range(2)]
    graphs = read_csv_graph_raw(str(real_data / "ogbg_molesol/raw"), add_inverse_edge=True)
    for dataset in loads:
        for ours, theirs in zip(dataset.graphs, graphs, strict=True):
            assert ours.x.equal(torch.from_numpy(theirs["node_feat"]))
            assert ours.edge_index.equal(torch.from_numpy(theirs["edge_index"]))
            assert ours.edge_attr.equal(torch.from_numpy(theirs["edge_feat"]))


@pytest.mark.parametrize(
    ("format", "name", "nodes", "edges", "features", "train", "metric"),
    [
        ("PyG-Airports", "usa", 1190, 13599, 0, 714, None),
        ("PyG-Airports", "brazil", 131, 1003, 0, 78, None),
        ("Heterophilous", "squirrel-filtered", 2223, 46998, 2089, 1053, "accuracy"),
        ("Heterophilous", "minesweeper", 10000, 39402, 7, 5000, "auc"),
        ("Heterophilous", "tolokers", 11758, 519000, 10, 5879, "auc"),
    ],
)
def test_undirected_graphs_with_ten_splits(
    load, format, name, nodes, edges, features, train, metric
):
    dataset = load(format, name)
    (graph,) = dataset.graphs
    assert graph.x.shape == (nodes, features) and dataset.metric == metric
    assert graph.num_edges == 2 * edges and undirected(dataset).graphs[0] is graph
    assert len({tuple(split.test.tolist()) for split in dataset.splits}) == 10
    assert len(dataset.splits[0].train) == train
