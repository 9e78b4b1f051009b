"""The ``dgtat`` command: choose the job, and turn what goes wrong into one message."""

import argparse
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType

from graphgps_dgtat.cli.allocator import reuse_freed_memory
from graphgps_dgtat.cli.arguments import COMMANDS, parse
from graphgps_dgtat.cli.console import logging_to_console
from graphgps_dgtat.config import key_names
from graphgps_dgtat.errors import InputError, is_out_of_memory

#: The modules that ``--plugin`` has imported, which worker processes must import too.
PLUGINS: list[str] = []


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit code."""
    if argv is None:  # the process is the command's own
        reuse_freed_memory()
    try:
        with logging_to_console():
            return _dispatch(sys.argv[1:] if argv is None else argv)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        message = "Out of memory. Lower train.batch_size, gt.dim_hidden or gt.layers."
    except KeyboardInterrupt as stop:
        print(str(stop) or "Interrupted.", file=sys.stderr)
        return getattr(stop, "exit_code", 130)
    print(f"error: {message}", file=sys.stderr)
    return 1


def _dispatch(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="dgtat", add_help=False, allow_abbrev=False)
    parser.add_argument("--plugin", action="append", default=[])
    common, rest = parser.parse_known_args(argv)
    for plugin in common.plugin:
        _import_plugin(plugin)

    command = "train"
    if rest and rest[0] in COMMANDS:
        command = rest.pop(0)
    elif rest and not any(word.startswith(("-h", "--help", "--cfg")) for word in rest):
        near = get_close_matches(rest[0], COMMANDS, n=1)
        raise InputError(
            f"{rest[0]} is not a command: use {', '.join(near or COMMANDS)}, or --cfg FILE."
        )
    args = parse(command, rest)
    return _load(command, args).run(args) or 0


def _load(command: str, args: argparse.Namespace) -> ModuleType:
    """The command's module, which may take seconds to import. A wrong key need not wait for it."""
    name = f"graphgps_dgtat.cli.{command}"
    if PLUGINS or "torch" in sys.modules:  # either may have registered further keys
        with _leaving_at_once():
            return import_module(name)
    config = args.cfg if command == "train" else None
    checked = key_names.refuse_early(config, getattr(args, "overrides", []))
    gc.disable()  # the imports make a million objects that stay, and that it would scan many times
    try:
        with _leaving_at_once():
            module = import_module(name)
    finally:
        gc.freeze()
        gc.enable()
    if command == "train" and not checked:
        import_module("graphgps_dgtat.runner.config").remember_keys()
    return module


@contextmanager
def _leaving_at_once() -> Iterator[None]:
    """Ctrl-C in the middle of torch's import surfaces as any error or none. Nothing is lost yet."""

    def leave(*_: object) -> None:
        os.write(2, b"Interrupted.\n")
        os._exit(130)

    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours := usual and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, leave)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _import_plugin(plugin: str) -> None:
    """Import the user's module, named as a ``.py`` file or as an ``import`` statement would."""
    path = Path(plugin)
    is_file = path.suffix == ".py"
    folder, name = (path.parent, path.stem) if is_file else (Path(), plugin)
    if not name.strip(".") or (is_file and not path.is_file()):
        raise InputError(f"--plugin {plugin}: there is no such file.")
    sys.path.insert(0, str(folder.resolve()))
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"--plugin {plugin}: {error}.") from None
    if is_file and Path(module.__file__ or "").resolve() != path.resolve():
        raise InputError(f"--plugin {plugin}: another module is called {name}. Rename the file.")
    PLUGINS.append(name)
