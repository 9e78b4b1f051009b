"""``dgtat --cfg FILE [--repeat N] [--mark_done] [key value ...]``."""

import os
from argparse import Namespace
from pathlib import Path

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import obstacle_to_writing
from graphgps_dgtat.runner.ensemble import write_out_of_fold
from graphgps_dgtat.runner.pipeline import train_from_file


def run(args: Namespace) -> None:
    done = Path(f"{args.cfg}_done")
    if args.mark_done:
        _check_renaming(args.cfg, done)
    folder = train_from_file(args.cfg, args.overrides, repeat=args.repeat)
    if os.environ.get("RANK", "0") != "0":
        return
    write_out_of_fold(folder)
    if args.mark_done:
        _check_renaming(args.cfg, done)
        os.replace(args.cfg, done)


def _check_renaming(config: Path, done: Path) -> None:
    """A grid that is generated again leaves equal files, and replacing those loses nothing."""
    if not config.is_file() or obstacle_to_writing(config.parent):
        raise InputError(
            f"--mark_done renames {config}, which must be a file in a writable folder."
        )
    if done.exists() and done.read_bytes() != config.read_bytes():
        raise InputError(f"--mark_done would replace {done}, which differs. Move that away.")
