"""What is read can be learned from, under the shipped configs."""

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
