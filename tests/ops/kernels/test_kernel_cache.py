import importlib
import sys
from pathlib import Path

import pytest

from graphgps_dgtat import files
from graphgps_dgtat.ops.kernels import cache

HEAD = "from graphgps_dgtat.ops.kernels.threads import inner, kernel\n"
SOURCES = {
    "constant": "STEP = 1\n",
    "helper": f"{HEAD}from toy.constant import STEP\n@inner\ndef up(x):\n    return x + STEP\n",
    "user": f"{HEAD}from toy import helper\n@kernel\ndef run(x):\n    return helper.up(x)\n",
    "other": f"{HEAD}@kernel\ndef run(x):\n    return -x\n",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Import a toy package as a new process would; give a kernel's answer, and if it compiled."""
    (tmp_path / "toy").mkdir()
    for name, text in {"__init__": "", **SOURCES}.items():
        (tmp_path / f"toy/{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "kernel_folders", lambda: [tmp_path / "first", tmp_path / "second"])

    def run(module):
        cache._read.cache_clear()
        kernel = importlib.import_module(f"toy.{module}").run
        answer = kernel(10)
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]
        return answer, not kernel.stats.cache_hits

    return run


def test_an_edit_rebuilds_only_the_kernels_that_it_can_reach(start, tmp_path):
    assert [start("user"), start("other"), start("user")] == [(11, True), (-10, True), (11, False)]
    (tmp_path / "toy/constant.py").write_text("STEP = 2\n")
    assert [start("user"), start("other")] == [(12, True), (-10, False)]


@pytest.mark.parametrize("damage", [lambda b: b[:100], lambda b: b[:900] + b"?!?!" + b[904:]])
def test_a_damaged_kernel_is_rebuilt(start, tmp_path, caplog, damage):
    start("other")
    (entry,) = (tmp_path / "first").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [start("other"), start("other")] == [(-10, True), (-10, False)]
    assert f"{entry} is damaged" in caplog.text


def test_folders_that_cannot_be_written_are_passed_over(start, tmp_path):
    (tmp_path / "first").touch()
    assert [start("other"), start("other")] == [(-10, True), (-10, False)]
    (tmp_path / "second").rename(tmp_path / "gone")
    (tmp_path / "second").touch()
    assert [start("other"), start("other")] == [(-10, True), (-10, True)]


def test_a_user_without_a_home_has_a_cache(monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("DGTAT_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(Path, "home", no_home)
    assert files.cache_root().is_dir() and files.cache_root() == files.cache_root()
