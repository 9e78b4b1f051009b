"""A results folder that holds its own data, so that it can be moved to another machine."""

import logging
import shutil
from pathlib import Path

import yaml

from graphgps_dgtat.data.own.formats import files_of
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import obstacle_to_writing, write_text
from graphgps_dgtat.graphgym.loaders import own_data
from graphgps_dgtat.results.records import PLAN
from graphgps_dgtat.runner.ensemble import OUT_OF_FOLD
from graphgps_dgtat.runner.saved import DATA, WEIGHTS, SavedRun
from graphgps_dgtat.training.checkpoints import read_checkpoint, write_checkpoint

log = logging.getLogger(__name__)


def save_run(run: SavedRun, folder: Path) -> None:
    """Copy the finished runs of an experiment, and its own data, into a new or empty folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} exists, and nothing is overwritten. Name a new or empty folder."
        )
    if obstacle := obstacle_to_writing(folder):
        raise InputError(f"{obstacle} is not a writable folder. Name another.")
    files, home = _data_files(run), run.folder.parent
    files |= {
        Path(name): home / name
        for name in ("config.yaml", PLAN, OUT_OF_FOLD)
        if (home / name).exists()
    }
    seeds = [seed.folder for seed in run.seeds()]
    for path in (path for seed in (*seeds, home / "agg") for path in seed.rglob("*")):
        # What only resumes training stays behind, and so does the log with this machine's paths.
        part = path.relative_to(home)
        resumes = "trials" in part.parts[1:] or (
            path.suffix == ".ckpt" and path.name != WEIGHTS.name
        )
        if path.is_file() and not resumes and path.suffix != ".log":
            files[part] = path
    if run.data["schema"] and not _data_paths(run):
        log.warning("The data of training is gone, so %s will hold none.", folder)
    _copy(files, folder)
    _point_at_data(run, folder)


def keep_data(run: SavedRun) -> None:
    """Copy a run's data into its own results folder."""
    _copy(_data_files(run), run.folder.parent)
    _point_at_data(run, run.folder.parent)


def _data_paths(run: SavedRun) -> dict[str, Path]:
    if run.cfg.dataset.format not in own_data.FORMATS:  # a public data set is found by its name
        return {}
    try:
        paths = {"name": own_data.locate(run.cfg).resolve()}
        nodes = own_data.table_options(run.cfg).nodes
    except InputError:  # the model still answers for whole new graphs, and for molecules
        return {}
    return paths | {"nodes": Path(nodes)} if nodes else paths


def _data_files(run: SavedRun) -> dict[Path, Path]:
    """From where each goes in the results folder to where it is."""
    return {
        Path(DATA, file.relative_to(path.parent)): file
        for path in _data_paths(run).values()
        for file in files_of(path, run.cfg.dataset.format)
    }


def _copy(files: dict[Path, Path], folder: Path) -> None:
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)


def _point_at_data(run: SavedRun, folder: Path) -> None:
    """Let the configs name the copy, and no file name a folder of this machine."""
    kept = {key: f"{DATA}/{path.name}" for key, path in _data_paths(run).items()}
    for path in (*folder.glob("config.yaml"), *folder.glob("*/config.yaml")):
        config = yaml.safe_load(path.read_bytes()) | {"out_dir": "results"}
        config["dataset"] |= {"dir": "", "name": kept.get("name", config["dataset"]["name"])}
        if "nodes" in kept:
            config["dgtat"]["table"]["nodes"] = kept["nodes"]
        write_text(path, yaml.safe_dump(config, allow_unicode=True))
    for path in folder.glob(f"*/{WEIGHTS}"):
        content = read_checkpoint(path)
        content["data"].pop("working_folder", None)
        write_checkpoint(path, content)
