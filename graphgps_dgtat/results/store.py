"""The folder that all experiments share: a table of runs for each, and the configs of their cells.

A cell is one config that is trained several times. ``configs.csv`` holds each cell's whole config,
and a run's line adds the keys in which that run differed: its seed, or what a search or a trial of
recipes chose. So no default, of any version, is needed to read a record.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from graphgps_dgtat import migrations
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.folders import SCRATCH
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.run_table import Line, read_lines, to_line, to_record, write_lines

#: A row's label and a column's.
Position = tuple[str, str]
#: Values by dotted name.
Config = dict[str, Any]
#: A file and its status, so that it is parsed again only after it has changed.
_State = tuple[Path, tuple[int, ...]]


@dataclass(frozen=True)
class Entry:
    """A cell as one experiment lists it."""

    experiment: str
    at: Position
    name: str
    #: The whole config that it asks for.
    config: Config


@dataclass(frozen=True)
class Store:
    """Any number of processes may read and write it at once."""

    root: Path

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    def work_folder(self, cell: str) -> Path:
        """For logs, weights and locks. No table needs it."""
        return self.root / "runs" / cell

    def winner(self, cell: str) -> Path:
        """The config that the cell's search chose. Its trials are in the CSV file beside it."""
        return self.root / "searches" / f"{cell}.yaml"

    def configs(self) -> dict[str, Config]:
        """The config that each cell asked for, in the order in which they were recorded."""
        return _configs(_state(self.root / "configs.csv"))

    def cells(self, experiment: str) -> dict[Position, set[str]]:
        """The cells that an experiment's table lists in each row and column."""
        found = defaultdict(set)
        for line in _lines(_state(self._table(experiment))):
            record = to_record({key: line[key] for key in ("row", "column", "cell")})
            found[record["row"], record["column"]].add(record["cell"])
        return found

    def records(self, cell: str) -> dict[int, Record]:
        """The finished runs, from whichever experiment, by number and with their whole configs."""
        found = [to_record(line) for line in self._lines(cell) if "problem" not in line]
        if found and cell not in self.configs():
            raise InputError(f"{self.root / 'configs.csv'} lacks the cell {cell}. Restore it.")
        for run in found:
            run["config"] = self.configs()[cell] | run.get("config", {})
        return dict(sorted((run["run"], migrations.record(run)) for run in found))

    def problems(self, cell: str) -> dict[int | None, str]:
        """Why each run failed; and under None, why the cell cannot be trained."""
        found = [to_record(line) for line in self._lines(cell) if "problem" in line]
        return {problem.get("run"): problem["problem"] for problem in found}

    def attempted(self, cell: str, run: int) -> bool:
        """Whether the run has finished or failed, or its whole cell was refused."""
        return any(line.get("run") in (None, str(run)) for line in self._lines(cell))

    def add(self, entry: Entry, runs: Mapping[int | None, Record]) -> None:
        """Write down records, or problems: ``{"problem": reason}``."""
        with self._locked():
            if entry.name not in self.configs():
                path = self.root / "configs.csv"
                write_lines(
                    path, [*read_lines(path), to_line({"cell": entry.name, **entry.config})]
                )
            base = self.configs()[entry.name]
            lines = [_line(entry, number, record, base) for number, record in runs.items()]
            self._merge(entry.experiment, lines)

    def share(self, experiment: str, cells: Mapping[Position, str]) -> None:
        """Copy what other experiments have of these cells, so that this one's table is complete."""
        lines = [
            line | to_line({"row": row, "column": column})
            for (row, column), cell in cells.items()
            for line in self._lines(cell)
        ]
        if {*map(_key, lines)} - {*map(_key, _lines(_state(self._table(experiment))))}:
            with self._locked():
                self._merge(experiment, lines)

    def forget_problems(self, cell: str, runs: list[int]) -> None:
        """Before another attempt at these runs."""
        if not self.problems(cell):
            return
        past = {(cell, run, True) for run in (None, *map(str, runs))}
        with self._locked():
            for path in self._tables():
                lines = read_lines(path)
                if (kept := [line for line in lines if _key(line)[2:] not in past]) != lines:
                    write_lines(path, kept)

    def _table(self, experiment: str) -> Path:
        return self.root / "records" / f"{experiment}.csv"

    def _tables(self) -> list[Path]:
        paths = (self.root / "records").glob("*.csv")
        return sorted(path for path in paths if not SCRATCH.fullmatch(path.name))

    def _lines(self, cell: str) -> list[Line]:
        return _by_cell(tuple(map(_state, self._tables()))).get(cell, [])

    def _merge(self, experiment: str, lines: list[Line]) -> None:
        path = self._table(experiment)
        write_lines(path, {_key(line): line for line in [*read_lines(path), *lines]}.values())

    def _locked(self) -> BaseFileLock:
        return FileLock(self.root / "runs" / ".lock")


def _line(entry: Entry, number: int | None, record: Record, base: Config) -> Line:
    head = {"cell": entry.name, "row": entry.at[0], "column": entry.at[1]}
    fields = {key: v for key, v in record.items() if key not in ("format", "name", "run", "config")}
    own = {
        key: value
        for key, value in record.get("config", {}).items()
        if key not in base or value != base[key]
    }
    run = {} if number is None else {"run": number}
    first = {key: fields[key] for key in ("seed", "commit", "modified") if key in fields}
    return to_line(head | run | first | fields | ({"config": own} if own else {}))


def _key(line: Line) -> tuple[str, str, str, str | None, bool]:
    return line["row"], line["column"], line["cell"], line.get("run"), "problem" in line


def _state(path: Path) -> _State:
    stat = path.stat() if path.exists() else None
    return path.absolute(), (stat.st_ino, stat.st_mtime_ns, stat.st_size) if stat else ()


@lru_cache(maxsize=64)
def _lines(file: _State) -> list[Line]:
    lines = read_lines(file[0])
    if not all({"row", "column"} <= line.keys() for line in lines):
        raise InputError(f"{file[0]} is no table of runs: a line lacks its row or its column.")
    return lines


@lru_cache(maxsize=1)
def _by_cell(files: tuple[_State, ...]) -> dict[str, list[Line]]:
    found: dict[str, dict[Any, Line]] = defaultdict(dict)
    for line in (line for file in files for line in _lines(file)):
        found[line["cell"]][_key(line)[3:]] = line
    return {cell: list(lines.values()) for cell, lines in found.items()}


@lru_cache(maxsize=1)
def _configs(file: _State) -> dict[str, Config]:
    configs = map(to_record, read_lines(file[0]))
    return {config.pop("cell"): migrations.config(config) for config in configs}
