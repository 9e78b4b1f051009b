"""The folder that all experiments share. Only ``records/``, which is small, goes into tables."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from graphgps_dgtat.results.code import Code
from graphgps_dgtat.results.records import Record, read_record, read_versioned, write_versioned


@dataclass(frozen=True)
class Store:
    """``records/<cell>/<run>.json``, ``runs/<cell>/`` for logs and weights, and ``tables/``."""

    root: Path

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    def work_folder(self, cell: str) -> Path:
        return self.root / "runs" / cell

    def record_folder(self, cell: str) -> Path:
        return self.root / "records" / cell

    def winner(self, cell: str) -> Path:
        """The config that the cell's search chose; it exists once that has ended."""
        return self.record_folder(cell) / "tuned.yaml"

    def records(self, cell: str) -> dict[int, Record]:
        """The finished runs, in order of their numbers."""
        paths = [path for path in self.record_folder(cell).glob("*.json") if path.stem.isdecimal()]
        return dict(sorted((int(path.stem), read_record(path)) for path in paths))

    def add(self, cell: str, run: int, record: Record) -> None:
        write_versioned(self.record_folder(cell) / f"{run}.json", record)

    def code_at_start(self, cell: str, run: int, now: Code) -> Code:
        """The code with which a run was begun, however often it is resumed."""
        path = self.work_folder(cell) / f"code-{run}.json"
        if not path.exists():
            write_versioned(path, {"code": now})
        return read_versioned(path)["code"]

    def set_aside(self, cell: str) -> Path:
        """Move all that a cell has into a store of its own, whose root is returned."""
        roots = (self.root / "superseded" / str(number) for number in itertools.count(1))
        aside = next(other for other in map(Store, roots) if not other.record_folder(cell).exists())
        for folder in (Store.work_folder, Store.record_folder):
            if folder(self, cell).exists():
                folder(aside, cell).parent.mkdir(parents=True, exist_ok=True)
                folder(self, cell).rename(folder(aside, cell))
        return aside.root

    def note_places(self, experiment: str, cells: dict[str, str]) -> dict[str, list[str]]:
        """Note which cell fills each place of a table, and give all that have filled it."""
        path = self.root / "places" / f"{experiment}.json"
        before = read_versioned(path)["cells"] if path.exists() else {}
        now = {at: sorted({*before.get(at, []), cell}) for at, cell in cells.items()}
        if now != before:
            write_versioned(path, {"cells": now})
        return now

    def attempted(self, cell: str, run: int) -> bool:
        """Whether the run has finished or failed, or its whole cell was refused."""
        names = (f"{run}.json", f"failed-{run}.json", "refused.json")
        return any((self.record_folder(cell) / name).exists() for name in names)

    def add_problem(self, cell: str, run: int | None, reason: str) -> None:
        """Note why a run failed; or, without one, why the cell cannot be trained."""
        name = "refused.json" if run is None else f"failed-{run}.json"
        write_versioned(self.record_folder(cell) / name, {"reason": reason})

    def problems(self, cell: str) -> list[str]:
        paths = [*self.record_folder(cell).glob("refused.json"), *self.failures(cell)]
        return [read_versioned(path)["reason"] for path in paths]

    def failures(self, cell: str) -> list[Path]:
        return sorted(self.record_folder(cell).glob("failed-*.json"))

    def forget_problems(self, cell: str, runs: list[int]) -> None:
        """Before another attempt at these runs."""
        for name in ("refused.json", *(f"failed-{run}.json" for run in runs)):
            (self.record_folder(cell) / name).unlink(missing_ok=True)
