"""A process for each trial, so that its memory is its own and trials can take turns."""

import gc
import logging
import multiprocessing
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError, is_out_of_memory
from graphgps_dgtat.experiments.bench.trial import Trial
from graphgps_dgtat.ops.kernels.team import adopt_team
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.runner.memory import TooLarge
from graphgps_dgtat.training.loop import Diverged


class Worker:
    """A ``Trial`` in another process, which works only while a call waits for it."""

    def __init__(self, cfg: CfgNode, batches: int, scratch: Path) -> None:
        # A fork saves seconds of imports, but is safe only on Linux, before threads and CUDA.
        forks = sys.platform == "linux" and cfg.accelerator == "cpu"
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self._pipe, theirs = context.Pipe()
        arguments = theirs, self._pipe, cfg, batches, scratch
        self._process = context.Process(target=_serve, args=arguments)
        self._process.start()
        theirs.close()

    def advance(self, seconds: float, epochs: float) -> Record:
        """As ``Trial.advance``. A trial that cannot go on gives ``{"not_run": reason}``."""
        try:
            self._pipe.send((seconds, epochs))
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            if self._process.exitcode >= 0:
                raise RuntimeError("a benchmark's process failed; its error is above") from None
            name = signal.Signals(-self._process.exitcode).name
            return {"not_run": f"Its process was ended by {name}, perhaps for lack of memory."}
        if isinstance(answer, TooLarge | Diverged):
            return {"not_run": str(answer)}
        if isinstance(answer, InputError):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(
    pipe: Connection, other_end: Connection, cfg: CfgNode, batches: int, scratch: Path
) -> None:
    other_end.close()  # or this process would not notice the death of its parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    logging.disable(logging.INFO)
    adopt_team()
    gc.freeze()  # a collection would copy every page of objects that the fork shares
    with suppress(EOFError, ConnectionError):
        request = pipe.recv()
        try:
            trial = Trial(cfg, batches, scratch)
            while True:
                pipe.send(trial.advance(*request))
                request = pipe.recv()
        except InputError as error:
            pipe.send(error)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            pipe.send(TooLarge("It ran out of memory."))
