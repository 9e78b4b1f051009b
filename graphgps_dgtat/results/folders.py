"""Choosing the folder for a set of runs, so that no earlier result is lost or mixed in."""

import itertools
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.records import PLAN, read_versioned, write_versioned

log = logging.getLogger(__name__)

_LOCK = ".lock"
#: What ``files.atomic_path`` leaves behind when it is killed.
SCRATCH = re.compile(r"\.[0-9a-f]{32}\..+")


@dataclass(frozen=True)
class Plan:
    """What is to be run."""

    #: A digest of the data and of every setting that decides the results, but for the two below.
    identity: str
    runs: list[str]
    epochs: int


@contextmanager
def claimed_folder(
    wanted: Path,
    plan: Plan,
    *,
    extend: bool = False,
    identity_in: Callable[[Path], str | None] = lambda folder: None,
) -> Iterator[Path]:
    """Hold a folder for ``plan``, against all other processes; it is finished if the block ends.

    That is the folder among ``wanted``, ``wanted-2``, … which holds this very plan, unfinished; or,
    with ``extend``, this plan or one with fewer runs or epochs; or else the first that is free.

    Args:
        identity_in: the plan's identity as a folder's own config spells it, if that is equal.
    """
    try:
        folder, lock = _earlier(wanted, plan, extend, identity_in) or _fresh(wanted)
    except OSError as error:
        raise InputError(
            f"Results cannot be written to {wanted}: {error.strerror}. Choose another out_dir."
        ) from error
    try:
        for path in folder.rglob(".*"):
            if SCRATCH.fullmatch(path.name):
                path.unlink()
        write_versioned(folder / PLAN, {**asdict(plan), "finished": False})
        yield folder
        write_versioned(folder / PLAN, {**asdict(plan), "finished": True})
    finally:
        lock.release()


def family(wanted: Path) -> list[Path]:
    """Those of ``wanted``, ``wanted-2``, … that exist."""
    names = re.compile(re.escape(wanted.name) + r"(-\d+)?")
    folders = [path for path in wanted.parent.glob("*") if names.fullmatch(path.name)]
    return sorted(folders, key=lambda path: (len(path.name), path.name))


def _earlier(
    wanted: Path, plan: Plan, extend: bool, identity_in: Callable[[Path], str | None]
) -> tuple[Path, BaseFileLock] | None:
    folders = family(wanted)
    for exactly in (True, False) if extend else (True,):
        for folder in folders:
            # Looked at twice, since it may change until it is locked.
            if _continues(folder, plan, exactly, identity_in) and (lock := _lock(folder)):
                if _continues(folder, plan, exactly, identity_in):
                    log.info("Continuing the runs in %s", folder)
                    return folder, lock
                lock.release()
    return None


def _continues(
    folder: Path, plan: Plan, exactly: bool, identity_in: Callable[[Path], str | None]
) -> bool:
    with suppress(InputError, KeyError):
        old = read_versioned(folder / PLAN)
        if old["identity"] != plan.identity and old["identity"] != identity_in(folder):
            return False
        if exactly:
            return (old["runs"], old["epochs"], old["finished"]) == (plan.runs, plan.epochs, False)
        return set(old["runs"]) <= set(plan.runs) and old["epochs"] <= plan.epochs
    return False


def _fresh(wanted: Path) -> tuple[Path, BaseFileLock]:
    numbers = itertools.count(2)
    folder = wanted
    while True:
        if _is_free(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if lock := _lock(folder):
                if _is_free(folder):
                    break
                lock.release()
        folder = wanted.with_name(f"{wanted.name}-{next(numbers)}")
    if folder == wanted:
        log.info("Results go to %s", folder)
    else:
        log.info("Results go to %s, as %s holds other runs and stays as it is", folder, wanted)
    return folder, lock


def _is_free(folder: Path) -> bool:
    if not folder.is_dir():
        return not folder.exists()
    return all(path.name == _LOCK or SCRATCH.fullmatch(path.name) for path in folder.iterdir())


def _lock(folder: Path) -> BaseFileLock | None:
    """The folder's lock, unless a live process has it. The system frees a dead one's."""
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock
