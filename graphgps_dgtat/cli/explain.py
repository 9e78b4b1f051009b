"""``dgtat explain``: where a saved run's attention goes, as a page and as data."""

import logging
import re
import zlib
from argparse import Namespace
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


def run(args: Namespace) -> None:
    saved = open_for_prediction(args.run, args.data, args.overrides, unfinished=args.unfinished)
    page = args.out or _default_page(saved.folder, args)
    check_free(page, args.overwrite, ".html")
    summary, sources = page.with_suffix(".json"), page.with_suffix(".csv")
    for path in (summary, sources):
        check_free(path, args.overwrite)

    explanation = explain(saved, args.node, args.graph)
    write_text(page, as_html(explanation))
    write_json(summary, explanation)
    write_text(sources, as_csv(source_table(explanation)))
    for layer in explanation.layers:
        shares = ", ".join(f"{kind} {percent(share)}" for kind, share in layer.shares.items())
        log.info("Layer %d, whole graph: %s", layer.number, shares)
    log.info("Explained node %r in %s, with its data in .json and .csv", explanation.node, page)


def _default_page(folder: Path, args: Namespace) -> Path:
    """Another question gets another file. Ids may hold anything, so only their letters are used."""
    asked = args.data and Path(args.data).resolve().stem, args.graph, args.node
    words = re.findall(r"\w+", " ".join(filter(None, asked)))
    name = "-".join(["explanation", *words])[:60]
    with suppress(InputError):  # the name may be taken by other ids with the same letters
        earlier = read_versioned(folder / f"{name}.json")
        if any(vars(args)[key] not in (None, earlier.get(key)) for key in ("graph", "node")):
            name += f"-{zlib.crc32(repr(asked).encode()):08x}"
    return folder / f"{name}.html"
