"""Choosing the folder for a set of runs, so that no earlier result is lost or mixed in."""

import itertools
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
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
    earlier = [
        (folder, partial(_continues, folder, plan, exactly, identity_in))
        for exactly in ((True, False) if extend else (True,))
        for folder in family(wanted)
    ]
    numbered = (wanted.with_name(f"{wanted.name}-{n}") for n in itertools.count(2))
    fresh = ((path, partial(_is_free, path)) for path in itertools.chain([wanted], numbered))
    try:
        folder, lock = _first_locked(itertools.chain(earlier, fresh))
    except OSError as error:
        raise InputError(
            f"Results cannot be written to {wanted}: {error.strerror}. Choose another out_dir."
        ) from error
    if (folder / PLAN).exists():
        log.info("Continuing the runs in %s", folder)
    else:
        taken = f", as {wanted} holds other runs and stays as it is" * (folder != wanted)
        log.info("Results go to %s%s", folder, taken)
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


def _first_locked(choices: Iterator[tuple[Path, Callable[[], bool]]]) -> tuple[Path, BaseFileLock]:
    """The first folder that suits and that no live process holds. The system frees a dead one's."""
    while True:
        folder, suits = next(choices)
        if suits():
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout):
                (lock := FileLock(folder / _LOCK)).acquire(blocking=False)
                if suits():  # it may have changed until it was locked
                    return folder, lock
                lock.release()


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


def _is_free(folder: Path) -> bool:
    if not folder.is_dir():
        return not folder.exists()
    return all(path.name == _LOCK or SCRATCH.fullmatch(path.name) for path in folder.iterdir())
