"""Where caches live, where files can be written, and how so that a kill leaves no half file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_root() -> Path:
    """``$DGTAT_CACHE``, else ``graphgps_dgtat`` in the user's cache folder."""
    if chosen := os.environ.get("DGTAT_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "graphgps_dgtat"


def obstacle_to_writing(folder: Path) -> Path | None:
    """The nearest existing path at or above ``folder``, unless that is a writable folder."""
    folder = folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return None if nearest.is_dir() and os.access(nearest, os.W_OK) else nearest


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch file name that becomes ``path`` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
