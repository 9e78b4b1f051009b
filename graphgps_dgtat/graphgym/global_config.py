"""GraphGym's global ``cfg``: all that a registered module has, beside a width or two.

The runner publishes its config there. A part that GraphGym builds reads it back, whether the runner
or another project has filled it, and learns of the data from ``cfg.share``.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg as global_cfg
from yacs.config import CfgNode

from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.config.values import as_text, convert
from graphgps_dgtat.config.yaml_file import Entry
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym.registry import KEYS

#: What stands for a ``gt`` key in stock GraphGym, which has no such section.
_STOCK_NAMES = {
    "gt.layers": "gnn.layers_mp",
    "gt.dim_hidden": "gnn.dim_inner",
    "gt.n_heads": "gnn.att_heads",
    "gt.dropout": "gnn.dropout",
}


def publish(cfg: CfgNode) -> None:
    """Copy ``cfg`` into GraphGym's global config, which is where registered modules look."""
    global_cfg.update(cfg.clone())


def adopt(given: Mapping[str, Any] | None = None, checked: Collection[str] = ()) -> CfgNode:
    """A whole config of ours, from the global one and from ``given``.

    Another project's keys may hold values that only it knows, so of those only ``checked`` are.
    """
    values = {name: key.default for name, key in KEYS.items()} | flatten(global_cfg)
    if "gt" not in global_cfg:
        values |= {name: values[stock] for name, stock in _STOCK_NAMES.items()}
        values["dataset.split_mode"] = "standard"  # stock GraphGym ignores its own, "random"
    values["train.sampler"] = "full_batch"  # GraphGym's loaders do the batching
    values |= given or {}
    for name, key in KEYS.items():
        if (name.startswith("dgtat.") or name in checked) and values[name] != key.default:
            values[name] = convert(Entry(name, as_text(values[name]), "The config"), key)
    return nest(values)


def share(dataset: Dataset) -> None:
    """Note the data's shapes in ``cfg.share``, ahead of building a network for it."""
    graph, scale = dataset.graphs[0], dataset.schema.get("target_scale")
    facts = {
        **{name: getattr(dataset, name) for name in ("name", "level", "task", "outputs")},
        "schema": dataset.schema and {"target_scale": scale},
        "graphs": min(len(dataset.graphs), 2),
        "num_nodes": graph.num_nodes,
        "x": _typical_row(graph.x),
        "edge_attr": None if graph.edge_attr is None else _typical_row(graph.edge_attr),
    }
    global_cfg.share.pop("dgtat_layers", None)
    global_cfg.share.update(
        dim_in=graph.x.size(1), dim_out=dataset.outputs, dgtat_data=json.dumps(facts)
    )


def outline(dim_in: int | None = None, dim_out: int | None = None) -> Dataset:
    """Data with the shapes that were shared. If none were, or not of this width: float features."""
    dim_in = global_cfg.share.dim_in if dim_in is None else dim_in
    facts = json.loads(global_cfg.share.get("dgtat_data", "{}"))
    if not facts or facts["x"]["shape"] != [dim_in]:
        section = global_cfg.dataset
        task: Any = "regression" if section.task_type == "regression" else "multiclass"
        graph = Data(x=torch.zeros(1, dim_in), edge_index=torch.zeros(2, 0, dtype=torch.long))
        return Dataset(section.name, [graph], section.task, task, dim_out or 1)
    nodes, edges = facts.pop("num_nodes"), facts.pop("edge_attr")
    graph = Data(_rows(facts.pop("x"), nodes), torch.zeros(2, 1, dtype=torch.long), num_nodes=nodes)
    graph.edge_attr = edges and _rows(edges, 1)
    facts["outputs"] = dim_out or facts["outputs"]
    return Dataset(graphs=[graph] * facts.pop("graphs"), **facts)


def _typical_row(features: Tensor) -> dict[str, Any]:
    """A row's shape, filled with 0.0, or with the largest category ids."""
    value: Any = 0.0
    if not features.is_floating_point():
        value = features.amax(0).tolist() if len(features) else 0
    return {"shape": list(features.shape[1:]), "value": value}


def _rows(row: Mapping[str, Any], count: int) -> Tensor:
    return torch.tensor(row["value"]).expand(count, *row["shape"])
