"""What is measured: every setting of every benchmark is decided here."""

import re
from collections.abc import Sequence
from typing import Any

import yaml
from yacs.config import CfgNode

from graphgps_dgtat.config.shipped import SHIPPED
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.dgtat import on_gpu
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.runner.config import dump_config, load_config
from graphgps_dgtat.runner.machine import choose_device, device_name

#: Common to all models on a single graph. Every part of DGTAT is on by default.
EQUAL: dict[str, Any] = {
    "gt.layers": 2,
    "gt.dim_hidden": 64,
    "gt.n_heads": 4,
    "gt.dropout": 0.2,
    "gt.attn_dropout": 0.0,
    "dgtat.k": 3,
    # As in the paper and in the benchmarks' configs: exactly K sampled nodes for each node.
    "dgtat.ties": "id",
    "dgtat.rare_first": False,
    "dgtat.train.views": 1,
    "dgtat.block.transform": "linear",
    "optim.optimizer": "adam",
    "optim.base_lr": 0.01,
    "optim.weight_decay": 5e-4,
}

#: What each model adds to that. GPS and GRIT are built as their shipped node configs build them.
MODELS: dict[str, dict[str, Any]] = {
    "dgtat": {"model.type": "dgtat"},
    "gps": {
        "model.type": "GPSModel",
        "gt.layer_type": "GCN+Transformer",
        "gt.batch_norm": False,
        "gnn.act": "gelu",
        "dataset.node_encoder": True,
        "dataset.node_encoder_name": "LapPE",
        "dataset.node_encoder_bn": False,
        "posenc_LapPE.enable": True,
        "posenc_LapPE.model": "DeepSet",
        "posenc_LapPE.layers": 2,
        "posenc_LapPE.dim_pe": 4,
        "posenc_LapPE.eigen.max_freqs": 4,
    },
    "grit": {  # over two hops: a state for every pair would take tens of GB even on Cora
        "model.type": "GritTransformer",
        "gt.attn.full_attn": False,
        "dataset.node_encoder": True,
        "dataset.node_encoder_name": "LinearNode",
        "dataset.node_encoder_bn": False,
        "posenc_RRWP.enable": True,
        "posenc_RRWP.ksteps": 3,
    },
    "gatv2": {"model.type": "dgtat_gatv2"},
    # These two have global layers beside the local ones that gt.layers counts: the fewest.
    "sgformer": {"model.type": "dgtat_sgformer", "dgtat.sgformer.global_layers": 1},
    "polynormer": {"model.type": "dgtat_polynormer", "dgtat.polynormer.global_layers": 1},
}

_WORDS, _UNDIRECTED = {"dgtat.normalize_features": True}, {"dgtat.undirected": True}
_GRAPHS: dict[str, dict[str, Any]] = {
    "cora": {"dataset.format": "PyG-Planetoid", "dataset.name": "Cora", **_WORDS},
    "pubmed": {"dataset.format": "PyG-Planetoid", "dataset.name": "PubMed", **_WORDS},
    "actor": {"dataset.format": "PyG-Actor", "dataset.name": "none", **_WORDS, **_UNDIRECTED},
    "arxiv": {"dataset.format": "OGB", "dataset.name": "ogbn-arxiv-structure", **_UNDIRECTED},
}
#: The one collection of graphs. Its models are the shipped ones, of about equal parameter counts.
COLLECTION = "zinc"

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
    if data == COLLECTION:
        path = SHIPPED / "configs" / model / f"{data}.yaml"
        if not path.exists():
            return None
    else:
        settings = _graph(data) | EQUAL | MODELS[model]
        overrides = [*(word for pair in settings.items() for word in pair), *overrides]
    cfg = load_config(path, overrides)
    if cfg.accelerator not in ("cpu", "auto") and not on_gpu(cfg):
        raise InputError(f"accelerator is {cfg.accelerator}, but there is no GPU to measure on.")
    return cfg


def _graph(data: str) -> dict[str, Any]:
    if re.fullmatch("hubs-[0-9]+", data):
        return {"dataset.format": "Generated", "dataset.name": data}
    if data not in _GRAPHS:
        raise InputError(
            f"--data {data} is not supported: use {', '.join(_GRAPHS)}, {COLLECTION} or "
            "hubs-<nodes>."
        )
    return _GRAPHS[data]


def public(cfg: CfgNode) -> dict[str, Any]:
    """A config as records show it."""
    config = yaml.safe_load(dump_config(cfg))
    del config["out_dir"], config["dataset"]["dir"]
    return provenance.anonymous(config)


def heading(bench: str, cfg: CfgNode, settings: dict[str, Any], overrides: Sequence[Any]) -> Record:
    """The fields that every benchmark's record starts with."""
    given = provenance.anonymous(dict(zip(overrides[::2], overrides[1::2], strict=True)))
    device = device_name(choose_device(cfg))
    return {
        "bench": bench,
        "command": provenance.command(),
        **provenance.source(),
        "versions": provenance.versions(),
        "hardware": provenance.machine() | {"threads": cfg.num_threads, "device": device},
        "settings": {**settings, "single_graphs": EQUAL, "overrides": given},
    }
