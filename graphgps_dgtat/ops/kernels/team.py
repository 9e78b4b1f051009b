"""Running a few jobs side by side, on torch's own threads where they can be reached.

After each operation torch's OpenMP threads spin for a while. A thread of ours would have to share a
core with one of them, and would finish later than the caller alone; theirs start at once.
"""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import torch

_TASK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_owner = os.getpid()


def adopt_team() -> None:
    """For a child that was forked before any threads ran, and so can start a team of its own."""
    global _owner
    _owner = os.getpid()


def side_by_side(job: Callable[[int], None], count: int) -> None:
    """Call ``job(0)`` … ``job(count - 1)``, which should release the GIL, each on a thread."""
    runtime = _openmp()
    if runtime is None or os.getpid() != _owner:  # a forked child has lost the team's threads
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(job, range(count)))
        return
    outcomes: list[Future[None]] = [Future() for _ in range(count)]

    def member(_: object) -> None:
        for number in range(runtime.omp_get_thread_num(), count, runtime.omp_get_num_threads()):
            try:
                job(number)
                outcomes[number].set_result(None)
            except BaseException as error:  # nothing can be raised through C
                outcomes[number].set_exception(error)

    # Always the whole team: OpenMP would end the threads that a smaller one leaves out.
    runtime.GOMP_parallel(_TASK(member), None, torch.get_num_threads(), 0)
    for outcome in outcomes:
        if not outcome.done():  # a signal's handler raised between two jobs
            raise KeyboardInterrupt
        outcome.result()


@cache
def _openmp() -> Any:
    """The runtime that torch is linked to, if it has GNU's interface."""
    runtime = ctypes.CDLL(torch._C.__file__) if os.name == "posix" else None
    return runtime if hasattr(runtime, "GOMP_parallel") else None
