"""What holds for any data under the shipped configs, on seeded random graphs and molecules.

No option is set, but for fewer epochs.
"""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.runner.pipeline import train_from_file

NAMES = (f"data{number}" for number in itertools.count())


class Graph:
    """Communities with hubs and twins, so that many scores tie, and columns of every kind."""

    config, epochs = "configs/dgtat/own.yaml", 12

    def __init__(self, seed, regression=False, size=150):
        random = self.random = np.random.default_rng(seed)
        group = random.integers(3, size=size)
        self.rows = pd.DataFrame(
            {
                "id": [f"n{at}" for at in random.permutation(size)],
                "label": (group + random.normal(0, 0.3, size)).round(3)
                if regression
                else np.array(["red", "green", "blue"])[group],
                "income": (50_000 + 9000 * (group + random.normal(0, 0.6, size))).round(),
                "visits": np.where(random.random(size) < 0.1, np.nan, random.poisson(3, size)),
                "city": random.choice(["Oslo", "Lima", "Pune"], size),
            }
        )
        ends = random.integers(size, size=(2, 6 * size))
        ends[0, : size // 2] = 0
        ends = ends[:, (group[ends[0]] == group[ends[1]]) | (random.random(6 * size) < 0.1)]
        ends = np.hstack([ends, ends[:, :9], ends[::-1, :5]])
        source, target = self.rows.id.to_numpy()[ends]
        amount = random.lognormal(size=len(source)).round(2)
        self.edges = pd.DataFrame({"source": source, "target": target, "amount": amount})

    def write(self, rows=None, edges=None):
        (folder := Path(next(NAMES))).mkdir()
        (self.rows if rows is None else rows).to_csv(folder / "nodes.csv", index=False)
        (self.edges if edges is None else edges).to_csv(folder / "edges.csv", index=False)
        return folder

    def rearranged(self):
        rows, edges = (t.sample(frac=1, random_state=self.random) for t in (self.rows, self.edges))
        turn = self.random.random(len(edges)) < 0.5
        edges.loc[turn, ["source", "target"]] = edges.loc[turn, ["target", "source"]].to_numpy()
        return rows, self.write(rows, edges)


class Molecules:
    config, epochs = "configs/dgtat/molecules.yaml", 2
    RINGS = (
        "c1ccccc1",
        "C1CCCCC1",
        "c1ccncc1",
        "C1CCOC1",
        "c1ccsc1",
        "C1CC1",
        "C1CCNCC1",
        "C1CCC1",
    )
    CHAINS = ("C", "N[C@@H](C)", "N[C@H](C)", "C/C=C/", "OC(=O)", "CC(C)(C)", "F", "Clc2ccc(cc2)")

    def __init__(self, seed, regression=True):
        self.chem, self.random = pytest.importorskip("rdkit.Chem"), np.random.default_rng(seed)
        smiles = [chain + ring for chain in self.CHAINS for ring in self.RINGS]
        label = [0.1 * len(s) - s.count("O") + self.random.normal(0, 0.1) for s in smiles]
        self.rows = pd.DataFrame({"id": [f"m{at}" for at in range(64)], "smiles": smiles})
        self.rows["label"] = np.round(label, 3)

    def write(self, rows=None):
        (self.rows if rows is None else rows).to_csv(path := f"{next(NAMES)}.csv", index=False)
        return path

    def rearranged(self):
        def respelt(smiles):
            molecule, seed = self.chem.MolFromSmiles(smiles), int(self.random.integers(1, 2**30))
            return self.chem.MolToRandomSmilesVect(molecule, 1, randomSeed=seed)[0]

        rows = self.rows.sample(frac=1, random_state=self.random)
        return rows, self.write(rows.assign(smiles=rows.smiles.map(respelt)))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[(Graph, 0, False), (Graph, 1, True), (Molecules, 2, True)], ids=str)
def data(request):
    kind, seed, regression = request.param
    return kind(seed, regression)


def train(data, path, epochs=None, repeat=1):
    overrides = ["dataset.name", path, "optim.max_epoch", epochs or data.epochs]
    return train_from_file(data.config, overrides, repeat=repeat)


def predict(run, *options):
    assert main(["predict", str(run), "--out", "out.csv", "--overwrite", *map(str, options)]) == 0
    return pd.read_csv("out.csv").set_index("id")


def answers(table):
    return table.filter(regex="^p").sort_index()


def with_split(data, parts=("train", "train", "train", "val", "test")):
    data.rows["split"] = data.random.permutation(np.resize(parts, len(data.rows)))


def scores(run):
    rows = json.loads((run / "0/record.json").read_text())["scores"]
    return {part: row["loss"] for part, row in rows.items()}


@pytest.mark.parametrize("given", [True, False])
def test_test_labels_change_nothing_but_the_test_score(data, given):
    if given:
        with_split(data)
    first = train(data, data.write())
    before = predict(first)
    tested, rows = (before.split == "test").to_numpy(), data.rows.copy()
    labels = np.roll(rows.label[tested].to_numpy(), 1)
    if labels.dtype == float:
        labels[0] = 9999.5
    elif given:
        labels[0] = "a new class"
    rows.loc[tested, "label"] = labels
    second = train(data, data.write(rows))
    assert answers(predict(second)).equals(answers(before))
    assert [part for part, loss in scores(first).items() if scores(second)[part] != loss] == [
        "test"
    ]


def test_order_and_spelling_change_no_prediction(data):
    run = train(data, data.write())
    before = predict(run)
    rows, path = data.rearranged()
    for after in predict(run, "--data", path), predict(train(data, path)):
        assert after.index.tolist() == rows.id.tolist()
        assert answers(after).equals(answers(before))
        assert after.split.sort_index().equals(before.split.sort_index())


def test_batch_mates_change_no_prediction():
    data = Molecules(3)
    run = train(data, data.write())
    together = predict(run).prediction
    for rows in [data.rows[at : at + 1] for at in range(0, 64, 9)] + [data.rows[::3]]:
        few = predict(run, "--data", data.write(rows)).prediction
        np.testing.assert_allclose(few, together[few.index], atol=1e-5)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("learned"))
        data = Graph(4, size=400)
        with_split(data)
        return data, train(data, data.write(), epochs=60).resolve()


@pytest.mark.parametrize(("column", "value"), [("income", 1e12), ("visits", -999999)])
def test_a_wild_cell_in_new_data_changes_few_predictions_and_is_named(
    learned, capsys, column, value
):
    data, run = learned
    before, rows = predict(run), data.rows.copy()
    rows.loc[17, column] = value
    after = predict(run, "--data", data.write(rows))
    assert (after.prediction != before.prediction).sum() <= 8
    assert re.search(f"line 19 .'{rows.id[17]}'.: .* in column '{column}'", capsys.readouterr().err)


def test_a_wild_cell_in_training_costs_little_and_is_named(learned, capsys):
    data, run = learned
    rows = pd.concat([data.rows, pd.DataFrame([{"id": "alone", "income": 99999999}])])
    rows.iloc[np.flatnonzero(rows.split == "train")[0], rows.columns.get_loc("visits")] = 999999
    before, after = predict(run), predict(train(data, data.write(rows), epochs=60))
    assert (after.prediction.drop("alone") != before.prediction).mean() < 0.1
    assert (before.prediction == before.label).mean() > 0.85
    err = capsys.readouterr().err
    assert "('alone'): 99999999 in column 'income'" in err and "999999 in column 'visits'" in err


def test_a_wild_target_is_named_and_not_learned(caplog):
    data = Graph(5, regression=True)
    with_split(data)
    row = int((data.rows.split == "train").argmax())
    data.rows.loc[row, "label"] = np.nan
    without = predict(train(data, data.write()))
    data.rows.loc[row, "label"] = 9999.5
    assert answers(predict(train(data, data.write()))).equals(answers(without))
    assert f"'{data.rows.id[row]}': 9999.5 in column 'label'" in caplog.text


@pytest.mark.parametrize("parts", [("train", "val", "test"), ("train", "test"), ("", "", "test")])
def test_the_split_that_the_data_brings_is_used(data, parts):
    with_split(data, parts)
    given, used = data.rows.set_index("id").split, predict(train(data, data.write(), 1)).split
    if "val" in parts:
        assert used.tolist() == given.tolist()
    assert (used == "test").equals(given == "test") and {"train", "val", "test"} == set(used)


def printed_scores(capsys):
    found = re.findall(
        r"^(.+) (?:accuracy|mae): ([\d.]+), on (\d+) ", capsys.readouterr().out, re.M
    )
    return {part: (float(score), int(count)) for part, score, count in found}


def score_of(rows):
    if rows.label.dtype == float:
        return pytest.approx((rows.label - rows.prediction).abs().mean(), abs=1e-4), len(rows)
    return pytest.approx((rows.label == rows.prediction).mean(), abs=1e-4), len(rows)


def test_every_printed_score_names_its_rows_and_none_of_them_trained(data, capsys):
    rows, new = data.rows[:-6], set(data.rows.id[-6:])
    edges = [data.edges[~data.edges.isin(new).any(axis=1)]] if isinstance(data, Graph) else []
    run = train(data, data.write(rows, *edges), 2, repeat=2)
    parts = [predict(run / seed).split for seed in "01"]
    grown = data.rearranged()[1]
    capsys.readouterr()
    for options, splits in (([], parts[:1]), (["--average"], parts)):
        table = predict(run, "--data", grown, *options)
        trained, validated = (
            {id for s in splits for id in s.index[s == p]} for p in ("train", "val")
        )
        expected = {
            "val": validated - trained,
            "test": set(rows.id) - trained - validated,
            "new": new,
        }
        assert printed_scores(capsys) == {
            part: score_of(table.loc[sorted(ids)]) for part, ids in expected.items() if ids
        }
        assert set(table.index[table.split == "train"]) == trained


def test_another_graph_with_the_same_ids_is_new(learned, capsys):
    table = predict(learned[1], "--data", Graph(6, size=400).write())
    assert "split" not in table and printed_scores(capsys) == {"new": score_of(table)}


def test_a_graph_without_labels_is_predicted_as_by_a_model_that_never_saw_any(learned):
    data, run = learned
    other = Graph(7, size=400)
    path, blind = other.write(other.rows.drop(columns="label")), ["dgtat.stack.labels", False]
    control = train_from_file(
        data.config, ["dataset.name", data.write(), "optim.max_epoch", 60, *blind]
    )
    ours, theirs = (
        (predict(one, "--data", path).prediction.to_numpy() == other.rows.label).mean()
        for one in (run, control)
    )
    assert ours > theirs - 0.03
