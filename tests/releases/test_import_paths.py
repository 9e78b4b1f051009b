"""Every import path and name in the manual of release 0.1.0, and all that have moved since."""

import os
import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from graphgps_dgtat import moved

DOCUMENTED = """
    DGTAT AddDGTATEncodings AttentionOptions BlockOptions DGTATLayer InputError Sizes
    register_sampler cli.main.main data.cache.encode data.dataset.Dataset data.dataset.Split
    data.own.pyg.from_pyg encodings.base.Encoding graphgym.config.load_config
    graphgym.datasets.prepare graphgym.networks.stacked.with_stacked graphgym.pipeline.model_inputs
    graphgym.pipeline.train graphgym.pipeline.train_from_file graphgym.predict.predict
    graphgym.saved.open_run graphgym.schema.MODELS graphgym.spec.Key graphgym.spec.ModelSpec
    ops.pairs.Pairs ops.pairs.plain_torch training.checkpoints.load_weights
"""


def resolve(path):
    home, _, name = f"graphgps_dgtat.{path}".rpartition(".")
    return getattr(import_module(home), name)


def test_the_documented_names():
    assert [path for path in DOCUMENTED.split() if resolve(path) is None] == []


def test_moved_modules_are_the_very_same():
    for old, new in moved.MODULES.items():
        module = import_module(f"graphgps_dgtat.{new}")
        assert import_module(f"graphgps_dgtat.{old}") is module is resolve(old)


def test_moved_names_are_the_very_same():
    assert [old for old, new in moved.NAMES.items() if resolve(old) is not resolve(new)] == []
    with pytest.raises(AttributeError, match="nothing"):
        resolve("graphgym.plugin.nothing")


def test_the_key_tables_are_written_by_the_old_command(tmp_path, pytestconfig):
    root = pytestconfig.rootpath
    (tmp_path / "docs").mkdir()
    shutil.copy(root / "docs/compatibility.md", tmp_path / "docs")
    page = tmp_path / "docs/configs.md"
    page.write_text("<!-- generated -->\n<!-- end generated -->\n", encoding="utf-8")
    command = [sys.executable, "-m", "graphgps_dgtat.graphgym.reference"]
    subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | {"PYTHONPATH": str(root)})
    assert "`dgtat.k`" in page.read_text(encoding="utf-8")
