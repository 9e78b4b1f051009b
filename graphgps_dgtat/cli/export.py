"""``dgtat export RUN OUT``."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

log = logging.getLogger(__name__)


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dgtat export",
        description="Copy a run's config and best weights into a folder that GraphGPS takes as "
        "its pretrained.dir.",
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a results folder, or one seed's folder")
    add("out", type=Path, metavar="OUT", help="a new or empty folder")
    args = parser.parse_args(argv)
    from graphgps_dgtat.runner.export import export  # --help need not wait for torch

    log.info("Wrote %d run(s) to %s", len(export(args.run, args.out)), args.out)
    return 0
