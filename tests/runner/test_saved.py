"""What a saved run keeps, and when it is opened."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner.pipeline import train_from_file

QUICK = ["optim.max_epoch", 2, "gt.dim_hidden", 8, "dgtat.train.alternatives", []]


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(pytestconfig.rootpath / "configs/example", tmp_path / "shop")


def fit(*overrides, repeat=1):
    words = [*QUICK, "dataset.name", "shop", *overrides]
    return train_from_file("configs/dgtat/own.yaml", words, repeat=repeat)


def test_shared_files_hold_no_absolute_path(shop, tmp_path):
    run = fit("dataset.name", shop, "out_dir", tmp_path / "results")
    assert main(["export", str(run), "copy"]) == 0
    for path in (run / "0/ckpt/best.ckpt", *Path("copy").rglob("*.*")):
        assert str(tmp_path).encode() not in path.read_bytes()
    assert "name: ../shop" in Path("copy/config.yaml").read_text()


def test_a_run_finds_its_data_from_another_folder(tmp_path, monkeypatch):
    run = fit("out_dir", tmp_path / "deep/results")
    monkeypatch.chdir(run)
    assert main(["predict", "."]) == 0


def test_an_unfinished_run_must_be_asked_for(capsys):
    run = fit(repeat=2)
    (run / "0/record.json").unlink()
    assert main(["predict", str(run)]) == 0 and (run / "1/predictions.csv").is_file()
    assert main(["predict", str(run / "0")]) == 1
    assert "did not finish" in capsys.readouterr().err
    assert main(["predict", str(run / "0"), "--unfinished"]) == 0


def test_a_diverged_run_is_refused(capsys):
    words = [*map(str, QUICK), "optim.max_epoch", "9", "optim.base_lr", "1e30"]
    assert main(["--cfg", "configs/dgtat/own.yaml", *words]) == 1
    assert main(["predict", "results/own"]) == main(["explain", "results/own"]) == 1


def test_a_renamed_run_predicts_on_data_with_a_split(shop):
    run = fit()
    (run / "0").rename(run / "best")
    nodes = pd.read_csv(shop / "nodes.csv")
    nodes.assign(split=["train", "val", "test"] * 50).to_csv(shop / "nodes.csv", index=False)
    assert main(["predict", str(run / "best")]) == 0


@pytest.mark.parametrize(
    ("overrides", "folds"), [([], [1, 2, 3]), (["dataset.split_index", 0], [1, 1, 1])]
)
def test_repeats_take_the_folds_unless_one_is_named(overrides, folds):
    records = read_records(fit("dataset.split_mode", "cv-kfold-3", *overrides, repeat=3))
    assert [record["split"]["origin"] for record in records] == [f"fold {n} of 3" for n in folds]


def test_a_fixed_split_counts_the_files_rows(shop):
    nodes = pd.read_csv(shop / "nodes.csv")[::-1].fillna({"label": "botany"})
    nodes.to_csv(shop / "nodes.csv", index=False)
    run = fit("dataset.split_mode", "fixed", "dataset.split", [80, 20, 10])
    assert main(["predict", str(run)]) == 0
    parts = pd.read_csv(run / "0/predictions.csv").split.dropna().tolist()
    assert parts == ["train"] * 80 + ["val"] * 20 + ["test"] * 10


def test_a_graph_without_edges_is_refused(shop, capsys):
    (shop / "edges.csv").write_text("source,target\n")
    assert main(["--cfg", "configs/dgtat/own.yaml", "dataset.name", "shop"]) == 1
    assert "has no edges" in capsys.readouterr().err
