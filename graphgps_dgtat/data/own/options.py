"""What the user can say about their tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from graphgps_dgtat.errors import InputError

Goal = Literal["classification", "multilabel", "regression"]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The ``dgtat.table.*`` keys, which docs/own-data.md explains, and the task if it was set."""

    id: str = "id"
    source: str = "source"
    target: str = "target"
    graph: str = "graph"
    split: str = "split"
    smiles: str = "smiles"
    time: str = ""
    nodes: str = ""
    label: Sequence[str] = ()
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    unlabelled: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str = "auto"
    censored: str = "ask"
    encoding: str = ""
    #: None: as the file declares.
    directed: bool | None = None
    #: None: ask, if a line of an edge list that starts with "#" could be an edge.
    comments: bool | None = None
    #: None: ask, if no date of a column shows whether 01/02/2024 is in February.
    day_first: bool | None = None
    one_way: bool = False
    standardize: bool = True
    task: Goal | None = None
    #: "link_pred" or "edge", if ``dataset.task`` is one of those.
    pairs: str = ""
    #: Whether a split that the data brings will be used, and not replaced by a drawn one.
    keeps_split: bool = True

    def __post_init__(self) -> None:
        if self.source.strip().casefold() == self.target.strip().casefold():
            raise InputError(
                f"dgtat.table.source and dgtat.table.target both name the column {self.source!r}, "
                "which would make every edge a self-loop. Name two different columns."
            )
