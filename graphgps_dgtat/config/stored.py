"""The settings of a config file, whichever release wrote it."""

from pathlib import Path

from graphgps_dgtat import migrations
from graphgps_dgtat.config.values import as_text
from graphgps_dgtat.config.yaml_file import Entry, read_entries


def stored_entries(path: Path) -> list[Entry]:
    entries = read_entries(path)
    written = {entry.name: entry.text for entry in entries}
    places = {entry.name: entry.place for entry in entries}
    return [
        Entry(name, None if value is None else as_text(value), places.get(name, str(path)))
        for name, value in migrations.config(written).items()
    ]
