"""Tables as Markdown, CSV and LaTeX, in each of which users' text stays text."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from graphgps_dgtat.results.aggregate import spread
from graphgps_dgtat.results.summary import Summary

#: A header, then rows of the same length.
Table = Sequence[Sequence[str | float | None]]

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[*"},  # would be arguments of "\\"
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}
#: How a formula starts. A plain negative number is none.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")
#: The columns of a comparison that hold names; the rest hold figures.
NAME_COLUMNS = 4


class Bold(str):
    """A cell that Markdown and LaTeX set in bold."""


def comparison(summaries: Sequence[Summary]) -> Table:
    """One row for each experiment, rounded for reading."""
    header = ["name", "model", "data", "metric", "validation", "test", "runs", "parameters"]
    rows = [
        [
            *(s.name, s.model, s.dataset, s.label, s.shown("val"), s.shown("test"), str(s.runs)),
            *(f"{s.parameters:,}", f"{s.seconds_per_epoch:.3f}", f"{s.seconds:.1f}"),
        ]
        for s in summaries
    ]
    return [[*header, "s/epoch", "s/run"], *rows]


def raw_comparison(summaries: Sequence[Summary]) -> Table:
    """The same for further work: one number to a cell, and scores as fractions."""
    header = ["name", "model", "data", "metric", "val", "val_std", "test", "test_std", "runs"]
    rows = []
    for s in summaries:
        figures = [*spread(s.scores.get("val", [])), *spread(s.scores.get("test", []))]
        figures += [s.runs, s.parameters, s.seconds_per_epoch, s.seconds]
        rows.append([s.name, s.model, s.dataset, s.metric, *(v and round(v, 10) for v in figures)])
    return [[*header, "parameters", "seconds_per_epoch", "seconds"], *rows]


def as_markdown(table: Table, left: int = NAME_COLUMNS) -> str:
    """A pipe table that also reads well as plain text; the first ``left`` columns are names."""
    cells = [[_marked(cell, markdown_text, "**{}**") for cell in row] for row in table]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * (width - 1) + "-:"[i >= left] for i, width in enumerate(widths)])
    lines = [
        " | ".join(
            cell.ljust(widths[i]) if i < left else cell.rjust(widths[i])
            for i, cell in enumerate(row)
        )
        for row in cells
    ]
    return "".join(f"| {line} |\n" for line in lines)


def as_latex(table: Table, left: int = NAME_COLUMNS, note: str = "") -> str:
    """A ``tabular`` for booktabs, above any ``note``; the first ``left`` columns are names."""
    bold = r"{{\bfseries\boldmath {}}}"
    header, *rows = (
        " & ".join(_marked(cell, _latex_text, bold) for cell in row) + r" \\" for row in table
    )
    begin = r"\begin{tabular}{" + "l" * left + "r" * (len(table[0]) - left) + "}"
    lines = [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    lines += [rf"\par\smallskip{{\footnotesize {_latex_text(_text(note))}\par}}"] * bool(note)
    return "\n".join(lines) + "\n"


def as_csv(table: Table) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in table
    )
    return out.getvalue()


def _text(cell: str | float | None) -> str:
    return "" if cell is None else " ".join(str(cell).split())


def _marked(cell: str | float | None, escape: Callable[[str], str], bold: str) -> str:
    text = escape(_text(cell))
    return bold.format(text) if isinstance(cell, Bold) else text


def _latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def markdown_text(text: str) -> str:
    """``text`` escaped. An underscore inside a word means nothing, and is left readable."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
