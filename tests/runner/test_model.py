"""``fit`` and ``load``: the command's results, from data frames, paths and PyG data."""

import gc
import os
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from torch_geometric.data import Data

import graphgps_dgtat as dgtat
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.runner.pipeline import train_from_file

QUICK = {"optim.max_epoch": 3, "optim.num_warmup_epochs": 0, "gt.dim_hidden": 16}
QUICK |= {"dgtat.train.alternatives": [], "num_threads": 1}


def customers(size=90):
    random = np.random.default_rng(0)
    nodes = pd.DataFrame(
        {
            "id": random.permutation(size) + 1000,
            "name": [f"Customer {at}" for at in range(size)],
            "churned": random.random(size) < 0.4,
            "spent": random.lognormal(4, 1.5, size).astype(np.float32),
            "visits": pd.array([None, *random.integers(9, size=size - 1)], "Int64"),
            "joined": pd.Timestamp("2021-03-04 10:00") + pd.to_timedelta(range(size), "D") * 9.3,
            "plan": pd.Categorical(random.choice(["free", "pro"], size)),
            "member": random.random(size) < 0.5,
            "room": [[7, "annex", "loft"][at % 3] for at in range(size)],
        }
    ).set_axis(random.permutation(size))
    edges = pd.DataFrame(random.choice(nodes.id, (300, 2)), columns=["source", "target"])
    return nodes, edges.assign(weight=random.random(300))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return dgtat.fit(*customers(), label="churned", settings=QUICK)


def write(folder, **tables):
    os.mkdir(folder)
    for name, table in tables.items():
        table.to_csv(f"{folder}/{name}.csv", index=False)
    return folder


def test_frames_give_what_the_command_gives_on_their_files(model):
    nodes, edges = customers()
    settings = [item for pair in QUICK.items() for item in pair]
    settings += [
        "dataset.name",
        write("shop", nodes=nodes, edges=edges),
        "dgtat.table.label",
        "churned",
    ]
    folder = train_from_file("configs/dgtat/own.yaml", settings)
    assert main(["predict", str(folder), "--out", "out.csv"]) == 0
    assert_frame_equal(model.predict(), pd.read_csv("out.csv"), check_dtype=False, rtol=1e-9)
    assert_frame_equal(dgtat.load(folder).predict(), model.predict())
    assert_frame_equal(dgtat.load(folder).scores, model.scores)
    recorded = dgtat.load(folder)._run.record()["scores"]
    assert model.scores.index[0] == "auc" and model.scores["test"]["auc"] == recorded["test"]["auc"]


def test_fit_changes_nothing_and_can_be_repeated(model):
    nodes, edges = customers()
    state = torch.get_rng_state()
    again = dgtat.fit(nodes.set_index("id"), edges, label="churned", settings=QUICK)
    assert_frame_equal(again.predict(nodes, edges), model.predict(nodes, edges))
    assert_frame_equal(nodes, customers()[0])
    assert not os.listdir() and torch.equal(state, torch.get_rng_state())
    folder = again.folder
    del again
    gc.collect()
    assert not folder.exists()


def test_rows_come_back_with_their_index_names_and_types(model):
    nodes, edges = customers()
    table = model.predict(nodes, edges)
    assert list(table)[:5] == ["id", "name", "split", "label", "prediction"]
    assert_frame_equal(table[["id", "name"]], nodes[["id", "name"]])
    assert table.label.equals(nodes.churned) and table.prediction.dtype == bool
    as_text = nodes.astype({"id": str})
    assert model.predict(as_text, edges).id.equals(as_text.id)


def test_new_nodes_join_the_stored_graph_wherever_its_folder_goes(model, tmp_path):
    nodes, edges = customers()
    new = nodes.head(2).drop(columns="churned").assign(id=[1, 2], name=["Ann", "Bo"])
    links = pd.DataFrame({"source": [1, 1, 2], "target": [1003, 2, 1050], "weight": 0.5})
    whole = model.predict(pd.concat([new, nodes]), pd.concat([edges, links])).head(2)
    columns = ["id", "name", "prediction", "p_True"]
    assert_frame_equal(model.predict(new, links)[columns], whole[columns])

    shutil.move(model.save("saved"), "moved")
    for path in filter(Path.is_file, Path("moved").rglob("*")):
        assert str(model.folder.parent).encode() not in path.read_bytes(), path
    german = write("new", edges=links)
    new.to_csv("new/nodes.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    assert main(["predict", "moved", "--data", german, "--out", "out.csv"]) == 0
    assert pd.read_csv("out.csv").p_True.tolist() == pytest.approx(whole.p_True.tolist(), abs=1e-5)
    with pytest.raises(dgtat.InputError, match="nothing is overwritten"):
        model.save("moved")


def test_known_rows_alone_are_scored_in_their_graph(model):
    some = customers()[0].tail(3).drop(columns="churned")
    assert_frame_equal(
        model.predict(some).reset_index(drop=True), model.predict().tail(3).reset_index(drop=True)
    )
    assert not model.predict(some.assign(spent=1.0)).p_True.equals(model.predict(some).p_True)


def test_a_model_of_a_path_takes_its_data_along():
    nodes, edges = customers()
    folder = write("shop", nodes=nodes, edges=edges, salaries=nodes)
    model = dgtat.fit(folder, label="churned", settings=QUICK | {"out_dir": "kept"})
    before, saved = model.predict(), model.save("saved")
    shutil.rmtree(folder)
    assert_frame_equal(dgtat.load(saved).predict(), before)
    assert (
        sorted(os.listdir("saved/data/shop")) == ["edges.csv", "nodes.csv"]
        and Path("kept/own").is_dir()
    )


def test_a_folder_without_its_data_answers_for_whole_graphs(model):
    nodes, edges = customers()
    shutil.rmtree(model.save("saved") / "data")
    bare = dgtat.load(dgtat.load("saved").save("again"))
    assert_frame_equal(bare.predict(nodes, edges), model.predict(nodes, edges))
    with pytest.raises(dgtat.InputError, match="There is no data at"):
        bare.predict(nodes.head())


def test_molecules(pytestconfig):
    pytest.importorskip("rdkit")
    table = pd.read_csv(pytestconfig.rootpath / "configs/example-molecules.csv")
    model = dgtat.fit(table.rename(columns={"label": "logd"}), label="logd", settings=QUICK)
    new = pd.DataFrame({"Name": ["broken", "known"], "SMILES": ["C1", table.smiles[5]]}, [7, 3])
    found = model.predict(new)
    assert found.name.to_dict() == new.Name.to_dict() and np.isnan(found.prediction[7])
    assert found.prediction[3] == pytest.approx(model.predict().prediction[5], abs=1e-4)
    assert model.explain(2, new).prediction["prediction"] == pytest.approx(found.prediction[3])


@pytest.mark.parametrize("level", ["node", "graph"])
def test_pyg_data(level):
    def graph(size, labels):
        return Data(
            torch.rand(size, 3), torch.randint(size, (2, 3 * size)), y=torch.arange(labels) % 2
        )

    data = (
        graph(40, 40)
        if level == "node"
        else [graph(5, 1).update({"y": torch.rand(1)}) for _ in range(30)]
    )
    model = dgtat.load(dgtat.fit(data, settings=QUICK).save("saved"))
    table, first = model.predict(), data if level == "node" else data[0]
    assert len(table) == {"node": 40, "graph": 30}[level] and set(table.split) == {
        "train",
        "val",
        "test",
    }
    new = model.predict(Data(first.x, first.edge_index))
    assert "label" not in new and len(new) == {"node": 40, "graph": 1}[level]
    if level == "graph":
        assert new.prediction[0] == pytest.approx(table.prediction[0], abs=1e-5)


def test_an_explanation_is_a_page(model):
    page = model.explain(1007)
    assert page.node == "1007" and page.save("why.html").read_text(encoding="utf-8") == page.html
    with pytest.raises(dgtat.InputError, match="nothing is overwritten"):
        page.save("why.html")


def test_mistakes_name_the_frame(model):
    nodes, edges = customers()
    for call, message in [
        (lambda: dgtat.fit(nodes, label="churned"), "needs its edges"),
        (lambda: dgtat.fit(nodes.drop(columns="id"), edges), "no column 'id'.* dgtat.table.id"),
        (lambda: dgtat.fit(nodes, edges.to_numpy()), "edges must be a data frame or a path"),
        (lambda: dgtat.fit(nodes, edges, label="churn"), "names 'churn'.*'churned'"),
        (lambda: model.predict(nodes.head(), edges), r"^edges, row \d+: source .* ids of nodes\. "),
        (lambda: model.predict(nodes.drop(columns="spent")), "^nodes has no column 'spent'"),
    ]:
        with pytest.raises(dgtat.InputError, match=message):
            call()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_five_lines_go_from_two_frames_to_predictions(pytestconfig, monkeypatch, page):
    text = (pytestconfig.rootpath / page).read_text(encoding="utf-8")
    code = next(b for b in re.findall(r"```python\n(.*?)```", text, re.DOTALL) if "dgtat.fit(" in b)
    monkeypatch.setattr(dgtat, "fit", partial(dgtat.fit, settings=QUICK))
    names = dict(zip(("nodes", "edges"), customers(), strict=True))
    exec(code, names)
    assert len(list(filter(None, code.splitlines()))) <= 5
    assert names["predictions"].id.tolist() == names["nodes"].id.tolist()
