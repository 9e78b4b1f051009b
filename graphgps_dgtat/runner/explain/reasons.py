"""Why the whole model gave an answer: its columns, its atoms, and the known rows behind it.

The effect of a column or an atom is the answer, less the answer without it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.features import width_of
from graphgps_dgtat.data.own.scaling import in_users_units
from graphgps_dgtat.data.splits import labelled_rows, labels
from graphgps_dgtat.data.subset import take
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.postprocess.features import adjacency, degrees, sample
from graphgps_dgtat.postprocess.spreading import STEPS
from graphgps_dgtat.results.explanation.content import ColumnEffect, KnownRow, Reasons
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.explain.subject import Subject
from graphgps_dgtat.runner.outputs import NO_ROWS, network_outputs, rows_of
from graphgps_dgtat.runner.predict import as_the_model_reads
from graphgps_dgtat.runner.saved import SavedRun

#: Each column costs a pass over the data. All passes together may read this many nodes,
_NODES = 300_000
#: but their number stays within these limits.
_LEAST_COLUMNS, _MOST_COLUMNS = 8, 30
#: Of a collection, so many graphs show how much a column matters overall.
_GRAPHS = 100
_MOST_ATOMS, _LISTED_ROWS = 300, 6

#: From a changed and encoded data set to the explained quantity, for each row.
_Answer = Callable[[Dataset], Tensor]


class _Column(NamedTuple):
    name: str
    #: "nodes", "edges" or "graphs".
    table: str
    #: Its features, in ``edge_attr`` or ``x``.
    span: slice


def find_reasons(run: SavedRun, dataset: Dataset, subject: Subject) -> Reasons:
    # The subject's row among those that are passed through, and among all of the data set.
    scope, row, own = replace(dataset, earlier={}), subject.node, subject.node
    if not dataset.transductive:
        at, others = torch.tensor([subject.at]), torch.arange(len(dataset.graphs))
        scope = take(dataset, torch.cat([at, sample(others[others != at], _GRAPHS - 1)]))
        row = subject.node if dataset.level == "node" else 0
        own = int(rows_of(dataset, at)[row])

    scope = _encoded(run, scope)
    answer, quantity = _answer_of(run, scope, row)
    trained, train = _training_rows(run, dataset)
    columns = list(_columns(scope))
    cells = dataset.columns.cells(own) if dataset.columns and dataset.columns.cells else {}
    effects = _column_effects(answer, scope, row, columns, _typical(trained, train), cells)
    post = run.postprocessor
    return Reasons(
        quantity=quantity,
        is_probability=dataset.task != "regression",
        columns=sorted(effects, key=lambda column: -abs(column.effect)),
        untried_columns=len(columns) - len(effects),
        weights=post.shares() if post and post.similar else {},
        similar=_similar_rows(run, dataset, own, trained, train),
        nearby=_nearby_rows(run, dataset, own),
        smiles=(smiles := _smiles(dataset, subject.at)),
        atoms=_atom_effects(run, answer, subject.dataset, smiles) if smiles else [],
    )


def _encoded(run: SavedRun, data: Dataset) -> Dataset:
    """With the model's encodings, and with dense features that can be changed."""
    inputs = pipeline.model_inputs(run.cfg, data, cached=data.transductive).graphs
    pairs = zip(inputs, data.graphs, strict=True)
    return replace(data, graphs=[copy(graph).update({"x": plain.x}) for graph, plain in pairs])


def _answer_of(run: SavedRun, scope: Dataset, row: int) -> tuple[_Answer, str]:
    """The quantity to follow, and its name: the first target, or the likeliest class or label."""
    model, post, known = run.model(scope), run.postprocessor, run.known_labels(scope)
    shown = run.shown(scope) if post and post.alpha else NO_ROWS

    def values(data: Dataset) -> Tensor:
        output = network_outputs(run.cfg, model, data, {}, known)
        output = (post(data, output, shown).output if post else output).double()
        if scope.task == "regression":
            return in_users_units(output, scope.schema)
        return output.softmax(1) if scope.task == "multiclass" else output.sigmoid()

    whole = values(scope)
    chosen = 0 if scope.task == "regression" else int(whole[row].argmax())
    names = scope.label_names or [str(at) for at in range(max(2, scope.outputs))]

    def answer(data: Dataset) -> Tensor:
        return (whole if data is scope else values(data))[:, chosen]

    return answer, names[1 if scope.task == "binary" else chosen]


def _training_rows(run: SavedRun, dataset: Dataset) -> tuple[Dataset, Tensor]:
    """The data of training and its training part; if that is gone, what ``dataset`` has of it."""
    if run.trained and not dataset.added_rows:
        with suppress(InputError):
            dataset = as_the_model_reads(run, replace(run, cfg=run.trained, trained=None).dataset())
    try:
        return dataset, run.split(dataset).train
    except InputError:
        return dataset, NO_ROWS


def _columns(dataset: Dataset) -> Iterator[_Column]:
    """The user's columns; in PyG data, which has no names, each feature."""
    schema, x = dataset.schema, dataset.graphs[0].x
    if "graphs" not in schema and x.is_floating_point():
        yield from (_Column(f"x[{at}]", "nodes", slice(at, at + 1)) for at in range(x.size(1)))
    for tables in ("nodes", "graphs"), ("edges", "repeats"):
        steps = [(table, step) for table in tables for step in schema.get(table, ())]
        widths = [width_of(step) for _, step in steps]
        start = (
            x.size(1) - sum(widths) if "nodes" in tables else 0
        )  # atoms' own features come first
        for (table, step), width in zip(steps, widths, strict=True):
            if width:
                yield _Column(
                    step["name"], table.replace("repeats", "edges"), slice(start, start + width)
                )
            start += width


def _typical(trained: Dataset, train: Tensor) -> Data:
    """The mean features of the training rows' nodes, and of the edges."""
    train = train if len(train) else torch.arange(trained.split_rows)
    graphs = (
        trained.graphs
        if trained.transductive
        else [trained.graphs[at] for at in sample(train, 1000).tolist()]
    )
    x = torch.cat([graph.x for graph in graphs]).float()
    typical = Data(x=(x[train] if trained.transductive else x).mean(0))
    if trained.schema.get("edges") or trained.schema.get("repeats"):
        edges = torch.cat([graph.edge_attr for graph in graphs])
        if trained.schema["direction"] == "marked":  # the edges that exist in this direction
            edges = edges[edges[:, edges.size(1) // 2 - 1] == 1]
        typical.edge_attr = edges.mean(0).nan_to_num()
    return typical


def _column_effects(
    answer: _Answer,
    scope: Dataset,
    row: int,
    columns: list[_Column],
    typical: Data,
    cells: dict[str, str],
) -> list[ColumnEffect]:
    """Each column in turn gets its training mean, in every row."""
    whole, nodes = answer(scope), sum(graph.num_nodes for graph in scope.graphs)
    most = int(np.clip(_NODES // nodes, _LEAST_COLUMNS, _MOST_COLUMNS))
    if len(columns) > most:
        columns = _likeliest(columns, scope, row, whole, typical)[:most]

    def without(graph: Data, column: _Column) -> Data:
        key = "edge_attr" if column.table == "edges" else "x"
        values = graph[key].clone()
        if key == "edge_attr" and scope.schema["direction"] == "marked":
            for half in values.chunk(2, dim=1):
                half[:, column.span] = typical[key][column.span] * half[:, -1:]
        else:
            values[:, column.span] = typical[key][column.span]
        return copy(graph).update({key: values})

    effects = []
    for column in columns:
        change = whole - answer(replace(scope, graphs=[without(g, column) for g in scope.graphs]))
        cell = cells.get(column.name) if column.table == f"{scope.level}s" else None
        effects.append(
            ColumnEffect(
                column.name, column.table, cell, float(change[row]), float(change.abs().mean())
            )
        )
    return effects


def _likeliest(
    columns: list[_Column], scope: Dataset, row: int, answers: Tensor, typical: Data
) -> list[_Column]:
    """First those that go with the answers, and in which the row is unusual; and the edges'."""
    per_node = scope.level == "node"
    x = torch.cat(
        [graph.x if per_node else graph.x.mean(0, keepdim=True) for graph in scope.graphs]
    )
    x = (x - typical.x) / (x - typical.x).square().mean(0).sqrt().clamp(min=1e-6)
    scores = ((answers - answers.mean()).float() @ x).abs().add(1e-6) * (1 + x[row].abs())
    return sorted(
        columns, key=lambda c: -np.inf if c.table == "edges" else -float(scores[c.span].max())
    )


def _smiles(dataset: Dataset, at: int) -> str | None:
    """The spelling whose atoms are in the graph's order."""
    spellings = (
        dataset.canonical_smiles if dataset.schema["order"] == "canonical" else dataset.smiles
    )
    return spellings[at] if spellings else None


def _atom_effects(run: SavedRun, answer: _Answer, molecule: Dataset, smiles: str) -> list[float]:
    """Each atom in turn leaves the graph, and the fingerprint loses its environments."""
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator as generators

    from graphgps_dgtat.data.atoms import BITS, RADIUS

    graph = molecule.graphs[0]
    if not 2 <= (count := graph.num_nodes) <= _MOST_ATOMS:
        return []
    mol, found = Chem.MolFromSmiles(smiles), generators.AdditionalOutput()
    found.AllocateBitInfoMap()
    generators.GetMorganGenerator(radius=RADIUS, fpSize=BITS).GetCountFingerprint(
        mol, additionalOutput=found
    )
    distances, counts = Chem.GetDistanceMatrix(mol), np.zeros((1 + count, BITS), np.float32)
    for bit, environments in found.GetBitInfoMap().items():
        for centre, radius in environments:
            counts[:, bit] += [True, *(distances[centre] > radius)]
    graphs = [graph, *(graph.subgraph(torch.arange(count) != at) for at in range(count))]
    changed = replace(molecule, graphs=graphs, fingerprints=sparse.csr_array(counts))
    values = answer(_encoded(run, changed))
    return (values[0] - values[1:]).tolist()


def _similar_rows(
    run: SavedRun, dataset: Dataset, row: int, trained: Dataset, train: Tensor
) -> list[KnownRow]:
    """The training rows that the kernel finds most like this one."""
    post, rows = run.postprocessor, rows_of(trained, train)
    rows = rows[rows != row] if trained is dataset else rows
    if not (post and post.features and post.similar and len(rows)):
        return []
    table = post.features(dataset)
    others = table if trained is dataset else post.features(trained)
    likeness = post.similar.similarity(table[np.array([row])], others[rows.numpy()])[0]
    return _heaviest(trained, rows, likeness)


def _nearby_rows(run: SavedRun, dataset: Dataset, row: int) -> list[KnownRow]:
    """The known nodes whose labels and errors spread to this one, each with its share of them.

    Spreading is linear, so its steps in reverse give the weight of each.
    """
    if not (run.postprocessor and (alpha := run.postprocessor.alpha)):
        return []
    rows = run.shown(dataset)
    rows = rows[(rows != row) & torch.isin(rows, labelled_rows(dataset))]
    links = adjacency(dataset)
    scale = degrees(links).clamp(min=1).rsqrt()[:, 0].numpy()
    mass, weights = np.eye(1, len(scale), row)[0], np.zeros(len(rows))
    for _ in range(STEPS):
        mass = alpha * scale * (links.T @ (scale * mass))
        weights += mass[rows.numpy()]
        mass[rows.numpy()] = 0
    return _heaviest(dataset, rows, torch.from_numpy(weights / (weights.sum() or 1)))


def _heaviest(dataset: Dataset, rows: Tensor, weights: Tensor) -> list[KnownRow]:
    y = labels(dataset) if dataset.targets is None else dataset.targets
    classes, found = [*(dataset.label_names or ()), *dataset.unseen_classes], []
    for at in weights.argsort(descending=True, stable=True)[:_LISTED_ROWS].tolist():
        row = int(rows[at])
        label = (
            classes[y[row]]
            if y.ndim == 1
            else ", ".join(
                f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.5g}"
                for value in y[row].tolist()
            )
        )
        id_ = dataset.ids[row] if dataset.ids else str(row)
        smiles = dataset.smiles[row] if dataset.smiles else None
        found.append(KnownRow(id_, dataset.name_of(row), label, float(weights[at]), smiles))
    return [known for known in found if known.weight > 0]
