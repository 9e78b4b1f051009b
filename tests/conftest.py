import os
from pathlib import Path

import pytest
import torch

from graphgps_dgtat.graphgym import machine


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
