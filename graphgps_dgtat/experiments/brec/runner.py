"""The models that BREC compares, and their run over its pairs: resumable, and shared by locks."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch_geometric.data import Data
from torch_geometric.transforms import Compose
from yacs.config import CfgNode

from graphgps_dgtat.config.values import show
from graphgps_dgtat.data.benchmarks.brec import read_pairs
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.experiments.brec import protocol
from graphgps_dgtat.experiments.outdated import code_behind
from graphgps_dgtat.experiments.settings import Settings, departures, name_of, resolve
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.brec import CATEGORIES, Category, Comparison, brec_files
from graphgps_dgtat.results.code import is_current
from graphgps_dgtat.results.records import read_versioned, write_versioned
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.identity import LOCAL
from graphgps_dgtat.training.seeding import seed_everything

log = logging.getLogger(__name__)

#: A config must name data. This is never loaded: the pairs take its place.
_STAND_IN: Settings = {"dataset.format": "Generated", "dataset.name": "cube-or-wagner"}
_SHARED: Settings = _STAND_IN | {
    "dataset.task": "graph",
    "gt.layers": 2,
    "gt.dim_hidden": 32,
    "gt.n_heads": 4,
    # BREC's own.
    "optim.base_lr": 1e-4,
    "optim.weight_decay": 1e-4,
    "optim.max_epoch": 20,
}
_DGTAT: Settings = {
    "model.type": "dgtat",
    "dgtat.eigenvectors": 0,
    "dgtat.walk_length": 17,
    "dgtat.walk_roots": True,
    # So that no choice among equals depends on the order of the nodes.
    "dgtat.ties": "together",
    "dgtat.rare_first": True,
    "dgtat.max_near": 64,
    "dgtat.block.norm": "batch",
}
#: All see return probabilities of up to 16 steps, and none has eigenvectors, whose signs and bases
#: depend on the order of the nodes.
ROWS: dict[str, Settings] = {
    "GraphGPS": {
        "model.type": "GPSModel",
        "gt.layer_type": "GIN+Transformer",
        "dataset.node_encoder": True,
        "dataset.node_encoder_name": "LinearNode+RWSE",
        "posenc_RWSE.enable": True,
        "posenc_RWSE.kernel.times_func": "range(1,17)",
        "posenc_RWSE.model": "Linear",
        "posenc_RWSE.dim_pe": 16,
        "posenc_RWSE.raw_norm_type": "BatchNorm",
    },
    "coupled SE+PE": _DGTAT | {"dgtat.coupling": "se_pe"},
    "DGTAT": _DGTAT,
}


@dataclass(frozen=True)
class Model:
    """A row of the table, and its records: one file for each category."""

    label: str
    cfg: CfgNode
    store: Store

    @cached_property
    def cell(self) -> str:
        return "-".join(name_of(self.cfg, "brec").split("-")[-2:])  # without the data

    def record(self, category: Category) -> Path:
        return self.store.record_folder(self.cell) / f"{category.file}.json"

    def done(self, category: Category) -> list[Comparison]:
        path = self.record(category)
        return [Comparison(*row) for row in read_versioned(path)["pairs"]] if path.exists() else []

    def is_stale(self) -> bool:
        paths = [path for path in map(self.record, CATEGORIES) if path.exists()]
        return not all(is_current(read_versioned(path)["code"]) for path in paths)


def models(overrides: Settings, root: Path) -> list[Model]:
    """The rows, with their records under ``root``."""
    return [
        Model(label, resolve(_SHARED | settings | overrides), Store(root / "brec"))
        for label, settings in ROWS.items()
    ]


def work(
    rows: Sequence[Model], categories: Sequence[Category], most: int | None, deadline: float
) -> None:
    """Run each category that no other process has taken: all its pairs, or the first ``most``."""
    for category in categories:
        for model in rows:
            locks = model.store.work_folder(model.cell)
            locks.mkdir(parents=True, exist_ok=True)
            try:
                held = FileLock(locks / f".{category.file}.lock").acquire(0)
            except Timeout:
                continue
            with held:
                _run(model, category, min(most or category.pairs, category.pairs), deadline)


def files(rows: Sequence[Model], overrides: Settings) -> dict[str, str]:
    """The table's files, from the records alone."""
    notes = [
        "Pairs that a model separates, by BREC's reliable paired comparison: a fresh model is "
        "trained on each pair, and tested over 32 relabellings. A pair is unreliable, and does not "
        "count, if the test also separates one of its graphs from itself."
    ]
    if stated := [f"{key} {show(value)}" for key, value in overrides.items() if key not in LOCAL]:
        notes.append(f"Changed for every model: {', '.join(stated)}.")
    return brec_files({m.label: {c.file: m.done(c) for c in CATEGORIES} for m in rows}, notes)


def _run(model: Model, category: Category, count: int, deadline: float) -> None:
    cfg, done, path = model.cfg, model.done(category), model.record(category)
    if len(done) >= count:
        return
    pairs = read_pairs(data_root(cfg.dataset.dir), category.file, category.pairs)
    pipeline.activate(cfg)
    record = read_versioned(path) if done else {"seconds": 0.0, **_origin(cfg, pairs[0])}
    for number in range(len(done), count):
        if (started := time.time()) > deadline:
            return
        done.append(compare_pair(cfg, pairs[number], cfg.seed + number))
        record["seconds"] = round(record["seconds"] + time.time() - started, 2)
        write_versioned(path, record | {"pairs": done})
    separated = sum(pair.separated for pair in done)
    log.info("%s on %s: %d of %d pairs", model.label, category.label, separated, len(done))


def compare_pair(cfg: CfgNode, pair: tuple[Data, Data], seed: int) -> Comparison:
    """With a fresh model, and Adam at the config's rate and weight decay."""
    device, encode = training.choose_device(cfg), Compose(model_spec(cfg).encodings(cfg))
    seed_everything(device, seed)
    model = pipeline.build_model(cfg, _as_dataset(pair)).to(device)
    optim = cfg.optim
    adam = torch.optim.Adam(model.parameters(), optim.base_lr, weight_decay=optim.weight_decay)
    return protocol.compare(model, pair, lambda g: encode(g).to(device), adam, optim.max_epoch)


def _as_dataset(pair: tuple[Data, Data]) -> Dataset:
    return Dataset("BREC", pair, "graph", "regression", protocol.OUTPUTS)


def _origin(cfg: CfgNode, pair: tuple[Data, Data]) -> dict[str, Any]:
    settings = {name: value for name, value in departures(cfg).items() if name not in _STAND_IN}
    return {
        "command": provenance.command(),
        "versions": provenance.versions(),
        "hardware": provenance.machine() | {"threads": cfg.num_threads},
        "config": provenance.anonymous(settings),
        "code": code_behind(cfg, _as_dataset(pair)),
    }
