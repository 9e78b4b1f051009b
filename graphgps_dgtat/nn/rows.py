"""Working on some rows of a table at a time, so that a large graph fits in memory."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

ROWS = 1 << 16


class Rows(NamedTuple):
    """A range of rows. ``torch.compile`` would take the ends of a ``slice`` for constants."""

    start: int
    stop: int

    def of(self, table: Tensor) -> Tensor:
        """These rows. A slice of all rows would still cost a copy in the backward pass."""
        return table if self.size == table.size(0) else table[self.start : self.stop]

    @property
    def size(self) -> int:
        return self.stop - self.start


def by_rows(
    module: nn.Module,
    compute: Callable[..., Tensor],
    tables: Sequence[Tensor],
    count: int | None = None,
    *,
    step: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """``compute(*tables)`` on the first ``count`` rows, where each output row needs only its own.

    In inference it takes ``step`` rows at a time, and writes into ``out`` if that is given. While
    ``module`` trains it takes all at once, as BatchNorm needs.
    """
    count, step = tables[0].size(0) if count is None else count, step or ROWS
    at_once = module.training or torch.is_grad_enabled() or torch.compiler.is_compiling()
    if at_once or count <= step:
        return compute(*(Rows(0, count).of(table) for table in tables))
    for start in range(0, count, step):
        rows = Rows(start, min(start + step, count))
        part = compute(*(rows.of(table) for table in tables))
        out = part.new_empty(count, *part.shape[1:]) if out is None else out
        out[start : rows.stop] = part
    assert out is not None
    return out
