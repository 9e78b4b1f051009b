"""What ``tune`` and ``reproduce`` share: their arguments, a brief log, and ``--jobs``."""

import argparse
import logging
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

import torch

from graphgps_dgtat.cli.console import logging_to_console
from graphgps_dgtat.cli.main import PLUGINS
from graphgps_dgtat.errors import InputError


def count(text: str) -> int:
    """An argument that is a whole number from 1 on."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 on, not {text}")
    return int(text)


def parse(
    parser: argparse.ArgumentParser, argv: Sequence[str]
) -> tuple[argparse.Namespace, list[str]]:
    """The arguments, with ``--jobs``, and the ``key value`` pairs that are left over."""
    parser.add_argument("--jobs", type=count, default=1, metavar="N", help="processes (default: 1)")
    args, overrides = parser.parse_known_args(argv)
    if flags := [word for word in overrides if word.startswith("--")]:
        parser.error(f"unknown flag {flags[0]}; a config key is set without dashes: key value")
    return args, overrides


@contextmanager
def brief_log() -> Iterator[None]:
    """One line for each run or trial, and warnings, in place of training's own account."""
    levels = {
        logging.getLogger("graphgps_dgtat"): logging.WARNING,
        logging.getLogger("graphgps_dgtat.experiments"): logging.INFO,
    }
    before = {logger: logger.level for logger in levels}
    for logger, level in levels.items():
        logger.setLevel(level)
    try:
        yield
    finally:
        for logger, level in before.items():
            logger.setLevel(level)


def in_parallel(work: Callable[[], None], jobs: int) -> None:
    """Call ``work`` here and in ``jobs - 1`` new processes. It must share itself out, by locks.

    The processes take the GPUs in turn, unless ``accelerator`` names one.
    """
    context = multiprocessing.get_context("spawn")  # torch's threads do not survive a fork
    others = [context.Process(target=_serve, args=(work, PLUGINS, n)) for n in range(1, jobs)]
    try:
        for process in others:
            process.start()
        work()
        for process in others:
            process.join()
    finally:
        running = [process for process in others if process.is_alive()]
        for process in running:
            process.terminate()  # on which a run saves itself
        for process in running:
            process.join()
    if any(process.exitcode for process in others):
        raise InputError(
            "A worker died, perhaps for lack of memory. Repeat the command with fewer --jobs."
        )


def _serve(work: Callable[[], None], plugins: list[str], number: int) -> None:
    if torch.cuda.device_count() > 1:
        torch.cuda.set_device(number % torch.cuda.device_count())
    for name in plugins:
        import_module(name)
    with logging_to_console(), brief_log(), suppress(KeyboardInterrupt):
        work()
