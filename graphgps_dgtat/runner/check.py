"""Whether configs would run, found out without their data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from yacs.config import CfgNode

from graphgps_dgtat.config.shipped import NOT_FOR_TRAINING, SHIPPED
from graphgps_dgtat.data import splits
from graphgps_dgtat.data.subset import subset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.runner import config, pipeline, pretrained
from graphgps_dgtat.runner.dry_run import dry_run, synthetic_data

#: Graphs, or nodes of one graph, that are taken from data whose form is not known.
_SAMPLE_GRAPHS, _SAMPLE_NODES = 8, 256


class Verdict(NamedTuple):
    config: Path
    ok: bool
    #: None where the model follows from something that is absent.
    parameters: int | None = None
    #: What is absent; or, for a config that fails, the cause.
    notes: Sequence[str] = ()


def config_files(path: Path) -> list[Path]:
    """A file, or the YAML files at any depth of a folder."""
    folder = path if path.exists() or path.parts[:1] != ("configs",) else SHIPPED / path
    if not folder.is_dir():
        return [path]
    files = [file for file in folder.rglob("*") if file.suffix.lower() in (".yaml", ".yml")]
    if files := [file for file in files if file.parent.name not in NOT_FOR_TRAINING]:
        return sorted(files)
    raise InputError(f"{path} holds no training config, as a .yaml or .yml file.")


def check(files: Sequence[Path], overrides: Sequence[Any] = ()) -> Iterator[Verdict]:
    for file in files:
        try:
            yield _verdict(file, config.read_config(file, overrides))
        except InputError as error:
            yield Verdict(file, False, notes=[str(error)])
        except Exception as error:  # one failure must not hide the others
            yield Verdict(file, False, notes=[f"{type(error).__name__}: {error}"])


def _verdict(file: Path, cfg: CfgNode) -> Verdict:
    pipeline.activate(cfg)
    config.check_all_but_model(cfg)
    own = cfg.dataset.format in own_data.FORMATS
    at_hand = _exists(cfg) if own else datasets.at_hand(cfg)
    notes = [] if at_hand else ["its data is absent"]
    if pretrained.is_absent(cfg):
        notes.append(f"pretrained.dir {cfg.pretrained.dir} is absent")
    if (start := cfg.dgtat.tokengt.start_from) and not Path(start).expanduser().exists():
        notes.append(f"dgtat.tokengt.start_from {start} is absent")
        cfg.dgtat.tokengt.start_from = ""
    try:
        config.check_model(cfg)
        parameters = _parameters(cfg, at_hand)
    except InputError:
        if not (pretrained.is_absent(cfg) and cfg.dgtat.pretrained_config):
            raise
        parameters = None  # the settings that the model lacks may be in that folder
    return Verdict(file, True, parameters, notes)


def _exists(cfg: CfgNode) -> bool:
    try:
        return bool(own_data.locate(cfg))
    except InputError:
        return False


def _parameters(cfg: CfgNode, at_hand: bool) -> int | None:
    """Only a public data set's form is known. Other data is read, and a little of it is used."""
    if sample := synthetic_data(cfg) if at_hand else datasets.synthetic(cfg):
        return dry_run(cfg, sample, warn=True)
    if not at_hand:
        return None
    dataset = pipeline.load_dataset(cfg)
    cfg = pipeline.settled(cfg, dataset)
    dataset = dataset.fitted(pipeline.plan_runs(cfg, dataset, 1)[0].split)
    sample = subset(dataset, _SAMPLE_NODES if dataset.transductive else _SAMPLE_GRAPHS)
    split = splits.consecutive_split((sample.split_rows, 0, 0), "sample")
    return dry_run(cfg, dataset, replace(sample, splits=[split]), warn=True)
