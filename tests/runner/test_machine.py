import os

import pytest
import torch

from graphgps_dgtat.runner import machine
from graphgps_dgtat.runner.machine import cores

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
