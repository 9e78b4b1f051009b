"""``dgtat --cfg FILE [--repeat N] [key value ...]``."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from graphgps_dgtat.cli.main import COMMANDS


def main(argv: Sequence[str]) -> int:
    commands = "\n".join(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="dgtat",
        usage="%(prog)s --cfg FILE [--repeat N] [key value ...]\n       %(prog)s COMMAND ...",
        description="Train a graph network from a YAML config, whose keys can be overridden:\n\n"
        "  dgtat --cfg configs/dgtat/demo.yaml optim.max_epoch 50",
        epilog=f"commands, each with its own --help:\n{commands}\n\n"
        "with any command:\n  --plugin MODULE  first import your own module or .py file",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--cfg", type=Path, required=True, metavar="FILE", help="a config, yours or a shipped one"
    )
    parser.add_argument(
        "--repeat", type=int, default=1, metavar="N", help="runs, each with the next seed"
    )
    # Left-overs, because argparse would take a value such as -1e-3 for a flag.
    args, overrides = parser.parse_known_args(argv)
    if flags := [word for word in overrides if word.startswith("--")]:
        parser.error(f"unknown flag {flags[0]}; a config key is set without dashes: key value")
    from graphgps_dgtat.runner.pipeline import train_from_file  # --help need not wait for torch

    train_from_file(args.cfg, overrides, repeat=args.repeat)
    return 0
