"""Checkpoint files: atomic, versioned, and holding only tensors and plain values.

A file is the ZIP archive that ``torch.save`` writes. The archive's comment, which ends the file and
which ``torch.load`` passes over, holds the SHA-256 of all that comes before it.
"""

import hashlib
import io
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from graphgps_dgtat import migrations
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import atomic_path

FORMAT = 1
_MARK = b"sha256:"
_COMMENT_BYTES = len(_MARK) + 64


def write_checkpoint(path: Path, content: Mapping[str, Any]) -> None:
    archive = io.BytesIO()
    torch.save({"format": FORMAT, **content}, archive)
    archive.seek(-2, io.SEEK_END)  # an archive ends with the length of its comment
    archive.write(_COMMENT_BYTES.to_bytes(2, "little"))
    archive.write(_comment(archive.getvalue()))
    with atomic_path(path) as scratch:
        scratch.write_bytes(archive.getbuffer())


def _comment(archive: bytes) -> bytes:
    return _MARK + hashlib.sha256(archive).hexdigest().encode()


def _verified(stored: bytes) -> io.BytesIO:
    """The file's bytes, unless they differ from what was written."""
    file = io.BytesIO(stored)
    if stored[-_COMMENT_BYTES:].startswith(_MARK):
        if stored[-_COMMENT_BYTES:] != _comment(stored[:-_COMMENT_BYTES]):
            raise ValueError("its checksum does not match")
    elif zipfile.is_zipfile(file):  # any archive has CRCs, which torch writes but does not read
        with zipfile.ZipFile(file) as archive:
            if any(member.CRC for member in archive.filelist) and archive.testzip():
                raise ValueError("its checksum does not match")
    file.seek(0)
    return file


def read_checkpoint(path: Path) -> dict[str, Any]:
    """One of ours or one of GraphGPS's, on the CPU; either has its weights in ``model_state``."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}.")
    if torch.__version__ < "2.10":  # whose weights_only has known holes
        raise InputError("Checkpoints are not safe to open with a torch before 2.10. Upgrade it.")
    stored = path.read_bytes()
    try:
        content = torch.load(_verified(stored), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} is damaged, or holds more than tensors and plain values. It was not loaded."
        ) from error
    except Exception as error:  # a damaged archive can fail in any way
        raise InputError(f"{path} is damaged, or is not a checkpoint ({error}).") from error
    if not isinstance(content, dict) or not isinstance(content.get("model_state"), Mapping):
        raise InputError(f"{path} is not a checkpoint: it has no 'model_state'.")
    if content.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this version reads {FORMAT}. "
            "Upgrade graphgps_dgtat."
        )
    return migrations.checkpoint(content)


def load_weights(model: nn.Module, path: Path) -> None:
    """Put a checkpoint's weights into ``model``, or say which do not fit."""
    put_weights(model, read_checkpoint(path)["model_state"], path)


def put_weights(model: nn.Module, weights: Mapping[str, Any], origin: Path) -> None:
    """Load ``weights``, with or without the "model." that GraphGym puts before each name."""
    wanted = model.state_dict()
    by_bare_name = {name.removeprefix("model."): name for name in wanted}
    if weights.keys() != wanted.keys():
        weights = {
            by_bare_name.get(name.removeprefix("model."), name): value
            for name, value in weights.items()
        }
    faults = [
        f"{name} is {list(weights[name].shape)} in the file and {list(value.shape)} in the model"
        for name, value in wanted.items()
        if isinstance(value, Tensor) and name in weights and weights[name].shape != value.shape
    ]
    faults += [f"{name} is missing from the file" for name in wanted if name not in weights]
    faults += [f"{name} is not in the model" for name in weights if name not in wanted]
    if faults:
        more = f"; and {len(faults) - 3} more" if len(faults) > 3 else ""
        raise InputError(
            f"{origin} does not fit this model: {'; '.join(faults[:3])}{more}. "
            "Use the config and the data columns that it was trained with."
        )
    model.load_state_dict(weights)
