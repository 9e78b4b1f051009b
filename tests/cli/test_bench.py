import subprocess
import sys
from types import SimpleNamespace

import pytest

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.experiments.bench import jobs, recall
from graphgps_dgtat.files import cache_root
from graphgps_dgtat.results.bench import bench_markdown
from graphgps_dgtat.results.records import read_versioned
from graphgps_dgtat.results.run_table import read_lines, to_record
from graphgps_dgtat.runner import machine


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DGTAT_CACHE", str(tmp_path / "cache"))


def bench(words):
    return main(["bench", *words.split(), "num_threads", "1"])


def test_recall_judges_every_layer_and_raises_a_budget_that_is_too_low(tmp_path, monkeypatch):
    monkeypatch.setattr(recall, "LARGE_NODES", 500)
    monkeypatch.setattr(recall, "SAMPLE", 100)
    monkeypatch.setattr(recall, "_TARGET", 1.0)  # on so small a graph, any budget reaches 0.95
    assert bench("recall --epochs 2 --data hubs-500 dgtat.sampler_budget 1") == 0
    cells = list(map(to_record, read_lines(tmp_path / "results/bench/recall.csv")))
    assert [cell["config"]["dgtat.structure_score"] for cell in cells] == ["gatv2", "distance"]
    assert [(cell["queries"], len(cell["layers"])) for cell in cells] == [(100, 2)] * 2
    layers = [layer for cell in cells for layer in cell["layers"]]
    assert max(len(layer["indexed"]) for layer in layers) > 1
    for layer in layers:
        assert layer["tensor"] > 0.95
        *short, enough = layer["indexed"]
        assert (enough["budget"], enough["recall"]) == (2 ** len(short), 1)
        assert all(layer["chance"] < attempt["recall"] < 1 for attempt in short)


def test_scale_writes_a_record_and_a_plot_and_prints_the_records_table(tmp_path, capsys):
    words = "scale --nodes 600 500 --models gps dgtat --pairwise-nodes 500 --seconds 1e-9"
    assert bench(f"{words} --out my.scale.json gt.layers 1 dataset.dir {tmp_path}") == 0
    path = tmp_path / "my.scale.json"
    runs = read_versioned(path)["cells"]
    assert bench_markdown(runs) in capsys.readouterr().out
    assert [cell.get("nodes") for cell in runs] == [500, 500, None, 600]
    last = runs[-1]
    assert len(last["epoch_seconds"]) == last["period"] == 20 and last["encoding_seconds"]
    assert str(tmp_path) not in path.read_text()
    assert (tmp_path / "my.scale.png").read_bytes().startswith(b"\x89PNG")
    assert not (cache_root() / "encodings").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="patches reach only forked workers")
def test_a_model_that_does_not_fit_is_not_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(machine, "memory", lambda device: 1e3)
    (tmp_path / "old.csv").write_text("old")
    assert bench("epoch --data hubs-500 --models grit --out old.csv --overwrite") == 0
    assert "on generated-hubs-500 needs about" in capsys.readouterr().out
    [run] = map(to_record, read_lines(tmp_path / "old.csv"))
    assert "needs about" in run["not_run"] and run["model"] == "grit" and "commit" in run


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("epoch --out taken.json", "taken.json exists"),
        ("scale --out plot.json", "plot.png exists"),
        ("epoch --out taken.json/a.json", "not a writable folder"),
        ("epoch --out table.md", "must end in .json"),
        ("epoch --data hubs-500 kora", "--data kora is not supported"),
        ("epoch --models dgtat gt.layerz 3", "Did you mean gt.layers"),
        ("epoch model.type dgtat_gcn", "cannot override model.type"),
        ("epoch --data zinc --models gatv2", "nothing to measure"),
        ("epoch accelerator cuda", "no GPU"),
        ("recall --data zinc", "sampled exactly"),
        ("recall dgtat.sampling false", "dgtat.sampling on"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(words, message, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    for name in "taken.json", "plot.png":
        (tmp_path / name).write_text("mine")
    assert bench(words) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]


def test_jobs_run_real_commands_on_their_generated_files(tmp_path, monkeypatch, capsys):
    """Here in this process, as each new one would take seconds to start."""
    pytest.importorskip("rdkit")

    def run(command, cwd, env, **_):
        with monkeypatch.context() as patch:
            patch.chdir(cwd)
            return subprocess.CompletedProcess(command, main(command[3:]), stderr=b"see above")

    monkeypatch.setattr(jobs, "subprocess", SimpleNamespace(run=run))
    monkeypatch.setattr(jobs.shutil, "which", lambda name: None)
    monkeypatch.setattr(jobs, "_STEPS", 3)
    monkeypatch.setattr(jobs._Jobs, "_sizes", lambda self, size: [40])
    assert bench("jobs --only table screen conv optim.max_epoch 1") == 0
    runs = list(map(to_record, read_lines(tmp_path / "results/bench/jobs.csv")))
    assert [(run["job"].split(",")[0], run.get("rival")) for run in runs] == [
        *((name, None) for name in ("train", "predict", "explain", "predict")),
        ("DGTATConv", "GATv2Conv"),
    ]
    output = capsys.readouterr()
    assert bench_markdown(runs) in output.out and "skipped" not in output.err
