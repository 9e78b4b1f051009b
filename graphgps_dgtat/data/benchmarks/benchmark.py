"""One public data set: what it looks like, where its files may lie, and how it is loaded."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_dgtat.data.benchmarks.download import download
from graphgps_dgtat.data.benchmarks.store import Contents, cached
from graphgps_dgtat.data.dataset import SEQUENCE_LENGTH, Dataset, Level, Split, Task
from graphgps_dgtat.data.splits import consecutive_split
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: The names of the parts in most publishers' files.
PARTS = ("train", "val", "test")

#: So many columns of real numbers; or, for columns of ids, the number of categories in each.
Columns = int | tuple[int, ...]

#: OGB's features of molecules.
ATOMS = (119, 5, 12, 12, 10, 6, 6, 2, 2)
BONDS = (5, 6, 2)


@dataclass(frozen=True)
class Form:
    """Node features, the width of a prediction and any edge features: enough for a dry run."""

    nodes: Columns = 0
    outputs: int = 1
    edges: Columns | None = None

    def graph(self, size: int, level: Level, task: Task, random: torch.Generator) -> Data:
        """A ring of ``size`` nodes with a few chords, and random features and labels."""
        ring = torch.stack([torch.arange(size), torch.arange(size).roll(1)])
        chords = torch.stack([ring[0, ::4], ring[1].roll(2)[::4]])
        edge_index = to_undirected(torch.cat([ring, chords], dim=1))
        graph = Data(x=_features(self.nodes, size, random), edge_index=edge_index, num_nodes=size)
        if self.edges is not None:
            graph.edge_attr = _features(self.edges, edge_index.size(1), random).squeeze(1)
        rows = 1 if level == "graph" else size
        if level == "edge":
            graph.edge_index_labeled = torch.stack([ring[0], ring[0].roll(5)])
        if task == "sequence":
            graph.y = torch.randint(self.outputs, (rows, SEQUENCE_LENGTH), generator=random)
        elif task in ("multilabel", "regression"):
            values = torch.rand(rows, self.outputs, generator=random)
            graph.y = values.round() if task == "multilabel" else values
        else:
            classes = self.outputs if task == "multiclass" else 2
            graph.y = torch.randint(classes, (rows,), generator=random)
        return graph


def _features(columns: Columns, rows: int, random: torch.Generator) -> Tensor:
    if isinstance(columns, int):
        return torch.rand(rows, columns, generator=random)
    ids = torch.stack([torch.randint(count, (rows,), generator=random) for count in columns], 1)
    ids[0] = torch.tensor(columns) - 1  # so that a table of embeddings that is too short shows
    return ids


@dataclass(frozen=True)
class Layout:
    """One way in which a data set lies on disk."""

    #: Below the data folder.
    folder: str
    #: Files, or folders of them.
    files: Sequence[str]
    #: Is given the paths of ``files``, in their order.
    read: Callable[[list[Path]], Contents]

    def missing(self, root: Path) -> list[str]:
        return [file for file in self.files if not (root / self.folder / file).exists()]


@dataclass(frozen=True)
class Benchmark:
    """A row of the catalog."""

    name: str
    #: The first that is complete is read; a download takes the form of the very first.
    layouts: Sequence[Layout]
    #: Files, or ZIP archives of them; none if they must be fetched by hand.
    urls: Sequence[str] = ()
    level: Level = "node"
    task: Task = "multiclass"
    metric: str | None = None
    form: Form = field(default_factory=Form)
    #: ``(y, seed) -> Split``, where the standard split is drawn anew for every seed.
    draw_split: Callable[[Tensor, int], Split] | None = None
    #: Whether it is many graphs, although its labels are not those of graphs.
    inductive: bool = False

    @property
    def collection(self) -> bool:
        return self.inductive or self.level == "graph"

    def synthetic(self) -> Dataset:
        """A few small random graphs of this data set's form, with one split. No file is read."""
        random = torch.Generator().manual_seed(0)
        sizes = range(12, 20) if self.collection else [64]
        graphs = [self.form.graph(size, self.level, self.task, random) for size in sizes]
        split = consecutive_split((4, 2, 2) if self.collection else (32, 16, 16), "synthetic")
        return Dataset(
            self.name, graphs, self.level, self.task, self.form.outputs, [split], self.metric
        )

    def at_hand(self, root: Path) -> bool:
        """Whether the data folder ``root`` holds all of its files."""
        return any(not layout.missing(root) for layout in self.layouts)

    def load(self, root: Path) -> Dataset:
        """Read it from the data folder ``root``, which is written to only by a download."""
        layout = self._locate(root)
        folder = root / layout.folder
        paths = [folder / file for file in layout.files]

        def read() -> Contents:
            log.info("Reading %s from %s", self.name, folder)
            return layout.read(paths)

        try:
            contents = cached(self.name, paths, read)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # a damaged file can surface as nearly any error
            raise InputError(
                f"Cannot read {self.name} from {folder} ({type(error).__name__}: {error}). "
                "A file there is damaged or of another kind: fetch the data set again."
            ) from error
        graphs, y = contents.graphs, contents.graphs.y
        if self.task == "multiclass":
            outputs = int(y.max()) + 1
        else:
            outputs = y.size(1) if y.is_floating_point() else self.form.outputs
        return Dataset(
            name=f"{self.name}-{contents.edition}" if contents.edition else self.name,
            graphs=graphs if self.collection else list(graphs),
            level=self.level,
            task=self.task,
            outputs=outputs,
            splits=contents.splits,
            metric=self.metric,
        )

    def _locate(self, root: Path) -> Layout:
        for layout in self.layouts:
            if not layout.missing(root):
                return layout
        for layout in self.layouts:
            # Filling the gaps by download could mix two releases.
            if len(missing := layout.missing(root)) < len(layout.files):
                raise InputError(
                    f"{self.name} is incomplete: {root / layout.folder} lacks {_some(missing)}. "
                    "Add what is missing, or move that folder away and start afresh."
                )
        layout = self.layouts[0]
        absent = f"{self.name} was not found: expected {_some(layout.files)} in"
        absent += f" {root.absolute() / layout.folder}."
        hint = "Put the files there, or point dataset.dir or $DGTAT_DATA at your data folder."
        if not self.urls:
            raise InputError(f"{absent} It cannot be downloaded automatically. {hint}")
        try:
            download(self.urls, layout.files, root / layout.folder)
        except OSError as error:
            raise InputError(f"{absent} The download failed ({error}). {hint}") from error
        return layout


def _some(files: Sequence[str]) -> str:
    more = f" and {len(files) - 3} more" if len(files) > 3 else ""
    return ", ".join(files[:3]) + more
