"""Ctrl-C and SIGTERM as requests to stop, which the loop grants once its work is saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType


class Interrupted(KeyboardInterrupt):
    """Training stopped on request. The message says what was kept."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + signal_number


@dataclass
class StopRequest:
    #: The signal that asked for the stop; 0 while there is none.
    signal_number: int = 0


@contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    """Within the block the first signal is only noted; a second Ctrl-C stops at once."""
    request = StopRequest()
    if threading.current_thread() is not threading.main_thread():
        yield request
        return

    def note(number: int, frame: FrameType | None) -> None:
        if request.signal_number and number == signal.SIGINT:
            raise Interrupted("Stopped at once. Any earlier checkpoint is intact.", number)
        request.signal_number = number

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
