"""``dgtat smoke [CONFIG ...]``."""

import logging
import time
from argparse import Namespace
from collections import Counter

from graphgps_dgtat.runner.smoke import smoke


def run(args: Namespace) -> int:
    logging.getLogger("graphgps_dgtat").setLevel(logging.WARNING)

    counts: Counter[str] = Counter()
    start = time.perf_counter()
    for config, outcome, reason in smoke(args.configs):
        counts[outcome] += 1
        seconds, start = time.perf_counter() - start, time.perf_counter()
        print(f"{outcome:<8}{seconds:6.1f} s  {config}  {reason}".rstrip(), flush=True)
    print(f"{counts['ok']} trained, {counts['skipped']} skipped, {counts['failed']} failed")
    return 1 if counts["failed"] else 0
