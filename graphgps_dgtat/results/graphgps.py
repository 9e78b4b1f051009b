"""The results folder of a GraphGPS run, read as records."""

import logging
import os
from pathlib import Path
from statistics import median
from typing import Any

import yaml

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.aggregate import read_stats
from graphgps_dgtat.results.records import PLAN, RECORD, Record

log = logging.getLogger(__name__)


def is_graphgps_folder(path: Path) -> bool:
    """Whether ``path`` has GraphGPS's config and statistics, and none of our own files."""
    ours = (path / PLAN).exists() or any(path.glob(f"*/{RECORD}"))
    return not ours and (path / "config.yaml").is_file() and any(path.glob("*/val/stats.json"))


def read_graphgps(folder: Path) -> list[Record]:
    """Each finished run, scored at its best validation epoch as GraphGPS's ``agg`` is."""
    runs = [folder / name for name in sorted(filter(str.isdecimal, os.listdir(folder)), key=int)]
    try:
        config = yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8"))
        records = [record for run in runs if (record := _record(run, config))]
    except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"{folder} cannot be read as GraphGPS's results: {error!r}") from error
    if not records:
        raise InputError(f"No run in {folder} has reached its optim.max_epoch.")
    if len(records) < len(runs):
        log.warning("%s: only %d of %d runs have finished.", folder, len(records), len(runs))
    return records


def _record(run: Path, config: dict[str, Any]) -> Record | None:
    # A resumed run logs some epochs twice, and the later line counts.
    stats = {
        part: {row["epoch"]: row for row in read_stats(path)}
        for part in ("train", "val", "test")
        if (path := run / part / "stats.json").is_file()
    }
    epochs, validation = config["optim"]["max_epoch"], stats.get("val", {})
    if epochs - 1 not in validation:
        return None
    metric = config["metric_best"]
    if metric == "auto":
        metric = "auc" if "auc" in validation[epochs - 1] else "accuracy"
    choose = min if config["metric_agg"] == "argmin" else max
    best = choose(validation, key=lambda epoch: validation[epoch][metric])
    dataset, by_split = config["dataset"], bool(config.get("run_multiple_splits"))
    index = int(run.name) if by_split else dataset["split_index"]
    name = data_name(dataset["format"], dataset["name"])
    return {
        "name": run.parent.name,
        "run": run.name,
        "seed": config["seed"] if by_split else int(run.name),
        "model": config["model"]["type"],
        # GraphGPS keeps no digests, so its splits count as equal only among its own runs.
        "data": {"name": name, "fingerprint": None},
        "split": {"fingerprint": f"{dataset['split_mode']} {dataset['split']} {index}"},
        "parameters": validation[best]["params"],
        "metric": metric,
        "scores": {part: rows[best] for part, rows in stats.items()},
        "seconds": sum(row["time_epoch"] for rows in stats.values() for row in rows.values()),
        "seconds_per_epoch": median(row["time_epoch"] for row in stats["train"].values()),
        "config": config,
    }


def data_name(format: str, name: str) -> str:
    """What to call the data that ``dataset.format`` and ``dataset.name`` stand for."""
    return format.removeprefix("PyG-") if name in ("none", "subset", "full") else Path(name).stem
