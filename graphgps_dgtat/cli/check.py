"""``dgtat check --cfg FILE_OR_FOLDER [key value ...]``."""

import logging
from argparse import Namespace

from graphgps_dgtat.runner.check import check, config_files


def run(args: Namespace) -> int:
    files = [file for path in args.cfg for file in config_files(path)]
    logging.getLogger("graphgps_dgtat").setLevel(logging.ERROR if files[1:] else logging.WARNING)
    failed = 0
    for file, ok, parameters, notes in check(files, args.overrides):
        if ok:
            size = "model not built" if parameters is None else f"{parameters:,} parameters"
            notes = [f"ok, {size}", *notes]
        failed += not ok
        print(f"{file}: {' '.join('; '.join(notes).split())}", flush=True)
    return 1 if failed else 0
