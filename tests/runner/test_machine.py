import logging
import os

import pytest
import torch

from graphgps_dgtat import files
from graphgps_dgtat.runner import machine
from graphgps_dgtat.runner.config import dump_config, load_config
from graphgps_dgtat.runner.machine import cores

GB = 10**9


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/jobs/one", {"jobs/one/memory.max": "max", "jobs/memory.max": 2 * GB}),
        ("4:memory:/job\n2:cpu,cpuacct:/job", {"memory/job/memory.limit_in_bytes": 2 * GB}),
    ],
    ids=["version 2", "version 1"],
)
def test_a_container_limits_the_memory(tmp_path, monkeypatch, membership, limits):
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    unlimited = machine.memory(torch.device("cpu"))
    for name, content in {"membership": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert machine.memory(torch.device("cpu")) < 2 * GB < unlimited


def test_only_the_cores_that_the_process_may_run_on_count(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {3}, raising=False)
    assert cores() == 1


def test_ranks_share_the_cores_and_a_saved_config_does_not_count_them(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 12)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    cfg = load_config(None)
    assert cfg.num_threads == 3
    assert "num_threads: null" in dump_config(cfg)
    assert "num_threads: 5" in dump_config(load_config(None, ["num_threads", 5]))


@pytest.fixture
def warnings_of_a_run(tmp_path, monkeypatch, caplog):
    """What a run logs if torch sees no GPU, given the script that is its nvidia-smi."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def run(script, accelerator="auto"):
        machine._warn_of_no_gpu.cache_clear()
        caplog.clear()
        if script:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}")
            (tmp_path / "nvidia-smi").chmod(0o755)
        cfg = load_config(None, ["accelerator", accelerator])
        assert [machine.choose_device(cfg).type for _ in range(2)] == ["cpu", "cpu"]
        return [record.message for record in caplog.records if record.levelno >= logging.WARNING]

    yield run
    machine._warn_of_no_gpu.cache_clear()


@pytest.mark.parametrize(("cuda", "build"), [(None, "the CPU only"), ("13.0", "CUDA 13.0")])
def test_a_gpu_that_torch_cannot_use_is_named_once(warnings_of_a_run, monkeypatch, cuda, build):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    (message,) = warnings_of_a_run("echo Tesla T4, 535.104.05")
    assert "(Tesla T4, driver 535.104.05)" in message and build in message
    assert not warnings_of_a_run("echo Tesla T4, 535.104.05", "cpu")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not warnings_of_a_run("echo Tesla T4, 535.104.05")


def test_a_broken_driver_is_told_from_a_machine_without_a_gpu(warnings_of_a_run):
    assert not warnings_of_a_run(None)
    assert "no GPU" in warnings_of_a_run(None, "cuda:0")[0]
    assert not warnings_of_a_run("echo No devices were found; exit 6")
    broken = "echo Failed to initialize NVML: Driver/library version mismatch; exit 18"
    assert "version mismatch" in warnings_of_a_run(broken)[0]


def test_a_user_without_a_home_gets_a_cache_outside_the_working_folder(monkeypatch):
    for name in ("DGTAT_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert files.cache_root().is_absolute() and files.cache_root().is_dir()
    assert files.cache_root() == files.cache_root()
