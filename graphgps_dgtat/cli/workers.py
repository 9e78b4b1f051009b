"""The processes of ``--jobs``."""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

import torch

from graphgps_dgtat.cli.console import brief_log, logging_to_console
from graphgps_dgtat.cli.main import PLUGINS
from graphgps_dgtat.errors import InputError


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
    with logging_to_console(), suppress(KeyboardInterrupt):
        brief_log()
        work()
