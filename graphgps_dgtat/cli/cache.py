"""``dgtat cache``: what is kept on disk to save time, and removing what is no longer used."""

import logging
import time
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import cache_root, kernel_folders

log = logging.getLogger(__name__)

_DAY = 86_400
#: Every entry's name ends in a digest, so no file of the user's is taken for one.
_ENTRY = "*-" + "[0-9a-f]" * 24 + "*"


def run(args: Namespace) -> None:
    days = args.prune
    if days is not None and not days >= 0:
        raise InputError(f"--prune takes a number of days, 0 or more, not {days:g}.")

    caches = [
        ("encodings", cache_root() / "encodings", f"v*/{_ENTRY}.pt"),
        ("data sets", cache_root() / "datasets", f"{_ENTRY}.pt"),
        *(("kernels", path, "*/*/*.nbc") for path in kernel_folders() if path.is_dir()),
    ]
    for kind, folder, pattern in caches:
        kept: list[int] = []
        removed: list[int] = []
        for path in sorted(folder.glob(pattern)):
            with suppress(FileNotFoundError):  # a run may be replacing it
                status = path.stat()
                idle = (time.time() - max(status.st_atime, status.st_mtime)) / _DAY
                gone = days is not None and (days == 0 or idle > days) and _remove(path)
                (removed if gone else kept).append(status.st_size)
        pruned = f" (removed {_amount(removed)})" if days is not None else ""
        log.info("%-9s  %s in %s%s", kind, _amount(kept), folder, pruned)


def _remove(entry: Path) -> bool:
    try:
        entry.unlink()
    except PermissionError:  # of a shared or read-only install
        return False
    entry.with_suffix(".sha256").unlink(missing_ok=True)
    return True


def _amount(sizes: list[int]) -> str:
    return f"{len(sizes):,} {'entry' if len(sizes) == 1 else 'entries'}, {sum(sizes) / 1e6:,.1f} MB"
