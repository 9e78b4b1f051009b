"""``dgtat export RUN OUT``."""

from argparse import Namespace

from graphgps_dgtat.runner.export import export


def run(args: Namespace) -> None:
    print(f"Wrote {len(export(args.run, args.out))} run(s) to {args.out}")
