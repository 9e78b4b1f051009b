"""What each release stored still opens.

A release's folder holds runs that it trained on small sets of tables, and in ``expected`` the
output of its ``predict``. ``runs/unfinished`` was interrupted after two of six epochs; its expected
output is that of an uninterrupted run. Never write these files again.
"""

import csv
import shutil
from pathlib import Path

import pytest
import torch

from graphgps_dgtat import migrations
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.training.checkpoints import read_checkpoint

HERE = Path(__file__).parent
RELEASES = sorted(path.name for path in HERE.glob("0.*"))
FINISHED = sorted(
    (path.parts[-5], path.parts[-3]) for path in HERE.glob("0.*/runs/*/*/record.json")
)


@pytest.fixture(autouse=True)
def stored(release, tmp_path, monkeypatch):
    shutil.copytree(HERE / release, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def cells(path):
    def value(text):
        try:
            return float(text)
        except ValueError:
            return text

    with Path(path).open(encoding="utf-8", newline="") as file:
        return [value(text) for row in csv.reader(file) for text in row]


def assert_predicts_as_then(name, tolerance):
    assert main(["predict", f"runs/{name}", "--out", "now.csv"]) == 0
    assert cells("now.csv") == pytest.approx(cells(f"expected/{name}.csv"), abs=tolerance)


@pytest.mark.parametrize(("release", "name"), FINISHED)
def test_a_run_predicts_the_same_and_explains(name):
    # Some of the rings have repeated eigenvalues, whose basis depends on the processor.
    assert_predicts_as_then(name, 1e-2 if name == "graphs" else 1e-4)
    assert main(["explain", f"runs/{name}", "--out", "page.html"]) == 0
    assert "neighbour" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("release", "name"), FINISHED)
def test_a_migration_leaves_todays_form_alone(name):
    schema = read_checkpoint(Path(f"runs/{name}/0/ckpt/best.ckpt"))["data"]["schema"]
    assert migrations.schema(schema) == schema
    cfg = load_config(f"runs/{name}/config.yaml")
    assert cfg.dgtat.table.one_way == (name == "directed")
    assert cfg.dgtat.ties == ("together" if name == "own" else "id")


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_run_knows_its_rows_in_a_changed_copy_of_its_data(capsys):
    shutil.copytree("shop", "later")
    header, *rows = Path("shop/nodes.csv").read_text().splitlines()
    Path("later/nodes.csv").write_text("\n".join([header, *sorted(rows), "s99,new,80,1,north"]))
    assert main(["predict", "runs/own", "--data", "later", "--out", "now.csv"]) == 0

    def parts(path):
        return {row["id"]: row["split"] for row in csv.DictReader(Path(path).read_text().split())}

    assert parts("now.csv") == parts("expected/own.csv") | {"s99": ""}
    assert "on 9 test rows" in capsys.readouterr().out


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("config", ["unfinished.yaml", "runs/unfinished/config.yaml"])
def test_an_unfinished_run_resumes_in_its_own_folder(config):
    (stats,) = Path("runs/unfinished").glob("*/train/stats.json")
    before = stats.read_text().splitlines()
    assert main(["--cfg", config, "out_dir", "runs"]) == 0
    after = stats.read_text().splitlines()
    assert (len(before), len(after), after[:2]) == (2, 6, before)
    torch.manual_seed(0)
    if torch.dropout(torch.ones(12), 0.5, True).nonzero()[:, 0].tolist() != [2, 6, 7, 9, 10, 11]:
        pytest.skip("it resumes, but this build of torch draws other masks than the stored run's")
    assert_predicts_as_then("unfinished", 1e-3)


@pytest.mark.parametrize("release", RELEASES)
def test_other_settings_leave_the_unfinished_run_alone():
    assert main(["--cfg", "unfinished.yaml", "out_dir", "runs", "optim.base_lr", "0.01"]) == 0
    assert read_records(Path("runs/unfinished-2"))[0]["epochs"] == 6
    assert not list(Path("runs/unfinished").glob("*/record.json"))


@pytest.mark.parametrize(
    ("release", "names"), [("0.1.0", "full minibatch mixed"), ("0.2.0", "own directed gnn")]
)
def test_runs_compare(names, capsys):
    folders = [Path("runs", name) for name in names.split()]
    assert main(["compare", *map(str, folders), "--format", "csv"]) == 0
    table = capsys.readouterr().out
    for record in (read_records(folder)[0] for folder in folders):
        assert (
            record["name"] in table and f"{record['scores']['test']['accuracy']:.2f}"[:3] in table
        )
