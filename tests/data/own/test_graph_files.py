"""What other programs write, read into the tables that ``from_tables`` is given."""

import io
import zipfile

import networkx as nx
import openpyxl
import pytest

from graphgps_dgtat.data.own import formats
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import read_table
from graphgps_dgtat.errors import InputError


def columns(table):
    return {name: table.text(name).to_pylist() for name in table.columns}


@pytest.fixture
def read(tmp_path, fitted):
    def write_and_read(name, text, table=None, schema=None, table_name="nodes.txt", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        if table:
            (tmp_path / table_name).write_text(table, encoding="utf-8")
            options["nodes"] = str(tmp_path / table_name)
        return fitted(formats.read(tmp_path / name, "EdgeList", TableOptions(**options), schema))

    return write_and_read


@pytest.fixture
def tables(read, monkeypatch):
    """The columns of the nodes and of the edges, and the direction, once a data set is made."""
    seen = []
    original = formats.from_tables

    def watched(tables, schema):
        dataset = original(tables, schema)
        seen[:] = (
            columns(tables.nodes),
            columns(tables.edges),
            dataset.schema["direction"] != "none",
        )
        return dataset

    monkeypatch.setattr(formats, "from_tables", watched)
    return lambda *args, **options: read(*args, **options) and seen


def gexf(edges, namespace="http://gexf.net/1.3", graph="", declared=""):
    nodes = "".join(
        f'<node id="{at}" label="Stop {at}"><attvalues><attvalue for="0" value="{kind}"/>'
        '</attvalues><viz:color r="9" g="0" b="0"/></node>'
        for at, kind in enumerate(["bus", "tram", "bus"])
    )
    return (
        f'<gexf xmlns="{namespace}" xmlns:viz="{namespace}/viz"><graph {graph}><attributes '
        f'class="node"><attribute id="0" title="Kind" type="string"/></attributes>{declared}'
        f"<nodes>{nodes}</nodes><edges>{edges}</edges></graph></gexf>"
    )


@pytest.mark.parametrize("host", ["gexf.net", "www.gexf.net"])
@pytest.mark.parametrize("version", ["1.1draft", "1.2draft", "1.2", "1.3"])
def test_gexf_of_any_version_with_weights_of_1_left_out(tables, host, version):
    edges = '<edge id="7" source="0" target="1"/><edge source="1" target="2" weight="4.0"/>'
    assert tables("g.gexf", gexf(edges, f"http://{host}/{version}"), label=["kind"]) == [
        {"id": ["0", "1", "2"], "kind": ["bus", "tram", "bus"]},
        {"source": ["0", "1"], "target": ["1", "2"], "weight": ["1", "4.0"]},
        False,
    ]


def test_gexf_without_weights_has_them_only_for_a_model_that_reads_them(read, tables):
    edge = '<edge source="0" target="1"/>'
    assert "weight" not in tables("g.gexf", gexf(edge), label=["kind"])[1]
    heavy = gexf(f'{edge}<edge source="1" target="2" weight="2"/>')
    schema = read("g.gexf", heavy, label=["kind"]).schema
    assert tables("g.gexf", gexf(edge), schema=schema, label=["kind"])[1]["weight"] == ["1"]


def graph_ml(keys, nodes, edges='<edge source="a" target="b"/>', default="undirected"):
    """``keys`` maps a node attribute to its type, and ``nodes`` holds each node's attributes."""
    declared = "".join(
        f'<key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>'
        for name, kind in keys.items()
    )
    listed = "".join(
        f'<node id="{node}">'
        + "".join(f'<data key="{key}">{value}</data>' for key, value in own.items())
        + "</node>"
        for node, own in zip("abcd", nodes, strict=False)
    )
    return f'<graphml>{declared}<graph edgedefault="{default}">{listed}{edges}</graph></graphml>'


LABELS = [{"label": "x"}, {"label": "y"}, {"label": "x"}]
MIXED = {
    "g.graphml": graph_ml(
        {}, LABELS, '<edge source="a" target="b" directed="true"/><edge source="b" target="c"/>'
    ),
    "h.graphml": graph_ml(
        {},
        LABELS,
        '<edge source="a" target="b"/><edge source="b" target="c" directed="false"/>',
        "directed",
    ),
    "g.gexf": '<gexf><graph defaultedgetype="directed"><nodes><node id="a" label="x"/>'
    '<node id="b" label="y"/><node id="c" label="x"/></nodes><edges><edge source="a" target="b"/>'
    '<edge source="b" target="c" type="mutual"/></edges></graph></gexf>',
    "g.gml": 'graph [ directed 1 node [ id a label "x" ] node [ id b label "y" ] node [ id c '
    'label "x" ] edge [ source a target b ] edge [ source b target c directed 0 ] ]',
}


@pytest.mark.parametrize("name", MIXED)
def test_a_declared_direction_is_kept(tables, name):
    assert tables(name, MIXED[name])[1:] == [{"source": [*"abc"], "target": [*"bcb"]}, True]
    plain = tables(name, MIXED[name], directed=False)
    assert plain[1:] == [{"source": [*"ab"], "target": [*"bc"]}, False]


def test_neo4j(tables):
    nodes = [
        {"labels": ":Shop", "id": "s1", "vector": "[0.5,-1.0E-3]"},
        {"labels": ":Buyer", "id": "b1", "vector": "[2,3]"},
    ]
    edge = '<edge id="e0" source="b" target="a" label="PAID"><data key="label">PAID</data></edge>'
    assert tables("g.graphml", graph_ml({}, nodes, edge, "directed"), label=["labels"]) == [
        {
            "id": ["s1", "b1"],
            "labels": [":Shop", ":Buyer"],
            "vector[0]": ["0.5", "2"],
            "vector[1]": ["-1.0E-3", "3"],
        },
        {"source": ["b1"], "target": ["s1"], "label": ["PAID"]},
        True,
    ]


def test_graph_tool(tables):
    keys = {"label": "short", "mass": "float", "_pos": "vector_float", "on": "boolean"}
    nodes = [
        {"label": 0, "mass": "0x1.8p+0", "_pos": "0x1p+1, 0x1p+2", "on": 1},
        {"label": 1, "mass": "-0x1p-2", "_pos": "0x1p+0, 0x0p+0", "on": 0},
    ]
    placed = tables("g.graphml", graph_ml(keys, nodes), features=["_pos[1]"])[0]
    assert placed["_pos[1]"] == ["4.0", "0.0"]
    assert tables("g.graphml", graph_ml(keys, nodes))[0] == {
        "id": ["a", "b"],
        "label": ["0", "1"],
        "mass": ["1.5", "-0.25"],
        "on": ["True", "False"],
    }


def test_cytoscape_and_ids_from_an_attribute(read, tables):
    keys = {"SUID": "long", "name": "string", "selected": "boolean", "label": "string"}
    nodes = [dict(zip(keys, [62 + at, 7157 - at, "false", "xy"[at]], strict=True)) for at in (0, 1)]
    text = graph_ml(keys, nodes)
    assert tables("g.graphml", text)[0] == {"id": ["a", "b"], "label": ["x", "y"]}
    assert tables("g.graphml", text, features=["selected"])[0]["selected"] == ["False"] * 2
    assert sorted(read("g.graphml", text, id="Name").ids) == ["7156", "7157"]
    with pytest.raises(InputError, match=r"dgtat\.table\.id names 'gene'.*'name'"):
        read("g.graphml", text, id="gene")
    with pytest.raises(InputError, match="'False' is already on row 1"):
        read("g.graphml", text, id="selected")


def test_yed_with_a_group(tables):
    def node(name, text):
        drawing = f'<y:Geometry x="1" y="2"/><y:NodeLabel>{text}</y:NodeLabel>'
        return f'<node id="{name}"><data key="d"><y:ShapeNode>{drawing}</y:ShapeNode></data></node>'

    text = (
        '<graphml xmlns:y="urn:y"><key id="d" for="node" yfiles.type="nodegraphics"/><graph>'
        f'{node("n0", "up")}<node id="n1"><graph>{node("n1::n0", "down")}</graph></node>'
        '<edge source="n0" target="n1::n0"/></graph></graphml>'
    )
    nodes = tables("g.graphml", text)[0]
    assert nodes == {"id": ["n0", "n1", "n1::n0"], "label": ["up", "", "down"]}


@pytest.mark.parametrize("cell", ["2031-07-04 08:15:00 UTC", "5 Jan 2024", "12:30", "1.2.3"])
def test_declared_text_is_not_refused_for_looking_like_a_number(read, cell):
    nodes = [{"label": "x", "seen": cell}, {"label": "y"}]
    assert len(read("g.graphml", graph_ml({"seen": "string"}, nodes)).ids) == 2
    nodes[1]["seen"] = "4.5"
    with pytest.raises(InputError, match=r"is not a (number|date|time)"):
        read("g.graphml", graph_ml({"seen": "double"}, nodes))


def test_gml_of_igraph_and_gephi(tables):
    text = """Creator "igraph" # a comment
    graph [ node [ id 0 kind "R&amp;D #1" mass 1e-05 ] node [ id 1 kind "[b]" mass -2E+3 ]
    edge [ source 0 target 1 ] ]"""
    assert tables("g.gml", text, label=["kind"])[0] == {
        "id": ["0", "1"],
        "kind": ["R&D #1", "[b]"],
        "mass": ["1e-05", "-2E+3"],
    }
    text = (
        'graph|[|Creator "Gephi"|node|[|id Le Havre|label "the "port""|graphics|[|x 1.5|]|size "3"'
        '|]|node|[|id 2|label "Metz"|size "4"|]|edge|[|id 0|source Le Havre|target 2|value 1.0'
        '|fill "#ff0000"|]|]'
    )
    assert tables("g.gml", text.replace("|", "\n"), label=["size"])[:2] == [
        {"id": ['the "port"', "Metz"], "size": ["3", "4"]},
        {"source": ['the "port"'], "target": ["Metz"], "value": ["1.0"]},
    ]


def test_gml_of_networkx_with_vectors(tables):
    graph = nx.DiGraph([("Zoë", "Al")])
    graph.add_nodes_from([("Zoë", {"kind": 0, "v": [1, 2.5]}), ("Al", {"kind": 1, "v": [3, 4]})])
    nodes, _, directed = tables("g.gml", "\n".join(nx.generate_gml(graph)), label=["kind"])
    assert (nodes["id"], nodes["v[1]"], directed) == (["Zoë", "Al"], ["2.5", "4"], True)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", graph_ml({}, LABELS, ""), "has no edges"),
        (
            "g.graphml",
            graph_ml({}, LABELS, '<node id="a"/><edge source="a" target="b"/>'),
            "id 'a'",
        ),
        ("g.graphml", graph_ml({}, LABELS, '<edge source="a"/>'), "lacks its 'target'"),
        ("g.graphml", graph_ml({}, LABELS, "<hyperedge/>"), "hyperedges"),
        ("g.gml", "graph [ node [ id 0 kind two words ] ]", "key and its value"),
        ("g.mtx", "2 2 1\n1 2 5\n", "lacks the first line"),
        ("g.edges", "source,target\n", "no edges"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n4 2 1\n1 2 1\n", "4 by 2"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1,5\n", "point"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "Truncated"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1\n", "no node 0"),
    ],
    ids=range(11),
)
def test_what_is_refused(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text, "0 x\n1 y\n")


@pytest.mark.parametrize(
    ("text", "entries", "directed"),
    [
        ("%%MatrixMarket matrix coordinate real symmetric\n4 4 1\n2 1 5\n", {"215", "125"}, False),
        (
            "%MatrixMarket matrix coordinate pattern symmetric\n% c\n4 4 1\n2 1\n",
            {"21", "12"},
            False,
        ),
        (
            "%%MatrixMarket matrix coordinate real general\n4 4 2\n2 1 5\n1 2 5\n",
            {"215", "125"},
            False,
        ),
        ("%%MatrixMarket matrix coordinate real general\n4 4 1\n1 2 5\n", {"125"}, True),
        (
            "%%MatrixMarket matrix coordinate integer skew-symmetric\n4 4 1\n2 1 5\n",
            {"215", "12-5"},
            True,
        ),
        ("%%MatrixMarket matrix array real general\n4 4\n0\n7\n" + "0\n" * 14, {"217"}, True),
        ("% asym signed\n1 2 1\n2 1 -1\n3 4 1\n", {"121", "21-1", "341"}, True),
        ("# Directed graph: g.txt\n# FromNodeId\tToNodeId\n1\t2\n3\t4\n", {"12", "34"}, True),
    ],
    ids=range(8),
)
def test_matrix_market_konect_and_snap(tables, text, entries, directed):
    nodes, edges, found = tables("g.txt", text, "1 x\n2 y\n")
    assert (nodes["id"], found) == ([*"1234"], directed)
    assert set(map("".join, zip(*edges.values(), strict=True))) == entries


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("edges", ["#rust go|go c|", "go c|#rust go|", "#rust go|%c go|"])
def test_ids_that_start_like_comments(tables, edges, separator):
    def saved(text):
        return "# tags, by day\n" + text.replace(" ", separator).replace("|", "\n")

    files = "g.txt", saved(edges), saved("#rust x|go y|c x|")
    with pytest.raises(InputError, match=r"line \d: '#rust.*dgtat\.table\.comments"):
        tables(*files)
    nodes, kept, _ = tables(*files, comments=False)
    assert (nodes["id"][0], "#rust" in kept["source"], len(kept["source"])) == ("#rust", True, 2)
    if "go c" in edges:
        assert tables(*files, comments=True)[1] == {"source": ["go"], "target": ["c"]}


@pytest.mark.parametrize("classes", [("elk", "fox", "owl"), ("0", "1", "2"), ("0", "1", "1")])
def test_the_class_in_the_last_column(tmp_path, fitted, read, tables, classes):
    rows = "".join(f"{at} {at % 2} {at // 2 % 2} 1 {classes[at % 3]}\n" for at in range(12))
    files, expected = ("g.cites", "0 1\n1 2\n"), list(classes) * 4
    with pytest.raises(InputError, match=r"'1' or in the last, '4'.*dgtat\.table\.label"):
        read(*files, rows)
    assert tables(*files, rows, label=["4"])[0]["4"] == expected
    (tmp_path / "nodes.txt").rename(tmp_path / "g.content")
    assert tables(*files)[0]["label"] == expected
    dataset = fitted(formats.read(tmp_path, "CSV", TableOptions()))
    assert dataset.label_names == sorted(set(classes))
    assert tables(*files, schema=dataset.schema)[0]["label"] == expected


def workbook(path, stored):
    """Two formulas in column C; ``stored`` holds the type and the result of each, as in the XML."""
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [[], [None, "id", "size", "on"], [None, "007", "=1+1", True], [None, 7, "=1+2", 1]]:
        book.active.append(row)
    book.save(data)
    with zipfile.ZipFile(data) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace("<v />", "<v></v>")
            for at, (kind, value) in enumerate(stored, 1):
                formula = f"><f>1+{at}</f><v>"
                text = text.replace(formula, f' t="{kind}"{formula}{value}')
            new.writestr(name, text)
    return path


@pytest.mark.parametrize("second", [("n", "0"), ("str", ""), ("e", "#DIV/0!")])
def test_a_workbook_gives_the_results_of_its_formulas(tmp_path, second):
    table = read_table(workbook(tmp_path / "t.xlsx", [("n", 2), second]), [["id"]])
    assert columns(table) == {"id": ["007", "7"], "size": ["2", second[1]], "on": ["True", "1"]}
    assert table.lines.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("stored", "cell"), [([], "C3"), ([("n", 2)], "C4"), ([("n", 0)] * 2, "C3")]
)
def test_formulas_that_were_never_calculated_are_refused(tmp_path, stored, cell):
    with pytest.raises(InputError, match=rf"t\.xlsx: the formula in cell {cell} was never"):
        read_table(workbook(tmp_path / "t.xlsx", stored), [["id"]])


@pytest.mark.parametrize(
    ("word", "saved", "named"),
    [
        *((word, "cp1252", "") for word in ("señal", "Tromsø", "£5", "naïve", "½", "œuvre", "€")),
        ("Łódź", "cp1250", "windows-1250"),
        ("Уфа", "cp1251", "cp1251"),
        ("東京", "cp932", "cp932"),
        ("é", "cp850", "cp850"),
        ("é", "mac_roman", "mac_roman"),
        ("Уфа", "utf-8", "cp1251"),
        ("Уфа", "utf-16", "cp1251"),
    ],
)
def test_encodings(tmp_path, word, saved, named):
    (tmp_path / "t.csv").write_bytes(f"id,label\r\n{word},x\r\n".encode(saved))
    assert columns(read_table(tmp_path / "t.csv", [["id"]], encoding=named))["id"] == [word]
    with pytest.raises(InputError, match=r"dgtat\.table\.encoding"):
        read_table(tmp_path / "t.csv", [["id"]], encoding="runes")
