import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
import torch
from torch_geometric.graphgym import register

from graphgps_dgtat.cli.main import PLUGINS
from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.runner import machine


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep tests out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DGTAT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def seeded_on_one_thread(monkeypatch):
    """Test graphs are too small to share out, and on a busy machine threads wait for each other."""
    monkeypatch.setattr(machine, "cores", lambda: 1)
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets; tests that need it skip without it."""
    folder = os.environ.get("DGTAT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set DGTAT_DATA to a folder of data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def fitted():
    """Fit a reader's columns as if every row trained."""

    def on_all_rows(dataset):
        rows = torch.arange(dataset.split_rows)
        return dataset.fitted(Split(rows, rows[:0], rows[:0]))

    return on_all_rows


@pytest.fixture
def registries():
    """What the test registers is forgotten afterwards."""
    stock = [table for name, table in vars(register).items() if name.endswith("_dict")]
    with ExitStack() as stack:
        for table in (*stock, *registry._ADDED.values()):
            stack.enter_context(mock.patch.dict(table))
        yield


@pytest.fixture
def example_modules(tmp_path, monkeypatch, pytestconfig, registries):
    """Work in a folder with each example of the docs that starts with its file's name.

    What these modules register is forgotten afterwards.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for page in (pytestconfig.rootpath / "docs").glob("*.md"):
        text = page.read_text(encoding="utf-8")
        for code, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", text, re.DOTALL):
            Path(name).write_text(code, encoding="utf-8")
    yield
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)
    PLUGINS.clear()
