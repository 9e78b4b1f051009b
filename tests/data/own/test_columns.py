"""Columns that could be misread: each gives the right value, or a message."""

import json
import logging
import re

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat import migrations
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.own import formats
from graphgps_dgtat.data.own.arrays import read_npz
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.overview import check_labels, overview
from graphgps_dgtat.data.own.pyg import from_pyg
from graphgps_dgtat.errors import InputError


def column(*cells, separator=","):
    rows = [("id", "label", "size"), *((at, at % 2, f'"{cell}"') for at, cell in enumerate(cells))]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def sizes(dataset):
    return dataset.graphs[0].x[:, 0].tolist()


def stored(dataset):
    return json.loads(json.dumps(dataset.schema))


def test_the_decimal_mark_of_training_is_used_again(read):
    point = stored(read(column("2,234.5", "2.5")))
    assert sizes(read(column("2,500", "3"), schema=point)) == [2500, 3]
    with pytest.raises(InputError, match=r"line 3: '0,5' in column 'size' .* mark '\.'"):
        read(column("2,500", "0,5"), schema=point)
    assert sizes(read(column("2,500", "0,5"), schema=point, decimal="comma")) == [2.5, 0.5]
    assert sizes(read(column("2,25", "0,5", separator=";"), schema=point)) == [2.25, 0.5]
    comma = stored(read(column("2.234,5", "2,5", separator=";")))
    assert sizes(read(column("2.500", "3"), schema=comma)) == [2500, 3]


def test_a_file_that_shows_the_other_mark_elsewhere_is_asked_about(read):
    schema = stored(read("id,label,size,share\na,0,1.5,0.5\nb,1,2.5,1\n"))
    with pytest.raises(InputError, match=r"'2,500' .* dgtat\.table\.decimal"):
        read("id;size;share\na;2,500;0,5\n", schema=schema)


def test_targets_keep_their_mark_too(read):
    schema = stored(read('id,label\na,"1,234.5"\nb,2\n'))
    assert read('id,label\na,"2,500"\n', schema=schema).graphs[0].y.tolist() == [[2500]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12%", "7.5 %", ""], [0.12, 0.075, 0.0975]),
        (["12.5 kg", "-3kg", "1,000 kg"], [12.5, -3, 1000]),
        (["12.5kg", "3kg"], [12.5, 3]),
        (["$5", "-$1,200.50"], [5, -1200.5]),
        (["3,5 €", "4 €"], [3.5, 4]),
        (["31 years", "4 years"], [31, 4]),
        (["37 °C", "1e2 °C"], [37, 100]),
        (["Unknown"] * 8 + ["1", "4"], [2.5] * 8 + [1, 4]),
    ],
)
def test_units_and_gaps(read, cells, values):
    assert sizes(read(column(*cells))) == pytest.approx(values)


@pytest.mark.parametrize(
    "cells",
    [
        ["12 kg", "300 g"],
        ["5 mM", "5 mm"],
        ["12%", "0.5"],
        [f"{at}{'kg' if at % 2 else 'g'}" for at in range(20)],
        ["not weighed"] * 80 + list(range(20)),
    ],
)
def test_quantities_that_cannot_be_read_are_refused_by_name(read, cells):
    with pytest.raises(InputError, match=r"in column 'size' is not a number.*dgtat\.table\."):
        read(column(*cells))


def test_a_word_for_a_gap_can_be_set(read):
    dataset = read(column(*["not weighed"] * 80, *range(20)), missing=["Not weighed"])
    assert dataset.graphs[0].x[79:81].tolist() == [[9.5, 1], [0, 0]]


def test_codes_stay_categories(read):
    assert read(column("3A", "4B", "3A", "none")).graphs[0].x.shape == (4, 3)


@pytest.mark.parametrize(("old", "new"), [("12 kg", "12 g"), ("12%", "12"), ("0.5", "50%")])
def test_another_unit_than_in_training_is_refused(read, old, new):
    with pytest.raises(InputError, match=r"line 2: column 'size' is in .* in training"):
        read(column(new), schema=stored(read(column(old, old))))


def test_free_text_is_left_out(read, caplog):
    nodes = column(*(f"It was {at % 95} times as good" for at in range(100)))
    dataset = read(nodes)
    assert sizes(dataset) == [1] * 100 and "column 'size' is left out" in caplog.text
    assert sizes(read("id\na\n", schema=stored(dataset))) == [1]
    assert read(nodes, categorical=["size"]).graphs[0].x.size(1) == 95


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["1", '"1,000"'], "dgtat.table.decimal"),
        (["Co", "CO", "Fe"], "'CO', 'Co' .* dgtat.table.categorical"),
        (["AABB", "AaBb", "aabb"], "'AABB', 'AaBb', 'aabb' .* dgtat.table.categorical"),
        (["AABB", "aabb", "x"], "'AABB', 'aabb' .* dgtat.table.categorical"),
        ([-1, 0, 1], "dgtat.table.unlabelled -1 .* dgtat.table.categorical label"),
        ([-1, 0, 1, 2, -100], "dgtat.table.unlabelled -1 .* dgtat.table.categorical label"),
        ([1.5, ">10", "<= 0.1"], "line 3: '>10' .* like 2 cell.* dgtat.table.censored"),
        ([f"Person {at}" for at in range(30)], "its own text .* dgtat.table.label"),
    ],
)
def test_labels_that_may_not_be_what_they_seem_are_asked_about(read, labels, message):
    with pytest.raises(InputError, match=message):
        read("id,label\n" + "".join(f"{at},{label}\n" for at, label in enumerate(labels)))


def test_codes_that_differ_in_letter_case_stay_apart_as_features(read):
    assert read(column("C", "c", "N", "C")).graphs[0].x.tolist() == [
        *([1, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0])
    ]
    assert read(column("Red", "RED", "red.", "blue")).graphs[0].x.size(1) == 2


@pytest.mark.parametrize(("how", "y"), [("use", [2, 10, 0.5, 3]), ("drop", [2, None, None, 3])])
def test_one_setting_uses_or_drops_censored_measurements(read, how, y):
    nodes = "id,label,dose\na,2,1 mg\nb,>10,≥ 5 mg\nc,<= 0.5,3 mg\nd,3,2 mg\n"
    graph = read(nodes, censored=how).graphs[0]
    np.testing.assert_array_equal(graph.y[:, 0], np.array(y, dtype=float))
    assert graph.x[1, 0] == {"use": 5, "drop": 2}[how]


def test_all_bad_columns_are_named_at_once(read):
    nodes = "id,label,a,b\nx,0.5,1,2\ny,1.5,2,3\nz,high,two,3 or 4\n"
    with pytest.raises(InputError) as error:
        read(nodes, "source,target,w\nx,y,1\ny,z,2\nx,z,heavy\n")
    lines = str(error.value).splitlines()
    assert [re.search("column '(.*?)'", line)[1] for line in lines] == ["label", "a", "b", "w"]


@pytest.mark.parametrize(
    ("name", "cell", "kept"),
    [
        ("label_name", lambda y: "abc"[y] if y >= 0 else "", False),
        ("label_confidence", lambda y: 0.5, False),
        ("true class", lambda y: 7 * y % 5, False),
        ("species", lambda y: "abc"[y] if y >= 0 else "", False),  # blank where the label is
        ("colour", lambda y: "abc"[y], True),  # also known where the label is not
        ("class size", lambda y: y % 2, True),
    ],
)
def test_a_column_that_repeats_the_label_is_no_feature(read, name, cell, kept):
    classes = [0, 1, 2] * 10 + [-1]
    rows = (f"{at},{y if y >= 0 else ''},{cell(y)}\n" for at, y in enumerate(classes))
    (step,) = read(f"id,label,{name}\n" + "".join(rows)).schema["nodes"]
    assert ("left_out" not in step) == kept


def test_a_function_of_the_target_is_no_feature(read):
    rows = (f"{at},{at + 0.5},{np.log(at + 0.5)},{at % 7}\n" for at in range(30))
    steps = read("id,price,log_price,price_last_year\n" + "".join(rows), label=["price"]).schema
    assert ["left_out" in step for step in steps["nodes"]] == [True, False]


@pytest.mark.parametrize("usual", [range(40), [0] * 40, [0, 1] * 20, [0] * 36 + [2, 3, 4, 5]])
def test_a_wild_training_cell_is_bounded_and_named_and_moves_no_other(read, caplog, usual):
    with_it = read(column(*usual, 999999), standardize=True).graphs[0].x[:, 0]
    assert "line 42 ('40'): 999999 in column 'size'" in caplog.text
    without = read(column(*usual), standardize=True).graphs[0].x[:, 0]
    assert torch.equal(with_it[:-1], without) and 0 < with_it[-1] < 10


JOINED = "id,label\na,x\nb,y\n\ufeffid,Label\nc,x\n"


def test_a_second_header_is_skipped(read, caplog):
    dataset = read(JOINED, "source,target\na,b\nsource,target\nb,c\n")
    assert (dataset.ids, dataset.label_names) == (["a", "b", "c"], ["x", "y"])
    assert "nodes.csv, line 4: the header comes again" in caplog.text


def test_a_schema_of_version_1_reads_as_it_did(read):
    labels = {"task": "binary", "columns": ["label"], "names": ["1", "100"], "exact": False}
    schema = {
        **{"version": 1, "level": "node", "reader": "a folder of tables", "edges": []},
        "labels": labels | {"numeric": True, "unlabelled": []},
        "nodes": [{"name": "size", "fill": 0, "center": 0, "scale": 1, "flag_missing": False}],
    }
    schema = migrations.schema(schema)
    dataset = read('id,label,size\na,"1,000","2,500"\nb,1E2,"0,5"\n', schema=schema)
    assert (dataset.graphs[0].y.tolist(), sizes(dataset)) == ([0, 1], [2.5, 0.5])


def test_minus_100_is_no_label(tmp_path):
    np.savez(tmp_path / "g.npz", edges=[[0, 1]], node_labels=[0, -100, 1, 2])
    assert read_npz(tmp_path / "g.npz", TableOptions()).graphs[0].y.tolist() == [0, -1, 1, 2]


def test_source_and_target_must_differ(read):
    with pytest.raises(InputError, match="both name the column 'Target'"):
        read(column(1, 2), source="Target")


def test_a_file_that_is_not_read_is_named(read, tmp_path, caplog):
    read("id,label\na,0\nb,1\n")
    (tmp_path / "0/features.json").write_text("{}")
    with caplog.at_level(logging.WARNING):
        formats.read(tmp_path / "0", "CSV", TableOptions())
    assert "did not read 'features.json'" in caplog.text


def test_the_column_that_the_edges_match_is_named(read):
    with pytest.raises(InputError, match=r"Column 'new_id' would match: .* dgtat\.table\.id"):
        read("id,label,new_id\n71,0,0\n72,1,1\n73,1,2\n", "source,target\n0,1\n")


@pytest.mark.parametrize("features", [None, torch.empty(0)])
def test_a_lone_atom_needs_no_edge_features(features):
    pair = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]), edge_attr=torch.ones(1, 3))
    atom = Data(x=torch.ones(1, 1), edge_index=torch.empty(0), edge_attr=features)
    pair.y, atom.y = torch.tensor([0]), torch.tensor([1])
    dataset = from_pyg([atom, pair])
    check_dataset(dataset)
    assert dataset.graphs[0].edge_attr.shape == (0, 3)


def split(*parts):
    return Split(*(torch.tensor(part, dtype=torch.int64) for part in parts), "given")


CLASSES = "id,label,age,city\na,x,1 kg,Oslo\nb,y,,Lima\nc,x,3 kg,Oslo\nd,z,5 kg,Oslo\n"


def test_the_overview(read):
    assert [
        line.split() for line in overview(read(CLASSES), split([0, 1], [2], [3])).split("\n")
    ] == [
        line.split()
        for line in [
            "Read as Columns",
            "numbers, in kg, gaps filled with the mean nodes: 'age'",
            "2 categories nodes: 'city'",
            "multiclass label: 'label'",
            "Class train val test",
            "'x' 1 1 0",
            "'y' 1 0 0",
            "'z' 0 0 1",
        ]
    ]


def test_parts_that_lack_classes(read, caplog):
    with pytest.raises(InputError, match=r"training rows \(given\) hold only one class"):
        check_labels(read(CLASSES), split([0, 2], [1], [3]))
    check_labels(read(CLASSES), split([0, 1], [2], [3]))
    assert "training rows (given) lack the class 'z': it cannot be learned" in caplog.text
    assert "validation rows (given) lack the class 'y', 'z': it cannot be scored" in caplog.text
    check_labels(read("id,label_a,label_b\na,0,1\nb,1,1\nc,0,0\n"), split([0, 1], [2], []))
    assert "training rows (given) do not vary in 'label_b'" in caplog.text
