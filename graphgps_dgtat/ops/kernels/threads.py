"""Compiling numba kernels, and running them on torch's number of threads.

Kernels release the GIL and take a range of rows, so any threads run them side by side. None of
numba's threading layers is started: its default one changes torch's thread count and kills forked
children, and all of them cost more than they save on small graphs.

A kernel's signature lists its range and what it reads, and on a new line what it writes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import torch
from tqdm import tqdm

from graphgps_dgtat.ops.kernels.cache import own_folder
from graphgps_dgtat.ops.kernels.team import side_by_side

Array = np.ndarray

#: Simple arithmetic steps that pay for starting one more thread.
WORK_PER_THREAD = 400_000

# Sums may be reordered, so that they vectorise; infinities stay exact.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_INNER: Any = dict.fromkeys(("forceinline", "no_cpython_wrapper", "no_cfunc_wrapper"), True)
_INNER["_nrt"] = False

#: For a helper in a kernel's hot loop. It cannot allocate, and so need not count references.
inner: Callable[[Callable[..., Any]], Any] = numba.njit(**_OPTIONS, **_INNER)
#: Arithmetic steps between two updates of a bar, and two chances for Ctrl-C: about a second.
_WORK_PER_TICK = 1e9


def kernel(function: Callable[..., Any]) -> Any:
    """Decorator for every kernel: it is compiled on first use, and kept on disk."""
    with own_folder() as writable:
        return numba.njit(cache=writable, **_OPTIONS)(function)


def over_rows(
    body: Callable[..., None], rows: int, *args: Any, work: float, sums: Sequence[np.ndarray] = ()
) -> None:
    """Call ``body(start, stop, *args, *sums)`` on ranges that together cover ``range(rows)``.

    Args:
        work: a rough count of arithmetic steps; small jobs stay on the calling thread.
        sums: arrays that any row may add to. Each thread gets its own, and they are added up in
            a fixed order, so that equal thread counts give equal results.
    """
    price = WORK_PER_THREAD + 2 * sum(total.size for total in sums)
    threads = min(torch.get_num_threads(), rows, int(work // price))
    if threads <= 1:
        body(0, rows, *args, *sums)
        return
    cuts = [rows * t // threads for t in range(threads + 1)]
    shares = [sums, *([np.zeros_like(total) for total in sums] for _ in range(threads - 1))]
    side_by_side(lambda t: body(cuts[t], cuts[t + 1], *args, *shares[t]), threads)
    for share in shares[1:]:
        for total, part in zip(sums, share, strict=True):
            total += part


def over_rows_with_bar(
    label: str, body: Callable[..., None], rows: int, *args: Any, work: float
) -> None:
    """``over_rows``, behind a progress bar if the job is long."""
    ticks = min(rows, int(work // _WORK_PER_TICK))
    if ticks <= 1:
        over_rows(body, rows, *args, work=work)
        return

    def shifted(start: int, stop: int, first: int) -> None:
        body(first + start, first + stop, *args)

    for tick in tqdm(range(ticks), desc=label, leave=False, disable=None):
        first, last = rows * tick // ticks, rows * (tick + 1) // ticks
        over_rows(shifted, last - first, first, work=work / ticks)
