"""BREC's verdict on a pair of graphs, and its table by category."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphgps_dgtat.results import tables

#: BREC's bound for Hotelling's T² with 16 outputs and 32 relabellings, at the 5% level.
THRESHOLD = 72.34


class Category(NamedTuple):
    file: str
    label: str
    pairs: int


CATEGORIES = (
    Category("basic", "basic", 60),
    Category("regular", "regular", 50),
    Category("str", "strongly regular", 50),
    Category("extension", "extension", 100),
    Category("cfi", "CFI", 100),
    Category("4vtx", "4-vertex condition", 20),
    Category("dr", "distance regular", 20),
)


class Comparison(NamedTuple):
    """T² between the two graphs of a pair, and between two relabellings of one of them."""

    between: float
    within: float
    epochs: int

    @property
    def reliable(self) -> bool:
        return self.within < THRESHOLD

    @property
    def separated(self) -> bool:
        """An unreliable pair never counts."""
        return self.reliable and self.between > THRESHOLD


#: By row, and by the category's file: its first pairs, as far as they have been run.
Comparisons = Mapping[str, Mapping[str, Sequence[Comparison]]]


def brec_files(comparisons: Comparisons, notes: Sequence[str]) -> dict[str, str]:
    """The text of each file, by its name."""
    table = [["category", *comparisons]]
    for category in CATEGORIES:
        found = [done[category.file] for done in comparisons.values()]
        table.append([category.label, *(_shown(some, category.pairs) for some in found)])
    whole = [[pair for some in done.values() for pair in some] for done in comparisons.values()]
    table.append(["all", *(_shown(some, sum(c.pairs for c in CATEGORIES)) for some in whole)])
    table.append(["unreliable", *(str(sum(not p.reliable for p in some)) for some in whole)])
    raw: list[list] = [["model", "category", "pair", *Comparison._fields, "separated"]]
    for row, done in comparisons.items():
        for file, some in done.items():
            raw += [[row, file, n, *pair, int(pair.separated)] for n, pair in enumerate(some)]
    texts = "".join(f"{tables.markdown_text(note)}\n\n" for note in notes)
    return {
        "brec.md": f"## BREC\n\n{texts}{tables.as_markdown(table, 1)}",
        "brec.tex": tables.as_latex(table, 1, " ".join(notes)),
        "brec.csv": tables.as_csv(raw),
    }


def _shown(some: Sequence[Comparison], pairs: int) -> str:
    if not some:
        return "not run"
    rest = f"; {pairs - len(some)} not run" * (len(some) < pairs)
    return f"{sum(pair.separated for pair in some)} of {len(some)}{rest}"
