"""The models that BREC compares, and their run over its pairs: resumable, and shared by locks."""

import logging
import time
from collections.abc import Sequence

import torch
from filelock import FileLock, Timeout
from torch_geometric.data import Data
from torch_geometric.transforms import Compose
from yacs.config import CfgNode

from graphgps_dgtat.data.benchmarks.brec import read_pairs
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.experiments.brec import protocol
from graphgps_dgtat.experiments.definition import Cell, Experiment, mentioned
from graphgps_dgtat.experiments.settings import Settings, resolve
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.brec import CATEGORIES, Comparison, comparisons
from graphgps_dgtat.results.layout import Layout, Row, Slot
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.runner import machine, pipeline
from graphgps_dgtat.training.seeding import seed_everything

log = logging.getLogger(__name__)

_SHARED: Settings = {
    # A config must name data. This is never trained on: the pairs are.
    "dataset.format": "Generated",
    "dataset.name": "cube-or-wagner",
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


def experiment(overrides: Settings, *, quick: bool = False) -> Experiment:
    """Its rows are the models, its columns the categories, and a cell's runs are pairs."""
    overrides = ({"optim.max_epoch": 3} if quick else {}) | overrides
    notes = [
        "Pairs that a model separates, by BREC's reliable paired comparison: a fresh model is "
        "trained on each pair, and tested over 32 relabellings. A pair is unreliable, and does not "
        "count, if the test also separates one of its graphs from itself."
    ]
    if changed := mentioned(overrides):
        notes.append(f"Changed for every model: {', '.join(map(' '.join, changed.items()))}.")
    rows = [Row(label, label, None, {}, []) for label in ROWS]
    cells = [
        Cell.of("brec", row, label, _SHARED | ROWS[row.label] | overrides, {"category": file})
        for label, (file, _) in CATEGORIES.items()
        for row in rows
    ]
    slots = {cell.at: Slot(cell.name) for cell in cells}
    return Experiment(Layout("brec", [*CATEGORIES], rows, slots, "BREC", notes), cells)


def work(cells: Sequence[Cell], store: Store, most: int | None, deadline: float) -> None:
    """Run each cell that no other process has taken: all its pairs, or the first ``most``."""
    for cell in cells:
        store.work_folder(cell.name).mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(store.work_folder(cell.name) / ".lock").acquire(0)
        except Timeout:
            continue
        with held:
            _run(cell, store, most, deadline)


def _run(cell: Cell, store: Store, most: int | None, deadline: float) -> None:
    cfg, (file, size) = resolve(cell.settings), CATEGORIES[cell.at[1]]
    if not (lacking := sorted({*range(size)[:most]} - store.records(cell.name).keys())):
        return
    pairs = read_pairs(data_root(cfg.dataset.dir), file, size)
    pipeline.activate(cfg)
    origin = provenance.source() | {
        "command": provenance.command(),
        "versions": provenance.versions(),
        "hardware": provenance.machine() | {"threads": cfg.num_threads},
    }
    for number in lacking:
        if (started := time.time()) > deadline:
            return
        found = compare_pair(cfg, pairs[number], cfg.seed + number)._asdict()
        store.add(cell, {number: {**found, "seconds": round(time.time() - started, 2), **origin}})
    done = comparisons(store.records(cell.name).values())
    log.info("%s: %d of %d pairs", cell.label, sum(pair.separated for pair in done), len(done))


def compare_pair(cfg: CfgNode, pair: tuple[Data, Data], seed: int) -> Comparison:
    """With a fresh model, and Adam at the config's rate and weight decay."""
    device, encode = machine.choose_device(cfg), Compose(model_spec(cfg).encodings(cfg))
    seed_everything(device, seed)
    dataset = Dataset("BREC", pair, "graph", "regression", protocol.OUTPUTS)
    model = pipeline.build_model(cfg, dataset).to(device)
    optim = cfg.optim
    adam = torch.optim.Adam(model.parameters(), optim.base_lr, weight_decay=optim.weight_decay)
    return protocol.compare(model, pair, lambda g: encode(g).to(device), adam, optim.max_epoch)
