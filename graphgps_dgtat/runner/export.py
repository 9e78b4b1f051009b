"""A copy of trained runs in the layout that GraphGPS's ``pretrained.dir`` reads."""

from pathlib import Path

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.runner.config import dump_config
from graphgps_dgtat.runner.saved import WEIGHTS, open_run
from graphgps_dgtat.training.checkpoints import read_checkpoint, write_checkpoint


def export(path: Path, out: Path) -> list[Path]:
    """Write ``config.yaml`` and each run's best weights, as ``<seed>/ckpt/<epoch>.ckpt``.

    GraphGPS takes every file name in ``ckpt`` for an epoch's number, and so fails on ours.
    """
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists. Choose a new or an empty folder.")
    first = open_run(path)
    runs = [first.folder] if (path / WEIGHTS).is_file() else sorted(path.iterdir())
    files = []
    for run in (run for run in runs if (run / WEIGHTS).is_file()):
        saved = read_checkpoint(run / WEIGHTS)
        files.append(out / run.name / "ckpt" / f"{saved['epoch']}.ckpt")
        write_checkpoint(files[-1], {"model_state": saved["model_state"]})
    write_text(out / "config.yaml", dump_config(first.cfg))
    return files
