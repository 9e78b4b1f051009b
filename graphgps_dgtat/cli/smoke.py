"""``dgtat smoke [CONFIG ...]``."""

import argparse
import logging
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from graphgps_dgtat.runner.smoke import smoke


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dgtat smoke",
        description="Train each config whose data is at hand for one epoch, and keep no results.",
    )
    parser.add_argument(
        "configs", nargs="*", type=Path, metavar="CONFIG", help="default: every shipped config"
    )
    args = parser.parse_args(argv)
    logging.getLogger("graphgps_dgtat").setLevel(logging.WARNING)

    counts: Counter[str] = Counter()
    start = time.perf_counter()
    for config, outcome, reason in smoke(args.configs):
        counts[outcome] += 1
        seconds, start = time.perf_counter() - start, time.perf_counter()
        print(f"{outcome:<8}{seconds:6.1f} s  {config}  {reason}".rstrip(), flush=True)
    print(f"{counts['ok']} trained, {counts['skipped']} skipped, {counts['failed']} failed")
    return 1 if counts["failed"] else 0
