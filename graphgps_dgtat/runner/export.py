"""A copy of trained runs in the layout that GraphGPS's ``pretrained.dir`` reads."""

import logging
import os
from pathlib import Path
from typing import Any

from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.runner.config import dump_config
from graphgps_dgtat.runner.saved import WEIGHTS, open_run
from graphgps_dgtat.training.checkpoints import read_checkpoint, write_checkpoint

log = logging.getLogger(__name__)


def export(path: Path, out: Path) -> list[Path]:
    """Write ``config.yaml`` and each run's best weights, as ``<seed>/ckpt/<epoch>.ckpt``.

    GraphGPS takes every file name in ``ckpt`` for an epoch's number, and so fails on ours.
    """
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists. Choose a new or an empty folder.")
    first = open_run(path)
    runs = [first] if (path / WEIGHTS).is_file() else first.seeds()
    files = []
    for run in runs:
        if run.cfg != first.cfg:
            log.info("%s chose another recipe, so export it on its own.", run.folder)
            continue
        saved = read_checkpoint(run.folder / WEIGHTS)
        files.append(out / run.folder.name / "ckpt" / f"{saved['epoch']}.ckpt")
        write_checkpoint(files[-1], {"model_state": saved["model_state"]})
    values = {name: _relative(value, out) for name, value in flatten(first.cfg).items()}
    write_text(out / "config.yaml", dump_config(nest(values)))
    return files


def _relative(value: Any, folder: Path) -> Any:
    """An absolute path would name the author's machine."""
    absolute = isinstance(value, str) and Path(value).is_absolute()
    return os.path.relpath(value, folder.resolve()) if absolute else value
