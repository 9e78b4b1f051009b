"""``dgtat compare``: experiments side by side, as a table and as a plot."""

import argparse
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from graphgps_dgtat.cli.comparison_plot import draw
from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import atomic_path, write_text
from graphgps_dgtat.results import tables
from graphgps_dgtat.results.records import PLAN, Record, read_records
from graphgps_dgtat.results.summary import Summary, summarize

log = logging.getLogger(__name__)

_FORMATS = {
    "md": lambda summaries: tables.as_markdown(tables.comparison(summaries)),
    "csv": lambda summaries: tables.as_csv(tables.raw_comparison(summaries)),
    "tex": lambda summaries: tables.as_latex(tables.comparison(summaries)),
}
_PLOTS = ("png", "pdf", "svg")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dgtat compare",
        description="Print the mean, deviation, runs, parameters and time of each experiment.",
    )
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="a results folder, or one seed's folder")
    add("--metric", help="the score to show (default: the one that each run was judged by)")
    add("--format", choices=_FORMATS, default="md", help="of the printed table (default: md)")
    add(
        "--out",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="also write a table (.md, .csv, .tex) or a plot (.png, .pdf, .svg); can be repeated",
    )
    add("--overwrite", action="store_true", help="replace files that exist")
    args = parser.parse_intermixed_args(argv)
    for path in args.out:
        if _kind(path) not in (*_FORMATS, *_PLOTS):
            raise InputError(f"--out {path} must end in .{', .'.join([*_FORMATS, *_PLOTS])}.")
        check_free(path, args.overwrite)

    paths = list({path.resolve(): path for path in args.runs}.values())
    groups = {name: read_records(path) for name, path in zip(_names(paths), paths, strict=True)}
    summaries = [summarize(name, records, args.metric) for name, records in groups.items()]
    _warn_of_unequal_data(groups)
    print(_FORMATS[args.format](summaries), end="")
    for path in args.out:
        _write(path, summaries)
        log.info("Wrote %s", path)
    return 0


def _kind(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _write(path: Path, summaries: Sequence[Summary]) -> None:
    if _kind(path) in _FORMATS:
        write_text(path, _FORMATS[_kind(path)](summaries))
    else:
        with atomic_path(path) as scratch:
            draw(summaries).savefig(scratch, dpi=150)


def _names(paths: Sequence[Path]) -> list[str]:
    """For each path, its shortest ending that names its experiment and is unlike the others'."""
    parts = [path.resolve().parts for path in paths]
    names = []
    for path, own in zip(paths, parts, strict=True):
        length = 1 if (path / PLAN).exists() else 2
        while Counter(other[-length:] for other in parts)[own[-length:]] > 1:
            length += 1
        names.append("/".join(own[-length:]))
    return names


def _warn_of_unequal_data(groups: dict[str, list[Record]]) -> None:
    first: dict[str, tuple[str, str]] = {}
    for name, records in groups.items():
        data = records[0]["data"]
        other, fingerprint = first.setdefault(data["name"], (name, data["fingerprint"]))
        if fingerprint != data["fingerprint"]:
            log.warning(
                "%s and %s saw different copies of %s, or prepared it differently.",
                *(other, name, data["name"]),
            )
