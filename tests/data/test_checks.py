from dataclasses import replace

import pytest
import torch
from torch import tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.checks import check_dataset, check_split
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError

NO_EDGES = {"edge_index": torch.zeros(2, 0).long(), "edge_attr": torch.zeros(0)}


def graph(**changes):
    fields = {"x": torch.ones(3, 2), "edge_index": tensor([[0, 1], [1, 2]]), "y": tensor([1])}
    return Data(**fields | {"edge_attr": torch.ones(2)} | changes)


def collection(graphs):
    return Dataset("Toy", graphs, "graph", "multiclass", 3)


def split(*parts):
    return Split(*(tensor(ids, dtype=torch.int64) for ids in parts))


@pytest.mark.parametrize("hold", [list, PackedGraphs.join])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edge_index": tensor([[0, 1], [1, 4]])}, "node 4, but there are 3 nodes"),
        ({"edge_index": tensor([[0, 1], [1, 3]])}, "node 3, but there are 3 nodes"),
        ({"edge_index": tensor([[0, -1], [1, 2]])}, "node -1"),
        ({"x": tensor([[0, 0], [0, 0], [0, torch.nan]])}, "node 2 has a feature that is NaN"),
        ({"edge_attr": tensor([0, -torch.inf])}, "edge 1 has a feature that is NaN or infinite"),
        ({"x": torch.ones(0, 2), **NO_EDGES}, "no nodes"),
        ({"y": tensor([3])}, "label 3 is not a class from 0 to 2"),
        ({"y": tensor([-2])}, "label -2"),
    ],
)
def test_bad_values_are_named_with_their_graph(hold, changes, message):
    lone_node = graph(x=torch.ones(1, 2), y=tensor([-1]), **NO_EDGES)
    check_dataset(collection(hold([graph(), lone_node])))
    with pytest.raises(InputError, match=f"Toy, graph 2: .*{message}"):
        check_dataset(collection(hold([graph(), lone_node, graph(**changes), graph()])))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": torch.ones(3, 2).double()}, r"x must be float32 or int64 \[3, features\]"),
        ({"edge_index": tensor([[0, 1], [1, 2]]).int()}, "edge_index must be int64"),
        ({"edge_attr": torch.ones(3)}, "2 edges, but 3 rows"),
        ({"y": tensor([1.0])}, r"y must be int64 \[1\]"),
        ({"y": None}, "but is missing"),
        ({"x": torch.ones(3, 5)}, r"float32 \[5\] .* graph 0 has .*float32 \[2\]"),
        ({"edge_attr": None}, "edge features missing"),
    ],
)
def test_wrong_types_and_shapes(changes, message):
    with pytest.raises(InputError, match=message):
        check_dataset(collection([graph(), graph(**changes)]))


@pytest.mark.parametrize(("task", "value"), [("regression", torch.inf), ("multilabel", 2.0)])
def test_targets_may_be_missing_but_not_absurd(task, value):
    dataset = Dataset("Toy", [graph(y=tensor([[torch.nan, 1]]))], "graph", task, 2)
    check_dataset(dataset)
    with pytest.raises(InputError, match="target"):
        check_dataset(replace(dataset, graphs=[graph(y=tensor([[torch.nan, value]]))]))


def test_no_graphs_at_all():
    with pytest.raises(InputError, match="Toy holds no graphs"):
        check_dataset(collection([]))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (([0], [1], [2, 0]), "both its training and its test part, the first being row 0"),
        (([0], [1], [1]), "both its validation and its test part"),
        (([], [1], [2]), "no labelled training rows"),
        (([0], [], [2]), "no labelled validation rows"),
        (([0], [1], [3]), "test row 3, but there are only 3"),
        (([2, 2], [1], []), "training row 2 twice"),
    ],
)
def test_bad_splits(parts, message):
    check_split(split([0], [1], []), 3)
    with pytest.raises(InputError, match=message):
        check_split(split(*parts), 3)


def test_a_data_sets_own_split_is_checked():
    with pytest.raises(InputError, match="both its training and its test part"):
        check_dataset(replace(collection([graph()] * 3), splits=[split([0], [], [0])]))
