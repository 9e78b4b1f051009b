"""``dgtat reproduce NAME [--quick] [key value ...]``."""

import argparse
import math
import time
from collections.abc import Sequence
from functools import partial

from graphgps_dgtat.cli.report_plot import draw
from graphgps_dgtat.cli.workers import brief_log, count, in_parallel, parse
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments import linking
from graphgps_dgtat.experiments.brec import runner as brec
from graphgps_dgtat.experiments.definition import read_experiment
from graphgps_dgtat.experiments.estimate import duration
from graphgps_dgtat.experiments.runner import Job, plan, work
from graphgps_dgtat.experiments.sections import shipped
from graphgps_dgtat.experiments.settings import Settings, of_overrides, out_dir
from graphgps_dgtat.files import atomic_path, write_text
from graphgps_dgtat.results.brec import brec_files
from graphgps_dgtat.results.layout import Layout
from graphgps_dgtat.results.report import Report
from graphgps_dgtat.results.store import Store

_PLOTS = ("png", "pdf")
#: A quick check begins no run after this long, which leaves time for the last and for the plots.
_QUICK_SECONDS = 80


def main(argv: Sequence[str]) -> int:
    started, (args, words) = time.time(), parse(_parser(), argv)
    if args.redo_stale and (args.report or args.estimate):
        raise InputError("--redo-stale trains, so it excludes --report and --estimate.")
    if args.limit and (args.report or args.no_estimate or args.name == "brec"):
        raise InputError("--limit needs an estimate: it excludes --report, --no-estimate and brec.")
    overrides = of_overrides(words, args.jobs)
    store = Store(out_dir(overrides) / ("experiments-quick" if args.quick else "experiments"))
    deadline = started + _QUICK_SECONDS if args.quick else math.inf
    with brief_log():
        names = _shipped() if args.name == "all" else [args.name]
        return max(_reproduce(name, args, overrides, store, deadline) for name in names)


def _shipped() -> list[str]:
    return [*shipped("experiments"), "brec"]


def _reproduce(
    name: str, args: argparse.Namespace, overrides: Settings, store: Store, deadline: float
) -> int:
    if name == "brec" and (args.estimate or args.data_dir):
        raise InputError("brec has no --estimate, and takes dataset.dir in place of --data-dir.")
    read = brec.experiment if name == "brec" else partial(read_experiment, name)
    experiment = linking.linked(read(overrides, quick=args.quick), store)
    if args.redo_stale:
        experiment = linking.renewed(experiment, experiment.select(args.row, args.column), store)
    cells, failed = experiment.select(args.row, args.column), False
    if name == "brec" and not args.report:
        most = args.runs or (1 if args.quick else None)
        in_parallel(partial(brec.work, cells, store, most, deadline), args.jobs)
    elif not args.report:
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
    _publish(linking.filled(experiment, store), store, name == "brec")
    return int(failed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dgtat reproduce",
        usage="%(prog)s NAME [options] [key value ...]",
        description="Train what an experiment still lacks, and write its tables and plot. Repeat "
        "the command to resume it. A key that you set applies to every cell.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("name", metavar="NAME", help=f"{', '.join(_shipped())}, all, or a .yaml file")
    add("--quick", action="store_true", help="brief runs on a part of the data, as a check")
    add("--runs", type=count, metavar="N", help="of each cell (default: the full protocol)")
    add("--row", action="append", default=[], help="train only this row; can be repeated")
    add("--column", action="append", default=[], help="train only this column; can be repeated")
    add(
        "--data-dir",
        action="append",
        default=[],
        metavar="FOLDER",
        help="a further data folder, such as that of Cornell's other release; can be repeated",
    )
    add("--limit", type=count, metavar="MINUTES", help="leave out the cells whose runs take longer")
    add("--redo-stale", action="store_true", help="train anew what other code has run")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--estimate", action="store_true", help="only estimate the time")
    add("--no-estimate", action="store_true", help="start at once")
    add("--report", action="store_true", help="only rebuild the tables from the records")
    return parser


def _outlook(jobs: Sequence[Job], processes: int) -> str:
    line = f"{sum(len(job.runs) for job in jobs)} run(s) to do, in {len(jobs)} cell(s)"
    if not (known := [job.seconds for job in jobs if job.seconds is not None]):
        return f"{line}."
    total = duration(sum(known) / processes)
    return f"{line}: about {total} in {processes} process(es), less where runs stop early."


def _publish(layout: Layout, store: Store, is_brec: bool) -> None:
    """Write the tables, and the plots, which are slow, unless they stand for this very page."""
    files = brec_files(layout) if is_brec else Report(layout).files()
    page, any_runs = store.tables / f"{layout.name}.md", any(s.runs for s in layout.slots.values())
    plots = [page.with_suffix(f".{kind}") for kind in _PLOTS if any_runs and not is_brec]
    same = page.exists() and page.read_text(encoding="utf-8") == files[page.name]
    for path in plots:
        if not (same and path.exists()):
            with atomic_path(path) as scratch:
                draw(Report(layout)).savefig(scratch, dpi=150)
    for name, text in files.items():
        write_text(store.tables / name, text)
    names = ", ".join([*files, *(path.name for path in plots)])
    print(f"\n{files[page.name]}\n{names} are in {store.tables}")
