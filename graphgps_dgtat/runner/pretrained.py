"""Starting from a trained model, in a results folder of ours or of GraphGPS's."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.values import convert, show, stored_entries
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.training.checkpoints import put_weights, read_checkpoint

log = logging.getLogger(__name__)

#: As in GraphGPS, a config may leave these out, but may not contradict the trained model's.
_MUST_MATCH = (
    *("model.type", "gnn.act"),
    *(f"dataset.{kind}_encoder{end}" for kind in ("node", "edge") for end in ("", "_name", "_bn")),
)
#: The config's own, if it sets them.
_OWN = ("gnn.dropout", "dgtat.undirected", "dgtat.normalize_features")
#: The same, and not taken over for a new head.
_OF_THE_HEAD = ("gnn.head", "gnn.layers_post_mp", "model.graph_pooling", "dgtat.virtual_readout")


def is_absent(cfg: CfgNode) -> bool:
    return bool(cfg.pretrained.dir) and not Path(cfg.pretrained.dir).expanduser().exists()


def require_folder(cfg: CfgNode) -> None:
    if is_absent(cfg):
        raise InputError(
            f"pretrained.dir {cfg.pretrained.dir} does not exist. Name a results folder of this "
            "package or of GraphGPS."
        )


def inherited(
    values: dict[str, Any], in_file: Collection[str], overridden: Collection[str]
) -> dict[str, Any]:
    """The trained model's settings, which replace the file's, but not the overrides."""
    folder = Path(values["pretrained.dir"]).expanduser()
    if not (values["pretrained.dir"] and values["dgtat.pretrained_config"] and folder.exists()):
        return {}
    path = _config_file(folder)
    names = {*schema.MODEL_KEYS, *_MUST_MATCH, *_OWN}
    if values["pretrained.reset_prediction_head"]:
        names -= set(_OF_THE_HEAD)
    entries = (entry for entry in stored_entries(path) if entry.name in names)
    theirs = {entry.name: convert(entry, schema.KEYS[entry.name]) for entry in entries}
    for name in (name for name in _MUST_MATCH if name in {*in_file, *overridden}):
        if theirs.get(name, values[name]) != values[name]:
            raise InputError(
                f"{name} is {show(values[name])}, but the model in {folder} was trained with "
                f"{show(theirs[name])}. Remove the key, or give it that value."
            )
    kept = {*overridden, *(name for name in (*_OWN, *_OF_THE_HEAD) if name in in_file)}
    taken = {name: value for name, value in theirs.items() if name not in kept}
    return taken | {"dgtat.pretrained_config": False}  # the saved config is complete


def schema_of(cfg: CfgNode, run: str) -> dict[str, Any] | None:
    """How the trained model read its own data, if there is such a model."""
    if not cfg.pretrained.dir:
        return None
    return read_checkpoint(_checkpoint(cfg, run)).get("data", {}).get("schema") or None


def in_its_columns(cfg: CfgNode, dataset: Dataset, run: str) -> Dataset:
    """With the trained model's scales and categories, where the feature columns are the same."""
    theirs = (dataset.columns and schema_of(cfg, run)) or {}
    tables = [table for table in ("nodes", "edges", "graphs") if table in dataset.schema]

    def names(schema: dict[str, Any]) -> list[set[str]]:
        return [{step["name"] for step in schema.get(table, ())} for table in tables]

    if not theirs or names(theirs) != names(dataset.schema):
        return dataset
    own = ("labels", "target_scale") if cfg.pretrained.reset_prediction_head else ()
    taken = (*tables, "repeats", "labels", "target_scale")
    return dataset.transformed({k: v for k, v in theirs.items() if k in taken and k not in own})


def start_from(cfg: CfgNode, model: nn.Module, run: str) -> Path | None:
    """Give ``model`` the trained weights, and freeze them if asked. Returns their file.

    Args:
        run: the seed or split. The trained run of that number is used, or else the first.
    """
    section = cfg.pretrained
    if not section.dir:
        return None
    path = _checkpoint(cfg, run)
    weights = read_checkpoint(path)["model_state"]
    if section.reset_prediction_head:
        head = f"{_head(cfg, model)}."
        bare = head.removeprefix("model.")
        weights = {
            k: v for k, v in weights.items() if not k.removeprefix("model.").startswith(bare)
        }
        weights |= {k: v for k, v in model.state_dict().items() if k.startswith(head)}
    put_weights(model, weights, path)
    if section.freeze_main:
        _freeze_all_but(model, _head(cfg, model))
    return path


def _config_file(folder: Path) -> Path:
    """That of one run's recipe, else of the first run's, else of the experiment."""
    above = [folder.resolve().parent] if (folder / "ckpt").is_dir() else []
    for home in (*_runs(folder)[:1], folder, *above):
        if (home / "config.yaml").is_file():
            return home / "config.yaml"
    raise InputError(f"pretrained.dir {folder} is not a results folder: it has no config.yaml.")


def _runs(folder: Path) -> list[Path]:
    """The runs with weights that chose the same recipe as the first of them."""
    runs = [path.parent for path in folder.glob("*/ckpt") if path.parent.name.isdecimal()]
    runs.sort(key=lambda run: int(run.name))
    texts = [[path.read_bytes() for path in run.glob("config.yaml")] for run in runs]
    return [run for run, text in zip(runs, texts, strict=True) if text == texts[0]]


def _checkpoint(cfg: CfgNode, run: str) -> Path:
    """Our best weights, or GraphGPS's latest, which with its ``train.ckpt_best`` are its best."""
    require_folder(cfg)
    folder = Path(cfg.pretrained.dir).expanduser()
    for home in (folder, *sorted(_runs(folder), key=lambda path: path.name != run)):
        if (home / "ckpt/best.ckpt").is_file():
            return home / "ckpt/best.ckpt"
        if numbered := [path for path in home.glob("ckpt/*.ckpt") if path.stem.isdecimal()]:
            return max(numbered, key=lambda path: int(path.stem))
    raise InputError(f"pretrained.dir {folder} holds no weights, as <seed>/ckpt/*.ckpt.")


def _head(cfg: CfgNode, model: nn.Module) -> str:
    """The dotted name of the outermost module that is called as heads are."""
    names = [name for name, _ in model.named_modules()]
    if heads := [name for name in names if name.split(".")[-1] in ("post_mp", "head")]:
        return min(heads, key=lambda name: name.count("."))
    raise InputError(
        f"model.type {cfg.model.type} has no module named post_mp or head. Set "
        "pretrained.reset_prediction_head and pretrained.freeze_main false."
    )


def _freeze_all_but(model: nn.Module, head: str) -> None:
    """The body also runs as in evaluation, or its norms' statistics would go on changing."""
    for name, parameter in model.named_parameters():
        if not name.startswith(f"{head}."):
            parameter.requires_grad_(False)
    body = [
        module
        for name, module in model.named_modules()
        if name and not f"{name}.".startswith(f"{head}.") and not head.startswith(f"{name}.")
    ]

    def as_in_evaluation(*_: Any) -> None:
        for module in body:
            module.training = False

    model.register_forward_pre_hook(as_in_evaluation)
