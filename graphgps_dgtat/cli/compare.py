"""``dgtat compare``: experiments side by side, as a table and as a plot."""

import logging
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.comparison import listing, paper_table
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.graphgps import is_graphgps_folder, read_graphgps
from graphgps_dgtat.results.paired import differ_in_splits
from graphgps_dgtat.results.records import PLAN, read_records
from graphgps_dgtat.results.runs import Runs

log = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    for path in args.out:
        check_free(path, args.overwrite, ".md", ".csv", ".tex", ".png", ".pdf", ".svg")
    groups, rows = _read(args.runs, args.metric)
    _warn_of_unequal_data(groups)
    named = [replace(runs, name=rows.get(runs.name, runs.name)) for runs in groups]
    if args.paper or args.against:
        files = paper_table(groups, rows, args.against).files()
    else:
        files = listing(named)
    gains = files.get("comparison-gains.tex", "")
    beside = {
        p: p.with_stem(f"{p.stem}-gains") for p in args.out if gains and p.suffix.lower() == ".tex"
    }
    for path in beside.values():
        check_free(path, args.overwrite)
    print(files[f"comparison.{args.format}"] + gains * (args.format == "tex"), end="")
    for path in args.out:
        if text := files.get(f"comparison{path.suffix.lower()}"):
            write_text(path, text)
        else:
            from graphgps_dgtat.results import plots  # matplotlib takes a while to import

            plots.save(plots.comparison(named), path)
        log.info("Wrote %s", path)
    for path in beside.values():
        write_text(path, gains)
        log.info("Wrote %s", path)


def _read(words: Sequence[str], metric: str | None) -> tuple[list[Runs], dict[str, str]]:
    """Each distinct folder's runs; and by its name, the row that a word ``ROW=folder`` gave it."""
    given = {}
    for word in words:
        row, path = word.split("=", 1) if "=" in word and not Path(word).exists() else ("", word)
        given[Path(path).expanduser().resolve()] = row, Path(path).expanduser()
    groups = []
    rows: dict[str, str] = {}
    for name, (row, folder) in zip(_names(list(given)), given.values(), strict=True):
        records = read_graphgps(folder) if is_graphgps_folder(folder) else read_records(folder)
        if metric and metric not in (scores := records[0]["scores"]["val"]):
            known = ", ".join(key for key in scores if key not in ("epoch", "lr"))
            raise InputError(f"{name} has no score '{metric}'. It has {known}.")
        groups.append(Runs(records, name=name).judged_by(metric))
        rows |= {name: row} if row else {}
    return groups, rows


def _names(paths: Sequence[Path]) -> list[str]:
    """For each path, its shortest ending that names its experiment and is unlike the others'."""
    parts = [path.resolve().parts for path in paths]
    names = []
    for path, own in zip(paths, parts, strict=True):
        length = 1 if (path / PLAN).exists() or is_graphgps_folder(path) else 2
        while Counter(other[-length:] for other in parts)[own[-length:]] > 1:
            length += 1
        names.append("/".join(own[-length:]))
    return names


def _warn_of_unequal_data(groups: Sequence[Runs]) -> None:
    by_data = defaultdict(list)
    for runs in groups:
        by_data[runs.data.casefold()].append(runs)
    for first, *others in by_data.values():
        for runs in others:
            names = first.name, runs.name, first.data
            copies = {side.records[0]["data"]["fingerprint"] for side in (first, runs)}
            if None in copies and len(copies) > 1:
                log.warning(
                    "%s and %s may differ in their splits of %s, which GraphGPS does not record. "
                    "Their runs are not paired.",
                    *names,
                )
                continue
            if len(copies) > 1:
                log.warning(
                    "%s and %s saw different copies of %s, or prepared it differently.", *names
                )
            if differ_in_splits([first, runs]):
                log.warning("%s and %s ran on different splits of %s.", *names)
