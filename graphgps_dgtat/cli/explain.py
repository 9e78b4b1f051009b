"""``dgtat explain``: where a saved run's attention goes, as a page and as data."""

import argparse
import logging
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.explanation.content import source_table, write_json
from graphgps_dgtat.results.explanation.page import as_html, percent
from graphgps_dgtat.results.records import read_versioned
from graphgps_dgtat.results.tables import as_csv
from graphgps_dgtat.runner.explain import explain
from graphgps_dgtat.runner.predict import open_for_prediction

log = logging.getLogger(__name__)


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_intermixed_args(argv)
    run = open_for_prediction(args.run, args.data, args.overrides, unfinished=args.unfinished)
    page = args.out or _default_page(run.folder, args)
    if page.suffix.lower() != ".html":
        raise InputError(f"--out {page} must name a file that ends in .html.")
    summary, sources = page.with_suffix(".json"), page.with_suffix(".csv")
    for path in (page, summary, sources):
        check_free(path, args.overwrite)

    explanation = explain(run, args.node, args.graph)
    write_text(page, as_html(explanation))
    write_json(summary, explanation)
    write_text(sources, as_csv(source_table(explanation)))
    for layer in explanation.layers:
        shares = ", ".join(f"{kind} {percent(share)}" for kind, share in layer.shares.items())
        log.info("Layer %d, whole graph: %s", layer.number, shares)
    log.info("Explained node %r in %s, with its data in .json and .csv", explanation.node, page)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dgtat explain",
        description="Show where a saved model's attention goes, in a graph and at one node: "
        "an HTML page, and beside it a JSON and a CSV file.",
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a results folder, or one seed's folder")
    add("--node", metavar="ID", help="default: a test node of median degree")
    add("--graph", metavar="ID", help="in a collection (default: the first test graph)")
    add("--data", metavar="PATH", help="a new folder or file (default: the training data)")
    add("--out", type=Path, metavar="FILE", help="default: explanation.html, in the seed's folder")
    add("--unfinished", action="store_true", help="accept a run that was stopped, or diverged")
    add("--overwrite", action="store_true", help="replace the files if they exist")
    add("overrides", nargs="*", metavar="key value", help="for the saved config")
    return parser


def _default_page(folder: Path, args: argparse.Namespace) -> Path:
    """Another question gets another file. Ids may hold anything, so only their letters are used."""
    asked = args.data and Path(args.data).resolve().stem, args.graph, args.node
    words = re.findall(r"\w+", " ".join(filter(None, asked)))
    name = "-".join(["explanation", *words])[:60]
    with suppress(InputError):  # the name may be taken by other ids with the same letters
        earlier = read_versioned(folder / f"{name}.json")
        if any(vars(args)[key] not in (None, earlier.get(key)) for key in ("graph", "node")):
            name += f"-{zlib.crc32(repr(asked).encode()):08x}"
    return folder / f"{name}.html"
