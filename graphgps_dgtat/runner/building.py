"""A config's model and the inputs that it reads."""

import logging
import warnings
from copy import copy
from dataclasses import replace

import torch
from torch import nn
from torch_geometric.transforms import Compose
from yacs.config import CfgNode

from graphgps_dgtat.config.reads import Reads, watched
from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.graphgym.bridge import borrowers
from graphgps_dgtat.graphgym.global_config import publish
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.runner.memory import check_memory

log = logging.getLogger(__name__)

#: Features count as a bag of words from this width on, and up to this share of non-zero entries.
_SPARSE_WIDTH = 128
_SPARSE_DENSITY = 0.15


def build_model(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    """A model with fresh weights, for ``dataset`` as it was loaded (not yet encoded)."""
    if cfg.dataset.task != dataset.level:  # a user's own data shows its level only once it is read
        cfg = cfg.clone()
        if cfg.gnn.head == cfg.dataset.task:
            cfg.gnn.head = dataset.level
        cfg.dataset.task = dataset.level
    publish(cfg)
    return model_spec(cfg).make(cfg, dataset)


def checked_model(cfg: CfgNode, dataset: Dataset, *, warn: bool = False) -> nn.Module:
    """As ``build_model``, unless it would not fit in memory.

    Args:
        warn: of the keys that are set, and that the model did not read.
    """
    check_memory(cfg, dataset)
    reads = Reads()
    spec, seen = model_spec(cfg), watched(cfg, reads)
    spec.all_encodings(seen)
    model = build_model(seen, dataset)
    publish(cfg)
    check_memory(cfg, dataset, sum(weight.numel() for weight in model.parameters()))
    # A user's modules may read any key at any time.
    if warn and spec.name and not borrowers(model):
        spec.check(seen)
        _warn_of_unread(cfg, reads - set(spec.ignores(cfg)))
    return model


def _warn_of_unread(cfg: CfgNode, read: set[str]) -> None:
    values = schema.flatten(cfg)
    usual = schema.defaults() | {"gnn.dim_inner": cfg.gt.dim_hidden, "gnn.head": cfg.dataset.task}
    unread = (name for name in schema.MODEL_KEYS if name not in read)
    if ignored := sorted(name for name in unread if values[name] != usual[name]):
        log.warning("model.type %s does not read %s.", cfg.model.type, ", ".join(ignored))


def model_inputs(cfg: CfgNode, dataset: Dataset, *, cached: bool = True) -> Dataset:
    """``dataset`` as the model reads it: with encodings, and a bag of words as sparse CSR."""
    spec = model_spec(cfg)
    if cached:
        dataset = encode(dataset, spec.all_encodings(cfg))
    else:
        transform = Compose(spec.all_encodings(cfg))
        dataset = replace(dataset, graphs=[transform(graph) for graph in dataset.graphs])
    return _with_sparse_features(dataset) if spec.sparse_features else dataset


def _with_sparse_features(dataset: Dataset) -> Dataset:
    if not dataset.transductive:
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
