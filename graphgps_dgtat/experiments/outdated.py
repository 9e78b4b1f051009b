"""Records that no longer fit: stale ones, whose code has changed, and orphans of a config."""

import logging
from collections.abc import Sequence

import yaml
from yacs.config import CfgNode

from graphgps_dgtat.config.values import show
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.experiments.definition import Cell, Experiment
from graphgps_dgtat.experiments.settings import departures, resolve
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.results.code import Code, code_of, is_current
from graphgps_dgtat.results.provenance import anonymous
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import dump_config
from graphgps_dgtat.training import loop

log = logging.getLogger(__name__)

#: Records state the versions of these.
_LIBRARIES = ("torch", "torch_geometric")
#: What the runs of one cell do not share with its settings.
_PER_RUN = {"seed", "dataset.split_index", "train.auto_resume"}


def code_behind(cfg: CfgNode, dataset: Dataset) -> Code:
    """The code of the model's layers, of its encodings and of the training loop."""
    parts = [*pipeline.build_model(cfg, dataset).modules(), *model_spec(cfg).encodings(cfg)]
    names = {type(part).__module__ for part in parts} | {loop.__name__}
    return code_of(name for name in names if name.partition(".")[0] not in _LIBRARIES)


def stale(cells: Sequence[Cell], store: Store) -> tuple[list[Cell], list[Cell]]:
    """The cells with a run whose code has changed since; and those where that is not known."""
    changed, unknown = [], []
    for cell in cells:
        codes = [record.get("code") for record in store.records(cell.name).values()]
        if not all(is_current(code) for code in codes if code):
            changed.append(cell)
        elif not all(codes):
            unknown.append(cell)
    return changed, unknown


def warn_of_stale(cells: Sequence[Cell], store: Store) -> None:
    changed, unknown = stale(cells, store)
    cure = "--redo-stale trains them anew."
    if changed:
        labels = "; ".join(cell.label for cell in changed)
        log.warning("Stale, as their code has changed: %s. %s", labels, cure)
    if unknown:
        log.warning("%d cell(s) have runs that do not name their code. %s", len(unknown), cure)


def warn_of_orphans(experiment: Experiment, store: Store) -> None:
    """For each empty place in the table, name the runs that it had under other settings."""
    places = {cell.label: cell.name for cell in experiment.cells}
    earlier = store.note_places(experiment.layout.name, places)
    for cell in experiment.cells:
        for name in [] if store.records(cell.name) else earlier[cell.label]:
            if records := list(store.records(name).values()):
                log.warning(
                    "%s has no runs with its present settings. %d with %s stay in %s.",
                    *(cell.label, len(records), _changes(records[0], cell)),
                    store.record_folder(name),
                )


def _changes(record: Record, cell: Cell) -> str:
    defaults = schema.defaults()
    as_recorded = anonymous(yaml.safe_load(dump_config(resolve(cell.settings))))
    then, now = departures(record["config"]), departures(as_recorded)
    changes = []
    for name in sorted((then.keys() | now.keys()) - _PER_RUN):
        old, new = (show(values.get(name, defaults.get(name))) for values in (then, now))
        if old != new:
            changes.append(f"{name} {old} (now {new})")
    return ", ".join(changes) or "another search, release or measure"
