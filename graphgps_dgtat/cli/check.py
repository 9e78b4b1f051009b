"""``dgtat check --cfg FILE_OR_FOLDER [key value ...]``."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dgtat check",
        usage="%(prog)s --cfg FILE_OR_FOLDER [key value ...]",
        description="Check each config, build its model, and take one training step on a small "
        "made-up batch. No public data is read, and nothing is written.",
    )
    parser.add_argument(
        "--cfg", type=Path, required=True, action="append", metavar="PATH", help="can be repeated"
    )
    args, overrides = parser.parse_known_args(argv)
    if flags := [word for word in overrides if word.startswith("--")]:
        parser.error(f"unknown flag {flags[0]}; a config key is set without dashes: key value")
    from graphgps_dgtat.runner.check import check, config_files  # --help need not wait for torch

    files = [file for path in args.cfg for file in config_files(path)]
    logging.getLogger("graphgps_dgtat").setLevel(logging.ERROR if files[1:] else logging.WARNING)
    failed = 0
    for file, ok, parameters, notes in check(files, overrides):
        if ok:
            size = "model not built" if parameters is None else f"{parameters:,} parameters"
            notes = [f"ok, {size}", *notes]
        failed += not ok
        print(f"{file}: {' '.join('; '.join(notes).split())}", flush=True)
    return 1 if failed else 0
