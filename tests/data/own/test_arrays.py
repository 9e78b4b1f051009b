import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.data import Dataset as PyGDataset

from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.own.arrays import read_npz
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.pyg import from_pyg
from graphgps_dgtat.errors import InputError

PARTS = np.array([[0, 1, 2, 0], [2, 0, 0, 1]])
ARRAYS = {
    "node_features": np.array([[0.5, 1], [1.5, 0], [2.5, 0], [3.5, 1]]),
    "node_labels": np.array([0, 5, 1, 1]),
    "edges": np.array([[0, 1], [1, 2], [3, 2]], dtype=np.int32),
    **{f"{name}_masks": at == PARTS for at, name in enumerate(["train", "val", "test"])},
}
MASKS = [name for name in ARRAYS if "mask" in name]


@pytest.fixture
def npz(tmp_path, fitted):
    def write_and_read(schema=None, **changes):
        arrays = {name: array for name, array in (ARRAYS | changes).items() if array is not None}
        np.savez(tmp_path / "graph.npz", **arrays)
        options = TableOptions(standardize=False, unlabelled=["-1"])
        return fitted(read_npz(tmp_path / "graph.npz", options, schema))

    return write_and_read


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {name: ARRAYS[name].T for name in ["edges", *MASKS]},
        {name: ARRAYS[name].astype(int) for name in MASKS},
        {"node_labels": ARRAYS["node_labels"][:, None].astype(float)},
        {"node_labels": np.array(["a", "c", "b", "b"])},
    ],
)
def test_npz_layouts(npz, changes):
    dataset = npz(**changes)
    check_dataset(dataset)
    graph = dataset.graphs[0]
    assert graph.x.tolist() == ARRAYS["node_features"].tolist()
    assert graph.y.tolist() == [0, 2, 1, 1]
    assert graph.edge_index.tolist() == [[1, 0, 2, 1, 3, 2], [0, 1, 1, 2, 2, 3]]
    assert [split.train.tolist() for split in dataset.splits] == [[0, 3], [1, 2]]
    assert [split.val.tolist() for split in dataset.splits] == [[1], [3]]


def test_npz_with_little_in_it(npz):
    absent = dict.fromkeys([*MASKS, "node_features"])
    dataset = npz(node_labels=np.array([0, 1, np.nan, -1]), **absent)
    assert dataset.graphs[0].y.tolist() == [0, 1, -1, -1]
    assert (dataset.task, dataset.metric, dataset.splits) == ("binary", "auc", [])
    assert len(npz(test_masks=None).splits[0].test) == 0


def test_a_new_npz_is_read_by_the_saved_schema(npz):
    schema = npz().schema
    new = npz(schema, node_labels=None, node_features=np.full((4, 2), np.nan))
    assert new.graphs[0].x[0].tolist() == [2, 0.5]
    assert new.graphs[0].y.tolist() == [-1] * 4
    with pytest.raises(InputError, match="has 3 columns; the model takes 2"):
        npz(schema, node_features=np.ones((4, 3)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": [[0, 1], [2, 4], [1, 2]]}, "edge 1 mentions node 4, but there are 4 nodes"),
        ({"edges": [[0, 1.5]]}, "whole numbers"),
        ({"edges": None}, "no array 'edges'"),
        ({"node_labels": [0, 1]}, r"node_labels has shape \[2\], and needs 4 rows"),
        ({"node_labels": np.array([0, None, 1, 1])}, "plain arrays"),
        ({"train_masks": [0, 3]}, "train_masks must be true or false for each of 4"),
        ({"val_masks": ARRAYS["train_masks"]}, "node 0 is in two parts"),
        ({"train_mask": [1, 0, 0, 0]}, "masks must be 'train_masks'"),
    ],
)
def test_npz_mistakes_are_named(npz, changes, message):
    with pytest.raises(InputError, match=message):
        npz(**changes)


def test_a_published_file(real_data):
    dataset = read_npz(real_data / "npz/minesweeper.npz", TableOptions())
    assert (dataset.graphs[0].num_nodes, dataset.graphs[0].num_edges) == (10_000, 2 * 39_402)
    assert (len(dataset.splits), dataset.metric) == (10, "auc")


def path_graph(**fields):
    return Data(edge_index=torch.tensor([[0, 1], [1, 2]], dtype=torch.int32), **fields)


def test_a_data_object_keeps_its_masks_and_is_not_changed():
    masks = {f"{name}_mask": torch.eye(3).long()[at] for at, name in enumerate(["val", "train"])}
    data = path_graph(x=torch.rand(3, 2).double(), y=torch.tensor([7, 3, 7]), **masks)
    dataset = from_pyg(data)
    check_dataset(dataset)
    assert dataset.graphs[0].y.tolist() == [1, 0, 1]
    assert (dataset.splits[0].train.tolist(), dataset.splits[0].val.tolist()) == ([1], [0])
    assert data.y.tolist() == [7, 3, 7] and data.x.dtype == torch.float64


@pytest.mark.parametrize(
    ("y", "read"), [([0, -1, 1], [0, -1, 1]), ([1, -100, 0], [1, -1, 0]), ([-1, 1, 1], [0, 1, 1])]
)
def test_pygs_marks_for_no_label(y, read):
    assert from_pyg(path_graph(num_nodes=3, y=torch.tensor(y))).graphs[0].y.tolist() == read


def test_a_data_set_that_reads_on_demand(fitted):
    class OnDemand(PyGDataset):
        def len(self):
            return 4

        def get(self, index):
            return path_graph(num_nodes=3, y=torch.tensor(index / 2))

    dataset = fitted(from_pyg(OnDemand()))
    check_dataset(dataset)
    assert (dataset.level, dataset.task) == ("graph", "regression")
    assert [graph.y.tolist() for graph in dataset.graphs] == [[[0]], [[0.5]], [[1]], [[1.5]]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (path_graph(x=torch.ones(2, 1), y=torch.arange(2)), "node 2, but there are 2 nodes"),
        (path_graph(x=torch.ones(3, 1), y=torch.arange(2)), "y needs a row for each node"),
        (path_graph(y=torch.arange(3)), "set its num_nodes"),
        (path_graph(x=torch.ones(3, 1)), "edge_index and y"),
        (HeteroData(), "to_homogeneous"),
    ],
)
def test_pyg_mistakes_are_named(data, message):
    with pytest.raises(InputError, match=message):
        from_pyg(data)
