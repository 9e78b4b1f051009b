"""What this machine has to offer: cores, memory and GPUs, within a container's limits."""

import logging
import os
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import joblib
import psutil
import torch
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def cores() -> int:
    """The cores that this process may use."""
    return joblib.cpu_count()


def ranks() -> int:
    """How many processes ``torchrun`` has started on this machine for the job."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def threads() -> int:
    """This process's share of the cores."""
    return max(1, cores() // ranks())


def memory(device: torch.device) -> float:
    """The bytes that this process could still take on ``device``, were its job alone there.

    Other programs come and go, so counting them would refuse a job one minute and not the next.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    limits = [psutil.virtual_memory().total]
    for group in _memory_groups():
        words = _words(group / "memory.max") + _words(group / "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdigit()]
    return min(limits) / ranks() - psutil.Process().memory_info().rss


def choose_device(cfg: CfgNode) -> torch.device:
    """The device that ``accelerator`` names; under torchrun, each process's own GPU."""
    if cfg.accelerator == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        _warn_of_no_gpu(cfg.accelerator)
        return torch.device("cpu")
    named = os.environ.get("LOCAL_RANK") or cfg.accelerator.partition(":")[2]
    index = int(named) if named else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise InputError(
            f"There is no cuda:{index} among {torch.cuda.device_count()} GPUs. "
            "Change accelerator, or start fewer processes."
        )
    return torch.device("cuda", index)


def device_name(device: torch.device) -> str:
    """A GPU's model, or "cpu", as records state it."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def unusable_gpu() -> str | None:
    """If this machine has an NVIDIA GPU that torch does not see: why, and what to do about it."""
    if torch.cuda.is_available() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        reply = subprocess.run(query, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    first = reply.stdout.partition("\n")[0]
    if "NVML" in first:  # as after an update of the driver
        return f"The GPU's driver does not work ({first}). A restart may mend that."
    if reply.returncode or not first:
        return None
    name, _, driver = first.rpartition(", ")
    build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU only"
    return (
        f"This machine has a GPU ({name}, driver {driver}) that torch cannot use: torch "
        f"{torch.__version__} is built for {build}. Install a build that suits the driver, with "
        "TORCH_BUILD=auto run/setup.sh or from https://pytorch.org, or update the driver."
    )


@cache  # a run asks for its device many times
def _warn_of_no_gpu(accelerator: str) -> None:
    if reason := unusable_gpu():
        log.warning("Using the CPU. %s", reason)
    elif accelerator != "auto":
        log.warning("accelerator is %s, but there is no GPU: using the CPU.", accelerator)


def _memory_groups() -> Iterator[Path]:
    """The folders of this process's control group and of those above it, in versions 1 and 2."""
    for line in _words(_MEMBERSHIP):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or "memory" in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / folder for folder in (own, *own.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
