"""The content of an experiment's table: which runs stand where, and what the paper printed."""

from dataclasses import dataclass, field

from graphgps_dgtat.results.runs import Runs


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
    #: Its ``series`` as LaTeX, with mathematics between dollar signs, if its file gives that.
    latex: str = ""
    #: A key of ``OTHER_SCORES``, if it shows those of its runs.
    scores: str = ""


@dataclass(frozen=True)
class Slot:
    """A row and column of the table that is trained, and not only quoted."""

    #: The cell whose runs it shows.
    cell: str
    command: str = ""
    #: None until a run has finished.
    runs: Runs | None = None
    #: Why runs are missing.
    problems: list[str] = field(default_factory=list)
    #: How the config of the runs differs from the one that is asked for now, if it does.
    changes: list[str] = field(default_factory=list)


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
    columns: list[str]
    rows: list[Row]
    #: By row label and column.
    slots: dict[tuple[str, str], Slot]
    title: str = ""
    notes: list[str] = field(default_factory=list)
    #: What the experiment's file sets beside its configs: where, and the keys with their values.
    settings: list[tuple[str, str]] = field(default_factory=list)
    #: Of each cell, in the full protocol; 0 where there is none.
    runs: int = 0
    quick: bool = False
    #: What is shown of the runs; see ``Runs.measure``.
    measure: str = "test"
    #: By column, the metric to show in place of the deciding one.
    metrics: dict[str, str] = field(default_factory=dict)
    sweep: Sweep | None = None
    #: Whether to say where the attention of each DGTAT went.
    attention: bool = False
    #: Whether the plot shows learning curves.
    curves: bool = False
