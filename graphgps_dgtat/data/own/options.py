"""What the user can say about their tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Goal = Literal["classification", "multilabel", "regression"]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The ``dgtat.table.*`` keys, which docs/own-data.md explains, and the task if it was set."""

    id: str = "id"
    source: str = "source"
    target: str = "target"
    graph: str = "graph"
    split: str = "split"
    label: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    unlabelled: Sequence[str] = ()
    decimal: str = "auto"
    directed: bool = False
    standardize: bool = False
    task: Goal | None = None
