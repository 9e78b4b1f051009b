"""Fetching a data set's files. Nothing appears in its folder until all of them have arrived."""

import logging
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

log = logging.getLogger(__name__)

#: Seconds that a server may stay silent.
_TIMEOUT = 10
#: Lines of a SHA-256 and a URL, for files whose address names a commit and so cannot change.
_CHECKSUMS = Path(__file__).with_name("checksums.txt")


def download(urls: Sequence[str], files: Sequence[str], folder: Path) -> None:
    """Put ``files`` into ``folder``, from URLs that are either these files or ZIP archives of them.

    Raises ``OSError`` for any failure. Files that are already there are never replaced.
    """
    # The scratch folder is on the same disk, and a failure leaves no new folder behind.
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with tempfile.TemporaryDirectory(prefix=".download-", dir=nearest) as name:
        scratch = Path(name)
        try:
            for url in urls:
                arrived = scratch / PurePosixPath(urlsplit(url).path).name
                _fetch(url, arrived)
                if arrived.suffix == ".zip":
                    _extract(arrived, files, scratch)
        except (OSError, ValueError, zipfile.BadZipFile) as error:  # ValueError: a wrong checksum
            raise OSError(f"{url}: {error}") from error
        if lacking := [file for file in files if not (scratch / file).is_file()]:
            raise OSError(f"{urls[0]} does not hold {lacking[0]}")
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            if not (folder / file).exists():
                (scratch / file).rename(folder / file)


def _fetch(url: str, target: Path) -> None:
    import pooch

    log.info("Downloading %s", url)
    known = dict(line.split()[::-1] for line in _CHECKSUMS.read_text().splitlines())
    pooch.get_logger().setLevel(logging.WARNING)  # its notes are addressed to programmers
    downloader = pooch.HTTPDownloader(sys.stderr.isatty(), chunk_size=1 << 20, timeout=_TIMEOUT)
    pooch.retrieve(url, known.get(url), target.name, target.parent, downloader=downloader)


def _extract(archive: Path, files: Sequence[str], folder: Path) -> None:
    """Take the wanted files from any depth. The archive's own paths are never written to."""
    with zipfile.ZipFile(archive) as content:
        for file in files:
            if members := [name for name in content.namelist() if f"/{name}".endswith(f"/{file}")]:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                with content.open(members[0]) as source, (folder / file).open("wb") as target:
                    shutil.copyfileobj(source, target)
