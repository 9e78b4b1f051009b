"""``dgtat tune CONFIG --out FILE [--space NAME] [key value ...]``."""

from argparse import Namespace
from dataclasses import replace

from graphgps_dgtat.cli.console import brief_log
from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.cli.workers import in_parallel
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.settings import of_overrides, out_dir
from graphgps_dgtat.experiments.space import read_search
from graphgps_dgtat.experiments.study import Study
from graphgps_dgtat.files import write_text


def run(args: Namespace) -> None:
    check_free(args.out, args.overwrite, ".yaml", ".yml")
    search = read_search(args.space, args.config, of_overrides(args.overrides, args.jobs))
    search = replace(search, trials=args.trials or search.trials, runs=args.runs or search.runs)
    brief_log()
    study = Study(search, out_dir(search.settings) / "tune")
    print(f"Budget: {study.slots} trials of {search.runs} run(s), kept in {study.folder}")
    in_parallel(study.work, args.jobs)
    _, text = study.finish()
    # Another process of this very search may have written the same text in the meantime.
    if args.out.exists() and not args.overwrite and args.out.read_bytes() != text.encode():
        raise InputError(f"{args.out} has appeared since the start. Repeat with another --out.")
    write_text(args.out, text)
    print(f"\n{text}\nWrote {args.out}. Every trial is in {study.table}")
