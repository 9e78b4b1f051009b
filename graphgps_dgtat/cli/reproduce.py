"""``dgtat reproduce NAME [--quick] [key value ...]``."""

import argparse
from collections.abc import Sequence
from functools import partial

from graphgps_dgtat.cli.report_plot import draw
from graphgps_dgtat.cli.workers import brief_log, count, in_parallel, parse
from graphgps_dgtat.experiments.definition import read_experiment
from graphgps_dgtat.experiments.runner import Job, duration, plan, work
from graphgps_dgtat.experiments.sections import shipped
from graphgps_dgtat.experiments.settings import of_overrides, out_dir
from graphgps_dgtat.files import atomic_path, write_text
from graphgps_dgtat.results.report import Report
from graphgps_dgtat.results.store import Store

_PLOTS = ("png", "pdf")


def main(argv: Sequence[str]) -> int:
    args, words = parse(_parser(), argv)
    overrides = of_overrides(words, args.jobs)
    store = Store(out_dir(overrides) / ("experiments-quick" if args.quick else "experiments"))
    failed = False
    with brief_log():
        experiment = read_experiment(args.name, overrides, quick=args.quick)
        cells = experiment.select(args.row, args.column)
        if not args.report:
            estimate = args.estimate or not (args.quick or args.no_estimate)
            runs = args.runs or experiment.layout.runs
            jobs = plan(cells, store, runs, args.data_dir, estimate=estimate)
            print(_outlook(jobs, args.jobs), flush=True)
            if args.estimate:
                return 0
            in_parallel(partial(work, jobs, store), args.jobs if jobs else 1)
            failed = any(store.failures(cell.name) for cell in cells)
    _publish(Report(experiment.layout, store), store)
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
    add("name", metavar="NAME", help=f"{', '.join(shipped('experiments'))}, or a .yaml file")
    add("--quick", action="store_true", help="two runs of three epochs, to see that all works")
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
    add = parser.add_mutually_exclusive_group().add_argument
    add("--estimate", action="store_true", help="only estimate the time")
    add("--no-estimate", action="store_true", help="start at once")
    add("--report", action="store_true", help="only rebuild the tables from the records")
    return parser


def _outlook(jobs: Sequence[Job], processes: int) -> str:
    line = f"{sum(len(job.runs) for job in jobs)} run(s) to do, in {len(jobs)} cell(s)"
    if not (known := [job.seconds for job in jobs if job.seconds is not None]):
        return f"{line}."
    time = duration(sum(known) / processes)
    return f"{line}: about {time} in {processes} process(es), less where runs stop early."


def _publish(report: Report, store: Store) -> None:
    files = report.files()
    for name, text in files.items():
        write_text(store.tables / name, text)
    plots = [f"{report.layout.name}.{kind}" for kind in _PLOTS if report.results]
    for name in plots:
        with atomic_path(store.tables / name) as scratch:
            draw(report).savefig(scratch, dpi=150)
    print(f"\n{report.markdown()}\nWrote {', '.join([*files, *plots])} in {store.tables}")
