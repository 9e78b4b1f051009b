"""Edge lists, graph files and TU folders, as they are published and as people save them."""

import csv
import gzip
import io
import random

import networkx as nx
import openpyxl
import pytest

from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.own import formats, graph_files, unpacking
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.errors import InputError


@pytest.fixture
def read(fitted):
    def read_and_check(path, format="EdgeList", schema=None, **options):
        options = TableOptions(standardize=False, **options)
        dataset = fitted(formats.read(path, format, options, schema))
        check_dataset(dataset)
        return dataset

    return read_and_check


def random_graph(rng):
    """A connected graph with a class and a number on each node, and a weight on each edge."""
    count = rng.randint(6, 30)
    spell = rng.choice(
        [str, "n{}".format, "Zoë-{}".format, lambda at: f"{chr(97 + at % 26) * 3}{at}"]
    )
    graph = nx.relabel_nodes(nx.connected_watts_strogatz_graph(count, 4, 0.5, seed=rng), spell)
    classes = rng.choice([("0", "1"), ("red", "green", "blue")])
    for at, node in enumerate(graph):
        graph.nodes[node].update(kind=classes[at % len(classes)], size=rng.randint(-99, 99) / 4)
    for edge in graph.edges:
        graph.edges[edge]["weight"] = rng.randint(1, 40) / 4
    return graph


def assert_holds(dataset, graph):
    (data,), ids = dataset.graphs, dataset.ids
    nodes = zip(ids, data.y.tolist(), data.x.tolist(), strict=True)
    assert {node: (dataset.label_names[y], *x) for node, y, x in nodes} == {
        node: (own["kind"], own["size"]) for node, own in graph.nodes.items()
    }
    edges = zip(data.edge_index.T.tolist(), data.edge_attr.tolist(), strict=True)
    assert {(ids[a], ids[b], *weight) for (a, b), weight in edges} == set(
        graph.to_directed().edges(data="weight")
    )


def save(rng, stem, header, rows, positional):
    """Write a table in a random one of the accepted forms."""
    if not positional or rng.random() < 0.5:
        rows = [[rng.choice([str.upper, str.title, str])(name) for name in header], *rows]
        rows = rng.choice([[], [["Exported on a Monday"], []]]) + rows
    if positional:
        rows = rng.choice([[], [["# Nodes: 5 Edges: 9"]], [["% sym weighted"], ["% 9 5 5"]]]) + rows
    rows.insert(rng.randrange(len(rows)), [])
    ending = rng.choice([".csv", ".csv", ".csv.gz", ".xlsx"])
    path = stem.with_suffix(ending)
    if ending == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
        return path
    separator, text = rng.choice(",;\t "), io.StringIO()
    if separator == ";":
        rows = [[str(c).replace(".", ",") if type(c) is float else c for c in row] for row in rows]
    csv.writer(
        text, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n", "\r"])
    ).writerows(rows)
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    path.write_bytes(gzip.compress(data) if ending == ".csv.gz" else data)
    return path


@pytest.mark.parametrize("format", ["CSV", "EdgeList"])
def test_random_tables_in_random_forms_come_back(read, tmp_path, format):
    for seed in range(40):
        rng, folder = random.Random(seed), tmp_path / str(seed)
        folder.mkdir()
        graph, positional = random_graph(rng), format == "EdgeList"
        nodes = [[node, own["kind"], own["size"]] for node, own in graph.nodes.items()]
        edges = [list(edge) for edge in graph.edges(data="weight")]
        header = ["node", "class", "size"] if positional else ["id", "label", "size"]
        table = save(rng, folder / "nodes", header, nodes, positional)
        header = ["from", "to", "weight"] if positional else ["source", "target", "weight"]
        path = save(rng, folder / "edges", header, edges, positional)
        assert_holds(read(path if positional else folder, format, nodes=str(table)), graph)


@pytest.mark.parametrize("ending", ["graphml", "gml", "gexf", "GraphML.gz", "gml.gz"])
def test_random_graph_files_come_back(read, tmp_path, ending):
    write = getattr(nx, f"write_{ending.partition('.')[0].lower()}")
    for seed in range(5):
        graph = random_graph(random.Random(seed))
        write(graph, tmp_path / f"g.{ending}")
        assert_holds(read(tmp_path / f"g.{ending}", "CSV", label=["Kind"]), graph)


@pytest.fixture
def edge_list(read, tmp_path):
    def write_and_read(edges, nodes="1 a\n2 b\n3 a\n", schema=None, **options):
        (tmp_path / "edges.txt").write_text(edges)
        (tmp_path / "nodes.txt").write_text(nodes or "")
        table = str(tmp_path / "nodes.txt") if nodes else ""
        return read(tmp_path / "edges.txt", schema=schema, nodes=table, **options)

    return write_and_read


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("# Undirected graph: a.txt \n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", None),
        ("% sym unweighted\n% 2 3 3\n1 2 \n2 3 \n", None),
        ("% sym posweighted\n1 2  4\t100\n2 3  5\t200\n", [4, 100]),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n", None),
        ("1 2 {}\n2 3 {}\n", None),
        ("1 2 {'weight': 4, 'n': np.float64(0.5)}\n2 3 {'weight': 1, 'n': 2}\n", [4, 0.5]),
        ("numeric_id_1,numeric_id_2\n1,2\n2,3\n", None),
        ("Id,Weight,Target,Source\n0,4,2,1\n1,5,3,2\n", [4]),
        (",0,1\n0,1,2\n1,2,3\n", None),
        ("weight,to,from\n4,2,1\n5,3,2\n", [4]),
        ("u,v,source\n1,2,4\n2,3,5\n", [4]),
        ("1.000e+00 2.000e+00 5.0e-01\n2.000e+00 3.000e+00 1.0e+00\n", [0.5]),
        ('"from" "to"\n"1" 1 2\n"2" 2 3\n', None),
        ("1, 2,\n2, 3,\n", None),
        ("#FromNodeId ToNodeId\n#my graph\n1 2\n#the second part\n2 3\n", None),
        ("1 2 # friends\n  2\t3\n", None),
        ("My graph\na b\n1 2\n2 3\n", None),
        ("from to\n1 2\nfrom to\n2 3\n", None),
    ],
)
def test_edge_lists_as_they_are_published(edge_list, text, features):
    dataset = edge_list(text)
    graph = dataset.graphs[0]
    assert (dataset.ids, graph.edge_index.tolist()) == (
        ["1", "2", "3"],
        [[1, 0, 2, 1], [0, 1, 1, 2]],
    )
    assert (graph.edge_attr if features is None else graph.edge_attr[0].tolist()) == features


def test_an_edge_from_0_to_1_is_no_header(edge_list):
    assert edge_list("0 1\n1 2\n0 1\n", "0 1\n1 0\n").graphs[0].num_edges == 4


def test_first_rows_whose_ids_look_different_are_edges(edge_list):
    lines = [f"{kind}{2 * at} {kind}{2 * at + 1}\n" for at, kind in enumerate("aaabbbbbb")]
    assert edge_list("".join(lines), "a0 x\nb7 y\n").graphs[0].num_edges == 18


def test_names_as_ids(edge_list, caplog):
    edges, nodes = 'ann bob\nbob "cy d"\n', 'person team\nann x\nbob y\n"cy d"\n'
    dataset = edge_list(edges, nodes)
    assert (dataset.ids, dataset.graphs[0].y.tolist()) == (["ann", "bob", "cy d"], [0, 1, -1])
    assert not caplog.text
    assert "one" in edge_list(f"one other\n{edges}", nodes).ids
    assert "If it is a header" in caplog.text
    assert len(edge_list(f"one other\n{edges}", nodes, source="one", target="other").ids) == 3


def test_a_node_that_the_table_lacks_is_unlabelled(edge_list):
    dataset = edge_list("9 1\n1 2\n", "1 a 2\n2 b 4\n7 a 6\n")
    assert (dataset.ids, dataset.graphs[0].y.tolist()) == (["1", "2", "7", "9"], [0, 1, 0, -1])
    assert dataset.graphs[0].x[3].tolist() == [4, 1]


def test_new_edge_lists_match_the_columns_of_training(edge_list):
    schema = edge_list("1 2\n", "node kind age\n1 a 2\n2 b 9\n").schema
    for nodes in ("1 b 7\n2 b 8\n", "node age\n1 7\n2 8\n"):
        assert edge_list("a b\n1 2\n", nodes, schema).graphs[0].x.tolist() == [[7], [8]]
    with pytest.raises(InputError, match="matched by position"):
        edge_list("1 2\n", "1 7\n2 8\n", schema)
    with pytest.raises(InputError, match=r"features that the model reads .* dgtat\.table\.nodes"):
        edge_list("1 2\n", None, schema)
    assert edge_list("5 4\n", None, edge_list("1 2\n").schema).ids == ["4", "5"]


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("1 2\n2 3 0.5\n3 1 0.5\n", "1 a\n2 b\n", "line 2: 3 fields where 2"),
        ("1 2\n2\n3 1\n", "1 a\n2 b\n", "line 2: 1 fields where 2"),
        ("1 2\n2 NA\n", "1 a\n2 b\n", "edges to 'NA'"),
        ("1 2\n", "1 a\n2 b\n---\n", "line 3: 1 fields where 2"),
        ("% bip unweighted\n1 1\n", "1 a\n2 b\n", "bipartite"),
        ("0,1\n", "id,kind,new_id\n71,a,0\n72,b,1\n", "Column 'new_id' would match"),
        ("01 02\n", "1 a\n2 b\n", "such as '01'"),
        ("# nothing\n", "1 a\n2 b\n", "is empty"),
        ("1 2\n", None, "dgtat.table.nodes"),
    ],
)
def test_mistakes_in_edge_lists_are_named(edge_list, edges, nodes, message):
    with pytest.raises(InputError, match=message):
        edge_list(edges, nodes)


def test_gephi_graphml(read, tmp_path):
    keys = {"label": "string", "team": "string", **dict.fromkeys("rgbxy", "int"), "size": "float"}
    graph = nx.path_graph(12)
    for node, own in graph.nodes.items():
        own.update(dict.fromkeys(keys, node), label=f"Name {node}", team="ab"[node % 2])
    nx.write_graphml(graph, tmp_path / "g.graphml")
    with pytest.raises(InputError, match=r"dgtat\.table\.label; there are .*'team'"):
        read(tmp_path / "g.graphml")
    data = read(tmp_path / "g.graphml", label=["team"], directed=True).graphs[0]
    assert (data.x.tolist(), data.num_edges) == ([[1]] * 12, 22)


def test_defaults_and_absent_labels(read, tmp_path):
    graph = nx.Graph([("a", "b"), ("b", "c")], node_default={"age": 5})
    graph.add_nodes_from([("a", {"label": "x", "age": 1}), ("b", {"label": "y"})])
    for write, name in [(nx.write_graphml, "g.graphml"), (nx.write_gexf, "g.gexf")]:
        write(graph, tmp_path / name)
        data = read(tmp_path / name).graphs[0]
        assert (data.y.tolist(), data.x.tolist()) == ([0, 1, -1], [[1], [5], [5]])


def test_gml_with_a_repeated_edge(read, tmp_path):
    nodes = 'node [ id 0 label "Zoë" value 1 ] node [ id 1 label "Al" value 0 ]'
    edges = "edge [ source 0 target 1 ] edge [ source 1 target 0 ]"
    (tmp_path / "g.gml").write_text(f'Creator "me"\ngraph\n[ {nodes} {edges} ]', encoding="utf-8")
    dataset = read(tmp_path / "g.gml", label=["value"])
    assert (dataset.ids, dataset.graphs[0].num_edges) == (["Al", "Zoë"], 2)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("g.graphml", b"<graphml><graph/><graph/></graphml>", "holds 2 graphs"),
        ("g.graphml", b"<graphml>", "cannot be read as GraphML"),
        ("g.gml", b"graph [ node", "cannot be read as GML"),
        ("g.gexf", b"x" * 3000, "over the limit"),
        ("g.edges.gz", gzip.compress(b"1 2\n" * 1000), "unpacked, is over the limit"),
        ("g.edges.gz", gzip.compress(b"1 2\n")[:-9], "cannot be read"),
        ("g.xlsx", b"1 2\n", "cannot be read as a workbook"),
    ],
    ids=range(7),
)
def test_files_that_cannot_be_read(read, tmp_path, monkeypatch, name, data, message):
    monkeypatch.setattr(graph_files, "MAX_GRAPH_BYTES", 2000)
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 2000)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name)


def write_tu(folder, end="\n", **parts):
    folder.mkdir(parents=True)
    for part, rows in parts.items():
        lines = (", ".join(map(str, row)) if isinstance(row, tuple) else str(row) for row in rows)
        (folder / f"Toy_{part}.txt").write_bytes((end.join(lines) + end * 2).encode())
    return folder


def test_random_tu_folders_come_back(read, tmp_path):
    for seed in range(8):
        rng = random.Random(seed)
        graphs = [nx.gnp_random_graph(rng.randint(1, 6), 0.6, seed=rng) for _ in range(6)]
        whole = nx.disjoint_union_all(graphs).to_directed()
        values = [(rng.randint(0, 9) / 4, at) for at in whole]
        write_tu(
            tmp_path / str(seed) / rng.choice(["", "raw"]),
            rng.choice(["\n", "\r\n"]),
            A=[(a + 1, b + 1) for a, b in whole.edges],
            graph_indicator=[at for at, graph in enumerate(graphs, 1) for _ in graph],
            graph_labels=[-1, 0, 1] * 2,
            node_labels=[7 * (at % 2) for at in whole],
            node_attributes=values,
        )
        dataset = read(tmp_path / str(seed), "CSV")
        assert (dataset.label_names, dataset.ids) == (["-1", "0", "1"], list("123456"))
        assert [data.y.item() for data in dataset.graphs] == [0, 1, 2] * 2
        rows = [tuple(row) for data in dataset.graphs for row in data.x.tolist()]
        assert rows == [(1 - at % 2, at % 2, *values[at]) for at in whole]
        for data, graph in zip(dataset.graphs, graphs, strict=True):
            assert set(map(tuple, data.edge_index.T.tolist())) == set(graph.to_directed().edges)


def test_tu_targets_and_mistakes(read, tmp_path):
    parts = {"A": [(1, 2)], "graph_indicator": [1, 1, 2]}
    dataset = read(write_tu(tmp_path / "a", graph_attributes=[(3, 0.5), (4, 1)], **parts), "TU")
    assert (dataset.task, dataset.graphs[0].y.tolist()) == ("regression", [[3, 0.5]])
    assert read(write_tu(tmp_path / "b", **parts), "TU", dataset.schema).ids == ["1", "2"]
    with pytest.raises(InputError, match=r"Toy_graph_labels\.txt"):
        read(tmp_path / "b", "TU")
    with pytest.raises(InputError, match=r"Toy_node_labels\.txt"):
        read(write_tu(tmp_path / "c", graph_labels=[0, 1], node_labels=[0], **parts), "TU")


@pytest.mark.parametrize(
    ("name", "graphs", "nodes", "edges", "width", "classes"),
    [
        ("Airports/usa/raw", 1, 1190, 13_599, 1, 4),
        ("Airports/brazil/raw", 1, 131, 1003, 1, 4),
        ("TUDataset/MUTAG", 188, 3371, 3721, 7, 2),
        ("TUDataset/ENZYMES/raw", 600, 19_580, 37_282, 21, 6),
    ],
)
def test_published_files(read, real_data, name, graphs, nodes, edges, width, classes):
    dataset = read(real_data / name, "CSV")
    assert (len(dataset.graphs), len(dataset.label_names)) == (graphs, classes)
    assert sum(graph.num_nodes for graph in dataset.graphs) == nodes
    assert sum(graph.num_edges for graph in dataset.graphs) == 2 * edges
    assert dataset.graphs[0].x.size(1) == width
