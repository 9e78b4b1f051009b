import re
import sys
from pathlib import Path

import pytest
from torch_geometric.graphgym import register

from graphgps_dgtat.cli import train
from graphgps_dgtat.cli.main import COMMANDS, main
from graphgps_dgtat.results.records import read_records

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
