"""Which recorded runs belong to each cell of an experiment, judged by their whole configs."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

from graphgps_dgtat import migrations
from graphgps_dgtat.config.values import show
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.definition import Cell, Experiment
from graphgps_dgtat.experiments.settings import digest, resolve
from graphgps_dgtat.files import write_text
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.graphgym.loaders import datasets, own_data, splitting
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.layout import Layout
from graphgps_dgtat.results.records import Record, read_versioned
from graphgps_dgtat.results.runs import OTHER_SCORES, Runs
from graphgps_dgtat.results.store import Config, Store
from graphgps_dgtat.runner.building import model_and_unread_keys
from graphgps_dgtat.runner.config import recipes
from graphgps_dgtat.runner.memory import check_memory

log = logging.getLogger(__name__)

#: Keys that are always looked at, but that take effect only if another is on.
_SWITCHES = {
    "dgtat.stack.unlabelled_steps": "dgtat.stack.labels",
    "dgtat.graphormer.paths": "dataset.edge_encoder",
}


def linked(experiment: Experiment, store: Store) -> Experiment:
    """With each cell named after the recorded one that asked for the same runs, if there is one.

    A cell keeps the runs in its own row and column as long as no key that it reads has changed. It
    takes those of any other row, column or experiment only if the whole config is equal.
    """
    _migrate(experiment, store)
    listed, newest_first = store.cells(experiment.layout.name), [*store.configs().items()][::-1]
    defaults = schema.defaults()

    def name(cell: Cell) -> str:
        own = [(name, config) for name, config in newest_first if name in listed[cell.at]]
        own.sort(key=lambda item: not store.records(item[0]))
        for name, config in own:
            if not _changes(config, cell):
                return name
        equal = (
            name for name, config in newest_first if not any(_differing(config, cell, defaults))
        )
        return next(equal, cell.name)

    return replace(experiment, cells=[replace(cell, name=name(cell)) for cell in experiment.cells])


def renewed(experiment: Experiment, cells: Sequence[Cell], store: Store) -> Experiment:
    """With a fresh name for each of ``cells`` that has a run which other code may have made."""
    now, names = provenance.source(), {}

    def is_current(record: Record) -> bool:
        return record.get("commit") == now["commit"] and record.get("modified") is False

    for cell in cells:
        records = store.records(cell.name).values()
        if records and (now["modified"] or not all(map(is_current, records))):
            names[cell.name] = f"{cell.name.rpartition('-')[0]}-{digest([cell.name, now])}"
            log.info("%s is trained anew. The table of runs keeps those that it had.", cell.label)
    cells = [replace(cell, name=names.get(cell.name, cell.name)) for cell in experiment.cells]
    return replace(experiment, cells=cells)


def filled(experiment: Experiment, store: Store) -> Layout:
    """The table with its runs. A cell that has none shows its nearest ones, and what differs."""
    layout, slots = experiment.layout, {}
    listed, scores = store.cells(layout.name), {row.label: row.scores for row in layout.rows}
    for cell in experiment.cells:
        shown = cell.name
        changes: list[str] = []
        if not store.records(cell.name):
            others = {
                name: _changes(config, cell) or ["other code"]
                for name, config in reversed(store.configs().items())
                if name in listed[cell.at] and store.records(name)
                if config.get("cell.smoothness") or not cell.term("smoothness")
            }
            shown, changes = min(others.items(), key=lambda i: len(i[1]), default=(shown, []))
        records, runs = list(store.records(shown).values()), None
        if records:
            runs = Runs(records, layout.measure).judged_by(layout.metrics.get(cell.at[1]))
            runs = runs.scored_by(*OTHER_SCORES[other]) if (other := scores[cell.at[0]]) else runs
        slots[cell.at] = replace(
            layout.slots[cell.at],
            cell=shown,
            runs=runs,
            problems=list(store.problems(cell.name).values()),
            changes=changes,
        )
    return replace(layout, slots=slots)


def _migrate(experiment: Experiment, store: Store) -> None:
    """Copy into the table what the store holds for the experiment in any other form."""

    @cache
    def folder(name: str) -> dict[str, Any]:
        return {
            path.name: read_versioned(path) if path.suffix == ".json" else path.read_text("utf-8")
            for path in (store.root / name).glob("[!.]*")
        }

    listed, defaults = store.cells(experiment.layout.name), schema.defaults()
    for cell in experiment.cells:
        for found in migrations.stored_cells(folder, vars(cell), cell.stated, defaults):
            if found.name not in listed[cell.at]:
                for suffix, text in found.search.items():
                    write_text(store.winner(found.name).with_suffix(suffix), text)
                store.add(replace(cell, name=found.name, config=found.config), found.runs)


def _differing(then: Config, cell: Cell, defaults: Config) -> Iterator[str]:
    """A key that the record lacks had its default, and one that is no longer known is ignored."""
    now = cell.config
    gone = (key for key in then if key not in now and (key in defaults or key.startswith("cell.")))
    for key in chain(now, gone):
        if then.get(key, defaults.get(key)) != now.get(key, defaults.get(key)):
            yield key


def _changes(then: Config, cell: Cell) -> list[str]:
    """The settings that differ, and that the cell's data, model or training reads."""
    defaults = schema.defaults()
    keys = set(_differing(then, cell, defaults))
    if cell.config["dataset.format"] not in own_data.FORMATS:
        keys -= own_data.KEYS.keys()
        if not cell.config["dgtat.predict.similar_rows"]:
            keys.discard("dgtat.predict.calibrate")
    configs = [cell.config, *cell.config["dgtat.train.alternatives"]]
    keys -= {key for key, on in _SWITCHES.items() if not any(config.get(on) for config in configs)}
    if keys & {*schema.MODEL_KEYS}:
        keys -= _unread(cell)
    return [
        f"{key} {show(then.get(key, defaults.get(key)))} "
        f"(now {show(cell.config.get(key, defaults.get(key)))})"
        for key in sorted(keys)
    ]


def _unread(cell: Cell) -> set[str]:
    """The keys of a model that no recipe of the cell reads."""
    cfg = resolve(cell.settings)
    try:
        dataset = datasets.synthetic(cfg) or datasets.load_dataset(cfg)
        dataset = dataset.fitted(splitting.choose_split(cfg, dataset, cfg.seed, 0))
        for recipe in recipes(cfg):
            check_memory(recipe, dataset)
        return set.intersection(
            *(model_and_unread_keys(recipe, dataset)[1] for recipe in recipes(cfg))
        )
    except InputError:  # if the model cannot be built, every key counts
        return set()
