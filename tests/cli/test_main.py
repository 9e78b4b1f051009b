import csv
import re
import subprocess
import sys
from pathlib import Path

import pytest
from torch_geometric.graphgym import register
from torch_geometric.graphgym.utils.agg_runs import agg_batch

from graphgps_dgtat.cli import train
from graphgps_dgtat.cli.main import COMMANDS, main
from graphgps_dgtat.config import key_names
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner.config import remember_keys

DOCS = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
DEMO = ["--cfg", "configs/dgtat/demo.yaml"]
QUICK = ["optim.max_epoch", "2", "num_threads", "1"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_flags_and_overrides_mix_in_any_order(capsys):
    assert main(["seed", "1", *DEMO, *QUICK, "--repeat", "2", "model.type", "dgtat_mlp"]) == 0
    assert [record["seed"] for record in read_records(Path("results/demo"))] == [1, 2]
    output = capsys.readouterr()
    assert "accuracy" in output.out
    assert output.err == "warning: model.type dgtat_mlp does not read gt.n_heads.\n"


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([*DEMO, "optim.bas_lr", "1"], "optim.base_lr"),
        ([*DEMO, "gt.dropout", "-1e-3"], "at least 0"),
        ([*DEMO, "optim.steps", "[1,"], "in quotes"),
        ([*DEMO, "dataset.augment_feature", "[]"], "stand-alone GraphGym"),
        ([*DEMO, "--repeat", "0"], "--repeat"),
        ([*DEMO, "accelerator", "tpu"], "accelerator"),
        ([*DEMO, "dataset.format", "CSV", "dataset.name", "absent"], "absent"),
        ([*DEMO, "--plugin", "absent.py"], "absent.py"),
        ([*DEMO, "--plugin", "absent"], "absent"),
        ([*DEMO, "out_dir", f"{__file__}/results"], "not a writable folder"),
        ([*DEMO, "model.type", "gnn", "gnn.layer_type", "absent"], "gnn.layer_type absent"),
        (["--cfg", "absent.yaml"], "absent.yaml"),
        (["--cfg", "."], "Is a directory"),
        (["smoek"], "use smoke, or"),
    ],
)
def test_a_users_mistake_is_one_line(capsys, argv, message):
    assert main(argv) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert not Path("results").exists()


def test_a_key_with_dashes_is_explained(capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*DEMO, "--seed", "1"])
    assert "unknown flag --seed" in capsys.readouterr().err


def failing(error):
    def fail(argv):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (MemoryError(), 1, "Out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), 1, "Out of memory"),
    ],
)
def test_other_ways_to_stop(monkeypatch, capsys, error, code, message):
    monkeypatch.setattr(train, "run", failing(error))
    assert main(DEMO) == code
    assert message in capsys.readouterr().err


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(train, "run", failing(RuntimeError("shapes differ")))
    with pytest.raises(RuntimeError, match="shapes differ"):
        main(DEMO)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert capsys.readouterr().out.startswith("usage: dgtat")


def test_the_plugin_in_the_docs(monkeypatch):
    for table, name in ((register.config_dict, "probe"), (register.network_dict, "probe")):
        monkeypatch.setitem(table, name, None)  # so that it is removed afterwards
        del table[name]
    Path("linear_probe.py").write_text(re.search(r"# linear_probe.py\n[^`]*", DOCS)[0])
    command = re.search(r"^dgtat (--plugin linear_probe.*)", DOCS, re.MULTILINE)[1].split()
    assert main([*command, *QUICK]) == 0
    assert main([*command, *QUICK, "probe.bias", "true"]) == 0
    without, with_bias = (read_records(Path("results", name))[0] for name in ("demo", "demo-2"))
    assert with_bias["parameters"] > without["parameters"]


def test_mark_done_renames_only_a_finished_config_and_graphgym_aggregates_the_grid(capsys):
    text = "dataset: {format: Generated, name: demo}\nmodel: {type: dgtat_mlp}\nout_dir: grid\n"
    first, second = (Path(f"demo-rate={rate}.yaml") for rate in (0.1, 0.01))
    for path, rate in (first, 0.1), (second, 0.01):
        path.write_text(f"{text}optim: {{base_lr: {rate}}}")
    done = Path(f"{first}_done")
    done.write_text("mine")
    assert main(["--cfg", str(first), "--mark_done", *QUICK]) == 1
    assert done.read_text() == "mine" and not Path("grid").exists()
    assert main([*DEMO, "--mark_done"]) == 1 and "must be a file" in capsys.readouterr().err
    done.write_text(first.read_text())
    assert main(["--cfg", str(first), "--mark_done", "optim.base_lr", "1e30", "out_dir", "x"]) == 1
    assert first.exists()
    for path in first, second:
        assert main(["--cfg", str(path), "--repeat", "2", "--mark_done", *QUICK]) == 0
    assert sorted(map(str, Path().glob("*.yaml*"))) == [f"{second}_done", f"{first}_done"]
    agg_batch("grid")
    rows = list(csv.DictReader(Path("grid/agg/val_best.csv").read_text().splitlines()))
    assert [(row["rate"], row["runs"]) for row in rows] == [("0.01", "2"), ("0.1", "2")]


def test_help_and_a_wrong_key_need_no_torch_and_stale_names_refuse_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("DGTAT_CACHE", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    assert not key_names.refuse_early(None, ["optim.bas_lr", "1"])
    remember_keys()
    script = (
        "import sys, contextlib; from graphgps_dgtat.cli.main import main, COMMANDS\n"
        "for command in COMMANDS:\n"
        "    with contextlib.suppress(SystemExit): main([command, '--help'])\n"
        f"main({[*DEMO, 'optim.bas_lr', '1']}); sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    )
    assert "Did you mean optim.base_lr" in done.stderr
    assert key_names.refuse_early(Path(DEMO[1]), ["gnn.agg", "add", "dgtat.k", "2"])
    monkeypatch.setattr(key_names, "_code", lambda: "edited since")
    assert not key_names.refuse_early(None, ["optim.bas_lr", "1"])
