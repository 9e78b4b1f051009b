"""``dgtat bench epoch | scale | recall | jobs``: write a table of runs, and print its view."""

import logging
from argparse import Namespace

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.experiments.bench.costs import bench_epoch, bench_scale
from graphgps_dgtat.experiments.bench.jobs import bench_jobs
from graphgps_dgtat.experiments.bench.recall import bench_recall
from graphgps_dgtat.results.bench import bench_markdown
from graphgps_dgtat.results.records import write_versioned
from graphgps_dgtat.results.run_table import to_line, write_lines

log = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    check_free(args.out, args.overwrite, ".json", ".csv")
    plot = args.out.with_suffix(".png")
    if args.bench == "scale":
        check_free(plot, args.overwrite)
        runs = bench_scale(
            args.nodes, args.models, args.overrides, args.seconds, args.pairwise_nodes
        )
    elif args.bench == "epoch":
        runs = bench_epoch(args.data, args.models, args.overrides, args.seconds, args.batches)
    elif args.bench == "jobs":
        runs = bench_jobs(args.only, args.overrides, args.scale)
    else:
        runs = bench_recall(args.data, args.overrides, args.epochs)

    if args.out.suffix.lower() == ".csv":
        write_lines(args.out, map(to_line, runs))
    else:
        write_versioned(args.out, {"cells": runs})
    print(bench_markdown(runs), end="")
    log.info("Wrote %s", args.out)
    if args.bench == "scale":
        from graphgps_dgtat.results import plots  # matplotlib takes a while to import

        plots.save(plots.scale(runs), plot)
        log.info("Wrote %s", plot)
