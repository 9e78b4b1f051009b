"""What this machine has to offer: cores and memory, within a container's limits."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import psutil
import torch

from graphgps_dgtat.results.provenance import allowed_cores

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def cores() -> int:
    """The cores that this process may use."""
    limits = [allowed_cores()]
    for group in _control_groups("cpu"):
        old = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        quota, period = _words(group / "cpu.max") or old or ("max", "")
        if quota.isdigit():
            limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)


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
    for group in _control_groups("memory"):
        words = _words(group / "memory.max") + _words(group / "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdigit()]
    return min(limits) / ranks() - psutil.Process().memory_info().rss


def keep_freed_memory() -> None:
    """Let glibc keep freed tensors' memory for reuse, in the whole process.

    It is for programs that ask for it. The package does not: on Cora and PubMed it gains nothing.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # their numbers in malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 512 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, in versions 1 and 2."""
    for line in _words(_MEMBERSHIP):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / folder for folder in (own, *own.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
