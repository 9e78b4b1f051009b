"""``dgtat bench epoch | scale | recall``: measure, write a record, and print its table."""

import argparse
import logging
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.cli.scale_plot import draw
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.bench import recall
from graphgps_dgtat.experiments.bench.costs import bench_epoch, bench_scale
from graphgps_dgtat.experiments.bench.setups import MODELS
from graphgps_dgtat.files import atomic_path
from graphgps_dgtat.results.bench import bench_markdown, runs_of
from graphgps_dgtat.results.records import Record, write_versioned
from graphgps_dgtat.results.run_table import to_line, write_lines
from graphgps_dgtat.runner.config import is_key

log = logging.getLogger(__name__)

_PURPOSES = {
    "epoch": "time per training epoch, encoding time and peak memory of models side by side",
    "scale": "the same costs against the size of generated graphs with hubs, with a plot",
    "recall": "how often the indexed and the tensor sampler's nodes are as good as the exact one's",
}


def main(argv: Sequence[str]) -> int:
    words, overrides = _without_overrides(argv)
    args = _parser().parse_args(words)
    if args.out.suffix not in (".json", ".csv"):
        raise InputError(f"--out {args.out} must end in .json, or in .csv for a table of runs.")
    plot = args.out.with_suffix(".png")
    for path in [args.out, plot] if args.bench == "scale" else [args.out]:
        check_free(path, args.overwrite)

    record = _measure(args, overrides)
    if args.out.suffix == ".csv":
        write_lines(args.out, map(to_line, runs_of(record)))
    else:
        write_versioned(args.out, record)
    print(bench_markdown(record), end="")
    log.info("Wrote %s", args.out)
    if args.bench == "scale":
        with atomic_path(plot) as scratch:
            draw(record).savefig(scratch, dpi=150)
        log.info("Wrote %s", plot)
    return 0


def _measure(args: argparse.Namespace, overrides: Sequence[str]) -> Record:
    if args.bench == "recall":
        return recall.bench_recall(args.data, overrides, epochs=args.epochs)
    models, seconds = args.models, args.seconds
    if args.bench == "scale":
        limit = args.pairwise_nodes
        return bench_scale(args.nodes, models, overrides, seconds=seconds, pairwise_nodes=limit)
    data = list(dict.fromkeys(args.data))
    return bench_epoch(data, models, overrides, seconds=seconds, batches=args.batches)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dgtat bench", description="Measure speed: on the CPU, or with `accelerator cuda`."
    )
    benches = parser.add_subparsers(dest="bench", required=True)
    add = {
        name: benches.add_parser(
            name,
            help=purpose,
            description=f"Measure {purpose}.",
            epilog="Config keys can follow, for all models alike: gt.layers 4 num_threads 1",
            formatter_class=argparse.ArgumentDefaultsHelpFormatter,
            allow_abbrev=False,
        ).add_argument
        for name, purpose in _PURPOSES.items()
    }
    count, graphs = _positive(int), "cora, actor, pubmed, arxiv or hubs-<nodes>"
    add["epoch"](
        "--data", nargs="+", default=["cora", "actor", "pubmed", "zinc"], help=f"zinc, {graphs}"
    )
    add["epoch"]("--batches", type=count, default=8, help="of zinc, timed and scaled to an epoch")
    add["scale"]("--nodes", nargs="+", type=count, default=[2_000, 20_000, 200_000], help="sizes")
    add["scale"](
        "--pairwise-nodes", type=count, default=20_000, help="the largest size for GPS and GRIT"
    )
    add["recall"]("--data", nargs="+", default=["pubmed", "actor", "arxiv"], help=graphs)
    add["recall"](
        "--epochs",
        type=count,
        help=f"of training; if not set, {recall.EPOCHS}, or {recall.LARGE_EPOCHS} from "
        f"{recall.LARGE_NODES:,} nodes on",
    )
    for name in "epoch", "scale":
        add[name]("--models", nargs="+", choices=MODELS, default=list(MODELS), help="to compare")
        add[name](
            "--seconds",
            type=_positive(float),
            default=3.0,
            help="to time each model for on each data set; a slow one still gets three epochs",
        )
    for name in _PURPOSES:
        default = Path("results", "bench", f"{name}.json")
        beside = "; the plot goes beside it, as .png" if name == "scale" else ""
        add[name]("--out", type=Path, default=default, metavar="FILE", help=f"the record{beside}")
        add[name]("--overwrite", action="store_true", help="replace files that exist")
    return parser


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} must be above 0")
        return kind(text)

    return number


def _without_overrides(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Take out each ``key value``, which a flag with a list of values would swallow."""
    words: list[str] = []
    overrides: list[str] = []
    for word in argv:
        like_a_key = is_key(word) or re.match(r"[A-Za-z_]+\.[A-Za-z_]", word)
        is_override = len(overrides) % 2 or (like_a_key and words[-1:] != ["--out"])
        (overrides if is_override else words).append(word)
    return words, overrides
