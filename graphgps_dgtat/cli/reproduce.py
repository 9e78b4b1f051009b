"""``dgtat reproduce NAME [--quick] [key value ...]``."""

import math
import time
from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from graphgps_dgtat.cli.console import brief_log
from graphgps_dgtat.cli.workers import in_parallel
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments import linking, shipped
from graphgps_dgtat.experiments.definition import Experiment, read_experiment
from graphgps_dgtat.experiments.estimate import duration
from graphgps_dgtat.experiments.runner import Job, plan, work
from graphgps_dgtat.experiments.settings import of_overrides, out_dir
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.brec import BREC, brec_files
from graphgps_dgtat.results.layout import Layout
from graphgps_dgtat.results.report import Report
from graphgps_dgtat.results.store import Store

_PLOTS = ("png", "pdf")
#: A quick check begins no run after this long, which leaves time for the last and for the plots.
_QUICK_SECONDS = 80


def run(args: Namespace) -> int:
    if args.redo_stale and (args.report or args.estimate):
        raise InputError("--redo-stale trains, so it excludes --report and --estimate.")
    if args.limit and (args.report or args.no_estimate or args.name == "brec"):
        raise InputError("--limit needs an estimate: it excludes --report, --no-estimate and brec.")
    overrides = of_overrides(args.overrides, args.jobs)
    store = Store(out_dir(overrides) / ("experiments-quick" if args.quick else "experiments"))
    deadline = time.time() + _QUICK_SECONDS if args.quick else math.inf
    brief_log()
    names = shipped("experiments") if args.name == "all" else [args.name]
    experiments = (read_experiment(name, overrides, quick=args.quick) for name in names)
    return max(_reproduce(linking.linked(e, store), args, store, deadline) for e in experiments)


def _reproduce(experiment: Experiment, args: Namespace, store: Store, deadline: float) -> int:
    if args.redo_stale:
        experiment = linking.renewed(experiment, experiment.select(args.row, args.column), store)
    cells, failed = experiment.select(args.row, args.column), False
    if not args.report:
        estimate = args.estimate or not (args.quick or args.no_estimate)
        runs = args.runs or experiment.layout.runs
        limit = args.limit and 60 * args.limit
        jobs = plan(cells, store, runs, args.data_dir, estimate=estimate, limit=limit)
        print(_outlook(jobs, args.jobs), flush=True)
        if args.estimate:
            return 0
        in_parallel(partial(work, jobs, store, deadline), args.jobs if jobs else 1)
        failed = any(store.problems(cell.name).keys() - {None} for cell in cells)
    store.share(experiment.layout.name, {cell.at: cell.name for cell in experiment.cells})
    _publish(linking.filled(experiment, store), store)
    return int(failed)


def _outlook(jobs: Sequence[Job], processes: int) -> str:
    line = f"{sum(len(job.runs) for job in jobs)} run(s) to do, in {len(jobs)} cell(s)"
    if not (known := [job.seconds for job in jobs if job.seconds is not None]):
        return f"{line}."
    total = duration(sum(known) / processes)
    return f"{line}: about {total} in {processes} process(es), less where runs stop early."


def _publish(layout: Layout, store: Store) -> None:
    """Write the tables, and the plots, which are slow, unless they stand for these very tables."""
    is_brec, page = layout.measure == BREC, store.tables / f"{layout.name}.md"
    files = brec_files(layout) if is_brec else Report(layout).files()
    stored = [path for name in files if (path := store.tables / name).exists()]
    same = page in stored and all(path.read_text("utf-8") == files[path.name] for path in stored)
    drawn = not is_brec and any(slot.runs for slot in layout.slots.values())
    paths = [page.with_suffix(f".{kind}") for kind in _PLOTS if drawn]
    if stale := [path for path in paths if not (same and path.exists())]:
        from graphgps_dgtat.results import plots  # matplotlib takes a while to import

        plots.save(plots.experiment(Report(layout)), *stale)
    for name, text in files.items():
        write_text(store.tables / name, text)
    names = ", ".join([*files, *(path.name for path in paths)])
    print(f"\n{files[page.name]}\n{names} are in {store.tables}")
