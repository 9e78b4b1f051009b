"""``fit`` and ``load``: the command's pipeline and run folder, for data frames and PyG data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.data.own.assembly import MOLECULES
from graphgps_dgtat.data.own.formats import format_of
from graphgps_dgtat.data.own.frames import as_files, has_column
from graphgps_dgtat.data.own.table import fold, listing
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.explanation.content import Explanation
from graphgps_dgtat.results.explanation.page import as_html
from graphgps_dgtat.runner import ensemble
from graphgps_dgtat.runner.config import read_config
from graphgps_dgtat.runner.explain import explain
from graphgps_dgtat.runner.pipeline import train_from_file
from graphgps_dgtat.runner.portable import keep_data, save_run
from graphgps_dgtat.runner.predict import open_for_prediction, predict
from graphgps_dgtat.runner.saved import SavedRun, open_run
from graphgps_dgtat.training.metrics import METRICS
from graphgps_dgtat.training.seeding import generators_restored

#: A data frame, a path, or PyG data.
Source = Any
Location = str | PathLike[str]


def fit(
    nodes: Source = None,
    edges: Source = None,
    graphs: Source = None,
    *,
    label: str | Sequence[str] | None = None,
    config: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    repeat: int | None = None,
) -> "Model":
    """Train a model, as ``dgtat --cfg`` does, in a temporary folder unless ``out_dir`` is set.

    Args:
        nodes: a table with ``id``, the label and features. Without ``edges``: a table with
            ``smiles``, PyG data, or any file or folder that the command takes.
        edges: a table with ``source``, ``target`` and features.
        graphs: for a collection, a table with ``graph``, the label and features.
        label: the column or columns to predict, if not ``label``.
        config: a YAML file; by default ``own.yaml``, or ``molecules.yaml`` for molecules.
        settings: config keys and their values, such as ``{"optim.max_epoch": 100}``.
        repeat: the number of runs, each with the next seed; by default one, or all folds.
    """
    values = flatten(settings or {})
    if label is not None:
        values["dgtat.table.label"] = [label] if isinstance(label, str | int) else list(label)
    columns = read_config(config, _pairs(values)).dgtat.table
    of_molecules = isinstance(nodes, pd.DataFrame) and edges is None
    if of_molecules and not has_column(nodes, columns.smiles):
        raise InputError(
            f"A graph needs its edges: fit(nodes, edges). A table of molecules needs a column "
            f"{columns.smiles!r}, or dgtat.table.smiles; there are {listing(map(str, nodes))}."
        )
    if nodes is None and edges is None and config is None:
        raise InputError("fit needs data: fit(nodes, edges), or fit(molecules).")

    scratch = TemporaryDirectory(prefix="dgtat-")
    tables = {"molecules" if of_molecules else "nodes": nodes, "edges": edges, "graphs": graphs}
    with _as_a_library(), _staged(tables, columns.id) as (path, is_copy):
        data: dict[str, Any] = {"out_dir": scratch.name}
        if path is not None:
            asked = values.get("dataset.format") or _format(
                path, config, "dgtat.table.nodes" in values
            )
            data |= {"dataset.name": path, "dataset.format": format_of(path, asked)}
        usual = "molecules" if data.get("dataset.format") == "SMILES" else "own"
        overrides = _pairs(data | values)
        file = Path(config or f"configs/dgtat/{usual}.yaml")
        folder = train_from_file(file, overrides, repeat=repeat)
        ensemble.write_out_of_fold(folder)
        if is_copy:
            keep_data(open_run(folder))
        model = Model(folder)
    model._scratch = scratch
    return model


def load(folder: Location, settings: Mapping[str, Any] | None = None) -> "Model":
    """Open a folder that ``Model.save`` or the command wrote, or one seed's folder in it."""
    return Model(folder, settings)


class Model:
    """A trained run. ``fit`` and ``load`` make one."""

    def __init__(self, folder: Location, settings: Mapping[str, Any] | None = None) -> None:
        self._overrides = _pairs(flatten(settings or {}))
        with _as_a_library():
            self._run = open_run(Path(folder).expanduser(), self._overrides)
        #: A temporary results folder lasts as long as its model.
        self._scratch: TemporaryDirectory[str] | None = None

    @property
    def folder(self) -> Path:
        """The results folder."""
        return self._run.folder.parent

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each metric, the deciding one first; columns for ``val`` and ``test``.

        On own data, ``baseline val`` and ``baseline test`` are those of a simple model.
        """
        record = self._run.record()
        scored = {"": record["scores"], "baseline ": record.get("baseline", {}).get("scores", {})}
        columns = {
            f"{who}{part}": of[part]
            for who, of in scored.items()
            for part in ("val", "test")
            if part in of
        }
        others = (name for name in METRICS[record["data"]["task"]] if name != "mse")  # beside rmse
        metrics = dict.fromkeys([record["metric"], *others])
        table = pd.DataFrame(columns, index=list(metrics), dtype=float)
        return table.dropna(how="all")

    def predict(
        self,
        nodes: Source = None,
        edges: Source = None,
        graphs: Source = None,
        *,
        average: bool = False,
    ) -> pd.DataFrame:
        """The columns of ``predictions.csv``, for new data or else for that of training.

        The rows of a data frame keep their order and their index. Nodes without edges, or whose
        edges lead to nodes of training, are added to that graph.

        Args:
            average: take the mean of all runs, and not the first.
        """
        with self._on(nodes, edges, graphs) as run:
            dataset = run.dataset()
            answers = ensemble.average(run.seeds(), dataset) if average else predict(run, dataset)
            header, *rows = answers.table()
            table = _typed(pd.DataFrame(rows, columns=header), run, self._run)
        given = graphs if dataset.level == "graph" and not dataset.smiles else nodes
        if isinstance(given, pd.DataFrame) and len(given) == len(table):
            named = any(name in table for name in given.index.names)
            table.index = (
                given.index.set_names([None] * given.index.nlevels) if named else given.index
            )
        return table

    def explain(
        self,
        id: Any = None,
        nodes: Source = None,
        edges: Source = None,
        graphs: Source = None,
        *,
        node: Any = None,
    ) -> "Page":
        """Why a row got its prediction. The data is as for ``predict``.

        Args:
            id: that of a node, or of a molecule or another graph of a collection.
            node: in a collection, the node whose attention is shown.
        """
        id, node = (None if name is None else str(name) for name in (id, node))
        with self._on(nodes, edges, graphs) as run:
            dataset = run.dataset()
            node, graph = (id or node, None) if dataset.transductive else (node, id)
            return Page(**vars(explain(run, node, graph, dataset=dataset)))

    def save(self, folder: Location) -> Path:
        """Write the model and its training data into a new folder, which can be moved anywhere."""
        with _as_a_library():
            save_run(self._run, path := Path(folder).expanduser())
        return path

    def __repr__(self) -> str:
        data = self._run.data
        about = f"{data['level']}-level {data['task']} on {data['name']}"
        return f"<Model {self._run.cfg.model.type}: {about}>"

    @contextmanager
    def _on(self, nodes: Source, edges: Source, graphs: Source) -> Iterator[SavedRun]:
        """The run, with this data in place of its own."""
        schema = self._run.data["schema"]
        of_molecules = edges is None and (not schema or schema["reader"] == MOLECULES)
        tables = {"molecules" if of_molecules else "nodes": nodes, "edges": edges, "graphs": graphs}
        with _as_a_library(), _staged(tables, self._run.cfg.dgtat.table.id) as (path, is_copy):
            format = ["dataset.format", "Parquet"] if is_copy and path and path.is_dir() else []
            data = None if path is None else str(path)
            yield open_for_prediction(self._run.folder, data, [*self._overrides, *format])


@dataclass(frozen=True, repr=False)
class Page(Explanation):
    """An explanation that shows itself in a notebook."""

    @property
    def html(self) -> str:
        return as_html(self)

    def save(self, path: Location) -> Path:
        """Write the page into a new file."""
        if (path := Path(path).expanduser()).exists():
            raise InputError(f"{path} exists, and nothing is overwritten. Name a new file.")
        write_text(path, self.html)
        return path

    def __repr__(self) -> str:
        return f"<Explanation of {self.graph or self.node!r}: {self.prediction}>"

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{escape(self.html)}" width="100%" height="800"></iframe>'


@contextmanager
def _as_a_library() -> Iterator[None]:
    """Leave the caller's threads, random generators and gradient mode as they were."""
    threads = torch.get_num_threads()
    try:
        with generators_restored(torch.device("cpu")), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _staged(tables: Mapping[str, Source], id_column: str) -> Iterator[tuple[Path | None, bool]]:
    """The data's path, if there is any, and whether that is a copy which ends with the block."""
    if all(table is None for table in tables.values()):
        yield None, False
        return
    with TemporaryDirectory(prefix="dgtat-") as name:
        path = as_files(tables, Path(name), id_column)
        if not path.is_relative_to(name):
            yield path.resolve() if path.exists() else path, False
            return
        try:
            yield path, True
        except InputError as error:  # the user knows of no such folder
            raise InputError(str(error).replace(str(path), "The data")) from None


def _format(path: Path, config: Location | None, has_nodes: bool) -> str:
    """A table on its own holds molecules, unless the config or a table of nodes says otherwise."""
    if config and (stated := read_config(config).dataset.format) in ("EdgeList", "GraphML"):
        return stated
    return "EdgeList" if has_nodes else "CSV" if path.is_dir() else "SMILES"


def _pairs(settings: Mapping[str, Any]) -> list[Any]:
    return [item for pair in settings.items() for item in pair]


def _typed(table: pd.DataFrame, run: SavedRun, trained: SavedRun) -> pd.DataFrame:
    """Ids and classes as whole numbers or truth values, unless the user's frame had text."""
    label = (trained.data["schema"].get("labels") or {}).get("columns", [""])[0]
    origins = {
        "id": (run, run.cfg.dgtat.table.id),
        "label": (trained, label),
        "prediction": (trained, label),
    }
    for name, cells in list(table.items()):
        known = cells.dropna()
        if not len(known) or not isinstance(known.iloc[0], str):
            continue
        if name != "id" and known.isin(["True", "False"]).all():
            table[name] = cells.map({"True": True, "False": False}).astype(
                "boolean" if cells.hasnans else bool
            )
        elif known.str.fullmatch(r"0|-?[1-9]\d{0,17}").all() and not _was_text(
            *origins.get(name, (run, name))
        ):
            table[name] = known.astype("int64").astype("Int64" if cells.hasnans else "int64")
    return table


def _was_text(run: SavedRun, column: str) -> bool:
    path = Path(run.cfg.dataset.name)
    files = [path] if path.suffix == ".parquet" else path.glob("*.parquet")
    fields = (field for file in files if file.is_file() for field in pq.read_schema(file))
    return any(
        fold(f.name) == fold(column) and f.type in (pa.string(), pa.large_string()) for f in fields
    )
