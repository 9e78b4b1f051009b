"""Opening a config file, which a user or a run may have written."""

from pathlib import Path

from graphgps_dgtat import migrations
from graphgps_dgtat.config.values import as_text
from graphgps_dgtat.config.yaml_file import Entry, read_entries


def stored_entries(path: Path) -> list[Entry]:
    """The file's settings, and after them those that its migration adds or changes."""
    entries = read_entries(path)
    written = {entry.name: entry.text for entry in entries}
    return entries + [
        Entry(name, as_text(value), str(path))
        for name, value in migrations.config(written).items()
        if value != written.get(name)
    ]
