"""``dgtat --cfg FILE [--repeat N] [key value ...]``."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from graphgps_dgtat.cli.main import COMMANDS
from graphgps_dgtat.graphgym.pipeline import train_from_file


def main(argv: Sequence[str]) -> int:
    commands = "\n".join(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="dgtat",
        usage="%(prog)s --cfg FILE [--repeat N] [key value ...]\n       %(prog)s COMMAND ...",
        description="Train a graph network from a YAML config. To start:\n\n"
        "  dgtat --cfg configs/dgtat/demo.yaml",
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
    parser.add_argument(
        "overrides", nargs="*", metavar="key value", help="overrides, such as optim.max_epoch 50"
    )
    args = parser.parse_intermixed_args(argv)
    train_from_file(args.cfg, args.overrides, repeat=args.repeat)
    return 0
