"""``dgtat tune CONFIG --out FILE [--space NAME] [key value ...]``."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.cli.workers import brief_log, count, in_parallel, parse
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.sections import shipped
from graphgps_dgtat.experiments.settings import of_overrides, out_dir
from graphgps_dgtat.experiments.space import read_search
from graphgps_dgtat.experiments.study import Study
from graphgps_dgtat.files import write_text


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dgtat tune",
        usage="%(prog)s CONFIG --out FILE [options] [key value ...]",
        description="Search for the settings with the best validation score, and write them as a "
        "config. Repeat the command to resume it. A key that you set is held, not searched.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the model and data to start from")
    add("--out", type=Path, required=True, metavar="FILE", help="where the winner is written")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    spaces = ", ".join(shipped("search"))
    add("--space", default="wide", metavar="NAME", help=f"{spaces}, or a file (default: wide)")
    add(
        "--trials",
        type=count,
        metavar="N",
        help="in all, earlier ones included (default: the space's)",
    )
    add("--runs", type=count, metavar="N", help="seeds of each trial (default: the space's)")
    args, words = parse(parser, argv)
    if args.out.suffix not in (".yaml", ".yml"):
        raise InputError(f"--out {args.out} must end in .yaml.")
    check_free(args.out, args.overwrite)

    search = read_search(args.space, args.config, of_overrides(words, args.jobs))
    search = replace(search, trials=args.trials or search.trials, runs=args.runs or search.runs)
    with brief_log():
        study = Study(search, out_dir(search.settings) / "tune")
        print(f"Budget: {study.slots} trials of {search.runs} run(s), kept in {study.folder}")
        in_parallel(study.work, args.jobs)
        _, text = study.finish()
    # Another process of this very search may have written the same text in the meantime.
    if args.out.exists() and not args.overwrite and args.out.read_bytes() != text.encode():
        raise InputError(f"{args.out} has appeared since the start. Repeat with another --out.")
    write_text(args.out, text)
    print(f"\n{text}\nWrote {args.out}. Every trial is in {study.folder / 'trials.csv'}")
    return 0
