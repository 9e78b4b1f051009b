"""Where numba keeps compiled kernels, and a word to the user while it compiles them.

numba looks only at the file that defines a kernel, so it would go on running the old code of a
helper from another file. Hence the folder is named by all the source in ``ops/``.
"""

import hashlib
import logging
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

from numba import config
from numba.core import event

from graphgps_dgtat.files import kernel_folders

log = logging.getLogger(__name__)

_SOURCES = Path(__file__).parents[1]


@contextmanager
def own_folder() -> Iterator[bool]:
    """Kernels that are defined within are cached in our folder. Yields whether there is one."""
    settings = vars(config)
    usual, settings["CACHE_DIR"] = settings["CACHE_DIR"], _folder()
    try:
        yield bool(_folder())
    finally:
        settings["CACHE_DIR"] = usual


@cache
def _folder() -> str:
    """The first that can be written, or nothing."""
    sources = b"".join(path.read_bytes() for path in sorted(_SOURCES.rglob("*.py")))
    for parent in kernel_folders():
        with suppress(OSError):
            folder = parent / hashlib.sha256(sources).hexdigest()[:24]
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            for path in folder.glob("*/*.nb[ci]"):
                if _cut_short(path):  # as by a power cut; numba would fail on it in every run
                    path.unlink(missing_ok=True)
            return str(folder)
    return ""


def _cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        return file.read() != pickle.STOP


class _Announcer(event.Listener):
    """Speaks once in a process, when the first of our kernels is not found in the cache."""

    silent = False

    def on_start(self, event: event.Event) -> None:
        if (
            self.silent
            or _SOURCES not in Path(event.data["dispatcher"].__code__.co_filename).parents
        ):
            return
        self.silent = True
        if not _folder():
            log.warning(
                "Compiling the CPU kernels, which cannot be kept for the next run. Set DGTAT_CACHE "
                "to a writable folder."
            )
            return
        level = logging.INFO if log.hasHandlers() else logging.WARNING  # which Python prints itself
        log.log(level, "Compiling the CPU kernels. It takes up to a minute, and is done only once.")

    def on_end(self, event: event.Event) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)
