"""From the user's files through training to what comes out: predictions, embeddings, messages."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from torch_geometric.data import Data

from graphgps_dgtat.cli import cache
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data.own.molecules import read_molecules
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.pyg import from_pyg
from graphgps_dgtat.data.splits import random_split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets, splitting
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.embeddings import embeddings_of
from graphgps_dgtat.runner.pipeline import train, train_from_file
from graphgps_dgtat.runner.predict import embeddings, predict
from graphgps_dgtat.runner.saved import open_run

OWN, MOLECULES = "configs/dgtat/own.yaml", "configs/dgtat/molecules.yaml"
QUICK = ["optim.max_epoch", 2, "optim.num_warmup_epochs", 0, "gt.dim_hidden", 16]
QUICK += ["dgtat.train.alternatives", []]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(*overrides, config=OWN, repeat=1):
    return train_from_file(config, [*QUICK, *overrides], repeat=repeat).resolve()


def predicted(run, *options):
    assert main(["predict", str(run), "--out", "out.csv", "--overwrite", *map(str, options)]) == 0
    return pd.read_csv("out.csv", dtype={"id": str}).set_index("id")


def write_ring(folder, **columns):
    count = len(columns["label"])
    os.mkdir(folder)
    pd.DataFrame({"id": range(count)} | columns).to_csv(f"{folder}/nodes.csv", index=False)
    pd.DataFrame({"source": range(count), "target": np.roll(range(count), 1)}).to_csv(
        f"{folder}/edges.csv", index=False
    )
    return folder


def test_molecules_keep_their_rows(tmp_path):
    pytest.importorskip("rdkit")
    run = fit(config=MOLECULES)
    assert json.loads((run / "0/record.json").read_text())["split"]["origin"] == "scaffold"
    known = predicted(run)
    (tmp_path / "new.csv").write_text(f"Name;SMILES\nfirst;C1CC\nsecond;{known.smiles.iloc[5]}\n")
    table = predicted(run, "--data", "new.csv", "--embeddings", "vectors.csv")
    assert list(table)[:4] == ["name", "smiles", "split", "prediction"]
    assert (table.name.tolist(), table.smiles["1"]) == (["first", "second"], "C1CC")
    assert table.split["2"] == known.split.iloc[5]
    assert table.prediction.tolist() == pytest.approx(
        [np.nan, known.prediction.iloc[5]], abs=1e-4, nan_ok=True
    )
    assert pd.read_csv("vectors.csv").notna().sum(axis=1).tolist() == [3, 3 + 16]
    assert main(["explain", str(run), "--data", "new.csv", "--graph", "2"]) == 0


def test_a_model_of_a_built_in_set_of_molecules_takes_a_table(pytestconfig, fitted):
    pytest.importorskip("rdkit")
    table = pytestconfig.rootpath / "configs/example-molecules.csv"
    own = replace(fitted(read_molecules(table, TableOptions())), columns=None)
    built_in = replace(own, name="ogbg-molesol", schema={}, label_names=None, smiles=None, ids=None)
    settings = [
        "dataset.format",
        "OGB",
        "dataset.name",
        built_in.name,
        "dataset.split_mode",
        "random",
    ]
    cfg = load_config(
        MOLECULES, [*QUICK, *settings, "dataset.node_encoder", 1, "dataset.edge_encoder", 1]
    )
    run = train(cfg, built_in, name="esol")
    expected = predict(open_run(run), built_in).output[:, 0]
    assert predicted(run, "--data", table).prediction.tolist() == pytest.approx(expected, abs=1e-4)


def test_an_edge_list_predicts_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "work/data").mkdir(parents=True)
    monkeypatch.chdir("work")
    nx.write_edgelist(nx.cycle_graph(30), "data/ring.txt")
    np.savetxt("data/kinds.txt", [[at, at % 2] for at in range(29)], "%d")
    files = ["dataset.format", "EdgeList", "dataset.name", "data/ring.txt"]
    runs = [fit(*files, "dgtat.table.nodes", "kinds.txt", "out_dir", to) for to in ("r", tmp_path)]
    monkeypatch.chdir(tmp_path)
    table = predicted(runs[1])
    assert table.prediction.notna().all() and table.index[table.split.isna()].tolist() == ["29"]
    os.rename("work", "moved")
    assert predicted("moved/r/own").equals(table)
    assert "label" not in predicted(runs[1], "--data", "moved/data/ring.txt")


@pytest.mark.parametrize(
    ("name", "config", "settings", "rows"),
    [
        ("Airports/usa/raw", OWN, [], 1190),
        ("TUDataset/MUTAG", OWN, ["dataset.format", "TU"], 188),
    ],
)
def test_published_files_train_and_predict(real_data, name, config, settings, rows):
    run = fit("dataset.name", real_data / name, "optim.max_epoch", 1, *settings, config=config)
    assert len(predicted(run)) == rows


def test_large_targets_keep_their_digits():
    seconds = 1_700_000_000 + np.random.default_rng(0).permutation(100) + 1
    folder = write_ring("times", label=seconds, hint=seconds % 1000)
    run = fit("dataset.name", folder, "dataset.task_type", "regression", "optim.max_epoch", 40)
    table = predicted(run)
    assert table.label.tolist() == seconds.tolist()
    errors = (table.label - table.prediction)[table.split == "test"].abs()
    recorded = open_run(run).record()["scores"]["test"]["mae"]
    assert errors.mean() == pytest.approx(recorded, abs=1e-3) and recorded < 15


def test_a_rare_class_reaches_every_part():
    folder = write_ring("rare", label=[1] * 5 + [0] * 1995)
    cfg = load_config(OWN, ["dataset.name", folder, "dataset.split", [0.8, 0.1, 0.1]])
    dataset = datasets.load_dataset(cfg)
    for seed in range(5):
        parts = splitting.choose_split(cfg, dataset, seed, 0).parts.values()
        assert all((rows < 5).any() for rows in parts)
    first = replace(dataset, schema=dataset.schema | {"draw": "plain"})
    plain = random_split(torch.arange(2000), [0.8, 0.1, 0.1], 0)
    assert splitting.choose_split(cfg, first, 0, 0).val.equal(plain.val)


def test_training_shows_the_columns_and_refuses_one_class(capsys):
    folder = write_ring("one", label=list("aabb"), split=["train", "train", "val", "test"])
    assert main(["--cfg", OWN, "dataset.name", folder]) == 1
    out, err = capsys.readouterr()
    assert "Read as" in out and "hold only one class" in err and not os.path.exists("results")


@pytest.mark.parametrize(("task", "shape"), [("graph", (20, 4)), ("node", (80, 1))])
def test_the_key_says_whose_targets_they_are(task, shape):
    ring = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]])
    graphs = [Data(x=torch.rand(4, 2), edge_index=ring, y=torch.rand(4)) for _ in range(20)]
    cfg = load_config(OWN, [*QUICK, "dataset.task", task])
    dataset = datasets.prepare(cfg, from_pyg(graphs))
    assert predict(open_run(train(cfg, dataset, name="a")), dataset).output.shape == shape


def test_seeds_are_averaged(capsys):
    run = fit(repeat=2)
    first, second = (predicted(run / seed).filter(like="p_") for seed in "01")
    table = predicted(run, "--average")
    np.testing.assert_allclose(table.filter(like="p_"), (first + second) / 2, atol=1e-6)
    one, other = (predicted(run / seed).split for seed in "01")
    assert (table.split == "train").equals((one == "train") | (other == "train"))
    tested = (one == "test") & (other == "test")
    assert (table.split == "test").equals(tested)
    assert f"on {tested.sum()} test rows" in capsys.readouterr().out
    folder = write_ring("two", label=[0, 1, 1] * 4, split=["train", "train", "val", "test"] * 3)
    run = fit("dataset.name", folder, repeat=2)
    table, mean = predicted(run, "--average"), sum(predicted(run / s).p_1 for s in "01") / 2
    assert table.p_1.tolist() == pytest.approx(mean.tolist(), abs=1e-6) and "split" in table


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["model.type", "dgtat_gcn"],
        ["model.type", "GPSModel"],
        ["model.type", "dgtat_tokengt"],
        ["model.type", "gnn"],
        ["train.sampler", "neighbor"],
    ],
    ids=str,
)
def test_embeddings_are_what_the_predictions_are_made_from(settings):
    run = open_run(fit(*settings, "dgtat.predict.similar_rows", "false"))
    dataset = run.dataset()
    vectors = torch.cat([embeddings(run, dataset), torch.ones(150, 1)], dim=1).double()
    output = predict(run, dataset).output.double()
    fitted = vectors @ torch.linalg.lstsq(vectors, output, driver="gelsd").solution
    assert 4 < vectors.size(1) < 100 and torch.allclose(fitted, output, atol=1e-4)


def test_no_embeddings_are_made_up():
    model = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.LogSoftmax(dim=1))
    with pytest.raises(InputError, match="no embeddings"):
        embeddings_of(model, lambda: model(torch.ones(5, 4)))


def test_a_renamed_seed_carries_on_and_damage_is_named(capsys):
    run = fit()
    before = predicted(run)
    seed = (run / "0").rename(run / "best")
    assert predicted(run).equals(before)
    for name in ("record.json", "ckpt/best.ckpt"):
        sound = (seed / name).read_bytes()
        at = sound.index(b"fingerprint") + 20
        (seed / name).write_bytes(sound[:at] + b"0000" + sound[at + 4 :])
        assert main(["predict", str(run)]) == 1
        assert f"{name} is damaged" in capsys.readouterr().err
        (seed / name).write_bytes(sound)


def test_ids_that_differ_in_punctuation_get_a_page_each():
    folder = write_ring("ring", label=[0, 1] * 5)
    with open("ring/nodes.csv", "a") as file:
        file.write("a.b,\na-b,\na/b,\n")
    run = fit("dataset.name", folder)
    assert [main(["explain", str(run), "--node", node]) for node in ("a.b", "a-b", "a/b")] == [
        0
    ] * 3
    assert len(list(run.glob("0/explanation-a-b*.html"))) == 3


def test_the_cache_is_shown_and_pruned(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DGTAT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "kernel_folders", list)
    fit("dgtat.stack.profile", False)
    (entry,) = (tmp_path / "cache").rglob("*.pt")
    mine = shutil.copy(entry, entry.with_name("mine.pt"))
    for options, left in [([], 1), (["--prune"], 1), (["--prune", "5"], 0)]:
        os.utime(entry, (time.time() - 6 * 86_400,) * 2)
        assert main(["cache", *options]) == 0
        assert f"encodings  {left} entr" in capsys.readouterr().out
    assert mine.exists() and not entry.exists()


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_during_the_imports(pytestconfig):
    command = [sys.executable, "-X", "importtime", pytestconfig.rootpath / "main.py", "--cfg", OWN]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "torch." in line)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130 and rest.endswith("Interrupted.\n") and "Traceback" not in rest


def test_a_record_states_its_split():
    split = open_run(fit("seed", 3)).record()["split"]
    assert split["origin"] == "stratified random, seed 3"
    assert list(split["sizes"]) == ["train", "val", "test"] and min(split["sizes"].values()) > 0


def test_configs_of_large_graphs_state_their_batches(pytestconfig):
    paths = [*pytestconfig.rootpath.glob("configs/*/am*.yaml")]
    stated = [yaml.safe_load(path.read_text())["train"].keys() for path in paths]
    assert paths and all({"sampler", "batch_size"} <= keys for keys in stated)
