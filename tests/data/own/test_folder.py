import json
import logging

import numpy as np
import pytest
import torch

from graphgps_dgtat import migrations
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.errors import InputError

NODES = """id,label,split,age,city
007,red,train,30,Oslo
7,blue,val,,Lima
x,NA,test,50,
y,,,40,Oslo
"""
NO_LABEL = {"unlabelled": ["-1"]}
EDGES = "source,target,weight\n007,7,1\n7,x,2\n"


def labelled(*labels):
    return "id,label\n" + "".join(f"n{at},{label}\n" for at, label in enumerate(labels))


def pairs(graph):
    return sorted(map(tuple, graph.edge_index.T.tolist()))


def test_one_graph(read):
    dataset = read(NODES, EDGES)
    check_dataset(dataset)
    (graph,), (split,) = dataset.graphs, dataset.splits
    assert (dataset.level, dataset.task, dataset.outputs) == ("node", "binary", 1)
    assert (dataset.ids, dataset.file_rows.tolist()) == (["7", "x", "y", "007"], [1, 2, 3, 0])
    assert (dataset.label_names, dataset.unseen_classes) == (["blue", "red"], ["NA"])
    assert graph.y.tolist() == [0, 2, -1, 1]
    # age, age is missing, Lima, Oslo
    assert graph.x.tolist() == [[40, 1, 1, 0], [50, 0, 0, 0], [40, 0, 0, 1], [30, 0, 0, 1]]
    assert graph.edge_index.tolist() == [[1, 3, 0, 0], [0, 0, 1, 3]]
    assert graph.edge_attr.tolist() == [[2], [1], [2], [1]]
    assert [split.train.tolist(), split.val.tolist(), split.test.tolist()] == [[3], [0], [1]]


def test_only_training_rows_are_learned_from(read):
    nodes = "id,label,age,city\na,0.5,10,Oslo\nb,4.5,30,Lima\nc,90,,Rome\nd,7,25,Oslo\n"
    whole = read(nodes, "source,target,w\na,b,2\nb,c,4\nc,d,900\n", standardize=True)
    schema = whole.columns.fit(Split(*torch.arange(4).split([2, 1, 1])))
    assert schema["target_scale"] == {"mean": [2.5], "deviation": [2]}
    assert schema["edges"][0]["center"] == 3
    assert whole.transformed(schema).graphs[0].x.tolist() == [
        *([-1, 0, 1], [1, 1, 0], [0, 0, 0], [0.5, 0, 1])
    ]
    assert read(nodes, "source,target,w\n", schema=whole.schema).schema == whole.schema


def test_no_features_and_no_edges(read):
    dataset = read(labelled("a", "b", "a"))
    check_dataset(dataset)
    assert dataset.graphs[0].x.tolist() == [[1]] * 3
    assert dataset.graphs[0].edge_attr is None
    assert not dataset.splits


@pytest.mark.parametrize("width", [5, 1433])
def test_numbers_are_kept_as_they_are(read, width):
    values = np.random.default_rng(0).integers(-8, 8, (2, width)) / 4
    rows = [["id", "label", *range(width)], ["a", 0, *values[0]], ["b", 1, *values[1]]]
    x = read("\n".join(",".join(map(str, row)) for row in rows)).graphs[0].x
    assert x.dtype == torch.float32 and x.tolist() == values.tolist()


def test_standardising_spares_small_columns(read):
    nodes = "id,label,year,flag,same\na,0,2000000001,0,5\nb,1,2000000003,1,5\n"
    assert read(nodes, standardize=True).graphs[0].x.tolist() == [[-1, 0, 0], [1, 1, 0]]


def test_ids_past_the_precision_of_floats_stay_apart(read):
    a, b = 2**53, 2**53 + 1
    dataset = read(f"id,label\n{a},0\n{b},1\n", f"source,target,w\n{a},{b},0.5\n")
    assert pairs(dataset.graphs[0]) == [(0, 1), (1, 0)]


def test_repeats_and_loops_are_cleaned_and_logged(read, caplog):
    caplog.set_level(logging.INFO, "graphgps_dgtat")
    edges = "source,target,w\nn0,n1,1\nn1,n0,1\nn0,n1,4\nn2,n2,1\nn2,n2,1\n"
    graph = read(labelled(0, 1, 0), edges).graphs[0]
    assert pairs(graph) == [(0, 1), (1, 0)]
    assert graph.edge_attr[:, 0].tolist() == [2, 2]
    assert "5 edges read, 1 undirected edges kept (2 repeats merged, 2 self-loops" in caplog.text
    one_way = read(labelled(0, 1, 0), edges, one_way=True).graphs[0]
    assert pairs(one_way) == [(0, 1), (1, 0), (2, 2)]


def test_repeated_edges_keep_their_count_and_their_sum(read):
    edges = "source,target,w\n" + "n0,n1,0.125\n" * 4 + "n1,n2,0.125\nn2,n3,0.5\nn3,n2,0.5\n"
    dataset = read(labelled(0, 1, 0, 1), edges)
    (graph,), (count, _) = dataset.graphs, dataset.schema["repeats"]
    mean, log_count, total = graph.edge_attr[graph.edge_index[0] < graph.edge_index[1]].T
    assert mean.tolist() == [0.125, 0.125, 0.5] and total.tolist() == [0.5, 0.125, 0.5]
    assert (log_count * count["scale"] + count["center"]).exp().tolist() == pytest.approx([4, 1, 1])


def test_a_directed_edge_carries_messages_both_ways_and_marks_them(read):
    edges = "source,target,w\nn0,n1,1\nn1,n0,-1\nn1,n2,0.5\n"
    graph = read(labelled(0, 1, 0), edges, directed=True).graphs[0]
    assert dict(
        zip(map(tuple, graph.edge_index.T.tolist()), graph.edge_attr.tolist(), strict=True)
    ) == {
        (0, 1): [1, 1, -1, 1],
        (1, 0): [-1, 1, 1, 1],
        (1, 2): [0.5, 1, 0, 0],
        (2, 1): [0, 0, 0.5, 1],
    }


def test_column_names_can_be_set(read):
    names = {"id": "Key", "label": ["Kind"], "split": "set", "source": "from", "target": "to"}
    nodes = NODES.replace("id,label,split", "key,kind,set")
    dataset = read(nodes, EDGES.replace("source,target", "from,to"), ignore=["city"], **names)
    assert dataset.graphs[0].x.shape == (4, 2)
    assert dataset.splits[0].val.tolist() == [dataset.ids.index("7")]


@pytest.mark.parametrize("option", [{"ignore": ["cty"]}, {"split": "cty"}, {"label": ["cty"]}])
def test_a_misspelt_column_is_refused(read, option):
    with pytest.raises(InputError, match=r"names 'cty'.*'city'"):
        read(NODES, **option)


@pytest.mark.parametrize(
    ("labels", "options", "names", "y"),
    [
        ([0, 1, 5], {}, ["0", "1", "5"], [0, 1, 2]),
        ([10, 2, "2.0"], {}, ["2", "10"], [1, 0, 0]),
        (["1E2", 100, 5], {}, ["5", "100", "1E2"], [2, 1, 0]),
        ([1, '"1,000"'], {"task": "classification"}, ["1", "1,000"], [0, 1]),
        (["1.1", "1.10"], {"task": "classification"}, ["1.1", "1.10"], [0, 1]),
        (["-1.0e+00", "0.0e+00", "1.0e+00"], NO_LABEL, ["0.0e+00", "1.0e+00"], [-1, 0, 1]),
        ([0, 1, -1, -100], NO_LABEL, ["0", "1"], [0, 1, -1, -1]),
        ([0, 1, -1], NO_LABEL, ["0", "1"], [0, 1, -1]),
        ([0, 1, -1], {"categorical": ["label"]}, ["-1", "0", "1"], [1, 2, 0]),
        ([-1, 1], {}, ["-1", "1"], [0, 1]),
        ([0, 1, "NaN", "NA", ""], {}, ["0", "1"], [0, 1, -1, -1, -1]),
        ([1, 2, "Unknown"], {"unlabelled": ["unknown"]}, ["1", "2"], [0, 1, -1]),
        ([1, 2, "other"], {"task": "classification"}, ["1", "2", "other"], [0, 1, 2]),
        (["cat", "Cat.", "cat", "dog"], {}, ["cat", "dog"], [0, 0, 0, 1]),
        (["Co", "CO"], {"categorical": ["label"]}, ["CO", "Co"], [1, 0]),
    ],
)
def test_classes(read, labels, options, names, y):
    dataset = read(labelled(*labels), **options)
    assert (dataset.label_names, dataset.graphs[0].y.tolist()) == (names, y)
    assert dataset.task == ("binary" if len(names) == 2 else "multiclass")


def test_regression_and_several_labels(read):
    values = read(labelled(0.5, "", 2))
    assert values.task == "regression"
    np.testing.assert_array_equal(values.graphs[0].y, [[0.5], [np.nan], [2]])
    flags = read("id,label_a,label_b\nx,1,No\ny,,TRUE\n")
    assert (flags.task, flags.label_names) == ("multilabel", ["label_a", "label_b"])
    np.testing.assert_array_equal(flags.graphs[0].y, [[1, 0], [np.nan, 1]])
    assert read(labelled(*range(0, 200, 10)), task="regression").task == "regression"
    assert read(labelled(*range(40), *range(40))).outputs == 40


@pytest.mark.parametrize(
    "nodes",
    [labelled(*range(0, 200, 10)), labelled("a|b", "a"), "id,label_a,label_b\nx,1,3\ny,0,2\n"],
)
def test_a_doubtful_task_names_the_key(read, nodes):
    with pytest.raises(InputError, match=r"dataset\.task_type"):
        read(nodes)


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES, EDGES + "x,4,1\n", r"edges.csv, line 4: target '4' is not among the 4 ids"),
        (NODES, EDGES + "7.0,x,1\n", r"edges.csv, line 4: source '7.0'.*is it '007'"),
        (NODES + "\nx,red,,1,\n", EDGES, r"nodes.csv, line 7: the id 'x' is already on line 4"),
        (NODES + ",red,,1,\n", EDGES, r"nodes.csv, line 6: column 'id' is empty"),
        (NODES + "z,red,,old,\n", EDGES, r"nodes.csv, line 6: 'old' in column 'age' is not a"),
        (NODES + "z,red,,1e39,\n", EDGES, r"nodes.csv, line 6: 1e\+39 .* too large"),
        (NODES + "z,red,tran,1,\n", EDGES, r"nodes.csv, line 6: the split 'tran'"),
        (NODES + "Total,,,120,\n", EDGES, r"nodes.csv, line 6: this looks like a row of totals"),
        (labelled(0.5, 1.5, "high"), "source,target", r"nodes.csv, line 4: 'high' in column"),
        (labelled("a", "a"), "source,target", r"holds 1 different labels"),
        (NODES.replace("label", "class"), EDGES, r"no column 'label'.*dgtat.table.label"),
        (NODES, None, r"needs nodes.csv and edges.csv"),
    ],
)
def test_mistakes_are_named(read, nodes, edges, message):
    with pytest.raises(InputError, match=message):
        read(nodes, edges)


def test_a_new_graph_is_read_by_the_saved_schema(read, caplog):
    trained = read(NODES, EDGES, standardize=True)
    schema = json.loads(json.dumps(trained.schema))
    nodes = "City,note,Age,id\nOSLO,?,30,p\nLima,?,,q\nRome,?,50,r\n"
    new = read(nodes, "weight,target,source\n2,q,p\n", schema=schema)
    assert torch.equal(new.graphs[0].x, trained.graphs[0].x[[3, 0, 1]])
    assert torch.equal(new.graphs[0].edge_attr, trained.graphs[0].edge_attr[[0, 2]])
    assert new.graphs[0].y.tolist() == [-1] * 3
    assert new.label_names == trained.label_names
    assert "'Rome', unseen in training" in caplog.text
    with pytest.raises(InputError, match="has no column 'age'"):
        read("id,city\na,Oslo\n", "source,target,weight\n", schema=schema)
    with pytest.raises(InputError, match="format 4"):
        migrations.schema(schema | {"version": 4})


MEMBERS = "graph,id,size\nh,1,10\ng,1,20\nh,2,30\ng,2,40\ng,3,50\nlone,1,60\n"
BONDS = "graph,source,target\ng,1,3\nh,2,1\n"
GRAPHS = "graph,label,split,heat\ng,0.5,train,1\nlone,1.5,val,2\nh,2.5,test,3\n"


def test_a_collection(read):
    dataset = read(MEMBERS, BONDS, GRAPHS)
    check_dataset(dataset)
    assert (dataset.level, dataset.task, dataset.ids) == ("graph", "regression", ["g", "h", "lone"])
    assert [g.x.tolist() for g in dataset.graphs] == [
        [[20, 1], [40, 1], [50, 1]],
        [[10, 3], [30, 3]],
        [[60, 2]],
    ]
    assert [pairs(g) for g in dataset.graphs] == [[(0, 2), (2, 0)], [(0, 1), (1, 0)], []]
    assert [g.y.item() for g in dataset.graphs] == [0.5, 2.5, 1.5]
    assert dataset.splits[0].test.tolist() == [1]


def test_new_graphs_need_a_table_only_for_its_features(read):
    with pytest.raises(InputError, match=r"no graphs.csv.*'heat'"):
        read(MEMBERS, BONDS, schema=read(MEMBERS, BONDS, GRAPHS).schema)
    new = read(MEMBERS, BONDS, schema=read(MEMBERS, BONDS, GRAPHS, ignore=["heat"]).schema)
    assert (new.level, new.ids) == ("graph", ["g", "h", "lone"])
    assert all(graph.y.isnan().all() for graph in new.graphs)


def test_node_labels_in_a_collection(read):
    nodes = "graph,id,label,split\ng,a,0,train\nh,b,1,val\ng,c,1,train\n"
    dataset = read(nodes, "source,target\na,c\n")
    check_dataset(dataset)
    assert (dataset.level, dataset.ids) == ("node", ["g/a", "g/c", "h/b"])
    assert [graph.y.tolist() for graph in dataset.graphs] == [[0, 1], [1]]
    assert (dataset.splits[0].train.tolist(), dataset.splits[0].val.tolist()) == ([0], [1])
    with pytest.raises(InputError, match="line 2: this edge joins nodes of two"):
        read(nodes, "source,target\na,b\n")
    with pytest.raises(InputError, match="line 5: the split differs"):
        read(nodes + "g,d,0,test\n")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ((MEMBERS, BONDS + "h,1,3\n", GRAPHS), "line 4: target '3' of graph 'h' is not among"),
        ((MEMBERS + "k,1,1\n", BONDS, GRAPHS), "nodes.csv, line 8: graph 'k' is not among"),
        ((MEMBERS, BONDS, GRAPHS + "k,1,,1\n"), "graphs.csv, line 5: graph 'k' has no node"),
        ((MEMBERS, "source,target\n", GRAPHS), "add a column 'graph' to the edges"),
        ((MEMBERS.replace("size", "label"), BONDS, GRAPHS), "Both .* have labels"),
    ],
)
def test_mistakes_in_a_collection(read, tables, message):
    with pytest.raises(InputError, match=message):
        read(*tables)
