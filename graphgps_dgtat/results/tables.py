"""Tables as Markdown, CSV and LaTeX, in each of which users' text stays text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from tabulate import tabulate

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
    "−": "$-$",
    **{sign: rf"$\{name}$" for sign, name in {"≤": "le", "≥": "ge", "≈": "approx"}.items()},
    **{
        letter: rf"$\{unicodedata.name(letter).split()[-1].lower()}$"
        for letter in "αβγδεζηθικμνξπρστυφχψω"
    },
    "λ": r"$\lambda$",
}
#: Shrinks a table that is too wide, or too high, for its page. Without graphicx it does nothing.
#: A tabular's height is its upper half.
_FIT = r"""{\providecommand{\resizebox}[3]{#3}\setlength{\tabcolsep}{4pt}\noindent
\resizebox{!}{\ifdim\height>.34\textheight .34\textheight\else\height\fi}{%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"""
#: How a formula starts. A plain negative number is none.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


class Bold(str):
    """A cell that Markdown and LaTeX set in bold."""


class Typeset(str):
    """A name whose author has also written it in LaTeX."""

    latex: str

    @classmethod
    def of(cls, text: str, latex: str) -> "Typeset":
        typeset = cls(text)
        typeset.latex = latex
        return typeset


def joined(*parts: str) -> Typeset:
    """One text, in whose LaTeX each part is escaped unless it is typeset."""
    return Typeset.of(_text("".join(parts)), "".join(map(_latex_text, parts)))


def of_rows(rows: Iterable[Mapping[str, str | float | None]]) -> Table:
    """Rows that name their fields, any of which they may lack."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return [columns, *([row.get(column) for column in columns] for row in rows)]


def as_markdown(table: Table, left: int) -> str:
    """A pipe table that also reads well as plain text; the first ``left`` columns are names."""
    header, *rows = ([_marked(cell, markdown_text, "**{}**") for cell in row] for row in table)
    sides = ["left" if at < left else "right" for at in range(len(header))]
    return tabulate(rows, header, "pipe", disable_numparse=True, colalign=sides) + "\n"


def as_latex(table: Table, left: int, note: str = "", across: int = 0) -> str:
    """A ``tabular`` for booktabs, above any ``note``; the first ``left`` columns are names.

    With more than ``across`` other columns, they go into blocks below each other.
    """
    bold, width = r"{{\bfseries\boldmath {}}}", len(table[0]) - left
    blocks = math.ceil(width / across) if across else 1
    across = math.ceil(width / blocks)
    lines = [_FIT, r"\begin{tabular}{" + "l" * left + "r" * across + "}"]
    for start in range(left, left + blocks * across, across):
        parts = ([*row[:left], *row[start:], *[""] * across][: left + across] for row in table)
        header, *rows = (
            " & ".join(_marked(cell, _latex_text, bold) for cell in row) + r" \\" for row in parts
        )
        lines += [r"\toprule" if start == left else r"\midrule", header, r"\midrule", *rows]
    lines += [r"\bottomrule", r"\end{tabular}}}}"]
    lines += [
        rf"\par\smallskip{{\footnotesize\raggedright {_latex_text(_text(note))}\par}}"
    ] * bool(note)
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
    text = escape(cell if isinstance(cell, Typeset) else _text(cell))
    return bold.format(text) if isinstance(cell, Bold) else text


def _latex_text(text: str) -> str:
    return text.latex if isinstance(text, Typeset) else text.translate(str.maketrans(_LATEX))


def markdown_text(text: str) -> str:
    """``text`` escaped. An underscore inside a word means nothing, and is left readable."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
