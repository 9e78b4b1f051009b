"""Which columns and atoms mattered, and which known rows, against what ``predict`` gives."""

import numpy as np
import pandas as pd
import pytest
import torch

import graphgps_dgtat as dgtat
from graphgps_dgtat.postprocess.features import adjacency
from graphgps_dgtat.postprocess.spreading import spread
from graphgps_dgtat.runner.explain import reasons as finding
from graphgps_dgtat.runner.saved import open_run

QUICK = {"optim.max_epoch": 10, "optim.num_warmup_epochs": 0, "gt.dim_hidden": 16}
QUICK |= {"dgtat.train.alternatives": [], "num_threads": 1}
MARKUP = "<b>size"


@pytest.fixture(scope="module")
def street():
    """Prices follow the size, and drift along a path in a way that no column shows."""
    random, at = np.random.default_rng(0), np.arange(200)
    nodes = pd.DataFrame({"id": at, "name": [f"<i>House {n}" for n in at]})
    nodes[MARKUP], nodes["noise"] = random.normal(10, 2, (2, 200))
    nodes["label"] = nodes[MARKUP] + np.sin(at / 7)
    edges = pd.DataFrame({"source": at[1:], "target": at[:-1], "gap": random.normal(5, 1, 199)})
    model = dgtat.fit(nodes, edges, settings=QUICK | {"dgtat.table.directed": True})
    table = model.predict()
    row = int(nodes[MARKUP][table.split == "test"].idxmax())
    return model, nodes, edges, table, row, model.explain(row)


def test_a_columns_effect_is_what_predict_loses_without_it(street):
    model, nodes, edges, table, row, page = street
    assert page.prediction["prediction"] == table.prediction[row] and "lower" in page.prediction
    size, *others = page.reasons.columns
    assert (size.name, float(size.value)) == (MARKUP, nodes[MARKUP][row])
    assert size.effect > 2 and all(size.overall > 5 * other.overall for other in others)
    without = model.predict(
        nodes.assign(**{MARKUP: nodes[MARKUP][table.split == "train"].mean()}), edges
    )
    change = table.prediction - without.prediction
    assert (size.effect, size.overall) == pytest.approx(
        (change[row], change.abs().mean()), abs=1e-3
    )
    (gap,) = (column for column in others if column.table == "edges")
    change = table.prediction - model.predict(nodes, edges.assign(gap=edges.gap.mean())).prediction
    assert gap.overall == pytest.approx(change.abs().mean(), rel=0.02) and gap.value is None
    assert (
        "<b>size" not in page.html and "<i>House" not in page.html and "&lt;b&gt;size" in page.html
    )


def test_the_known_rows_trained_and_their_shares_are_those_of_spreading(street):
    model, nodes, _, table, row, page = street
    for known in (*page.reasons.similar, *page.reasons.nearby):
        assert (table.split[int(known.id)], known.name) == ("train", nodes.name[int(known.id)])
        assert float(known.label) == pytest.approx(nodes.label[int(known.id)], rel=1e-4)
    train = np.flatnonzero(table.split == "train")
    assert nodes[MARKUP][int(page.reasons.similar[0].id)] > nodes[MARKUP][train].quantile(0.8)
    run, units = open_run(model.folder), torch.full((200, len(train)), torch.nan)
    units[train] = torch.eye(len(train))
    reach = spread(adjacency(run.dataset()), units, run.postprocessor.alpha)[row]
    shares = {str(at): float(w / reach.sum()) for at, w in zip(train, reach, strict=True) if w}
    assert {known.id: known.weight for known in page.reasons.nearby} == pytest.approx(
        shares, abs=1e-5
    )


def test_of_many_columns_the_likeliest_are_tried(street, monkeypatch):
    model, *_, row, _ = street
    monkeypatch.setattr(finding, "_MOST_COLUMNS", 2)
    found = model.explain(row).reasons
    assert [column.name for column in found.columns] == [
        MARKUP,
        "gap",
    ] and found.untried_columns == 1


def test_the_atom_that_makes_the_label_gets_the_largest_share():
    pytest.importorskip("rdkit")
    cores = [
        "c1ccccc1",
        "C1CCCCC1",
        "c1ccncc1",
        "C1CCOC1",
        "c1ccsc1",
        "C1CC1",
        "C1CCNCC1",
        "C1CCC1",
    ]
    smiles = [end + "C" * n + core for core in cores for n in (1, 2, 4) for end in ("Cl", "O", "C")]
    table = pd.DataFrame({"smiles": smiles, "label": [0.5 + 3 * ("Cl" in s) for s in smiles]})
    model = dgtat.fit(table, settings=QUICK | {"optim.max_epoch": 2})
    page = model.explain(1, pd.DataFrame({"smiles": ["c1ccccc1CCCCl"]}))
    found = page.reasons
    assert found.smiles == "ClCCCc1ccccc1" and len(found.atoms) == 10
    assert found.atoms[0] > 0.5 and found.atoms[0] > 2 * max(map(abs, found.atoms[4:]))
    trained = model.predict().query("split == 'train'").smiles
    assert "Cl" in found.similar[0].smiles and {k.smiles for k in found.similar} <= set(trained)
    assert page.html.count("xmlns:rdkit") == 2 + len(found.similar)
