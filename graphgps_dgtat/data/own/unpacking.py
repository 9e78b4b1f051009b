"""From a file on disk to its bytes, its text, or the rows of its workbook; also through gzip."""

import gzip
import io
import logging
import unicodedata
import warnings
import zipfile
import zlib
from itertools import chain, compress
from pathlib import Path

import chardet
import pandas as pd

from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 8 * 2**30
#: For a .gz or .xlsx file, which must be unpacked before its size is known.
MAX_UNPACKED_BYTES = 2**30
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")

#: The line on which a row starts, and its cells.
Row = tuple[int, list[str]]


def suffix(path: Path) -> str:
    """The file's ending in lower case, not counting ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """The file's name without its ending, nor ``.gz``."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def files_in(folder: Path) -> dict[str, Path]:
    """A folder's files, but for hidden ones and Excel's locks, by their names in lower case."""
    try:
        paths = [path for path in sorted(folder.iterdir()) if path.is_file()]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None
    return {path.name.lower(): path for path in paths if not path.name.startswith((".", "~$"))}


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """A file's content, unpacked if its name ends in ``.gz``, unless it is over ``limit``."""
    limit = limit or MAX_FILE_BYTES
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


def open_text(path: Path, encoding: str, limit: int | None = None) -> io.TextIOWrapper:
    """A text file in Unicode, or else in ``encoding``, which is Windows-1252 if it is empty."""
    text = unicodedata.normalize("NFC", _decode(path, read_bytes(path, limit), encoding))
    # As UTF-8, text takes a quarter of the room that it would in a StringIO.
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8-sig")


def _decode(path: Path, data: bytes, named: str) -> str:
    # A few accents cannot tell one code page from another, so there is only one to choose.
    other = named or "cp1252"
    try:
        encoding = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=[*_UNICODE, other],
            no_match_encoding=other,
        )["encoding"]
        text = data.decode(encoding) if encoding else None
    except (ValueError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read: {error}. Name its encoding in dgtat.table.encoding."
        ) from None
    if text is None:
        raise InputError(f"{path} is not a text file. Save it as CSV in UTF-8, or as .xlsx.")
    if not named and not str(encoding).lower().startswith(("ascii", "utf")):
        log.warning("%s: read as Windows-1252; dgtat.table.encoding names another encoding", path)
    return text


def read_sheet(path: Path) -> list[Row]:
    """The filled rows of a workbook's fullest visible sheet, as text."""
    data = io.BytesIO(read_bytes(path))
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(data).filelist)
        check_bytes(f"{path}, unpacked,", size, MAX_UNPACKED_BYTES)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which hold no values
            sheet = _fullest_sheet(path, data)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can fail in any way
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    sheet = sheet.loc[:, sheet.ne("").any().cummax()]  # without an empty margin on the left
    rows = (
        [unicodedata.normalize("NFC", " ".join(str(cell).splitlines())).strip() for cell in row]
        for row in sheet.to_numpy()
    )
    return [(line, row) for line, row in enumerate(rows, 1) if any(row)]


def _fullest_sheet(path: Path, data: io.BytesIO) -> pd.DataFrame:
    """Its cells, with the stored result in place of each formula."""
    book = pd.ExcelFile(data, engine="openpyxl").book
    visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    sheets = pd.read_excel(
        data, visible, header=None, dtype=str, na_filter=False, engine_kwargs={"data_only": False}
    )
    sizes = {title: sheet.ne("").to_numpy().sum() for title, sheet in sheets.items()}
    title = max(sizes, key=sizes.__getitem__)
    if sum(sizes.values()) > sizes[title]:
        log.warning("%s: only the fullest sheet, %r, is read", path, title)

    # pandas shows an error such as #DIV/0!, and a formula without a result, as if they were gaps.
    sheet = sheets[title].fillna("=").astype(object)
    formulas = sheet.map(lambda text: text.startswith(("=", "<openpyxl"))).to_numpy()
    if formulas.any():
        rows = book[title].iter_rows(max_row=len(sheet), max_col=sheet.shape[1])
        results = list(compress(chain.from_iterable(rows), formulas.flat))
        unknown = [cell for cell in results if cell.value is None and cell.data_type == "n"]
        if unknown or all(cell.value == 0 for cell in results):  # XlsxWriter stores 0 for each
            raise InputError(
                f"{path}: the formula in cell {(unknown or results)[0].coordinate} was never "
                "calculated. Open the workbook in a spreadsheet program and save it; if the "
                "formulas all give 0, paste them as values."
            )
        for cell in results:
            sheet.iat[cell.row - 1, cell.column - 1] = "" if cell.value is None else cell.value
    return sheet
