import csv
import json
import re
import shutil
from collections import Counter
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.nn.dgtat.breakdown import record_breakdowns
from graphgps_dgtat.results.explanation.content import PARTS
from graphgps_dgtat.results.explanation.figures import learning_curves
from graphgps_dgtat.runner import machine
from graphgps_dgtat.runner.explain import explain
from graphgps_dgtat.runner.explain import layers as explain_layers
from graphgps_dgtat.runner.pipeline import train_from_file
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run

MARKUP = '</title><script>alert("x")</script>&amp;'
FORMULA = "=1+1"
#: A path of twelve nodes, and two that have no edge.
IDS = [MARKUP, FORMULA, *(f"n{at}" for at in range(2, 14))]
LABELS = ["<img src=x>", "@b"]
#: Two heads under one softmax, and no other input than the features.
PUBLISHED = [
    *("gt.n_heads", 2, "dgtat.channels", "joint", "dgtat.ties", "id", "dgtat.hops", 3),
    *("dgtat.num_samples", 3, "dgtat.num_virtual", 3, "dgtat.block.self_loops", True),
    *("dgtat.stack.labels", False, "dgtat.stack.profile", False, "dgtat.train.alternatives", []),
]


def write(folder, **tables):
    folder.mkdir()
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder


def fit(data, out, *overrides):
    quick = ["optim.max_epoch", 2, "num_threads", 1, "gt.dim_hidden", 8, "out_dir", out]
    quick += PUBLISHED
    return train_from_file("configs/dgtat/own.yaml", [*quick, "dataset.name", data, *overrides])


def explained(run, folder, *options):
    assert main(["explain", str(run), "--out", str(folder / "e.html"), *map(str, options)]) == 0
    table = pd.read_csv(folder / "e.csv", dtype={"node": str, "sender": str})
    return (folder / "e.html").read_text(), json.loads((folder / "e.json").read_text()), table


def refusal(capsys, *words):
    assert main(["explain", *map(str, words)]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    return message


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes |= dict(attrs).keys()

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(
        tmp_path_factory.mktemp("explain") / "path",
        nodes=[
            ["id", "label", "size"],
            *([id_, LABELS[at % 2], at / 14] for at, id_ in enumerate(IDS)),
        ],
        edges=[["source", "target"], *pairwise(IDS[:12])],
    )


@pytest.fixture(scope="module")
def run(data):
    """Every node samples all of its non-neighbours."""
    return fit(data, data.parent / "results", "dgtat.num_samples", 13)


def test_the_table_adds_up_to_the_weights_and_the_shares(run, tmp_path):
    _, found, table = explained(run, tmp_path, "--node", "n5")
    assert found["format"] == 1 and found["parts"] == list(PARTS)
    mass = np.exp(table[list(PARTS)].sum(axis=1))
    np.testing.assert_allclose(np.log(mass), table.score, atol=1e-5)
    total = mass.groupby([table.layer, table["head"]]).transform("sum")
    np.testing.assert_allclose(mass / total, table.weight, rtol=1e-4)
    for layer in found["layers"]:
        shares = table[table.layer == layer["number"]].groupby("kind").weight.sum() / 2
        assert layer["node_shares"] == pytest.approx(shares.to_dict(), abs=1e-6)
    assert set(table[table.kind == "neighbour"].sender) == {"n4", "n6"}
    assert set(table[table.kind == "self"].sender) == {"n5"}


def test_bar_table_and_drawing_of_a_gated_model_share_one_scale(data, tmp_path):
    gated = fit(data, tmp_path, "dgtat.channels", "gated", "dgtat.num_samples", 13)
    html, found, table = explained(gated, tmp_path, "--node", "n5")
    weights = table.groupby(["layer", "kind"]).weight.sum() / 2
    bodies = re.findall("<tbody>.*?</tbody>", re.sub(' title=".*?"', "", html), re.DOTALL)  # as XML
    bodies = [body for body in bodies if "keyed" in body]
    centres = re.findall(r"<title>n5: ([\d.]+)%", html)
    virtual = re.findall(r"<title>virtual: ([\d.]+)%", html)
    for at, layer in enumerate(found["layers"]):
        total, shown = weights[at + 1].sum(), Counter()
        assert total > 1.2 and f"add up to {total:.2f}" in html
        for row in ElementTree.fromstring(bodies[at]):
            shown[row.find(".//i").get("class")] += float(row[1].text.strip("<%")) / 100
        assert shown == pytest.approx(layer["node_shares"], abs=0.005)
        assert shown == pytest.approx((weights[at + 1] / total).to_dict(), abs=0.005)
        drawn = [float(centres[at]) / 100, float(virtual[at]) / 100]
        assert drawn == pytest.approx([shown["self"], shown["virtual"]], abs=0.005)


def test_the_whole_graph_agrees_with_what_training_logged(run):
    logged = open_run(run).record()["scores"]["val"]
    *layers, _ = explain(open_run(run)).layers  # the last one's log counts only the scored nodes
    assert layers
    for at, layer in enumerate(layers):
        shares = layer.shares | {"neighbour": layer.shares["neighbour"] + layer.shares["self"]}
        for kind in ("neighbour", "sampled", "virtual"):
            recorded = logged[f"layers.{at}.attention.{kind}_share"]
            assert shares[kind] == pytest.approx(recorded, abs=1e-5)
        assert layer.sampling.distinct_targets == logged[f"layers.{at}.attention.distinct_targets"]


def test_means_and_spreads_against_a_loop_over_nodes(run, monkeypatch):
    tables = []
    monkeypatch.setattr(
        "graphgps_dgtat.runner.explain.record_breakdowns",
        lambda model: tables.append(record_breakdowns(model)) or tables[0],
    )
    for layer, pairs in zip(explain(open_run(run)).layers, tables[0].values(), strict=True):
        each = [pairs.parts[pairs.target == node].std(0, correction=0) for node in range(14)]
        assert list(layer.spread.values()) == pytest.approx(torch.cat(each).mean(0), abs=1e-6)
        virtual = pairs.parts[pairs.source >= 14].flatten(0, 1).mean(0)
        assert list(layer.mean_parts["virtual"].values()) == pytest.approx(virtual, abs=1e-6)


def test_distances_along_a_path_and_to_other_components(run):
    layer = explain(open_run(run), "n11").layers[0]
    hops = {sender.id: sender.hops for sender in layer.senders if sender.kind == "sampled"}
    assert hops == {IDS[at]: 11 - at for at in range(10)} | {"n12": None, "n13": None}
    assert layer.sampling.hops == [(hop, 2 * (12 - hop)) for hop in range(2, 12)]
    assert layer.sampling.other_component == 2 * 12 + 2 * 13
    assert layer.sampling.most_picked[:2] == [("n12", 13), ("n13", 13)]
    assert all(abs(IDS.index(a) - IDS.index(b)) == 1 for a, b in layer.drawn_edges)


def test_a_large_graph_has_its_distances_sampled_and_says_so(run, tmp_path, monkeypatch):
    monkeypatch.setattr(explain_layers, "_SEARCH_WORK", 0)
    html, found, _ = explained(run, tmp_path)
    sampling = found["layers"][0]["sampling"]
    assert 110 <= sum(count for _, count in sampling["hops"]) + sampling["other_component"] <= 116
    assert "10 random nodes out of 14" in html


def test_the_default_node_is_a_test_node_with_its_prediction(run):
    found = explain(open_run(run))
    header, *rows = predict(open_run(run)).table()
    expected = dict(zip(header, rows[IDS.index(found.node)], strict=True))
    assert (expected.pop("id"), expected.pop("split")) == (found.node, "test")
    assert found.prediction == pytest.approx(expected)


def test_ids_and_labels_stay_text_and_the_page_stands_alone(run, tmp_path):
    html, found, table = explained(run, tmp_path, "--node", MARKUP)
    page = Page(html)
    assert MARKUP in page.texts and LABELS[0] in page.texts and found["node"] == MARKUP
    assert not page.tags.keys() & {"script", "img", "link"} and "url(" not in html
    assert not page.attributes & {"src", "href"}
    assert page.tags["polyline"] == 6 and "does not prove cause" in html
    assert f"'{FORMULA}" in set(table.sender) and "'@b" in set(table.label)


def test_a_hub_in_new_data_makes_no_larger_a_page(run, tmp_path):
    star = write(
        tmp_path / "star",
        nodes=[["id", "size"], *([at, at / 301] for at in range(301))],
        edges=[["source", "target"], *([0, at] for at in range(1, 301))],
    )
    html, found, table = explained(run, tmp_path, "--data", star, "--node", 0)
    assert Page(html).tags["circle"] == 2 * 9 and "292 more" in html
    assert sum(sender["kind"] == "neighbour" for sender in found["layers"][0]["senders"]) == 100
    assert (table.kind == "neighbour").sum() == 300 * 2 * 2


def test_a_lone_node_with_nothing_to_attend_to(data, tmp_path):
    off = ["dgtat.virtual_nodes", False, "dgtat.block.self_loops", False]
    lone = write(tmp_path / "lone", nodes=[["id", "size"], ["a", 1]], edges=[["source", "target"]])
    html, found, table = explained(fit(data, tmp_path, *off), tmp_path, "--data", lone)
    assert table.empty and "nothing to attend to" in html and "NaN" not in json.dumps(found)


@pytest.mark.parametrize("level", ["graph", "node"])
def test_a_collection_is_asked_by_its_own_ids(level, tmp_path, capsys):
    graphs, ids = [f"mol/{at}" for at in range(10)], ["c/1", "c/2", "o", "h"]
    labelled = {"graph": slice(-1), "node": slice(None)}[level]
    nodes = [[g, id_, at / 9, 1000.5 * at] for id_ in ids for at, g in enumerate(graphs)]
    tables = {
        "nodes": [row[labelled] for row in [["graph", "id", "size", "label"], *nodes]],
        "edges": [["graph", "source", "target"], *([g, "o", "h"] for g in graphs)],
    }
    if level == "graph":
        tables["graphs"] = [["graph", "label"], *([g, 1000.5 * i] for i, g in enumerate(graphs))]
    run = fit(write(tmp_path / "molecules", **tables), tmp_path)
    _, found, table = explained(run, tmp_path, "--graph", "mol/7", "--node", "o")
    assert (found["graph"], found["node"], found["nodes"]) == ("mol/7", "o", 4)
    assert set(table[table.kind == "neighbour"].sender) == {"h"}
    output = predict(open_run(run)).output[7 if level == "graph" else 2 * 10 + 7].item()
    shown = {key: found["prediction"][key] for key in ("label", "prediction")}
    assert shown == pytest.approx({"label": 7003.5, "prediction": output}, rel=1e-4)
    saved = open_run(run)
    in_memory = explain(saved, "o", "mol/7", dataset=saved.dataset())
    assert in_memory.prediction == found["prediction"]
    assert explain(saved).graph == graphs[saved.split(saved.dataset()).test.min()]
    capsys.readouterr()
    assert "name the node's graph too" in refusal(capsys, run, "--node", "o")
    assert "has no graph 'x'" in refusal(capsys, run, "--graph", "x")


def test_a_mixed_model(data, tmp_path):
    layers = ["DGTAT+Transformer", "GCN+None", "GCN+DGTAT"]
    mixed = ["model.type", "GPSModel", "gt.layers", 3, "dgtat.layer_types", layers]
    _, found, _ = explained(fit(data, tmp_path, *mixed), tmp_path)
    assert [layer["sampling"] is None for layer in found["layers"]] == [True, False]


def test_a_model_trained_in_mini_batches(data, tmp_path):
    saved = open_run(fit(data, tmp_path, "train.sampler", "neighbor"))
    found = explain(saved)
    chance = predict(saved).output[IDS.index(found.node)].sigmoid().item()
    assert found.prediction["p_@b"] == pytest.approx(chance, abs=1e-5) and len(found.layers) == 2


def test_what_cannot_be_explained_gets_one_message(run, data, tmp_path, capsys, monkeypatch):
    assert "no DGTAT layer" in refusal(capsys, fit(data, tmp_path, "model.type", "dgtat_gcn"))
    assert "has no node 'n111'. Did you mean 'n11'?" in refusal(capsys, run, "--node", "n111")
    assert "leave --graph out" in refusal(capsys, run, "--graph", 0)
    assert "end in .html" in refusal(capsys, run, "--out", tmp_path)
    monkeypatch.setattr(machine, "memory", lambda device: 1000)
    assert "passes a graph through whole" in refusal(capsys, run)
    assert not list(run.glob("0/explanation*"))


def test_no_file_is_replaced_unasked(run, tmp_path, capsys):
    (tmp_path / "e.csv").write_text("mine")
    assert "e.csv exists" in refusal(capsys, run, "--out", tmp_path / "e.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert len(explained(run, tmp_path, "--overwrite")[2])


def test_a_killed_run_is_explained_into_its_own_folder(run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "killed") / "0"
    (folder / "record.json").unlink()
    (folder / "test/stats.json").unlink()
    with (folder / "val/stats.json").open("a") as file:
        file.write('{"epoch": 2, "lo')
    assert main(["explain", str(folder), "--node", MARKUP]) == 1
    assert main(["explain", str(folder), "--node", MARKUP, "--unfinished"]) == 0
    found = json.loads((folder / "explanation-title-script-alert-x-script-amp.json").read_text())
    assert {name: len(curve) for name, curve in found["curves"]["loss"].items()} == {
        "train": 2,
        "val": 2,
    }


@pytest.mark.parametrize("values", [[0.0], [1.0, 1.0], [3e9, 1e-9], np.linspace(-1, 1, 20_000)])
def test_any_curve_stays_inside_its_chart(values):
    chart = learning_curves({"val": list(enumerate(values))}, best=0)
    points = np.array([p.split(",") for p in chart["lines"]["val"].split()], float)
    assert len(points) <= 501 and (points >= 0).all() and (points <= [400, 200]).all()
