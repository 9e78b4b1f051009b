"""What release 0.1.0 stored still opens.

The folder ``0.1.0`` holds runs that it trained on two small sets of tables, its encoding cache, and
in ``expected`` the output of its ``predict``. ``runs/unfinished`` was interrupted after two of six
epochs; its expected output is that of an uninterrupted run. Never write these files again.
"""

import csv
import shutil
from pathlib import Path

import pytest
import torch

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner.saved import open_run

FINISHED = ("full", "minibatch", "mixed", "graphs")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DGTAT_CACHE", str(tmp_path / "cache"))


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


@pytest.mark.parametrize("name", FINISHED)
def test_a_run_predicts_the_same_and_explains(name, capsys):
    assert_predicts_as_then(name, 1e-4)
    log = capsys.readouterr().out
    assert "read from the cache" in log
    assert "computing" not in log
    assert main(["explain", f"runs/{name}", "--out", "page.html"]) == 0
    assert "neighbour" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", FINISHED)
def test_a_run_predicts_the_same_from_new_encodings(name):
    shutil.rmtree("cache")
    # Some of the rings have repeated eigenvalues, whose basis depends on the processor.
    assert_predicts_as_then(name, 1e-2 if name == "graphs" else 1e-4)


def test_a_cached_entry_gets_the_fields_that_came_later(monkeypatch):
    monkeypatch.setattr(AddDGTATEncodings, "compute", None)
    dataset = open_run("runs/graphs").dataset()
    encoding = AddDGTATEncodings(3, eigenvectors=3, walk_length=3, hops=3, candidates=0)
    graphs = encode(dataset, [encoding]).graphs
    assert [g.dgtat_id.tolist() for g in graphs] == [[*range(g.num_nodes)] for g in graphs]


@pytest.mark.parametrize("config", ["unfinished.yaml", "runs/unfinished/config.yaml"])
def test_an_unfinished_run_resumes_in_its_own_folder(config):
    stats = Path("runs/unfinished/1/train/stats.json")
    before = stats.read_text().splitlines()
    assert main(["--cfg", config, "out_dir", "runs"]) == 0
    after = stats.read_text().splitlines()
    assert (len(before), len(after), after[:2]) == (2, 6, before)
    torch.manual_seed(0)
    if torch.dropout(torch.ones(12), 0.5, True).nonzero()[:, 0].tolist() != [2, 6, 7, 9, 10, 11]:
        pytest.skip("it resumes, but this build of torch draws other masks than the stored run's")
    assert_predicts_as_then("unfinished", 1e-3)


def test_other_settings_leave_the_unfinished_run_alone():
    assert main(["--cfg", "unfinished.yaml", "out_dir", "runs", "optim.base_lr", "0.01"]) == 0
    assert read_records(Path("runs/unfinished-2"))[0]["epochs"] == 6
    assert not Path("runs/unfinished/1/record.json").exists()


def test_runs_compare(capsys):
    assert main(["compare", "runs/full", "runs/minibatch", "runs/mixed", "--format", "csv"]) == 0
    table = capsys.readouterr().out
    assert all(text in table for text in ("minibatch", "0.625", "0.25"))
