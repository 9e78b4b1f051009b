"""Run records: for each run, one small JSON file that says what was done and how it went."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from graphgps_dgtat import migrations
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text

log = logging.getLogger(__name__)

FORMAT = 1
#: The file names of a run's record, and of the plan of all runs in the folder above it.
RECORD, PLAN = "record.json", "experiment.json"

Record = dict[str, Any]

_FIELDS = {
    *("name", "run", "model", "data", "metric", "scores", "parameters"),
    *("epochs", "stopped_early", "seconds", "seconds_per_epoch"),
}


def write_versioned(path: Path, content: dict[str, Any]) -> None:
    """Write a JSON object with the format's version and a checksum, one line to a field."""
    fields = json.loads(json.dumps({"format": FORMAT, **content}))
    fields.pop("checksum", None)
    fields = {"format": FORMAT, "checksum": _checksum(fields), **fields}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items()]
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a record of results: {error}") from error
    if not isinstance(content, dict) or "format" not in content:
        raise InputError(f"{path} is not a record of results: it has no format version.")
    if content["format"] != FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this version reads {FORMAT}. "
            "Upgrade graphgps_dgtat."
        )
    if "checksum" in content and content.pop("checksum") != _checksum(content):
        raise InputError(
            f"{path} is damaged: its checksum does not match. Restore it, or delete its "
            "checksum line if it was edited on purpose."
        )
    return content


def _checksum(fields: dict[str, Any]) -> str:
    """SHA-256 of the values, so that another layout or line ending does not count as damage."""
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def read_record(path: Path) -> Record:
    record = read_versioned(path)
    if missing := _FIELDS - record.keys():
        raise InputError(f"{path} is not a run's record: it lacks {', '.join(sorted(missing))}.")
    return migrations.record(record)


def finished_record(folder: Path, epochs: int) -> Record | None:
    """The record in a run's own folder, unless the run has yet to reach ``epochs``."""
    if not (folder / RECORD).is_file():
        return None
    record = read_record(folder / RECORD)
    return record if record["stopped_early"] or record["epochs"] >= epochs else None


def read_records(path: Path) -> list[Record]:
    """The finished runs of a results folder; or one run, by its own folder or its record.

    Only the runs that the folder's plan lists are read, so nothing else in it can enter a mean.
    """
    if path.is_file():
        return [read_record(path)]
    if (path / RECORD).is_file():
        return [read_record(path / RECORD)]
    if not (path / PLAN).is_file():
        inside = sorted(str(plan.parent) for plan in path.glob(f"*/{PLAN}"))
        hint = f" Name folders inside it, such as {inside[0]}." if inside else ""
        raise InputError(f"There are no finished runs in {path}.{hint}")
    plan = read_versioned(path / PLAN)
    records = [r for run in plan["runs"] if (r := finished_record(path / run, plan["epochs"]))]
    if not records:
        raise InputError(f"No run in {path} has finished. Repeat its command to resume it.")
    if len(records) < len(plan["runs"]):
        log.warning("%s: only %d of %d runs have finished.", path, len(records), len(plan["runs"]))
    return records


def device_of(record: Record) -> str:
    """The model of the GPU that a run was made on, or "cpu"."""
    return record.get("hardware", {}).get("device", "cpu")
