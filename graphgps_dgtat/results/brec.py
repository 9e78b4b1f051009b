"""BREC's verdict on a pair of graphs, and its table by category."""

from collections.abc import Sequence
from typing import NamedTuple

from graphgps_dgtat.results import tables
from graphgps_dgtat.results.layout import Layout
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.report import changes_table
from graphgps_dgtat.results.runs import code_of

#: The ``measure`` of an experiment whose columns are categories, and whose runs are pairs.
BREC = "brec"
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

    @classmethod
    def of(cls, record: Record) -> "Comparison":
        return cls(*(record[field] for field in cls._fields))

    @property
    def reliable(self) -> bool:
        return self.within < THRESHOLD

    @property
    def separated(self) -> bool:
        """An unreliable pair never counts."""
        return self.reliable and self.between > THRESHOLD


def brec_files(layout: Layout) -> dict[str, str]:
    """The text of each file, by its name."""
    records = {at: slot.runs.records if slot.runs else [] for at, slot in layout.slots.items()}
    rows = {name: {"category": name} for name in (*layout.columns, "all", "unreliable")}
    raw: list[list] = []
    for model in (row.label for row in layout.rows):
        every: list[Comparison] = []
        for category in layout.columns:
            file, size = CATEGORIES[category]
            pairs = {run["run"]: Comparison.of(run) for run in records[model, category]}
            every += pairs.values()
            mark = " †" * bool(layout.slots[model, category].changes)
            rows[category][model] = _shown([*pairs.values()], size) + mark
            raw += [[model, file, n, *pair, int(pair.separated)] for n, pair in pairs.items()]
        rows["all"][model] = _shown(every, sum(CATEGORIES[name][1] for name in layout.columns))
        rows["unreliable"][model] = str(sum(not pair.reliable for pair in every))
    code = code_of(record for some in records.values() for record in some)
    notes = [*layout.notes, *[f"Code: {code}."] * bool(code)]
    notes += [f"Set in {where}: {keys}." for where, keys in layout.settings]
    notes += [f"† {cells} ran with {keys}." for cells, keys in changes_table(layout)[1:]]
    table, texts = tables.of_rows(rows.values()), map(tables.markdown_text, notes)
    header = ["model", "category", "pair", *Comparison._fields, "separated"]
    return {
        f"{layout.name}.md": "\n\n".join(
            [f"## {layout.title}", *texts, tables.as_markdown(table, 1)]
        ),
        f"{layout.name}.tex": tables.as_latex(table, 1, " ".join(notes)),
        f"{layout.name}.csv": tables.as_csv([header, *raw]),
    }


def _shown(some: Sequence[Comparison], pairs: int) -> str:
    if not some:
        return "not run"
    rest = f"; {pairs - len(some)} not run" * (len(some) < pairs)
    return f"{sum(pair.separated for pair in some)} of {len(some)}{rest}"
