"""From an experiment's file to the cells of its table."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graphgps_dgtat.config.values import show, suggest
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.sections import Section
from graphgps_dgtat.experiments.settings import Settings, digest, name_of, of_file, resolve, whole
from graphgps_dgtat.experiments.space import Search, read_search
from graphgps_dgtat.results.brec import BREC, CATEGORIES
from graphgps_dgtat.results.layout import Layout, Row, Slot, Sweep
from graphgps_dgtat.results.provenance import anonymous
from graphgps_dgtat.results.runs import OTHER_SCORES, SECONDS, SMOOTHNESS
from graphgps_dgtat.results.store import Entry
from graphgps_dgtat.runner.identity import LOCAL
from graphgps_dgtat.training.metrics import METRICS

_QUICK: Settings = {
    "optim.max_epoch": 3,
    "optim.num_warmup_epochs": 0,
    "dgtat.subset": 200,
    "dataset.split_mode": "random",
    "dataset.split": [0.6, 0.2, 0.2],
    "dataset.split_index": 0,
}
_QUICK_RUNS = 2
#: What a file can ask for in place of the test score, and what records call it.
_MEASURES = {SMOOTHNESS: SMOOTHNESS, SECONDS: SECONDS, "validation": "val", BREC: BREC}
_SEARCH_KEYS = ("search", "trials", "trial_runs")


@dataclass(frozen=True)
class Cell(Entry):
    """What is trained for one row and column of a table. Equal cells share their name and runs."""

    #: The row's name in the experiment's file. A sweep makes several rows of that.
    series: str
    #: What the config file and the experiment state; ``config`` is the whole of it.
    settings: Settings
    #: Those settings as checked values, with their paths in full.
    stated: Settings
    file: Path | None
    #: If there is one, its winner is trained in place of ``settings``.
    search: Search | None

    def term(self, name: str) -> Any:
        """What decides its runs beside the settings: ``release``, ``smoothness``, ``category``."""
        return self.config.get(f"cell.{name}", "")

    @property
    def label(self) -> str:
        return " on ".join(self.at)


@dataclass(frozen=True)
class Experiment:
    layout: Layout
    cells: list[Cell]

    def select(self, rows: list[str], columns: list[str]) -> list[Cell]:
        """The distinct cells in these rows and columns; an empty list means all."""
        rows = _chosen("row", rows, [row.series for row in self.layout.rows])
        columns = _chosen("column", columns, self.layout.columns)
        cells = (cell for cell in self.cells if cell.series in rows and cell.at[1] in columns)
        return list({cell.name: cell for cell in cells}.values())


def _chosen(kind: str, wanted: list[str], known: list[str]) -> list[str]:
    """The rows or columns that were asked for, which must exist; or all, if none was."""
    for name in wanted:
        if name not in known:
            raise InputError(f"There is no {kind} {name}: use {shlex.join(dict.fromkeys(known))}.")
    return wanted or known


def read_experiment(name: str, overrides: Settings, *, quick: bool = False) -> Experiment:
    """The shipped experiment, or the file, ``name``, with the config of every cell checked.

    Later settings win: the config, the file's, the column's, the row's, the cell's, the sweep's,
    those of ``quick``, and ``overrides``.
    """
    file = Section.of_file(name, "experiments")
    file.allow(
        *("title", "note", "runs", "measure", "metric", "attention", "curves"),
        *("set", "quick", "sweep", "columns", "rows"),
    )
    file.require("title", "runs", "columns", "rows")
    measure = file.choice("measure", _MEASURES)
    columns = dict(file.sections("columns"))
    if measure == BREC:
        file.section("columns").allow(*CATEGORIES)
    for column in columns.values():
        column.allow("data", "release", "set", "mark", "metric", *_SEARCH_KEYS)
    sweep, common, brief = _sweep(file, columns), file.settings("set"), file.settings("quick")
    last = (_QUICK | brief if quick else {}) | overrides
    changed = {key: show(value) for key, value in overrides.items() if key not in LOCAL}
    tail = ["--quick"] * quick + [word for pair in changed.items() for word in pair]

    stem, rows, cells, slots, budgets = Path(name).stem, [], [], {}, {}
    for series, section in file.sections("rows"):
        for row in _rows(series, section, file, sweep):
            rows.append(row)
            swept = {sweep.key: row.x} if sweep else {}
            for label, column in columns.items():
                own = section.section("in").section(label)
                own.allow("config", "set")
                config = own.value("config", section.value("config", ""))
                if not config and {"paper", "in"} & section.members.keys():
                    continue
                path = Path(config.replace("{data}", column.value("data", ""))) if config else None
                changes = common | column.settings("set") | section.settings("set")
                changes |= own.settings("set") | swept | last
                terms = {"release": column.value("release", ""), SMOOTHNESS: measure == SMOOTHNESS}
                terms["category"] = measure == BREC and CATEGORIES[label][0]
                try:
                    search = _search(_searching(section, column), path, changes, quick)
                    settings = search.settings if search else of_file(path) | changes
                    cell, whole_config, stated = _identity(settings, terms, search)
                except InputError as error:
                    raise InputError(f"{section.place}, column {label}: {error}") from None
                at = row.label, label
                cells.append(
                    Cell(stem, at, cell, whole_config, series, settings, stated, path, search)
                )
                if search:
                    by_row = "search" in section.members
                    budgets[by_row, series if by_row else label] = search
                where = ["--row", series, "--column", label]
                where += ["--data-dir", "FOLDER"] * bool(terms["release"])
                command = shlex.join(["dgtat", "reproduce", name, *where, *tail])
                slots[at] = Slot(cell, command)

    notes = [file.value("note", ""), *(_budget(*key, search) for key, search in budgets.items())]
    if changed:
        notes.append(f"Changed in every cell: {', '.join(map(' '.join, changed.items()))}.")
    layout = Layout(
        name=stem,
        title=file.value("title", ""),
        notes=[note for note in notes if note],
        settings=_stated(file),
        runs=_QUICK_RUNS if quick else file.value("runs", 1, minimum=1),
        quick=quick,
        measure=_MEASURES.get(measure, "test"),
        metrics=_metrics(file),
        columns=list(columns),
        rows=rows,
        slots=slots,
        sweep=sweep,
        attention=file.value("attention", False),
        curves=file.value("curves", False),
    )
    return Experiment(layout, cells)


def _identity(
    settings: Settings, terms: Settings, search: Search | None
) -> tuple[str, Settings, Settings]:
    """A cell's ``name``, ``config`` and ``stated``. Its ``terms`` become keys ``cell.*``."""
    cfg = resolve(settings)
    if cfg.run_multiple_splits:
        raise InputError("an experiment numbers its runs itself: use dgtat.rotate_splits true.")
    values = whole(cfg)
    config = anonymous(values)
    # Records cut absolute paths short, but two files of one name must still differ.
    paths = {name: value for name, value in values.items() if value != config[name]}
    terms = terms | {"paths": paths and digest(paths), "search": search and _terms_of(search)}
    extra = {f"cell.{name}": value for name, value in terms.items() if value}
    return name_of(cfg, extra), config | extra, {k: values[k] for k in settings if k in values}


def _metrics(file: Section) -> dict[str, str]:
    known = dict.fromkeys(name for names in (["loss"], *METRICS.values()) for name in names)
    usual = file.choice("metric", known)
    metrics = {label: c.choice("metric", known) or usual for label, c in file.sections("columns")}
    if any(metrics.values()) and file.value("curves", False):
        raise InputError(f"{file.place}: curves are those of the deciding metric. Remove metric.")
    return metrics


def _stated(file: Section) -> list[tuple[str, str]]:
    """Each ``set`` of the file, and the cells that it reaches."""
    sections = [("every cell", file)]
    sections += [(f"column {label}", column) for label, column in file.sections("columns")]
    for series, row in file.sections("rows"):
        sections.append((f"row {series}", row))
        sections += [(f"{series} on {label}", own) for label, own in row.sections("in")]
    places = defaultdict(list)
    for where, section in sections:
        if settings := section.settings("set"):
            places[", ".join(f"{key} {show(text)}" for key, text in settings.items())].append(where)
    return [(", ".join(where), text) for text, where in places.items()]


def _sweep(file: Section, columns: dict[str, Section]) -> Sweep | None:
    if "sweep" not in file.members:
        return None
    section = file.section("sweep")
    section.allow("key", "values", "marks")
    section.require("key", "values")
    values = section.value("values", [])
    if not values or not all(value.isdecimal() for value in values):
        raise InputError(f"{section.place}: values must be a list of whole numbers.")
    marks = {label: c.value("mark", 0.0) for label, c in columns.items() if "mark" in c.members}
    points = sorted({*map(int, values)})
    return Sweep(section.value("key", ""), points, section.value("marks", "mark"), marks)


def _rows(series: str, section: Section, file: Section, sweep: Sweep | None) -> list[Row]:
    """The row, or one for each value of the sweep."""
    section.allow("config", "set", *_SEARCH_KEYS, "in", "paper", "against", "latex", "scores")
    columns, known = list(file.section("columns").members), file.section("rows").members
    section.section("in").allow(*columns)
    if (
        not {"paper", "in"} & section.members.keys()
        and "dataset.format" not in file.section("set").members
    ):
        section.require("config")
    figures = section.value("paper", ["-"] * len(columns))
    if len(figures) != len(columns):
        raise InputError(
            f"{section.place}: paper lists {len(figures)} figures for {len(columns)} columns. "
            'Write "-" where there is none.'
        )
    paper = {label: text for label, text in zip(columns, figures, strict=True) if text != "-"}
    against = section.value("against", [])
    for other in against:
        if other not in known:
            hint = suggest(other, known)
            raise InputError(f"{section.place}: against names {other}, which is no row.{hint}")
    latex = section.value("latex", "")
    scores = section.choice("scores", OTHER_SCORES)
    ends = {x: f", {sweep.key} {x}" for x in sweep.values} if sweep else {None: ""}
    return [
        Row(series + end, series, x, paper, [other + end for other in against], latex, scores)
        for x, end in ends.items()
    ]


def _searching(row: Section, column: Section) -> Section:
    """The one that may name a cell's search: a column gives all its rows the same budget."""
    naming = [section for section in (row, column) if section.members.keys() & _SEARCH_KEYS]
    if len(naming) > 1:
        raise InputError("the row and the column both describe a search: remove one of them.")
    return naming[0] if naming else row


def _search(owner: Section, config: Path | None, changes: Settings, quick: bool) -> Search | None:
    if not (space := owner.value("search", "")):
        if stray := {"trials", "trial_runs"} & owner.members.keys():
            raise InputError(f"{min(stray)} is the budget of a search: add search, or remove it.")
        return None
    search = read_search(space, config, changes)
    trials = owner.value("trials", search.trials, minimum=1)
    runs = owner.value("trial_runs", search.runs, minimum=1)
    return replace(search, trials=2 if quick else trials, runs=1 if quick else runs)


def _terms_of(search: Search) -> str:
    space = digest([search.choose, search.start_from_config])
    return f"{search.trials} trials of {search.runs} run(s) over space {space}"


def _budget(by_row: bool, name: str, search: Search) -> str:
    return (
        f"{name}: tuned on validation in each {'column' if by_row else 'row'}, over the space "
        f"{search.space}, with {search.trials} trials of {search.runs} run(s)."
    )
