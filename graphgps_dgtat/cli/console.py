"""Showing the package's log in the terminal."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


class _Console(logging.Handler):
    """Progress on standard output and warnings on standard error, clear of any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            tqdm.write(self.format(record), file=sys.stdout)
            sys.stdout.flush()
        else:
            tqdm.write(f"warning: {self.format(record)}", file=sys.stderr)


@contextmanager
def logging_to_console() -> Iterator[None]:
    """Print the log while the block runs. Under ``torchrun`` only the first process reports."""
    logger = logging.getLogger("graphgps_dgtat")
    handler = _Console(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def brief_log() -> None:
    """One line for each run or trial, and warnings, in place of training's own account."""
    logging.getLogger("graphgps_dgtat").setLevel(logging.WARNING)
    logging.getLogger("graphgps_dgtat.experiments").setLevel(logging.INFO)
