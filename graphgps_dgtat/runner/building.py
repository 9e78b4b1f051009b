"""A config's model and the inputs that it reads."""

import logging
import warnings
from copy import copy
from dataclasses import replace

import torch
from torch import nn
from torch_geometric.transforms import Compose
from yacs.config import CfgNode

from graphgps_dgtat.config.tree import Reads, flatten, watched
from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.graphgym.parts import wrappers
from graphgps_dgtat.runner import pretrained
from graphgps_dgtat.runner.memory import check_memory
from graphgps_dgtat.runner.training import Run
from graphgps_dgtat.training.seeding import seed_everything

log = logging.getLogger(__name__)

#: Features count as a bag of words from this width on, and up to this share of non-zero entries.
_SPARSE_WIDTH = 128
_SPARSE_DENSITY = 0.15


def build_model(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    """A model with fresh weights, for a ``dataset`` that is fitted but not yet encoded."""
    if dataset.needs_fit:
        raise ValueError(f"The columns of {dataset.name} need a fit: pass dataset.fitted(split).")
    # A user's own data shows its level only once it is read.
    if cfg.dataset.task != dataset.level and not dataset.of_pairs:
        cfg = cfg.clone()
        if cfg.gnn.head == cfg.dataset.task:
            cfg.gnn.head = dataset.level
        cfg.dataset.task = dataset.level
    return model_spec(cfg).make(cfg, dataset)


def new_model(cfg: CfgNode, dataset: Dataset, run: Run, device: torch.device) -> nn.Module:
    """The model that a run starts from: drawn by its seed, or pretrained."""
    seed_everything(device, run.seed)
    model = build_model(cfg, dataset)
    if weights := pretrained.start_from(cfg, model, run.name):
        log.info("Starting from the weights in %s", weights)
    return model.to(device)


def checked_model(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    """As ``build_model``, unless it would not fit in memory. Warns of unread keys."""
    check_memory(cfg, dataset)
    model, unread = model_and_unread_keys(cfg, dataset)
    check_memory(cfg, dataset, sum(weight.numel() for weight in model.parameters()))
    values = flatten(cfg)
    usual = schema.defaults() | {"gnn.dim_inner": cfg.gt.dim_hidden, "gnn.head": cfg.dataset.task}
    if ignored := sorted(name for name in unread if values[name] != usual[name]):
        log.warning("model.type %s does not read %s.", cfg.model.type, ", ".join(ignored))
    return model


def model_and_unread_keys(cfg: CfgNode, dataset: Dataset) -> tuple[nn.Module, set[str]]:
    """A user's modules may read any key at any time, so with those, none counts as unread."""
    reads = Reads()
    spec, seen = model_spec(cfg), watched(cfg, reads)
    spec.all_encodings(seen)
    model = build_model(seen, dataset)
    if not spec.name or wrappers(model):
        return model, set()
    spec.check(seen)
    return model, {*schema.MODEL_KEYS} - (reads - set(spec.ignores(cfg)))


def model_inputs(cfg: CfgNode, dataset: Dataset, *, cached: bool = True) -> Dataset:
    """``dataset`` as the model reads it: with encodings, and a bag of words as sparse CSR."""
    spec, earlier = model_spec(cfg), {}
    for part, (nodes, graph) in dataset.earlier.items():
        then = model_inputs(cfg, replace(dataset, graphs=[graph], earlier={}), cached=cached)
        earlier[part] = nodes, then.graphs[0]
    dataset = replace(dataset, earlier=earlier)
    if dataset.of_pairs:  # each step encodes what it is shown
        return _with_sparse_features(dataset) if spec.sparse_features else dataset
    if cached:
        dataset = encode(dataset, spec.all_encodings(cfg))
    else:
        transform = Compose(spec.all_encodings(cfg))
        dataset = replace(dataset, graphs=[transform(graph) for graph in dataset.graphs])
    return _with_sparse_features(dataset) if spec.sparse_features else dataset


class Encoded:
    """``model_inputs`` of one data set, kept for as long as the configs ask for the same."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._key, self._inputs = dataset, "", dataset

    def __call__(self, cfg: CfgNode) -> Dataset:
        if (key := repr(model_spec(cfg).all_encodings(cfg))) != self._key:
            self._inputs, self._key = model_inputs(cfg, self.dataset), key
        return self._inputs


def _with_sparse_features(dataset: Dataset) -> Dataset:
    if not (dataset.transductive or dataset.of_pairs):
        return dataset
    graph = copy(dataset.graphs[0])
    x = graph.x
    if x.layout != torch.strided or not x.is_floating_point() or x.size(1) < _SPARSE_WIDTH:
        return dataset
    if x.count_nonzero() > _SPARSE_DENSITY * x.numel():
        return dataset
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        graph.x = x.to_sparse_csr()
    return replace(dataset, graphs=[graph])
