"""Means and deviations over runs, in GraphGPS's ``agg`` files."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.records import Record

Row = dict[str, Any]


def read_stats(path: Path) -> Iterator[Row]:
    """The rows of a ``stats.json``, each parsed when it is reached."""
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())


def spread(values: Iterable[float | None]) -> tuple[float, float] | tuple[None, None]:
    """The mean and the population deviation of the values that are defined."""
    known = [value for value in values if value is not None]
    if not known:
        return None, None
    mean = fmean(known)
    return mean, math.sqrt(fmean((value - mean) ** 2 for value in known))


def combine(rows: Sequence[Row]) -> Row:
    """Each key's mean and ``<key>_std``, and ``runs``. The epoch is the first row's."""
    combined = {"epoch": rows[0]["epoch"], "runs": len(rows)}
    for key in dict.fromkeys(key for row in rows for key in row if key != "epoch"):
        pair = spread(row.get(key) for row in rows)
        combined[key], combined[f"{key}_std"] = (v and float(f"{v:.8g}") for v in pair)
    return combined


def write_aggregates(folder: Path, records: Sequence[Record]) -> None:
    """Write ``agg/<split>/best.json``, from each run's own best epoch, and ``stats.json``.

    Runs may stop at different epochs; ``runs`` says how many are behind each line.
    """
    for split in dict.fromkeys(split for record in records for split in record["scores"]):
        scored = [record for record in records if split in record["scores"]]
        by_epoch = defaultdict(list)
        for record in scored:
            for row in read_stats(folder / record["run"] / split / "stats.json"):
                by_epoch[row["epoch"]].append(row)
        lines = [json.dumps(combine(by_epoch[epoch])) + "\n" for epoch in sorted(by_epoch)]
        write_text(folder / "agg" / split / "stats.json", "".join(lines))
        best = combine([record["scores"][split] for record in scored])
        write_text(folder / "agg" / split / "best.json", json.dumps(best) + "\n")
