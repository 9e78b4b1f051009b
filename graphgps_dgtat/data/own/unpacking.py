"""From a file on disk to its bytes or its text, through gzip or out of a workbook."""

import csv
import gzip
import io
import logging
import unicodedata
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import chardet

from graphgps_dgtat.data.own.table import check_size
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: For a .gz or .xlsx file, which must be unpacked before its size is known.
MAX_UNPACKED_BYTES = 2**30


def suffix(path: Path) -> str:
    """The file's ending in lower case, not counting ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """The file's name without its ending, nor ``.gz``."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, unpacked if its name ends in ``.gz``, unless it is over ``limit``."""
    try:
        if path.suffix.lower() != ".gz":
            check_bytes(path, path.stat().st_size, limit)
            return path.read_bytes()
        limit = min(limit, MAX_UNPACKED_BYTES)
        with gzip.open(path) as file:
            check_bytes(f"{path}, unpacked,", file.seek(limit + 1), limit)
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def check_bytes(source: Path | str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{source} is over the limit of {limit / 2**30:g} GB.")


def open_text(path: Path, limit: int) -> io.TextIOWrapper:
    """A text file in any encoding; or a workbook's fullest sheet, as CSV with a line to a row."""
    data = read_bytes(path, limit)
    text = _sheet_as_csv(path, data) if suffix(path) == ".xlsx" else _decode(path, data)
    del data
    # As UTF-8, text takes a quarter of the room that it would in a StringIO.
    return io.TextIOWrapper(io.BytesIO(unicodedata.normalize("NFC", text).encode()), "utf-8-sig")


def _decode(path: Path, data: bytes) -> str:
    encoding = chardet.detect(
        data, max_bytes=len(data) + 1, encoding_era=chardet.EncodingEra.MODERN_WEB
    )["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a text file. Save it as CSV in UTF-8, or as .xlsx.")
    if not encoding.lower().startswith(("ascii", "utf")):
        log.warning("%s: read as %s; if that is wrong, save it as UTF-8", path, encoding)
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def _sheet_as_csv(path: Path, data: bytes) -> str:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.filelist)
        check_bytes(f"{path}, unpacked,", size, MAX_UNPACKED_BYTES)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which hold no values
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {s.title: _cells(s) for s in book.worksheets if s.sheet_state == "visible"}
        sizes = {name: sum(sum(map(bool, row)) for row in rows) for name, rows in sheets.items()}
        title = max(sizes, key=sizes.__getitem__)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can fail in any way
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    if sum(sizes.values()) > sizes[title]:
        log.warning("%s: only the fullest sheet, %r, is read", path, title)
    rows = sheets[title]
    used = {at for row in rows for at, cell in enumerate(row) if cell}
    columns = range(min(used, default=0), max(used, default=0) + 1)
    check_size(str(path), len(rows), len(columns))
    text = io.StringIO()
    csv.writer(text).writerows(
        [row[at] if at < len(row) else "" for at in columns] if any(row) else [] for row in rows
    )
    return text.getvalue()


def _cells(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs write wrong ones
    return [
        ["" if cell is None else " ".join(str(cell).splitlines()) for cell in row]
        for row in sheet.values
    ]
