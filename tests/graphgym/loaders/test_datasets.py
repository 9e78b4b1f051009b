import pytest
import torch
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.graphgym.loader import set_dataset_attr
from torch_geometric.graphgym.register import loader_dict
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets, splitting


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr("pooch.retrieve", lambda url, *_, **__: pytest.fail(f"asked for {url}"))


def config(**values):
    cfg = CfgNode({"dataset": {}, "dgtat": {}})
    for name, key in datasets.KEYS.items():
        section, last = name.split(".")
        cfg[section][last] = values.pop(last, key.default)
    assert not values
    return cfg


def toy(y=None, splits=(), width=2):
    """A directed path. Unless labels are given, it has 60 nodes and node 1 has none."""
    y = torch.arange(60).remainder(2).index_fill(0, torch.tensor(1), -1) if y is None else y
    edges = torch.arange(len(y)).unfold(0, 2, 1).T
    graph = Data(x=torch.ones(len(y), width), edge_index=edges, y=y)
    task = "regression" if y.is_floating_point() else "binary"
    return Dataset("Toy", [graph], "node", task, 1, splits)


def choose(dataset, seed=0, index=0, **values):
    datasets.check(cfg := config(**values))
    split = splitting.choose_split(cfg, dataset, seed, index)
    return [ids.tolist() for ids in (split.train, split.val, split.test)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"format": "PyG-Reddit"}, "dataset.format PyG-Reddit is not supported"),
        ({"format": "csv"}, "Did you mean CSV"),
        ({"format": "OGB", "name": "ogbl-biokg"}, "dataset.name ogbl-biokg is not supported"),
        ({"format": "PyG-WebKB", "name": "texsa"}, "Did you mean Texas"),
        ({"format": "Generated", "name": "hubs-many"}, "use demo, .*hubs-<nodes>"),
        ({"format": "PyG-Actor"}, "use none"),
        ({"format": "PyG-ZINC", "name": "subset"}, "dataset.task is node.*Set it to graph"),
        ({"task_type": "regression"}, "dataset.task_type is regression.*Set it to classification"),
        ({"split_mode": "cv-kfold"}, "dataset.split_mode cv-kfold is not supported"),
        ({"split_mode": "cv-kfold-2"}, "no fold to train on"),
        ({"split_mode": "random", "split": [0.8, 0.2]}, "needs three shares"),
        ({"split_mode": "random", "split": [0.8, 0.2, 0.2]}, "add up to 1"),
        ({"split_mode": "random", "split": [1.2, -0.1, -0.1]}, "needs three shares"),
        ({"split_mode": "fixed"}, "needs three counts"),
        ({"split_mode": "sliced"}, "needs three ranges"),
        ({"split_mode": "sliced", "split": [[0, 1, 0], [1, 2], [2, 3]]}, "needs three ranges"),
    ],
)
def test_refused_before_any_data_is_read(values, message):
    with pytest.raises(InputError, match=message):
        datasets.check(config(**values))


def test_the_data_folder_is_the_key_then_the_variable_then_datasets(tmp_path, monkeypatch):
    def looks_in(folder, **values):
        cfg = config(format="GRAND-plus", name="aminer-cs", **values)
        assert not datasets.at_hand(cfg)
        with pytest.raises(InputError) as error:
            datasets.load_dataset(cfg)
        return str(tmp_path / folder / "aminer") in str(error.value)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DGTAT_DATA", "variable")
    assert looks_in("key", dir="key") and looks_in("variable")
    monkeypatch.delenv("DGTAT_DATA")
    assert looks_in("datasets")


@pytest.mark.parametrize("name", ["demo", "distant-twins", "hubs-2000"])
def test_generated_data_needs_no_files(name):
    cfg = config(format="Generated", name=name)
    assert datasets.at_hand(cfg)
    assert all(choose(datasets.load_dataset(cfg), format="Generated", name=name))


def test_data_is_changed_only_on_request():
    dataset = toy()
    assert datasets.prepare(config(), dataset) is dataset
    (graph,) = datasets.prepare(config(undirected=True, normalize_features=True), dataset).graphs
    assert graph.num_edges == 118 and (graph.x == 0.5).all()


def test_featureless_nodes_get_a_zero_unless_an_encoding_takes_the_width():
    cfg = config()
    assert datasets.prepare(cfg, toy(width=0)).graphs[0].x.equal(torch.zeros(60, 1))
    cfg.posenc_RWSE = CfgNode({"enable": True})
    assert datasets.prepare(cfg, toy(width=0)).graphs[0].x.shape == (60, 0)


def test_given_splits_are_used_exactly_and_rotate_on_request():
    given = [[[4, 0], [2], [3]], [[5], [7], [6, 1]]]
    dataset = toy(splits=[Split(*map(torch.tensor, parts)) for parts in given])
    assert choose(dataset, seed=9) == given[0]
    assert choose(dataset, index=3, rotate_splits=True) == [[5], [7], [6]]
    with pytest.raises(InputError, match="Split 2 was asked for, but Toy has 2"):
        choose(dataset, index=2)


@pytest.mark.parametrize("mode", ["standard", "random", "cv-kfold-3", "cv-stratifiedkfold-4"])
def test_drawn_splits_repeat_and_hold_each_labelled_row_once(mode):
    train, val, test = parts = choose(toy(), split_mode=mode)
    assert sorted(train + val + test) == [0, *range(2, 60)]
    assert choose(toy(), split_mode=mode) == parts
    assert (choose(toy(), seed=1, split_mode=mode) == parts) == mode.startswith("cv")


def test_fixed_and_sliced_count_all_rows():
    assert choose(toy(), split_mode="fixed", split=[3, 2, 1]) == [[0, 2], [3, 4], [5]]
    assert choose(toy(), split_mode="sliced", split=[[4, 9, 2], [3], [0, 0]]) == [
        [4, 6, 8],
        [0, 2],
        [],
    ]


def test_a_benchmark_may_draw_its_own_standard_split():
    parts = choose(toy(torch.arange(120) % 2), format="GRAND-plus", name="AMiner-CS")
    assert list(map(len, parts)) == [40, 60, 20]


@pytest.mark.parametrize(
    ("y", "values", "message"),
    [
        (None, {"split_mode": "fixed", "split": [50, 9, 9]}, "needs 68 rows, but Toy has 60"),
        (None, {"split_mode": "fixed", "split": [1, 1, 1]}, "no labelled validation rows"),
        (None, {"split_mode": "sliced", "split": [[0, 9], [8, 12], [12, 20]]}, "row 8"),
        (torch.ones(9, 1), {"split_mode": "cv-stratifiedkfold-3"}, "Use .* cv-kfold-K"),
        (torch.full([9], -1), {}, "no labels"),
    ],
)
def test_splits_that_do_not_fit_the_data(y, values, message):
    with pytest.raises(InputError, match=message):
        choose(toy(y), **values)


@pytest.mark.filterwarnings("ignore:It is not recommended")
@pytest.mark.parametrize("habit", ["GraphGym", "GraphGPS"])
def test_a_registered_loader_brings_its_graphs_and_split(monkeypatch, habit):
    given, graphs = [[2, 0], [1], [3]], InMemoryDataset()
    fields = torch.ones(2, 1), torch.tensor([[0], [1]])
    members = [Data(*fields, y=torch.tensor([i % 3])) for i in range(4)]
    graphs._data, graphs.slices = graphs.collate(members)
    if habit == "GraphGPS":
        graphs.split_idxs = given
    else:
        for part, ids in zip(("train", "val", "test"), given, strict=True):
            set_dataset_attr(graphs, f"{part}_graph_index", torch.tensor(ids), len(ids))
    monkeypatch.setitem(loader_dict, "mine", lambda _, name, folder: {"Mine": graphs}.get(name))
    datasets.check(cfg := config(name="Mine"))
    dataset = datasets.load_dataset(cfg)
    assert (len(dataset.graphs), dataset.level, dataset.outputs) == (4, "graph", 3)
    assert choose(dataset, name="Mine") == given
    with pytest.raises(InputError, match="Other is not supported"):
        datasets.load_dataset(config(name="Other"))


def test_a_registered_loader_comes_first_and_is_checked(monkeypatch):
    dataset = toy()
    dataset.graphs[0].edge_index = torch.tensor([[0], [60]])
    monkeypatch.setitem(loader_dict, "mine", lambda format, name, folder: dataset)
    with pytest.raises(InputError, match="node 60, but there are 60 nodes"):
        datasets.load_dataset(config())


def test_graphgps_own_loader_serves_only_what_the_catalog_lacks(monkeypatch, tmp_path):
    monkeypatch.setitem(loader_dict, "custom_master_loader", lambda format, name, folder: toy())
    assert datasets.load_dataset(config(format="PyG-AQSOL")).name == "Toy"
    with pytest.raises(InputError, match="Amazon2M was not found"):
        datasets.load_dataset(config(format="GRAND-plus", name="Amazon2M", dir=str(tmp_path)))
