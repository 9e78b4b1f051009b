import importlib
import sys

import numba
import pytest

from graphgps_dgtat import files
from graphgps_dgtat.ops.kernels import cache

HEAD = "from graphgps_dgtat.ops.kernels.threads import inner, kernel\n"
SOURCES = {
    "constant": "STEP = 1\n",
    "helper": f"{HEAD}from toy.constant import STEP\n@inner\ndef up(x):\n    return x + STEP\n",
    "user": f"{HEAD}from toy import helper\n@kernel\ndef run(x):\n    return helper.up(x)\n",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Import a toy package as a new process would; give its kernel's answer, and if it compiled."""
    (tmp_path / "toy").mkdir()
    for name, text in {"__init__": "", **SOURCES}.items():
        (tmp_path / f"toy/{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "kernel_folders", lambda: [tmp_path / "first", tmp_path / "second"])
    monkeypatch.setattr(cache, "_SOURCES", tmp_path / "toy")

    def run():
        cache._folder.cache_clear()
        monkeypatch.setattr(cache._announcer, "silent", False)
        kernel = importlib.import_module("toy.user").run
        answer = kernel(10)
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]
        return answer, not kernel.stats.cache_hits

    yield run
    cache._folder.cache_clear()


def test_an_edit_of_another_file_rebuilds_a_kernel(start, tmp_path):
    usual = numba.config.CACHE_DIR
    assert [start(), start()] == [(11, True), (11, False)]
    (tmp_path / "toy/constant.py").write_text("STEP = 2\n")
    assert start() == (12, True)
    assert usual == numba.config.CACHE_DIR


def test_only_a_process_that_compiles_says_so(start, caplog):
    caplog.set_level("INFO", cache.log.name)
    start(), start()
    assert caplog.text.count("Compiling the CPU kernels") == 1


@pytest.mark.parametrize(("pattern", "length"), [("*.nbi", 0), ("*.nbc", 100)])
def test_a_file_that_was_cut_short_is_rebuilt(start, tmp_path, pattern, length):
    start()
    (entry,) = (tmp_path / "first").rglob(pattern)
    entry.write_bytes(entry.read_bytes()[:length].rstrip(b"."))
    assert [start(), start()] == [(11, True), (11, False)]


def test_folders_that_cannot_be_written_are_passed_over(start, tmp_path, caplog):
    (tmp_path / "first").touch()
    assert [start(), start()] == [(11, True), (11, False)]
    (tmp_path / "second").rename(tmp_path / "gone")
    (tmp_path / "second").touch()
    assert [start(), start()] == [(11, True), (11, True)]
    assert "Set DGTAT_CACHE" in caplog.text


def test_a_user_without_a_home_has_a_cache(monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("DGTAT_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(files, "user_cache_path", lambda *args, **options: no_home())
    assert files.cache_root().is_dir() and files.cache_root() == files.cache_root()
