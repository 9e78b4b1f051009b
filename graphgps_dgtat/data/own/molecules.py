"""A table of molecules, each a SMILES string, with OGB's atom and bond features."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from graphgps_dgtat.data.benchmarks.smiles import Featurizer, featurizer, pack_graphs
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.own import assembly
from graphgps_dgtat.data.own.features import read_features
from graphgps_dgtat.data.own.folder import check_named_columns, learn_task, read_parts
from graphgps_dgtat.data.own.labels import read_labels
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import read_table
from graphgps_dgtat.data.own.table import Table, check_size
from graphgps_dgtat.data.own.unpacking import stem
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_MOLECULES = 5_000_000
#: The time to find rings and scaffolds grows with the cube of a molecule's size.
MAX_SMILES_LENGTH = 4_000
_NAMED_LINES = 20


def read_molecules(
    path: Path, options: TableOptions, schema: dict[str, Any] | None = None
) -> Dataset:
    """Read one molecule from each row; ``schema`` is as for ``read_folder``.

    Ids are those of an id column, else the rows' numbers from 1.
    """
    featurize = featurizer()
    if schema:
        assembly.check_schema(schema, assembly.MOLECULES)
    saved = schema or {}
    table = read_table(path, [[options.smiles]], "dgtat.table.smiles").without_repeated_header()
    if table.rows > MAX_MOLECULES:
        raise InputError(f"{path} is over the limit of {MAX_MOLECULES:,} molecules.")
    if not schema:
        check_named_columns([table], options)
    labels = saved.get("labels") or learn_task(table, None, options)[1]
    y = torch.from_numpy(read_labels(table, labels, options))
    # Other columns are read only on request: a measured value often gives the label away.
    roles = [options.smiles, *labels["columns"]] if options.features else list(table.columns)
    extra, recipe = read_features(table, roles, options, saved.get("graphs"))

    strings = table.text(options.smiles).to_pylist()
    ids = [str(row) for row in range(1, table.rows + 1)]
    if options.id in table or (options.id != TableOptions.id and not schema):
        ids = table.text(options.id).to_pylist()
    kept: list[int] = []
    graphs = pack_graphs(_parse(table, strings, featurize, kept), y)
    graphs = replace(graphs, y=y[kept])
    if recipe:
        shared = torch.from_numpy(extra[kept]).repeat_interleave(graphs.node_ptr.diff(), dim=0)
        graphs = replace(graphs, x=_with_columns(str(path), graphs.x, shared))

    splits: list[Split] = []
    if options.split in table and ((parts := read_parts(table, options.split)[kept]) >= 0).any():
        splits = [assembly.given_split([parts == part for part in range(3)])]
    recipes = {**saved, "reader": assembly.MOLECULES, "graphs": recipe, "labels": labels}
    dataset = assembly.make_dataset(
        stem(path), graphs, "graph", splits, recipes, [ids[row] for row in kept]
    )
    skipped = np.setdiff1d(np.arange(table.rows), kept).tolist()
    return replace(
        dataset,
        smiles=[strings[row] for row in kept],
        skipped=[(row, ids[row], strings[row]) for row in skipped],
    )


def _parse(
    table: Table, strings: list[str], featurize: Featurizer, kept: list[int]
) -> Iterator[dict[str, Any]]:
    """The graph of each string that is a molecule; its row is appended to ``kept``."""
    from rdkit.rdBase import BlockLogs

    with BlockLogs():
        for row, string in enumerate(tqdm(strings, desc="Molecules", leave=False, disable=None)):
            graph, fault = None, "is not a molecule that RDKit can parse"
            if len(string) > MAX_SMILES_LENGTH:
                fault = f"is over the limit of {MAX_SMILES_LENGTH:,} characters"
            # RDKit would take what follows a space for a name, but for CXSMILES' |...|.
            elif string.isascii() and len(string.partition(" |")[0].split()) == 1:
                with suppress(AttributeError, ValueError):  # no molecule; a bond that OGB lacks
                    graph = featurize(string)
            if graph and graph["num_nodes"]:
                kept.append(row)
                yield graph
            elif row - len(kept) < _NAMED_LINES:
                log.warning(
                    "%s, %s: %r %s; skipped", table.source, table.place(row), string[:60], fault
                )
    if not kept:
        raise InputError(f"{table.source} holds no molecule. Check dgtat.table.smiles.")
    if len(kept) < len(strings):
        log.warning(
            "%s: skipped %d of %d rows", table.source, len(strings) - len(kept), len(strings)
        )


def _with_columns(source: str, atoms: Tensor, shared: Tensor) -> Tensor:
    """Atoms' categories one-hot, so that they can stand beside real numbers."""
    from ogb.utils.features import get_atom_feature_dims

    sizes = get_atom_feature_dims()
    check_size(f"The features of {source}", len(atoms), sum(sizes) + shared.size(1))
    one_hot = (F.one_hot(ids, size).float() for ids, size in zip(atoms.T, sizes, strict=True))
    return torch.cat([*one_hot, shared], dim=1)
