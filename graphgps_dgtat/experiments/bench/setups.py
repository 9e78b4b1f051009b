"""What is measured: the configs that ``configs/bench/settings.yaml`` describes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from yacs.config import CfgNode

from graphgps_dgtat.config.shipped import SHIPPED
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.sections import Section
from graphgps_dgtat.experiments.settings import whole
from graphgps_dgtat.graphgym.dgtat import on_gpu
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.runner.config import load_config, read_config
from graphgps_dgtat.runner.machine import choose_device, device_name

_FILE = Section.of_file(str(SHIPPED / "configs/bench/settings.yaml"), "bench")
EQUAL = _FILE.settings("equal")
#: The one collection of graphs. Its models are the shipped ones, of about equal parameter counts,
#: and all take the batches of DGTAT's config.
COLLECTION = "zinc"
#: The same graphs, on which DGTAT has GPS's depth and width.
DEEP = "zinc-deep"

#: Overriding these would put a figure under the wrong heading.
_FIXED = {
    "model.type": "the models are chosen with --models",
    "dataset.format": "the data is chosen with --data or --nodes",
    "dataset.name": "the data is chosen with --data or --nodes",
}


def configure(data: str, model: str, overrides: Sequence[Any]) -> CfgNode | None:
    """The config of ``model`` on ``data``, or None if there is none for the collection."""
    for key in overrides[::2]:
        if key in _FIXED:
            raise InputError(f"A benchmark cannot override {key}: {_FIXED[key]}.")
    overrides = ["accelerator", "cpu", *overrides]
    path = None
    if data in (COLLECTION, DEEP):
        path = SHIPPED / "configs" / model / f"{data if model == 'dgtat' else COLLECTION}.yaml"
        if not path.exists():
            return None
        ours = read_config(SHIPPED / "configs" / "dgtat" / f"{data}.yaml")
        overrides = ["train.batch_size", ours.train.batch_size, *overrides]
    else:
        settings = _graph(data) | EQUAL | _FILE.section("models").settings(model)
        overrides = [*(word for pair in settings.items() for word in pair), *overrides]
    cfg = load_config(path, overrides)
    if cfg.accelerator not in ("cpu", "auto") and not on_gpu(cfg):
        raise InputError(f"accelerator is {cfg.accelerator}, but there is no GPU to measure on.")
    return cfg


def _graph(data: str) -> dict[str, Any]:
    if re.fullmatch("hubs-[0-9]+", data):
        return {"dataset.format": "Generated", "dataset.name": data}
    if data not in (graphs := _FILE.section("graphs")).members:
        raise InputError(
            f"--data {data} is not supported: use {', '.join(graphs.members)}, {COLLECTION}, "
            f"{DEEP} or hubs-<nodes>."
        )
    return graphs.settings(data)


def fetch(configs: Iterable[CfgNode]) -> None:
    """Get the data, or fail, before any long work."""
    for cfg in configs:
        if not datasets.at_hand(cfg):
            datasets.load_dataset(cfg)


def origin(bench: str, cfg: CfgNode, settings: dict[str, Any], overrides: Sequence[Any]) -> Record:
    """What each run of a benchmark says beside its figures."""
    given = provenance.anonymous(dict(zip(overrides[::2], overrides[1::2], strict=True)))
    return {
        "bench": bench,
        **provenance.origin(cfg.num_threads, device_name(choose_device(cfg))),
        "settings": {"single_graphs": EQUAL, **settings, "overrides": given},
    }


def config_of(cfg: CfgNode) -> Record:
    return {"config": provenance.anonymous(whole(cfg))}
