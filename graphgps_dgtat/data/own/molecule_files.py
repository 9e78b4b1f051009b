"""Files of molecules as a table with a column of SMILES: any table, a .smi file, or an SD file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import HEADER_LINES, gather, read_table, split_rows
from graphgps_dgtat.data.own.positional import NUMBER
from graphgps_dgtat.data.own.table import Table, fold
from graphgps_dgtat.data.own.unpacking import open_text, suffix
from graphgps_dgtat.errors import InputError

SMI, SDF = (".smi", ".smiles"), (".sdf", ".sd")
#: What the header of a .smi file calls its first two columns.
_STRUCTURE = re.compile(r"\w*smiles\w*|smi|mol|molecule|structure")
_NAME = re.compile(r"(.*[_ ]|mol|compound)?(name|title|c?id|idnumber)")
#: A data field of an SD file: its name in angle brackets, then its lines up to a blank one.
_FIELD = re.compile(r"^>[^<\n]*<(.+)>.*\n((?:(?!>[^<\n]*<.+>).*\S.*\n?)*)", re.MULTILINE)


def read_molecule_table(path: Path, options: TableOptions) -> Table:
    """One row for each molecule, readable or not, with its SMILES in ``options.smiles``."""
    if suffix(path) in SDF:
        return _read_sdf(path, options)
    if suffix(path) in SMI:
        return _read_smi(path, options)
    return read_table(path, [[options.smiles]], "dgtat.table.smiles", encoding=options.encoding)


def _read_smi(path: Path, options: TableOptions) -> Table:
    """SMILES, a name and further columns. Without a header, those are called "1", "2", ..."""
    # No SMILES starts with #, so such a line is a comment, or the header.
    lines = [
        re.sub(r"(?i)^\s*(#\s*(?=smiles[\s,;])|#.*|sep=.$)", "", line)
        for line in open_text(path, options.encoding)
    ]
    separator = _separator([line for line in lines[: 2 * HEADER_LINES] if line.strip()])
    rows = list(split_rows(path, lines, separator))
    names: list[str] = []
    for at, (_, cells) in enumerate(rows[:HEADER_LINES]):
        if fold(options.smiles) in map(fold, cells) or _STRUCTURE.fullmatch(fold(cells[0])):
            names, rows = cells, rows[at + 1 :]
            break
    if not rows:
        raise InputError(f"{path} holds no molecule.")
    named = len(names) > 1 and _NAME.fullmatch(fold(names[1]))
    if separator == " ":
        _join_words([cells for _, cells in rows], len(names), bool(named or not names))
    width = len(names) or max(len(cells) for _, cells in rows)
    for _, cells in rows:
        if separator != " " or len(cells) == 1 or width <= 3:  # else it is unclear what is absent
            cells += [""] * (width - len(cells))
    table = gather(path, rows, names or [str(at) for at in range(width)], separator)
    table = table.without_repeated_header()
    if options.smiles not in table:
        table = table.renamed({next(iter(table.columns)): options.smiles})
    if names:
        return _with_ids(table, fold(names[1]), options) if named else table

    asked = {fold(name) for name in (*options.label, *options.features)}
    values = [name for name in list(table.columns)[1:] if any(table.distinct(name)[0])]
    if "1" in values and _are_names(table.text("1").to_pylist(), "1" in asked):
        table = _with_ids(table, values.pop(0), options).renamed({"1": "name"})
    values = [name for name in values if name not in asked]
    return table.renamed({values[0]: "label"}) if len(values) == 1 and not options.label else table


def _separator(lines: list[str]) -> str:
    """That of most lower lines. Names hold commas too, so a comma must follow the SMILES."""
    lower = lines[len(lines) // 2 :]
    for separator, before in (("\t", ".*"), (";", r"\s*\S+ *"), (",", r"\s*\S+ *")):
        if 2 * sum(bool(re.match(before + separator, line)) for line in lower) > len(lower):
            return separator
    return " "


def _join_words(rows: list[list[str]], width: int, named: bool) -> None:
    """Join again what splitting at spaces took apart: CXSMILES, and names of several words."""
    for cells in rows:
        if len(cells) > 1 and cells[1].startswith("|"):
            cells[:2] = [" ".join(cells[:2])]
    words = any(not NUMBER.fullmatch(cell) for cells in rows for cell in cells[2:3])
    if not named or not words or (not width and len(set(map(len, rows))) == 1):
        return
    if not width:  # the values are the numbers in which every line ends
        width = 2
        while all(len(cells) > width and NUMBER.fullmatch(cells[1 - width]) for cells in rows):
            width += 1
    for cells in rows:
        if (end := 2 + len(cells) - width) > 2:
            cells[1:end] = [" ".join(cells[1:end])]


def _are_names(texts: list[str], asked: bool) -> bool:
    """Unlike classes, names mostly differ. Numbers are names only if whole and all different."""
    texts = [text for text in texts if text]
    count = len(set(texts))
    if 2 * sum(bool(NUMBER.fullmatch(text)) for text in texts) > len(texts):
        return not asked and count == len(texts) and all(map(str.isdecimal, texts))
    return count == 1 or 2 * count > len(texts)


def _with_ids(table: Table, column: str, options: TableOptions) -> Table:
    """Unless there is a column of ids, ``column`` gives them, or else the row's number."""
    if options.id in table:
        return table
    ids = [name or str(row) for row, name in enumerate(table.text(column).to_pylist(), 1)]
    return table.with_columns({TableOptions.id: pa.array(ids, pa.large_string())})


def _read_sdf(path: Path, options: TableOptions) -> Table:
    """The data fields are the columns. RDKit reads the structure, with its stereochemistry."""
    from rdkit import Chem, rdBase

    records, lines = [], []
    with rdBase.BlockLogs():
        for line, text in _sdf_records(path, options.encoding):
            molecule = Chem.MolFromMolBlock(text)
            title, _, rest = text.partition("\n")
            fields = {name: " ".join(value.splitlines()) for name, value in _FIELD.findall(rest)}
            fields = {name: v for name, v in fields.items() if fold(name) != fold(options.smiles)}
            smiles = Chem.MolToSmiles(molecule) if molecule else ""
            records.append({options.smiles: smiles, "_name": title} | fields)
            lines.append(line)
    if not records:
        raise InputError(f"{path} holds no molecule.")
    table = Table.of_records(str(path), records, [options.smiles, "_name"])
    return _with_ids(replace(table, lines=np.array(lines)), "_name", options)


def _sdf_records(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each record and its first line. RDKit's suppliers would lose the fields of a broken one."""
    line = 1
    for text in re.split(r"(?m)^\$\$\$\$.*\n?", open_text(path, encoding).read()):
        lines = text.split("\n")
        if text.strip():
            # The title is three lines above the counts, also where blank lines were added or lost.
            counts = next((at for at, row in enumerate(lines) if re.search("V[23]000 *$", row)), 3)
            yield line, "\n".join(([""] * 3 + lines)[counts:])
        line += len(lines)
