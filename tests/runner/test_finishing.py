"""Known labels, calibration, intervals, the baseline and cross-validation, through own.yaml."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.results import summary
from graphgps_dgtat.results.records import read_records

QUICK = "--cfg configs/dgtat/own.yaml dgtat.train.alternatives [] gt.dim_hidden 8 optim.max_epoch 5"
SIDE = 30


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def grid(name, **labels):
    """A map, on which ``labels`` are functions of a node's columns and its hidden place."""
    random, at = np.random.default_rng(0), np.arange(SIDE**2)
    a, b, noise = random.normal(size=(3, SIDE**2))
    place = np.sin(at % SIDE / 3) + np.cos(at // SIDE / 3)
    rows = pd.DataFrame({"id": at, "a": a, "b": b})
    rows = rows.assign(**{key: f(a, place, noise) for key, f in labels.items()})
    ends = [(i, i + step) for step in (1, SIDE) for i in at[:-step]]
    Path(name).mkdir()
    rows.to_csv(f"{name}/nodes.csv", index=False)
    pd.DataFrame(ends, columns=["source", "target"]).to_csv(f"{name}/edges.csv", index=False)
    return rows


def train(name, *overrides):
    assert main([*QUICK.split(), "dataset.name", name, *overrides]) == 0
    return read_records(Path("results/own"))


def predict(*options):
    assert main(["predict", "results/own", "--out", "p.csv", "--overwrite", *options]) == 0
    return pd.read_csv("p.csv")


def test_known_labels_serve_a_regression_whose_intervals_hold(capsys):
    rows = grid(
        "map",
        label_near=lambda a, place, noise: place + 0.1 * noise,
        label_own=lambda a, place, noise: np.where(place > 1.5, np.nan, a**2 + 0.1 * noise),
    )
    (record,) = train("map")
    said = capsys.readouterr().out
    assert all(text in said for text in ("label_own: mae", "network alone", "boosted trees"))
    assert record["scores"]["test"]["r2"] > 0.9 > 0.5 > record["network"]["test"]["r2"]
    best = json.loads(Path("results/own/agg/test/best.json").read_text())
    assert best["mae"] == record["scores"]["test"]["mae"]

    before = predict()
    test = before[before.split == "test"]
    error = (test.prediction_near - test.label_near).abs().mean()
    assert error == pytest.approx(record["targets"]["label_near"]["test"]["mae"], abs=1e-4)
    assert 0.8 < test.label_near.between(test.lower_near, test.upper_near).mean() < 0.97
    assert (predict("dgtat.predict.coverage", "0.5").upper_near < before.upper_near).all()

    # A wild label is passed over, and a strange row is flagged.
    wild, far = before.index[before.split == "train"][200], before.index[before.split == "test"][0]
    rows.loc[wild, "label_near"], rows.loc[far, ["a", "b"]] = 1e6, (9, -9)
    rows.to_csv("map/nodes.csv", index=False)
    after = predict()
    moved = (after.prediction_near - before.prediction_near).abs()
    assert moved[wild] < 1e-3 and moved.max() > 0 and (moved > 0.05).sum() < 20
    assert after.unfamiliar[far] and after.unfamiliar.mean() < 0.05


def test_a_rare_class_is_calibrated_and_gets_a_threshold_that_finds_it():
    grid("map", label=lambda a, place, noise: (a + noise > 2.6).astype(int))
    (record,) = train("map", "model.loss_fun", "weighted_cross_entropy")
    table = predict()
    assert table.p_1.mean() == pytest.approx(table.label.mean(), abs=0.01)
    (threshold,) = record["threshold"]
    assert threshold < 0.4 and (table.prediction == (table.p_1 > threshold)).all()
    assert table.prediction.any()
    assert (predict("model.thresh", "0.99").prediction == 0).all()


def test_the_summary_says_when_the_baseline_wins():
    grid("map", label=lambda a, place, noise: a)
    (record,) = train("map", "dgtat.predict.similar_rows", "false", "optim.base_lr", "0")
    assert "weights" not in record and "baseline wins on the test" in summary.closing_lines(
        [record]
    )
    record["scores"]["test"]["mae"] = 0
    assert "wins" not in summary.closing_lines([record])


def test_one_setting_trains_every_scaffold_fold_and_predicts_each_row_out_of_fold():
    pytest.importorskip("rdkit")
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    command = (
        "--cfg configs/dgtat/molecules.yaml optim.max_epoch 1 dataset.split_mode cv-scaffold-3"
    )
    assert main(command.split()) == 0
    records, table = read_records(Path("results/molecules")), "results/molecules/out-of-fold.csv"
    assert [record["baseline"]["name"] for record in records] == ["a random forest"] * 3
    held_out, folds = pd.read_csv(table), []
    for run in "012":
        assert main(["predict", f"results/molecules/{run}"]) == 0
        folds.append(pd.read_csv(f"results/molecules/{run}/predictions.csv"))
    tested = pd.concat(fold[fold.split == "test"].assign(fold=at) for at, fold in enumerate(folds))
    assert tested.sort_index().prediction.tolist() == pytest.approx(held_out.prediction.tolist())
    assert tested.groupby(tested.smiles.map(MurckoScaffoldSmiles).values).fold.nunique().max() == 1

    assert main(["predict", "results/molecules", "--average"]) == 0
    spread = np.std([fold.prediction for fold in folds], axis=0, ddof=1)
    average = pd.read_csv("results/molecules/predictions.csv")
    assert average.spread.tolist() == pytest.approx(spread.tolist(), rel=1e-2, abs=1e-5)
