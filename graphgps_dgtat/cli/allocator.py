"""A setting of the whole process, which the command line makes and the library does not."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Let glibc reuse freed tensors' memory, where it would hand it back after every step.

    Mapping those pages in again takes up to a third of a step on a small graph, for any model.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # their numbers in malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 512 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
