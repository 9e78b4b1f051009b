"""A table of molecules, each a SMILES string, with OGB's atom and bond features."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.benchmark import ATOMS
from graphgps_dgtat.data.dataset import Columns, Dataset, Split
from graphgps_dgtat.data.own import assembly
from graphgps_dgtat.data.own.features import name_columns, read_features
from graphgps_dgtat.data.own.labels import find_labels, read_labels
from graphgps_dgtat.data.own.molecule_files import read_molecule_table
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, check_size, each
from graphgps_dgtat.data.own.tables import check_named_columns, read_parts, split_of
from graphgps_dgtat.data.own.times import times_of
from graphgps_dgtat.data.own.unpacking import stem
from graphgps_dgtat.data.smiles import Molecules, parse_molecules, rdkit_reader
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_MOLECULES = 5_000_000
#: The time to find rings and scaffolds grows with the cube of a molecule's size.
MAX_SMILES_LENGTH = 4_000
_NAMED_LINES = 20


def read_molecules(
    path: Path, options: TableOptions, schema: dict[str, Any] | None = None
) -> Dataset:
    """Read one molecule from each row.

    Ids are those of an id column, else the rows' numbers from 1.
    """
    rdkit_reader()
    stored, schema = schema or {}, assembly.begin_schema(assembly.MOLECULES, schema)
    table = read_molecule_table(path, options)
    table = replace(table, naming=[options.smiles])
    if table.rows > MAX_MOLECULES:
        raise InputError(f"{path} is over the limit of {MAX_MOLECULES:,} molecules.")
    if not stored:
        check_named_columns([table], options)
    names = stored["labels"]["columns"] if stored else find_labels(table, None, options)[1]
    strings = table.text(options.smiles).to_pylist()
    ids = [str(row) for row in range(1, table.rows + 1)]
    if options.id in table or (options.id != TableOptions.id and not stored):
        ids = table.text(options.id).to_pylist()
    # A trained model's data, and a table with a split, seldom need scaffolds.
    molecules = _parse(strings, schema, scaffolds=not stored and options.split not in table)
    unread = np.setdiff1d(np.arange(table.rows), molecules.rows).tolist()
    _report(table, strings, unread)

    # A row that is no molecule, such as one of totals, says nothing of classes or columns.
    whole, table = table, table.take(kept := molecules.rows)
    parts = read_parts(table, options.split)
    # Other columns are read only on request: a measured value often gives the label away.
    roles = [options.smiles, *names] if options.features else list(table.columns)
    jobs: list[Any] = [
        partial(read_labels, table, names, options, stored.get("labels"), parts == 2),
        partial(read_features, table, roles, options, stored.get("graphs")),
    ]
    labels, features = each(jobs)
    order, named = np.arange(table.rows), {}
    times = times_of(table, options, stored.get("graphs", ()))
    if schema["order"] == "canonical":
        # By a hash, as sorted SMILES would put like molecules into one part of a split.
        hashes = [hashlib.sha256(smiles.encode()).digest() for smiles in molecules.smiles]
        ties = [*labels.as_numbers().T, *(c.values for c in features.columns.values()), parts]
        order = np.lexsort([*ties, *([] if times is None else [times]), np.array(hashes)])
        reserved = [options.smiles, options.id, options.split, *names]
        named = name_columns(replace(features, table=whole), reserved, ids)
    labels, rows = labels.reordered(order), kept[order]
    features = features.reordered(order, [molecules.smiles[at] for at in order])
    graphs = replace(
        molecules.graphs.take(torch.from_numpy(order)), y=torch.from_numpy(labels.values)
    )

    def fit(split: Split) -> assembly.Schema:
        train = np.sort(split.train.numpy())
        steps = features.fit(train, options.standardize, labels.as_targets(train))
        return {"graphs": steps, **labels.fit(train, options.standardize)}

    def transform(fitted: assembly.Schema) -> Sequence[Data]:
        x = graphs.x
        if fitted["graphs"]:
            shared = torch.from_numpy(features.transform(fitted["graphs"]))
            x = _with_columns(str(path), x, shared.repeat_interleave(graphs.node_ptr.diff(), 0))
        return replace(graphs, x=x, y=labels.transform(fitted))

    digest = assembly.digest_of(column.values for column in features.columns.values())
    return assembly.make_dataset(
        *(stem(path), graphs, "graph", labels, schema),
        columns=Columns(fit, transform, digest, features.cells),
        splits=split_of(parts[order]),
        ids=(ordered := [ids[row] for row in rows]),
        graph_ids=ordered if len(set(ordered)) == len(ordered) else [str(row + 1) for row in rows],
        times=None if times is None else torch.from_numpy(times[order]),
        name_columns=named,
        file_rows=torch.from_numpy(rows),
        smiles=[strings[row] for row in rows],
        canonical_smiles=[molecules.smiles[at] for at in order],
        scaffolds=[molecules.scaffolds[at] for at in order] if molecules.scaffolds else None,
        fingerprints=molecules.fingerprints[order],
        skipped=[(row, ids[row], strings[row]) for row in unread],
    )


def _parse(strings: list[str], schema: assembly.Schema, scaffolds: bool) -> Molecules:
    return parse_molecules(
        [string if len(string) <= MAX_SMILES_LENGTH else "" for string in strings],
        describe=True,
        canonical=schema["order"] == "canonical",
        cip=schema["chirality"] == "cip",
        scaffold_stereo=schema["scaffold_stereo"] if scaffolds else None,
    )


def _report(table: Table, strings: list[str], unread: list[int]) -> None:
    for row in unread[:_NAMED_LINES]:
        fault = "is not a molecule that RDKit can parse"
        if len(strings[row]) > MAX_SMILES_LENGTH:
            fault = f"is over the limit of {MAX_SMILES_LENGTH:,} characters"
        log.warning("%s", table.error(row, f"{strings[row][:60]!r} {fault}; skipped"))
    if len(unread) == len(strings):
        raise InputError(f"{table.source} holds no molecule. Check dgtat.table.smiles.")
    if unread:
        log.warning("%s: skipped %d of %d rows", table.source, len(unread), len(strings))


def _with_columns(source: str, atoms: Tensor, shared: Tensor) -> Tensor:
    """Atoms' categories one-hot, so that they can stand beside real numbers."""
    check_size(f"The features of {source}", len(atoms), sum(ATOMS) + shared.size(1))
    one_hot = (F.one_hot(ids, size).float() for ids, size in zip(atoms.T, ATOMS, strict=True))
    return torch.cat([*one_hot, shared], dim=1)
