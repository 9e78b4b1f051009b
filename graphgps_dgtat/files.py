"""Where caches live, where files can be written, and how so that a kill leaves no half file."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path


def cache_root() -> Path:
    """``$DGTAT_CACHE``, else ``graphgps_dgtat`` in the user's cache folder.

    A user without a home gets a folder that lasts as long as the process.
    """
    if chosen := os.environ.get("DGTAT_CACHE"):
        return Path(chosen).expanduser()
    with suppress(RuntimeError):  # some versions raise it, and others leave the ~ in the path
        if (usual := user_cache_path("graphgps_dgtat", appauthor=False)).is_absolute():
            return usual
    return Path(_temporary_folder().name)


@cache
def _temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="graphgps_dgtat-")


def kernel_folders() -> Iterator[Path]:
    """Where compiled kernels are looked for. A new one goes into the first that can be written."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "graphgps_dgtat")
    yield Path(__file__).with_name("__pycache__") / "kernels"
    yield cache_root() / "kernels"


def sha256(path: Path) -> str:
    """The digest of a file of any size, in hexadecimal."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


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
        with writing(path):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Let a failure of the system in this block name ``path``: a full disk names no file."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
