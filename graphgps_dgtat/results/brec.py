"""BREC's verdict on a pair of graphs, and its table by category."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from graphgps_dgtat.results import tables
from graphgps_dgtat.results.layout import Layout
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.report import changes_table
from graphgps_dgtat.results.runs import code_of

#: BREC's bound for Hotelling's T² with 16 outputs and 32 relabellings, at the 5% level.
THRESHOLD = 72.34
#: The name of each category's file, and its number of pairs.
CATEGORIES = {
    "basic": ("basic", 60),
    "regular": ("regular", 50),
    "strongly regular": ("str", 50),
    "extension": ("extension", 100),
    "CFI": ("cfi", 100),
    "4-vertex condition": ("4vtx", 20),
    "distance regular": ("dr", 20),
}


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


def comparisons(records: Iterable[Record]) -> list[Comparison]:
    return [Comparison(*(record[field] for field in Comparison._fields)) for record in records]


def brec_files(layout: Layout) -> dict[str, str]:
    """The text of each file, by its name."""
    records = {at: slot.runs.records if slot.runs else [] for at, slot in layout.slots.items()}
    rows = {name: {"category": name} for name in (*CATEGORIES, "all", "unreliable")}
    raw: list[list] = []
    for model in (row.label for row in layout.rows):
        every = []
        for category, (file, size) in CATEGORIES.items():
            every += (pairs := comparisons(records[model, category]))
            mark = " †" * bool(layout.slots[model, category].changes)
            rows[category][model] = _shown(pairs, size) + mark
            raw += [[model, file, n, *pair, int(pair.separated)] for n, pair in enumerate(pairs)]
        rows["all"][model] = _shown(every, sum(size for _, size in CATEGORIES.values()))
        rows["unreliable"][model] = str(sum(not pair.reliable for pair in every))
    code = code_of(record for some in records.values() for record in some)
    notes = [*layout.notes, *[f"Code: {code}."] * bool(code)]
    notes += [f"† {cells} ran with {keys}." for cells, keys in changes_table(layout)[1:]]
    table, texts = tables.of_rows(rows.values()), map(tables.markdown_text, notes)
    header = ["model", "category", "pair", *Comparison._fields, "separated"]
    return {
        "brec.md": "\n\n".join([f"## {layout.title}", *texts, tables.as_markdown(table, 1)]),
        "brec.tex": tables.as_latex(table, 1, " ".join(notes)),
        "brec.csv": tables.as_csv([header, *raw]),
    }


def _shown(some: Sequence[Comparison], pairs: int) -> str:
    if not some:
        return "not run"
    rest = f"; {pairs - len(some)} not run" * (len(some) < pairs)
    return f"{sum(pair.separated for pair in some)} of {len(some)}{rest}"
