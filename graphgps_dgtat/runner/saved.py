"""Reopening a trained run: its config, its best weights, and what it knew of the data."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.data.cache import fingerprint
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.results.records import RECORD, read_records
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.training.checkpoints import load_weights, read_checkpoint
from graphgps_dgtat.training.known_labels import labels_of

log = logging.getLogger(__name__)

WEIGHTS = Path("ckpt", "best.ckpt")


@dataclass(frozen=True)
class SavedRun:
    """One seed or split of an experiment, in the folder ``<out_dir>/<name>/<number>``."""

    folder: Path
    cfg: CfgNode
    #: Its Dataset's name, level, task, outputs, label_names, schema and fingerprint, and
    #: the ``working_folder`` of training.
    data: dict[str, Any]

    def record(self) -> dict[str, Any]:
        """The run's scores, versions and sizes, written when it finished."""
        return read_records(self.folder)[0]

    def seeds(self) -> list["SavedRun"]:
        """This run, and the other finished ones of its experiment."""
        folders = [path for path in _run_folders(self.folder.parent) if path != self.folder]
        others = [replace(self, folder=path) for path in folders if (path / RECORD).is_file()]
        for run in others:
            run.record()  # which refuses a damaged one
        return [self, *others]

    def dataset(self) -> Dataset:
        """The data that the config names, read into the columns that the model was trained on."""
        return datasets.load_dataset(self.cfg, self.data["schema"] or None)

    def trained_on(self, dataset: Dataset) -> bool:
        """Whether ``dataset`` has the content that the run saw."""
        return fingerprint(dataset) == self.data["fingerprint"]

    def split(self, dataset: Dataset) -> Split:
        """The split that the run used."""
        if not self.trained_on(dataset):
            raise InputError(
                f"{dataset.name} is not the data that {self.folder} was trained on, "
                "so that run's split does not apply to it."
            )
        finished = (self.folder / RECORD).is_file()
        number = self.record()["run"] if finished else self.folder.name
        if not number.isdecimal():
            raise InputError(f"{self.folder} has no record, and is no longer named after its seed.")
        as_then = replace(dataset, schema=self.data["schema"])  # whose version decides the draw
        split = pipeline.plan_run(self.cfg, as_then, int(number)).split
        if finished and self.record()["split"]["fingerprint"] != training.digest_of_split(split):
            raise InputError(
                f"The split of {dataset.name} is no longer the one that {self.folder} used. "
                "Restore the data's split, and leave the config's split settings as they were."
            )
        return split

    def known_labels(self, dataset: Dataset) -> Tensor | None:
        """What a model that reads labels is shown: each node's class, or -1.

        They are those of the run's training part. New data shows the training part of its own
        split, or all its labels if it has none.
        """
        if not label_columns(self.cfg, dataset):
            return None
        y = dataset.graphs[0].y
        with suppress(InputError):
            return labels_of(y, self.split(dataset).train)
        if dataset.splits:
            _, index = pipeline.seed_and_split(self.cfg, int(self.folder.name))
            y = labels_of(y, dataset.splits[index % len(dataset.splits)].train)
        if (y < 0).all():
            log.warning(
                "The model learned to read the labels of other nodes, and %s has none, so it will "
                "do worse than it scored. For such graphs, train with dgtat.stack.labels false.",
                dataset.name,
            )
        return y

    def model(self, dataset: Dataset) -> nn.Module:
        """The model with its best weights, in evaluation mode on the configured device.

        It reads ``pipeline.model_inputs(run.cfg, dataset)``. Call this first: weights that do not
        fit are then refused before the encodings are computed.
        """
        model = pipeline.build_model(self.cfg, dataset)
        load_weights(model, self.folder / WEIGHTS)
        return model.to(training.choose_device(self.cfg)).eval()


def open_run(path: str | PathLike[str], overrides: Sequence[Any] = ()) -> SavedRun:
    """Open a run's folder, or the first run in an experiment's folder.

    Args:
        overrides: pairs of key and value for the saved config, as on the command line.
    """
    folder = _run_folder(Path(path))
    cfg = load_config(folder.parent / "config.yaml", overrides)
    pipeline.activate(cfg)
    run = SavedRun(folder, cfg, read_checkpoint(folder / WEIGHTS)["data"])
    if (folder / RECORD).is_file():
        run.record()  # a damaged one would make the training data pass for new
    _anchor_paths(run, overrides[::2])
    return run


def _anchor_paths(run: SavedRun, overridden: Sequence[str]) -> None:
    """Let the config's relative paths start where they did in training."""
    cfg, out_dir = run.cfg, Path(run.cfg.out_dir).expanduser()
    homes = [Path(run.data.get("working_folder", ""))]
    above = run.folder.parents[1 + len(out_dir.parts) :]
    if above and above[0] / out_dir == run.folder.parents[1]:  # it may have moved with its results
        homes.insert(0, above[0])
    paths = {"dataset.dir": (cfg.dataset, str(data_root(cfg.dataset.dir)))}
    if cfg.dataset.format in own_data.FORMATS:
        paths["dataset.name"] = cfg.dataset, cfg.dataset.name
        paths["dgtat.table.nodes"] = cfg.dgtat.table, cfg.dgtat.table.nodes
    for key, (section, path) in paths.items():
        found = [home / path for home in homes if path and (home / path).exists()]
        if found and key not in overridden:
            section[key.rpartition(".")[2]] = str(found[0])


def _run_folder(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Name one that training wrote: results/<name>.")
    if (path / WEIGHTS).is_file():
        return path.resolve()
    if not (runs := _run_folders(path)):
        raise InputError(
            f"{path} holds no saved model (<seed>/{WEIGHTS}). Name a folder that training wrote, "
            "with train.enable_ckpt on."
        )
    if len(runs) > 1:
        log.info("Opened %s, the first of %d runs.", runs[0], len(runs))
    return runs[0].resolve()


def _run_folders(experiment: Path) -> list[Path]:
    """Those with weights, by their numbers; one that was renamed comes last."""
    runs = [run for run in experiment.iterdir() if (run / WEIGHTS).is_file()]
    return sorted(runs, key=lambda run: (not run.name.isdecimal(), len(run.name), run.name))
