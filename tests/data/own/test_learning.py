"""What is read can be learned from, under the shipped configs."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphgps_dgtat.runner.pipeline import train_from_file
from graphgps_dgtat.runner.predict import open_for_prediction, predict
from graphgps_dgtat.runner.saved import open_run


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_payer_hears_from_the_shop_along_a_directed_edge():
    random = np.random.default_rng(0)
    shop = random.integers(20, size=200)
    nodes = {"id": range(220), "label": [*[None] * 20, *(shop < 6)]}
    nodes["risky"] = [*(np.arange(20) < 6) * 1, *[0] * 200]
    pd.DataFrame(nodes).to_csv("nodes.csv", index=False)
    pd.DataFrame({"source": range(20, 220), "target": shop}).to_csv("edges.csv", index=False)

    settings = ["dataset.name", ".", "optim.max_epoch", 20, "dgtat.train.alternatives", []]
    settings += ["dgtat.table.directed", True, "dgtat.stack.labels", False]
    run = train_from_file("configs/dgtat/own.yaml", settings)
    assert open_run(run).record()["scores"]["test"]["auc"] > 0.95


@pytest.mark.parametrize("name", ["m.smi", "m.sdf"])
def test_molecule_files_train_and_predict(pytestconfig, name):
    chem = pytest.importorskip("rdkit.Chem")
    table = pd.read_csv(pytestconfig.rootpath / "configs/example-molecules.csv")
    with open(name, "w") as file:
        for at, (smiles, label) in enumerate(zip(table.smiles, table.label, strict=True)):
            block = (
                f"m{at}{chem.MolToMolBlock(chem.MolFromSmiles(smiles))}> <label>\n{label}\n\n$$$$"
            )
            print(block if name == "m.sdf" else f"{smiles} m{at} {label}", file=file)
    quick = ["optim.max_epoch", 1, "optim.num_warmup_epochs", 0, "gt.dim_hidden", 16]
    run = train_from_file("configs/dgtat/molecules.yaml", ["dataset.name", name, *quick])
    header, *rows = predict(open_for_prediction(run, name)).table()
    found = pd.DataFrame(rows, columns=header)
    assert found.id.tolist() == [f"m{at}" for at in table.index] and found.prediction.notna().all()
    assert found.label.tolist() == pytest.approx(table.label)


def trained(nodes, edges, *settings, epochs=4):
    (folder := Path(f"data{len(os.listdir())}")).mkdir()
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    quick = ["dataset.name", folder, "optim.max_epoch", epochs, "dgtat.train.alternatives", []]
    run = open_run(train_from_file("configs/dgtat/own.yaml", [*quick, *settings]))
    header, *rows = (predictions := predict(run)).table()
    return run, predictions, pd.DataFrame(rows, columns=header)


@pytest.mark.parametrize("dated", ["nodes", "both"])
def test_under_a_split_by_time_nothing_later_changes_the_weights(dated):
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=100)
    nodes = pd.DataFrame({"id": range(100), "day": days, "size": random.normal(5, size=100)})
    nodes["label"] = random.integers(3, size=100)
    edges = pd.DataFrame(random.integers(100, size=(600, 2)), columns=["source", "target"])
    day = edges.max(axis=1) + random.integers(30, size=600) * (dated == "both")
    edges["paid"] = random.lognormal(3, size=600)
    if dated == "both":
        edges["day"] = days[0] + pd.to_timedelta(day, "D")

    def run_on(nodes, edges):
        run, predictions, table = trained(nodes, edges, "dgtat.table.time", "day")
        stats = (run.folder / "train/stats.json").read_text().splitlines()
        for part in ("val", "test"):
            recorded = run.record()["scores"][part]["accuracy"]
            assert predictions.scores(part)["accuracy"] == pytest.approx(recorded, abs=1e-4)
        return [json.loads(line)["loss"] for line in stats], table.filter(like="p_"), table.split

    losses, answers, split = run_on(nodes, edges)
    assert split.tolist() == ["train"] * 60 + ["val"] * 20 + ["test"] * 20
    other = nodes.assign(size=nodes["size"].where(nodes.id < 60, 3))
    assert run_on(other, edges[day < 60])[0] == losses
    _, blind, _ = run_on(nodes, edges[day < 80])
    assert blind[60:80].equals(answers[60:80]) and not blind[80:].equals(answers[80:])


def test_a_skewed_target_is_learned_and_scored_in_its_own_units():
    size = np.random.default_rng(0).normal(size=300)
    nodes = pd.DataFrame({"id": range(300), "size": size, "label": np.exp(9 + 2 * size).round()})
    edges = pd.DataFrame({"source": range(299), "target": range(1, 300)})
    run, _, table = trained(nodes, edges, epochs=40)
    assert table.label.equals(nodes.label) and table.split.notna().all()
    test = table[table.split == "test"]
    error = (test.prediction - test.label).abs()
    assert error.mean() == pytest.approx(run.record()["scores"]["test"]["mae"], rel=1e-4)
    assert (error / test.label).median() < 0.35
