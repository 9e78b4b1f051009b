"""The arguments of every command. Nothing here imports torch, so that help comes at once."""

import argparse
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from graphgps_dgtat.experiments import shipped
from graphgps_dgtat.results.bench import MODEL_NAMES

_Parser = argparse.ArgumentParser
_Adder = Callable[[_Parser], None]

#: Each command's purpose, and the function that adds its arguments. Its work is done by the module
#: of that name in this folder, whose ``run(args)`` may return an exit code.
COMMANDS: dict[str, tuple[str, _Adder]] = {}
_WITHOUT_OVERRIDES = ("compare", "export", "cache", "smoke")
_OVERRIDES = "Config keys can follow, as pairs: gt.layers 4 num_threads 1"
_RUN = "a results folder, or one seed's folder"


def parse(command: str, argv: Sequence[str]) -> argparse.Namespace:
    """The command's arguments, with its ``key value`` pairs as ``overrides``."""
    purpose, add_arguments = COMMANDS[command]
    parser = _Parser(f"dgtat {command}", description=purpose, allow_abbrev=False)
    add_arguments(parser)
    if command in _WITHOUT_OVERRIDES:
        return parser.parse_intermixed_args(argv)
    parser.epilog = parser.epilog or _OVERRIDES
    words, pairs = _split_off_pairs(argv) if command == "bench" else (argv, [])
    # Left-overs, because argparse would take a value such as -1e-3 for a flag.
    args, overrides = parser.parse_known_args(words)
    if flags := [word for word in overrides if word.startswith("--")]:
        parser.error(f"unknown flag {flags[0]}; a config key is set without dashes: key value")
    args.overrides = overrides + pairs
    return args


def _command(purpose: str) -> Callable[[_Adder], object]:
    return lambda adder: COMMANDS.setdefault(adder.__name__.lstrip("_"), (purpose, adder))


@_command("train from a config; the default, so the word can be left out")
def _train(parser: _Parser) -> None:
    commands = "\n".join(f"  {name:<10} {purpose}" for name, (purpose, _) in COMMANDS.items())
    parser.prog, parser.formatter_class = "dgtat", argparse.RawDescriptionHelpFormatter
    parser.usage = "dgtat --cfg FILE [--repeat N] [key value ...]\n       dgtat COMMAND ..."
    parser.description = (
        "Train a graph network from a YAML config, whose keys can be overridden:\n\n"
        "  dgtat --cfg configs/dgtat/demo.yaml optim.max_epoch 50"
    )
    parser.epilog = (
        f"commands, each with its own --help:\n{commands}\n\n"
        "with any command:\n  --plugin MODULE  first import your own module or .py file"
    )
    add = parser.add_argument
    add("--cfg", type=Path, required=True, metavar="FILE", help="a config, yours or a shipped one")
    add(
        "--repeat",
        type=int,
        metavar="N",
        help="runs, each with the next seed (default: 1, or all folds)",
    )
    add("--mark_done", action="store_true", help="then rename FILE to FILE_done, as GraphGym does")


@_command("check configs by a training step on synthetic data; nothing is read or written")
def _check(parser: _Parser) -> None:
    add = parser.add_argument
    add("--cfg", type=Path, required=True, action="append", help="a file or folder; repeatable")


@_command("write a saved run's prediction for every node or graph, as CSV")
def _predict(parser: _Parser) -> None:
    add = _saved_run(parser, "predictions.csv")
    add("--embeddings", type=Path, metavar="FILE", help="also write each row's embedding, as CSV")
    add("--average", action="store_true", help="average over all seeds (default: take the first)")
    links = parser.add_mutually_exclusive_group().add_argument
    links("--pairs", type=Path, metavar="FILE", help="links: score this table's source and target")
    links("--top", type=int, metavar="N", help="links: list each node's N likeliest (default: 10)")


@_command("show where a saved run's attention goes, as a page and as data")
def _explain(parser: _Parser) -> None:
    add = _saved_run(parser, "explanation.html")
    add("--node", metavar="ID", help="default: a test node of median degree")
    add("--graph", metavar="ID", help="in a collection (default: the first test graph)")


def _saved_run(parser: _Parser, out: str) -> Callable[..., object]:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help=_RUN)
    add("--data", metavar="PATH", help="a new folder or file (default: the training data)")
    add("--unfinished", action="store_true", help="accept a run that was stopped, or diverged")
    _out(parser, f"default: {out}, in the seed's folder")
    return add


@_command("put saved runs side by side in a table and a plot")
def _compare(parser: _Parser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="[ROW=]RUN", help=f"{_RUN}, or GraphGPS's; and its row's name")
    add("--paper", action="store_true", help="models as rows and data sets as columns")
    add("--against", default="", metavar="ROW", help="that, with paired differences from this row")
    add("--metric", help="the score to show (default: the one that each run was judged by)")
    add("--format", choices=("md", "csv", "tex"), default="md", help="of the printed table")
    files = "also write a table (.md, .csv, .tex) or a plot (.png, .pdf, .svg); repeatable"
    _out(parser, files, action="append", default=[])


@_command("copy a saved run into a folder that GraphGPS takes as its pretrained.dir")
def _export(parser: _Parser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help=_RUN)
    parser.add_argument("out", type=Path, metavar="OUT", help="a new or empty folder")


@_command("show what is cached on disk, and prune it; runs remake what they need")
def _cache(parser: _Parser) -> None:
    unused = "remove what was not used for so many days (default: 30; 0 removes all)"
    parser.add_argument("--prune", nargs="?", type=float, const=30, metavar="DAYS", help=unused)


@_command("train each config whose data is at hand for one epoch, and keep no results")
def _smoke(parser: _Parser) -> None:
    parser.add_argument("configs", nargs="*", type=Path, help="default: every shipped config")


@_command("search for a config's best settings on validation; repeat the command to resume")
def _tune(parser: _Parser) -> None:
    add, spaces = parser.add_argument, ", ".join(shipped("search"))
    add("config", type=Path, metavar="CONFIG", help="the model and data; keys you set are held")
    _out(parser, "where the winner is written", required=True)
    add("--space", default="wide", metavar="NAME", help=f"{spaces}, or a file (default: wide)")
    add("--trials", type=_count, metavar="N", help="with earlier ones (default: the space's)")
    add("--runs", type=_count, metavar="N", help="seeds of each trial (default: the space's)")
    add("--jobs", type=_count, default=1, metavar="N", help="processes (default: 1)")


@_command("train what an experiment lacks and write its tables; repeat it to resume")
def _reproduce(parser: _Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help=f"{', '.join(shipped('experiments'))}, all, or a .yaml file")
    add("--quick", action="store_true", help="brief runs on a part of the data, as a check")
    add("--runs", type=_count, metavar="N", help="of each cell (default: the full protocol)")
    add("--jobs", type=_count, default=1, metavar="N", help="processes (default: 1)")
    add("--row", action="append", default=[], help="train only this row; repeatable")
    add("--column", action="append", default=[], help="train only this column; repeatable")
    add("--data-dir", action="append", default=[], help="a further data folder; repeatable")
    add("--limit", type=_count, metavar="MINUTES", help="leave out cells whose runs take longer")
    add("--redo-stale", action="store_true", help="train anew what other code has run")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--estimate", action="store_true", help="only estimate the time")
    add("--no-estimate", action="store_true", help="start at once")
    add("--report", action="store_true", help="only rebuild the tables from the records")


@_command("measure time, memory and sampler recall, on the CPU or with `accelerator cuda`")
def _bench(parser: _Parser) -> None:
    benches = parser.add_subparsers(dest="bench", required=True)

    def bench(name: str, purpose: str) -> Callable[..., object]:
        inner = benches.add_parser(name, help=purpose, description=purpose, epilog=_OVERRIDES)
        inner.allow_abbrev, inner.formatter_class = False, argparse.ArgumentDefaultsHelpFormatter
        _out(inner, "the table of runs: .csv or .json", default=f"results/bench/{name}.csv")
        return inner.add_argument

    graphs = "cora, actor, pubmed, arxiv or hubs-<nodes>"
    epoch = bench("epoch", "time per epoch, encoding time and peak memory of models side by side")
    epoch(
        "--data",
        nargs="+",
        default=["cora", "actor", "pubmed", "zinc"],
        help=f"zinc, zinc-deep, {graphs}",
    )
    epoch("--batches", type=_count, default=8, help="of zinc, timed and scaled to an epoch")
    scale = bench("scale", "the same against the size of generated graphs, with a plot as .png")
    scale("--nodes", nargs="+", type=_count, default=[2_000, 20_000, 200_000], help="sizes")
    scale("--pairwise-nodes", type=_count, default=20_000, help="the most for GPS and GRIT")
    for add in epoch, scale:
        add("--models", nargs="+", choices=MODEL_NAMES, default=[*MODEL_NAMES], help="to compare")
        add("--seconds", type=_positive, default=3.0, help="for each model; at least three epochs")
    recall = bench("recall", "how often the quick samplers' nodes are as good as the exact one's")
    recall("--data", nargs="+", default=["pubmed", "actor", "arxiv"], help=graphs)
    recall("--epochs", type=_count, help="of training; if not set, 100, or 5 from 50,000 nodes on")
    jobs = bench("jobs", "whole commands and the layer for PyG, each at two sizes")
    groups = ["table", "links", "smiles", "screen", "conv", "start"]
    jobs("--only", nargs="+", choices=groups, default=groups, help="the groups of jobs to time")
    jobs("--scale", type=_positive, default=1.0, help="a factor on every size")


def _out(parser: _Parser, purpose: str, **options: Any) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", help=purpose, **options)
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 on, not {text}")
    return int(text)


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return float(text)


def _split_off_pairs(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Take out each ``key value``, which a flag with a list of values would swallow."""
    words: list[str] = []
    pairs: list[str] = []
    for before, word in zip(["", *argv], argv, strict=False):
        like_a_key = re.match(r"[A-Za-z]+[._][A-Za-z]|(seed|accelerator|device|print|round)$", word)
        is_value = before.startswith("--") and before != "--overwrite" and "=" not in before
        (pairs if len(pairs) % 2 or (like_a_key and not is_value) else words).append(word)
    return words, pairs
