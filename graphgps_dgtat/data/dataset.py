"""The form in which every loader hands over its data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from scipy.sparse import csr_matrix
from torch import Tensor
from torch_geometric.data import Data

Level = Literal["node", "graph", "edge"]
Task = Literal["multiclass", "binary", "multilabel", "regression", "link", "link_pred", "sequence"]

#: The words of a sequence that a model predicts.
SEQUENCE_LENGTH = 5


@dataclass(frozen=True)
class Split:
    """Int64 ids of nodes (in a single graph) or of graphs (in a collection)."""

    train: Tensor
    val: Tensor
    test: Tensor
    #: Where it comes from, for logs and records: "public, 3 of 10" or "random, seed 0".
    origin: str = "public"

    @property
    def parts(self) -> dict[str, Tensor]:
        """The ids under the names "train", "val" and "test"."""
        return {"train": self.train, "val": self.val, "test": self.test}


@dataclass(frozen=True)
class Columns:
    """A user's columns as they were read, and the two steps that turn them into numbers."""

    #: What the training rows of a split teach, such as means and categories; plain JSON.
    fit: Callable[[Split], dict[str, Any]]
    #: The graphs with their features and labels, given a whole schema.
    transform: Callable[[dict[str, Any]], Sequence[Data]]
    #: Of the values, whatever the order of the rows.
    digest: str
    #: A predicted row's feature cells, as they are written.
    cells: Callable[[int], dict[str, str]] | None = None


@dataclass(frozen=True)
class Dataset:
    """Graphs, what is to be predicted on them, and the splits that they came with.

    Every graph has ``num_nodes``, a 2-D ``x`` (float32 values or int64 category ids), an int64
    ``edge_index`` within range, and ``y`` with one row per node or one row for the graph:

    - multiclass, binary: int64 ``[rows]`` in ``0 .. C-1``, and -1 where there is no label;
    - multilabel, regression: float32 ``[rows, outputs]``, and NaN where there is none;
    - sequence: int64 ``[1, words]``, padded with the end mark ``outputs - 1``. Higher ids are words
      too rare to be predicted;
    - link: int64 ``[P]``, 1 or 0 for each pair of nodes in ``edge_index_labeled`` ``[2, P]``.

    One graph at the level "edge" has such pairs too, and they are its rows: edges with labels of
    the first two kinds and features ``pair_attr``, or for link_pred its links and any non-links.
    """

    name: str
    graphs: Sequence[Data]
    level: Level
    task: Task
    #: Width of a prediction; 1 for a binary task, and that of node embeddings for links.
    outputs: int
    splits: Sequence[Split] = ()
    #: The score that the data set is known by, if not the task's usual one.
    metric: str | None = None
    #: The user's own ids of the rows that are predicted; without them, positions are used.
    ids: Sequence[str] | None = None
    #: Names of the classes, or of the target columns.
    label_names: Sequence[str] | None = None
    #: Classes that no training or validation row has. They are numbered on from the others.
    unseen_classes: Sequence[str] = ()
    #: In a collection that has such ids: those of the graphs, and of each graph's nodes.
    graph_ids: Sequence[str] | None = None
    node_ids: Sequence[Sequence[str]] | None = None
    #: Each predicted row's position in the user's file, if the two orders differ.
    file_rows: Tensor | None = None
    #: Columns that only name the rows, and come back with the predictions; in the file's order.
    name_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: If the file's rows were added to the graph of training, how many they are. They come first.
    added_rows: int | None = None
    #: Plain JSON that a reader needs to turn new files into the same columns.
    schema: dict[str, Any] = field(default_factory=dict)
    #: Each graph's molecule, if it was read from a SMILES string.
    smiles: Sequence[str] | None = None
    #: The same in the one spelling that RDKit gives each molecule.
    canonical_smiles: Sequence[str] | None = None
    #: Their Bemis-Murcko scaffolds, if the reader foresaw a split by those.
    scaffolds: Sequence[str] | None = None
    #: [graphs, 2048]: their Morgan counts of radius 2, as float32.
    fingerprints: csr_matrix | None = None
    #: The position, id and SMILES string of each row of the user's table that gave no molecule.
    skipped: Sequence[tuple[int, str, str]] = ()
    #: A regression's targets as the user wrote them, in 64 bits; ``y`` may be on another scale.
    targets: Tensor | None = None
    #: With ``dgtat.table.time``, when each row of a split appears; NaN if that is not known.
    times: Tensor | None = None
    #: With those times, the nodes that "train" and "val" see of a single graph, and their subgraph.
    earlier: Mapping[str, tuple[Tensor, Data]] = field(default_factory=dict)
    #: The other reading of labels that could be the nodes' or the graphs'.
    at_graph_level: "Callable[[], Dataset] | None" = None
    #: The user's columns, from which ``fitted`` and ``transformed`` make the features.
    columns: Columns | None = None
    #: True until one of those two is called. The graphs then have edges and labels only.
    needs_fit: bool = False

    def fitted(self, split: Split) -> "Dataset":
        """With its columns scaled and filled as the training rows of ``split`` teach."""
        if self.columns is None or not self.needs_fit:
            return self
        return self.transformed(self.schema | self.columns.fit(split))

    def transformed(self, schema: dict[str, Any]) -> "Dataset":
        """With its columns scaled and filled as they were for a trained model."""
        schema = self.schema | schema
        if self.columns is None or (schema == self.schema and not self.needs_fit):
            return self
        graphs, earlier = self.columns.transform(schema), {}
        if self.times is not None:
            for part, time in schema.get("until", {}).items():
                nodes = (~(self.times > time)).nonzero()[:, 0]
                then = self.columns.transform(schema | {"at": time})[0]
                earlier[part] = nodes, then.subgraph(nodes)
        return replace(self, graphs=graphs, earlier=earlier, schema=schema, needs_fit=False)

    def name_of(self, row: int) -> str | None:
        """What the first of the ``name_columns`` calls a predicted row."""
        at = row if self.file_rows is None else int(self.file_rows[row])
        return next((names[at] for names in self.name_columns.values()), None)

    @property
    def transductive(self) -> bool:
        """Whether splits hold the nodes of one graph, and not whole graphs."""
        return self.level == "node" and len(self.graphs) == 1

    @property
    def of_pairs(self) -> bool:
        """Whether splits hold pairs of one graph's nodes: its links, or its labelled edges."""
        return self.level == "edge" and self.task != "link"

    @property
    def split_rows(self) -> int:
        """How many nodes, pairs or graphs a split's ids can name."""
        if self.of_pairs:
            return len(self.graphs[0].y)
        return self.graphs[0].num_nodes if self.transductive else len(self.graphs)
