"""The rows that a run logs: one for each split and epoch, as in GraphGPS's ``stats.json``."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from graphgps_dgtat.files import write_text, writing

Row = dict[str, Any]
#: Is told each new row, with the name of its split. If it has a method ``standing``, that is told
#: the best rows, the metric, and the epochs and seconds so far, after each evaluation.
Listener = Callable[[str, Row], None]


def rounded(values: Mapping[str, float | None], digits: int) -> Row:
    """Losses and rates keep 8 decimals, the rest ``digits``; no small value is flattened to 0."""
    row: Row = dict(values)
    for key, value in values.items():
        if value:
            places = max(digits, 8) if key in ("loss", "lr") else digits
            row[key] = round(value, places) or float(f"{value:.3g}")
    return row


class History:
    """Lines of JSON by split, mirrored in ``<folder>/<split>/stats.json``.

    Checkpoints hold the lines. A resumed run starts its files again from them, which drops whatever
    a killed run wrote after its last checkpoint.
    """

    def __init__(self, lines: dict[str, list[str]], folder: Path | None) -> None:
        self.lines = lines
        self._paths = {split: folder / split / "stats.json" for split in lines} if folder else {}
        for split, path in self._paths.items():
            write_text(path, "".join(lines[split]))
        self._written = {split: len(lines[split]) for split in lines}
        self._flushed_at = time.monotonic()

    def add(self, rows: Mapping[str, Row]) -> None:
        """Note an epoch's rows. Where epochs are short, the files catch up once a second."""
        for split, row in rows.items():
            self.lines[split].append(json.dumps(row) + "\n")
        if time.monotonic() - self._flushed_at >= 1:
            self.flush()

    def flush(self) -> None:
        for split, path in self._paths.items():
            with writing(path), path.open("a", encoding="utf-8") as file:
                file.writelines(self.lines[split][self._written[split] :])
            self._written[split] = len(self.lines[split])
        self._flushed_at = time.monotonic()

    def rows(self) -> dict[str, list[Row]]:
        return {split: [json.loads(line) for line in lines] for split, lines in self.lines.items()}
