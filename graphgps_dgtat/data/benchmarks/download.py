"""Fetching a data set's files. Nothing appears in its folder until all of them have arrived."""

import logging
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from urllib.request import urlopen

from tqdm import tqdm

from graphgps_dgtat.files import sha256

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
                _verify(url, arrived)
                if arrived.suffix == ".zip":
                    _extract(arrived, files, scratch)
        except (OSError, HTTPException, zipfile.BadZipFile) as error:
            raise OSError(f"{url}: {error}") from error
        if lacking := [file for file in files if not (scratch / file).is_file()]:
            raise OSError(f"{urls[0]} does not hold {lacking[0]}")
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            if not (folder / file).exists():
                (scratch / file).rename(folder / file)


def _fetch(url: str, target: Path) -> None:
    log.info("Downloading %s", url)
    with urlopen(url, timeout=_TIMEOUT) as response, target.open("wb") as stream:
        size = int(response.headers.get("Content-Length", 0))
        with tqdm.wrapattr(response, "read", size or None, desc=target.name, disable=None) as body:
            shutil.copyfileobj(body, stream)
        if stream.tell() < size:
            raise OSError(f"the connection closed after {stream.tell()} of {size} bytes")


def _verify(url: str, file: Path) -> None:
    known = dict(line.split()[::-1] for line in _CHECKSUMS.read_text().splitlines())
    if url in known and sha256(file) != known[url]:
        raise OSError("what arrived is not the published file: its SHA-256 differs")


def _extract(archive: Path, files: Sequence[str], folder: Path) -> None:
    """Take the wanted files from any depth. The archive's own paths are never written to."""
    with zipfile.ZipFile(archive) as content:
        for file in files:
            if members := [name for name in content.namelist() if f"/{name}".endswith(f"/{file}")]:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                with content.open(members[0]) as source, (folder / file).open("wb") as target:
                    shutil.copyfileobj(source, target)
