"""How the command takes memory from the system. A library must leave that to its caller."""

import ctypes
import os
import platform

#: glibc's settings: the variable that a new process reads, the number for ``mallopt``, and bytes.
_LIMITS = (("MALLOC_MMAP_THRESHOLD_", -3, 256 << 20), ("MALLOC_TRIM_THRESHOLD_", -1, 2**31 - 1))


def reuse_freed_memory() -> None:
    """Keep a step's tensors in the heap, on huge pages. Call it before torch is imported.

    By default glibc hands each large tensor back to the system, and the next step faults its pages
    in again one by one. Settings that the user has made stay as they are.
    """
    chosen = any(name.startswith(("MALLOC_M", "MALLOC_T", "GLIBC_TUNABLES")) for name in os.environ)
    if chosen or platform.libc_ver()[0] != "glibc":
        return
    if os.path.exists("/sys/kernel/mm/transparent_hugepage"):
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    for variable, number, size in _LIMITS:
        os.environ[variable] = str(size)
        if not ctypes.CDLL(None).mallopt(number, size):  # an older glibc has no such threshold
            ctypes.CDLL(None).mallopt(number, 32 << 20)
