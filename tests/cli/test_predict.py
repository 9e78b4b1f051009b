import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data.own.pyg import from_pyg
from graphgps_dgtat.graphgym.loaders.datasets import prepare
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.pipeline import train, train_from_file
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run

OWN = "configs/dgtat/own.yaml"
QUICK = ["optim.max_epoch", 3, "num_threads", 1, "round", 16]
QUICK += ["dgtat.train.alternatives", []]


def fit(folder, *overrides, config=OWN):
    return train_from_file(config, [*QUICK, "out_dir", folder / "results", *overrides])


def predicted(run, out, *options):
    assert main(["predict", str(run), "--out", str(out), *map(str, options)]) == 0
    return pd.read_csv(out, dtype={"id": str}).set_index("id")


def recorded(run, metric):
    return json.loads((run / "0/record.json").read_text())["scores"]["test"][metric]


def assert_as_recorded(run, scores):
    for metric, value in scores.items():
        assert (value and round(value, 16)) == recorded(run, metric)


def write_ring(folder, count=40, graphs=1, **labels):
    """Rings of equal size, whose labels are functions of the feature ``size``."""
    folder.mkdir()
    at, size = np.arange(count), np.random.default_rng(0).normal(50, 10, count).round(2)
    each = count // graphs
    nodes = pd.DataFrame({"id": at, "size": size} | {k: f(size) for k, f in labels.items()})
    if graphs > 1:
        nodes["graph"] = [f"g{graph}" for graph in at // each]
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges = pd.DataFrame({"source": at, "target": at // each * each + (at + 1) % each})
    edges.to_csv(folder / "edges.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """A run on the shipped example, started away from the checkout."""
    folder = tmp_path_factory.mktemp("example")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return fit(folder, "optim.max_epoch", 30)


def test_the_table_reproduces_the_recorded_score(example, tmp_path):
    table = predicted(example, tmp_path / "out.csv")
    assert " ".join(table) == "split label prediction p_astronomy p_botany p_history unfamiliar"
    assert table.index[0] == "page-001" and len(table) == 150
    chances = table.filter(like="p_")
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (chances.idxmax(axis=1) == "p_" + table.prediction).all()
    assert table.label.isna().equals(table.split.isna())
    test = table[table.split == "test"]
    assert (test.label == test.prediction).mean() == pytest.approx(recorded(example, "accuracy"))
    assert recorded(example, "accuracy") > 0.7


def test_a_new_graph_with_the_same_columns(example, tmp_path, pytestconfig, capsys):
    source, new = pytestconfig.rootpath / "configs/example", tmp_path / "new"
    shutil.copytree(source, new)
    nodes = pd.read_csv(source / "nodes.csv").drop(columns="label").assign(split="test")
    nodes.iloc[:, ::-1].to_csv(new / "nodes.csv", index=False, sep=";", decimal=",")
    predicted(example, tmp_path / "unlabelled.csv", "--data", new)
    assert not capsys.readouterr().err
    run = fit(tmp_path, "dgtat.stack.labels", False)
    table = predicted(run, tmp_path / "new.csv", "--data", new)
    assert table.equals(predicted(run, tmp_path / "old.csv").drop(columns="label"))


def test_the_training_graph_with_other_split_settings_keeps_the_runs_split(example, tmp_path):
    table = predicted(example, tmp_path / "out.csv", "dataset.split", "[0.4, 0.3, 0.3]")
    assert table.equals(predicted(example, tmp_path / "as-saved.csv"))


def test_ids_stay_text_in_a_spreadsheet(example, tmp_path):
    (tmp_path / "nodes.csv").write_text('id,words,images,kind\n"=SUM(1,2)",900,,list\n')
    (tmp_path / "edges.csv").write_text("source,target,mentions\n")
    predicted(example, tmp_path / "out.csv", "--data", tmp_path)
    with (tmp_path / "out.csv").open() as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["'=SUM(1,2)"]


def test_nothing_is_overwritten_unasked(example, capsys):
    out = example / "0/predictions.csv"
    out.write_text("mine")
    assert main(["predict", str(example)]) == 1
    assert "--overwrite" in capsys.readouterr().err and out.read_text() == "mine"
    assert main(["predict", str(example), "--overwrite"]) == 0
    assert out.read_text().startswith("id,")


def test_a_missing_column_is_named(example, tmp_path, capsys):
    assert main(["predict", str(example), "--data", str(write_ring(tmp_path / "ring"))]) == 1
    assert "has no column 'words'" in capsys.readouterr().err


def test_regression_answers_in_the_targets_units(tmp_path):
    data = write_ring(tmp_path / "ring", price=lambda size: 1e4 * size + 0.5)
    run = fit(tmp_path, "dataset.name", data, "dgtat.table.label", "price", "optim.max_epoch", 30)
    test = predicted(run, tmp_path / "out.csv").query("split == 'test'")
    assert (test.label - test.prediction).abs().mean() == pytest.approx(recorded(run, "mae"), 1e-4)
    assert recorded(run, "mae") < test.label.std()


def test_several_labels_on_the_nodes_of_a_collection(tmp_path):
    flags = {"label_big": lambda size: size > 50, "label_odd": lambda size: size % 2 > 1}
    run = fit(tmp_path, "dataset.name", write_ring(tmp_path / "rings", 60, 10, **flags))
    table = predicted(run, tmp_path / "out.csv")
    assert table.index[6] == "g1/6"
    test = table[table.split == "test"]
    auc = roc_auc_score(test[["label_big", "label_odd"]], test[["p_big", "p_odd"]])
    assert auc == pytest.approx(recorded(run, "auc"))
    assert (table.prediction_big == (table.p_big > 0.5)).all()


def test_a_collection_gives_every_recorded_figure_exactly(tmp_path):
    data = write_ring(tmp_path / "rings", 90, 30)
    graphs = {"graph": [f"g{at}" for at in range(30)], "label": np.linspace(-1, 1, 30)}
    pd.DataFrame(graphs).to_csv(data / "graphs.csv", index=False)
    run = fit(tmp_path, "dataset.name", data, "train.batch_size", 4)
    predictions = predict(open_run(run))
    scores = predictions.scores("test")
    assert_as_recorded(run, scores)
    assert [row[0] for row in predictions.table()[1:]] == graphs["graph"]


def test_a_split_without_a_test_part(tmp_path):
    columns = {"label": lambda s: s > 50, "split": lambda s: np.resize(["train", "val"], len(s))}
    run = fit(tmp_path, "dataset.name", write_ring(tmp_path / "ring", **columns))
    table = predicted(run, tmp_path / "out.csv")
    assert table.split.tolist() == ["train", "val"] * 20
    (threshold,) = json.loads((run / "0/record.json").read_text())["threshold"]
    assert (table.prediction == (table.p_True > threshold)).all()


def test_a_built_in_data_set(tmp_path, capsys):
    run = fit(tmp_path, config="configs/dgtat/demo.yaml")
    scores = predict(open_run(run)).scores("test")
    assert_as_recorded(run, scores)
    assert predicted(run, tmp_path / "out.csv").index[:2].tolist() == ["0", "1"]
    assert main(["predict", str(run), "--data", str(tmp_path)]) == 1
    assert "--data needs a model that was trained on tables" in capsys.readouterr().err


def test_from_python(tmp_path):
    x = torch.randn(30, 5)
    data = Data(x=x, edge_index=torch.randint(30, (2, 80)), y=x[:, :3].argmax(dim=1))
    cfg = load_config(OWN, [*QUICK, "out_dir", tmp_path])
    dataset = prepare(cfg, from_pyg(data))
    folder = train(cfg, dataset, name="mine")
    predictions = predict(open_run(folder), dataset)
    assert predictions.output.shape == (30, 3)
    assert_as_recorded(folder, predictions.scores("test"))
    assert main(["predict", str(folder)]) == 1
