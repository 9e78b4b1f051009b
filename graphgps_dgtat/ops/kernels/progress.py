"""Kernels that may run for minutes."""

from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from graphgps_dgtat.ops.kernels.threads import over_rows

#: Arithmetic steps between two updates of a bar, and two chances for Ctrl-C: about a second.
_WORK_PER_TICK = 1e9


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
