"""Finished runs as a paper's table: a row for each model, and a column for each data set."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from graphgps_dgtat.config.values import show
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.settings import Settings, departures
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.results.layout import Layout, Row, Slot
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.report import Report

#: Keys that tell runs apart, or their logs, but not models.
_INCIDENTAL = re.compile(
    r"seed|name_tag|run_multiple_splits|run_dir|cfg_dest|model\.type|dataset\.split_index"
    r"|train\.(auto_resume|enable_ckpt|ckpt_\w+)|(wandb|mlflow|share)\..*"
)
#: With more keys than this between two rows, their folders name them better.
_MOST_KEYS = 3


@dataclass(frozen=True)
class Runs:
    """What one folder holds."""

    name: str
    records: list[Record]
    #: The row that the user chose for them, if any.
    row: str = ""

    @property
    def model(self) -> str:
        return self.records[0]["model"]

    @property
    def data(self) -> str:
        return self.records[0]["data"]["name"]

    @property
    def settings(self) -> Settings:
        values = departures(self.records[0].get("config", {}))
        return {name: value for name, value in values.items() if not _INCIDENTAL.fullmatch(name)}


@dataclass(frozen=True)
class _Cells:
    """A ``Source`` of records that are in memory."""

    by_name: dict[str, list[Record]]

    def records(self, cell: str) -> dict[int, Record]:
        return dict(enumerate(self.by_name[cell]))

    def problems(self, cell: str) -> list[str]:
        return []


def paper_table(groups: Sequence[Runs], against: str = "") -> Report:
    """The table, with each row's paired difference from the row ``against``."""
    columns: dict[str, Runs] = {}
    places: dict[tuple[str, str], Runs] = {}
    for runs, label in zip(groups, _labels(groups), strict=True):
        first = columns.setdefault(runs.data.casefold(), runs)
        if len(metrics := {other.records[0]["metric"] for other in (first, runs)}) > 1:
            raise InputError(
                f"{first.name} and {runs.name} were judged by {' and '.join(sorted(metrics))}, "
                "which cannot share a column. Choose one with --metric."
            )
        if (other := places.setdefault((label, first.data), runs)) is not runs:
            raise InputError(f"{other.name} and {runs.name} are both {label} on {first.data}.")
    labels = list(dict.fromkeys(label for label, _ in places))
    if against and against not in labels:
        raise InputError(f"--against {against} is no row. The rows are: {'; '.join(labels)}.")
    layout = Layout(
        name="comparison",
        title="",
        notes=_differences(places),
        runs=0,
        quick=False,
        measure="",
        columns=[runs.data for runs in columns.values()],
        rows=[Row(x, x, None, {}, [against] * (against not in ("", x))) for x in labels],
        slots={at: Slot(runs.name, "") for at, runs in places.items()},
        sweep=None,
    )
    return Report(layout, _Cells({runs.name: runs.records for runs in groups}))


def _labels(groups: Sequence[Runs]) -> list[str]:
    """The model, with the settings in which its runs on one data set differ; else the folder."""
    alike = defaultdict(list)
    for runs in groups:
        if not runs.row:
            alike[runs.model, runs.data.casefold()].append(runs)
    keys: dict[str, set[str]] = defaultdict(set)
    for (model, _), rivals in alike.items():
        keys[model].update(_differing(rivals))

    def described(runs: Runs) -> str:
        stated = sorted(keys[runs.model] & runs.settings.keys())
        return ", ".join([runs.model, *(f"{key} {show(runs.settings[key])}" for key in stated)])

    def label(runs: Runs) -> str:
        rivals = alike[runs.model, runs.data.casefold()]
        distinct = len(set(map(described, rivals))) == len(rivals)
        return described(runs) if distinct and len(keys[runs.model]) <= _MOST_KEYS else runs.name

    return [runs.row or label(runs) for runs in groups]


def _differing(rivals: Sequence[Runs]) -> list[str]:
    settings = [runs.settings for runs in rivals]
    names = sorted({name for values in settings for name in values})
    return [name for name in names if len({repr(values.get(name)) for values in settings}) > 1]


def _differences(places: dict[tuple[str, str], Runs]) -> list[str]:
    """For each row, a sentence on what sets it apart from the first row of each column."""
    firsts: dict[str, tuple[str, Runs]] = {}
    defaults, said = schema.defaults(), defaultdict(list)
    for (label, column), runs in places.items():
        first_label, first = firsts.setdefault(column, (label, runs))
        keys = _differing([first, runs])
        changes = [f"{key} {show(runs.settings.get(key, defaults.get(key)))}" for key in keys]
        if len(changes) > _MOST_KEYS:
            changes = [f"{len(changes)} other settings"]
        changes = [f"model.type {runs.model}"] * (runs.model != first.model) + changes
        if runs is not first:
            said[label, first_label, ", ".join(changes) or "the same settings"].append(column)
    return [
        f"Compared with '{first}' on {', '.join(columns)}, '{label}' has {changes}."
        for (label, first, changes), columns in said.items()
    ]
