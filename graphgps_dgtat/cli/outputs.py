"""The check that commands make of ``--out``, before they start their work."""

from pathlib import Path

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import obstacle_to_writing


def check_free(path: Path, overwrite: bool, *suffixes: str, option: str = "--out") -> None:
    """Refuse a file of another kind, one that cannot be written, or one that is there already."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{option} {path} must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Choose another {option}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another {option}, or add --overwrite.")
    if obstacle := obstacle_to_writing(path.parent):
        raise InputError(f"{obstacle} is not a writable folder. Choose another {option}.")
