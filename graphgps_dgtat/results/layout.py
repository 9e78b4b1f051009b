"""The shape of an experiment's table: which records belong where, and what the paper printed."""

from dataclasses import dataclass

#: What a table can show in place of the test score: two fields of a record, or the other score.
MEASURES = SMOOTHNESS, SECONDS, VALIDATION = "smoothness", "seconds_per_epoch", "validation"


@dataclass(frozen=True)
class Row:
    label: str
    #: Its name in the experiment's file. A sweep makes several rows of that, each with its ``x``.
    series: str
    x: int | None
    #: By column, as printed: ``85.12 ± 0.4`` or ``OOM``.
    paper: dict[str, str]
    #: The labels of the rows over which its gain is reported.
    against: list[str]


@dataclass(frozen=True)
class Slot:
    """A place in the table that is trained, and not only quoted."""

    cell: str
    command: str


@dataclass(frozen=True)
class Sweep:
    key: str
    values: list[int]
    #: What the marks stand for, and where each column has its own.
    meaning: str
    marks: dict[str, float]


@dataclass(frozen=True)
class Layout:
    name: str
    title: str
    notes: list[str]
    #: Of each cell, in the full protocol; 0 where there is none.
    runs: int
    quick: bool
    #: One of ``MEASURES``, or empty for the test score.
    measure: str
    columns: list[str]
    rows: list[Row]
    #: By row label and column.
    slots: dict[tuple[str, str], Slot]
    sweep: Sweep | None
    #: Whether to say where the attention of each DGTAT went.
    attention: bool = False
    #: Whether the plot shows learning curves.
    curves: bool = False
