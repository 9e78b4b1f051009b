"""Where data sets are looked for."""

import os
from pathlib import Path


def data_root(chosen: str = "") -> Path:
    """The ``chosen`` folder, else ``$DGTAT_DATA``, else ``datasets`` in the working folder."""
    return Path(chosen or os.environ.get("DGTAT_DATA") or "datasets").expanduser()
