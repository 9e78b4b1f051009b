"""``dgtat --cfg FILE [--repeat N] [key value ...]``."""

from argparse import Namespace

from graphgps_dgtat.runner.pipeline import train_from_file


def run(args: Namespace) -> None:
    train_from_file(args.cfg, args.overrides, repeat=args.repeat)
