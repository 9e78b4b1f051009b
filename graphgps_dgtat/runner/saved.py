"""Reopening a trained run: its config, its best weights, and what it knew of the data."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.data.cache import fingerprint
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.postprocess.postprocessor import Postprocessor
from graphgps_dgtat.results.records import RECORD, read_records
from graphgps_dgtat.runner import known_rows, pipeline, training
from graphgps_dgtat.runner.config import RECIPE, load_config
from graphgps_dgtat.runner.finishing import STORED_AS
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.training.checkpoints import load_weights, read_checkpoint
from graphgps_dgtat.training.known_labels import labels_of

log = logging.getLogger(__name__)

WEIGHTS = Path("ckpt", "best.ckpt")
#: In a results folder that holds its own data, the folder of that.
DATA = "data"


@dataclass(frozen=True)
class SavedRun:
    """One seed or split of an experiment, in the folder ``<out_dir>/<name>/<number>``."""

    folder: Path
    cfg: CfgNode
    #: Its Dataset's name, level, task, outputs, label_names, schema and fingerprint, and
    #: the ``working_folder`` of training, relative to the run's.
    data: dict[str, Any]
    #: Those that ``cfg`` was opened with.
    overrides: Sequence[Any] = ()
    #: What turns the network's outputs into the model's answers, if the run has that.
    postprocessor: Postprocessor | None = None
    #: If ``cfg`` names new data, the config that names the data of training.
    trained: CfgNode | None = None

    def record(self) -> dict[str, Any]:
        """The run's scores, versions and sizes, written when it finished."""
        return read_records(self.folder)[0]

    def seeds(self) -> list["SavedRun"]:
        """This run, and the other finished ones of its experiment."""
        folders = [path for path in _run_folders(self.folder.parent) if path != self.folder]
        others = [_open(path, self.overrides) for path in folders if (path / RECORD).is_file()]
        return [
            self,
            *(run if run.data["schema"] else replace(run, data=self.data) for run in others),
        ]

    def dataset(self) -> Dataset:
        """The data that the config names, read into the columns that the model was trained on."""
        if self.trained and self.cfg.dataset.format in own_data.FORMATS:
            found = own_data.load_own(self.cfg, self.data["schema"], self.trained)
            return datasets.prepare(self.cfg, found)
        return datasets.load_dataset(self.cfg, self.data["schema"] or None)

    def split(self, dataset: Dataset) -> Split:
        """The rows of ``dataset`` that the run trained, validated and tested on."""
        dataset = dataset.transformed(self.data["schema"])
        if (self.folder / known_rows.FILE).is_file():
            return known_rows.KnownRows.read(self.folder / known_rows.FILE).found_in(dataset)
        if fingerprint(dataset) == self.data["fingerprint"]:
            return self._drawn_again(dataset)
        as_saved = _open(self.folder, ())
        if as_saved.cfg.dataset.format in own_data.FORMATS:
            trained_on = as_saved.dataset()
            if fingerprint(trained_on) == self.data["fingerprint"]:
                split = as_saved._drawn_again(trained_on)
                return known_rows.KnownRows.of(trained_on, split).found_in(dataset)
        raise InputError(f"{self.folder} cannot tell which rows of {dataset.name} it trained on.")

    def _drawn_again(self, trained_on: Dataset) -> Split:
        finished = (self.folder / RECORD).is_file()
        split = pipeline.plan_run(self.cfg, trained_on, self._number()).split
        if finished and self.record()["split"]["fingerprint"] != training.digest_of_split(split):
            raise InputError(
                f"The split of {trained_on.name} is no longer the one that {self.folder} used."
            )
        return split

    def _number(self) -> int:
        """The name that the run's folder was given: its seed, or its split's index."""
        number = self.record()["run"] if (self.folder / RECORD).is_file() else self.folder.name
        if not number.isdecimal():
            raise InputError(f"{self.folder} has no record, and is no longer named after its seed.")
        return int(number)

    def own_split(self, dataset: Dataset) -> Split | None:
        """The split that ``dataset`` brings; of several, the one with this run's index."""
        if len(dataset.splits) < 2:
            return next(iter(dataset.splits), None)
        _, index = pipeline.seed_and_split(self.cfg, self._number())
        return dataset.splits[index % len(dataset.splits)]

    def known_labels(self, dataset: Dataset) -> Tensor | None:
        """What a model that reads labels is shown: each node's class or -1, or rows of edges."""
        if dataset.of_pairs:
            return self.shown(dataset)
        if not label_columns(self.cfg, dataset):
            return None
        return labels_of(dataset.graphs[0].y, self.shown(dataset))

    def shown(self, dataset: Dataset) -> Tensor:
        """The nodes or edges of one graph whose labels the answers for others may lean on.

        A row that the run knows is shown if it trained on it. Any other is, unless the data's
        own split holds it out.
        """
        own = self.own_split(dataset)
        shown = torch.ones(dataset.split_rows, dtype=torch.bool)
        if own and len(own.train):
            shown = torch.isin(torch.arange(len(shown)), own.train)
        elif own:
            shown[torch.cat([own.val, own.test])] = False
        with suppress(InputError):
            used = self.split(dataset)
            shown[used.train], shown[torch.cat([used.val, used.test])] = True, False
        return shown.nonzero().flatten()

    def model(self, dataset: Dataset) -> nn.Module:
        """The model with its best weights, in evaluation mode on the configured device.

        It reads ``pipeline.model_inputs(run.cfg, dataset)``. Call this first: weights that do not
        fit are then refused before the encodings are computed.
        """
        model = pipeline.build_model(
            self.cfg, dataset.transformed(self.data["schema"]) if dataset.needs_fit else dataset
        )
        load_weights(model, self.folder / WEIGHTS)
        return model.to(choose_device(self.cfg)).eval()


def open_run(
    path: str | PathLike[str], overrides: Sequence[Any] = (), *, unfinished: bool = False
) -> SavedRun:
    """Open a run's folder, or the first finished run in an experiment's folder.

    Args:
        overrides: pairs of key and value for the saved config, as on the command line.
        unfinished: also take the best weights so far of a run that was stopped, or diverged.
    """
    folder = _run_folder(Path(path))
    if not (unfinished or (folder / RECORD).is_file()):
        raise InputError(
            f"{folder} did not finish: it was stopped, is still training, or diverged. Repeat its "
            "command to go on, or pass --unfinished to use its best weights so far."
        )
    run = _open(folder, overrides)
    pipeline.activate(run.cfg)
    return run


def _open(folder: Path, overrides: Sequence[Any]) -> SavedRun:
    config = folder / RECIPE if (folder / RECIPE).is_file() else folder.parent / "config.yaml"
    cfg = load_config(config, overrides)
    cfg.dgtat.tokengt.start_from = ""  # the trained weights replace those
    stored = read_checkpoint(folder / WEIGHTS)
    post = Postprocessor.restored(stored[STORED_AS]) if STORED_AS in stored else None
    run = SavedRun(folder, cfg, stored["data"], overrides, post)
    if (folder / RECORD).is_file():
        run.record()  # which refuses a damaged one
    _anchor_paths(run, overrides[::2])
    return run


def _anchor_paths(run: SavedRun, overridden: Sequence[str]) -> None:
    """Let the config's relative paths start where they did in training."""
    cfg, out_dir = run.cfg, Path(run.cfg.out_dir).expanduser()
    homes = [(run.folder / run.data.get("working_folder", Path.cwd())).resolve()]
    above = run.folder.parents[1 + len(out_dir.parts) :]
    if above and above[0] / out_dir == run.folder.parents[1]:  # it may have moved with its results
        homes.insert(0, above[0])
    paths = {"dataset.dir": (cfg.dataset, str(data_root(cfg.dataset.dir)))}
    if cfg.dataset.format in own_data.FORMATS:
        paths["dataset.name"] = cfg.dataset, cfg.dataset.name
        paths["dgtat.table.nodes"] = cfg.dgtat.table, cfg.dgtat.table.nodes
    for key, (section, path) in paths.items():
        kept = [run.folder.parent] if path.startswith(f"{DATA}/") else []
        found = [home / path for home in (*kept, *homes) if path and (home / path).exists()]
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
    runs = [run for run in runs if (run / RECORD).is_file()] or runs
    if len(runs) > 1:
        log.info("Opened %s, the first of %d runs.", runs[0], len(runs))
    return runs[0].resolve()


def _run_folders(experiment: Path) -> list[Path]:
    """Those with weights, by their numbers; one that was renamed comes last."""
    runs = [run for run in experiment.iterdir() if (run / WEIGHTS).is_file()]
    return sorted(runs, key=lambda run: (not run.name.isdecimal(), len(run.name), run.name))
