import io
import random
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
import torch

from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.own import formats, parsing, table, unpacking
from graphgps_dgtat.data.own.arrays import read_npz
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.errors import InputError

NODES = """id,label,split,income,city
Zoë,früh,train,1250.5,Zürich
007,spät,val,,München
7,früh,test,-980.75,Köln
"""
EDGES = "source,target,weight\nZoë,7,0.25\n007,7,3\n"


def lines(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def german(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "western": lambda text: text.encode("cp1252"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "decimal comma": german,
    "grouped by points": lambda text: german(text).replace("1250", "1.250"),
    "grouped by spaces": lambda text: german(text).replace("1250", "1\u00a0250"),
    "grouped by commas": lambda text: text.replace("1250.5", '"1,250.5"'),
    "minus sign": lambda text: text.replace("-", "−"),
    "missing as text": lambda text: text.replace(",,", ",N/A,"),
    "title": lambda text: f'Export of "id" lists, May\n\n{text}',
    "sep line": lambda text: f"sep=;\n{text.replace(',', ';')}",
    "blank rows": lambda text: text.replace("\n", "\n\n  \n,,\n"),
    "capitals": lambda text: re.sub(r"^.*|train", lambda found: found[0].upper(), text),
    "quotes and spaces": lines(lambda line: '"' + line.replace(",", ' ", "') + '"'),
    "trailing commas": lines(lambda line: line + ","),
    "trailing commas below the header": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "row numbers": lambda text: pd.read_csv(io.StringIO(text), dtype=str).to_csv(),
}


def assert_same(one, other):
    assert (one.ids, one.label_names) == (other.ids, other.label_names)
    schemas = (re.sub(r"'decimal': \S+", "", str(dataset.schema)) for dataset in (one, other))
    assert len(set(schemas)) == 1
    for key in ("x", "y", "edge_index", "edge_attr"):
        assert torch.equal(one.graphs[0][key], other.graphs[0][key])
    assert torch.equal(one.splits[0].train, other.splits[0].train)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(read, save):
    assert_same(read(save(NODES), save(EDGES)), read(NODES, EDGES))


@pytest.mark.parametrize("name", ["澜紧跺含", "Дими", "Zoë ✅"])
def test_utf8_is_never_taken_for_something_else(read, name):
    assert name in read(NODES.replace("Zoë", name)).ids


def test_a_mark_that_could_group_thousands(read):
    nodes = "id;label;size\na;x;1.250\nb;y;3\n"
    with pytest.raises(InputError, match=r"line 2: '1.250' .* dgtat.table.decimal"):
        read(nodes)
    assert read(nodes, decimal="point").graphs[0].x[0, 0] == 1.25
    assert read(nodes, decimal="comma").graphs[0].x[0, 0] == 1250
    assert read(nodes.replace(";", ",")).graphs[0].x[0, 0] == 1.25
    shown = "id;label;size;share\na;x;1.250;0,5\nb;y;3;1\n"
    assert read(shown).graphs[0].x[0].tolist() == [1250, 0.5]


@pytest.mark.parametrize("cell", ["1.2.3", "1/2", "(3.20)"])
def test_unreadable_quantities_do_not_become_categories(read, cell):
    with pytest.raises(InputError, match=r"line 2: .* is not a number"):
        read(f"id,label,size\na,x,{cell}\nb,y,{cell}\n")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (NODES + "a,früh\n", "line 5: 2 fields where 5"),
        (NODES + "a,früh,,1,250.5,\n", "line 5: 6 fields where 5"),
        ('Title\n\nid,label\na,"two\nlines"\n\nb\n', "line 7: 1 fields where 2"),
        ("id,label\na,x,\nb,y,z\n", "line 3: more fields than the header"),
        (NODES.replace("München", '"München'), "line 3: .* quote left open"),
        (NODES.partition("\n")[2], "no header with 'id'"),
        (NODES.replace("city", "Income"), "two columns called 'income'"),
        ("", "is empty"),
        ("id,label\n", "no nodes"),
    ],
)
def test_broken_files_are_named(read, nodes, message):
    with pytest.raises(InputError, match=f"nodes.csv.*{message}"):
        read(nodes, EDGES)


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (unpacking, "MAX_FILE_BYTES"),
        (table, "MAX_COLUMNS"),
        (table, "MAX_VALUES"),
    ],
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="over the limit"):
        read(NODES, EDGES)


def test_blocks_join_up(read, monkeypatch):
    whole = read(NODES, EDGES)
    monkeypatch.setattr(parsing, "_BLOCK", 7)
    assert_same(read(NODES, EDGES), whole)


def write_parquet(folder):
    kinds = {"id": str, "source": str, "target": str, "city": "category"}
    for name, text in {"nodes": NODES, "edges": EDGES}.items():
        pd.read_csv(io.StringIO(text), dtype=kinds).to_parquet(folder / f"{name}.parquet")


def test_parquet_reads_as_csv_does(read, fitted, tmp_path):
    write_parquet(tmp_path)
    assert_same(
        fitted(formats.read(tmp_path, "CSV", TableOptions(standardize=False))), read(NODES, EDGES)
    )


def test_parquet_with_typed_ids_and_vectors(fitted, tmp_path):
    nodes = {"id": [5, 6], "label": [True, False], "vector": [[0.5, 1], [2, 3]]}
    pd.DataFrame(nodes).to_parquet(tmp_path / "nodes.parquet")
    pd.DataFrame({"source": [5.0], "target": [6]}).to_parquet(tmp_path / "edges.parquet")
    dataset = fitted(formats.read(tmp_path, "CSV", TableOptions(standardize=False)))
    assert (dataset.ids, dataset.label_names) == (["5", "6"], ["false", "true"])
    assert dataset.graphs[0].x.tolist() == [[0.5, 1], [2, 3]]
    pd.DataFrame({"source": [5, 5], "target": [6, 9]}).to_parquet(tmp_path / "edges.parquet")
    with pytest.raises(InputError, match=r"edges\.parquet, row 2: target '9'"):
        formats.read(tmp_path, "CSV", TableOptions())


SCRAPS = [*',;"\n\r\t.-0179e ', "", "\0", "nan", "inf", "id", "graph", "label", "²", "٣", "1e99"]


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        scrap = rng.choice(SCRAPS).encode() if rng.random() < 0.9 else rng.randbytes(1)
        data[at : at + rng.choice([0, 0, 1, 1, len(scrap), len(scrap), 8])] = scrap
    return data


@pytest.mark.parametrize("kind", ["graph", "collection", "parquet", "npz"])
def test_damaged_files_give_sound_data_or_a_message(fitted, tmp_path, kind, rounds=120):
    if kind == "parquet":
        write_parquet(tmp_path)
    elif kind == "npz":
        arrays = {"node_features": np.eye(3), "node_labels": [0, 1, 0], "edges": [[0, 1]]}
        np.savez(tmp_path / "graph.npz", **arrays)
    else:
        tables = {"nodes": NODES, "edges": EDGES}
        if kind == "collection":
            tables = {
                "nodes": "graph;id;size\ng;1;0,5\ng;2;7\nh;1;1\n",
                "edges": "graph,source,target\ng,1,2\n",
                "graphs": "graph,label,heat\ng,1,3\nh,0,2\n",
            }
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_bytes(text.encode())
    originals = {path: path.read_bytes() for path in sorted(tmp_path.iterdir())}
    rng, options, refused = random.Random(0), TableOptions(standardize=True), 0
    for _ in range(rounds):
        path = rng.choice(list(originals))
        path.write_bytes(damage(originals[path], rng))
        try:
            dataset = (
                read_npz(path, options) if kind == "npz" else formats.read(tmp_path, "CSV", options)
            )
            dataset = fitted(dataset)
        except InputError:
            refused += 1
        else:
            assert all(graph.x.isfinite().all() for graph in dataset.graphs)
            if not dataset.splits:
                check_dataset(dataset)
        path.write_bytes(originals[path])
    assert 0 < refused < rounds
