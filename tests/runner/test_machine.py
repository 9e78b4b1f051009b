import os
from types import SimpleNamespace

import pytest
import torch

from graphgps_dgtat.data import generated_large
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.runner import machine
from graphgps_dgtat.runner.config import dump_config, load_config
from graphgps_dgtat.runner.machine import cores
from graphgps_dgtat.runner.memory import TooLarge, check_memory

GB = 10**9


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/jobs/one",
            {
                "jobs/one/memory.max": "max",
                "jobs/one/cpu.max": "max 100000",
                "jobs/memory.max": 2 * GB,
                "jobs/cpu.max": "50000 100000",
            },
        ),
        (
            "4:memory:/job\n2:cpu,cpuacct:/job",
            {
                "memory/job/memory.limit_in_bytes": 2 * GB,
                "cpu,cpuacct/job/cpu.cfs_quota_us": 100000,
                "cpu,cpuacct/job/cpu.cfs_period_us": 100000,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_a_container_limits_cores_and_memory(tmp_path, monkeypatch, membership, files):
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8), raising=False)
    assert cores() == 8
    unlimited = machine.memory(torch.device("cpu"))

    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert cores() == 1
    assert machine.memory(torch.device("cpu")) < 2 * GB < unlimited


def test_ranks_share_the_cores_and_a_saved_config_does_not_count_them(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 12)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    cfg = load_config(None)
    assert cfg.num_threads == 3
    assert "num_threads: null" in dump_config(cfg)
    assert "num_threads: 5" in dump_config(load_config(None, ["num_threads", 5]))


def test_the_guard_counts_ranks_and_tensors_and_yields_to_a_key(monkeypatch):
    monkeypatch.setattr(machine.psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    monkeypatch.setattr(machine, "_control_groups", lambda controller: ())
    dataset = generated_large.by_name("hubs-2000")
    check_memory(load_config(None), dataset)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4000")
    with pytest.raises(TooLarge, match=r"start fewer.*set dgtat\.memory_gb 1\."):
        check_memory(load_config(None), dataset)

    roomy = load_config(None, ["dgtat.memory_gb", 0.15])
    check_memory(roomy, dataset)
    monkeypatch.setattr(dgtat, "on_gpu", lambda cfg: True)
    with pytest.raises(TooLarge):
        check_memory(roomy, dataset)
