"""The adapter that gives another GraphGym project our data: the loader ``dgtat``."""

from copy import copy
from dataclasses import dataclass

from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.utils import index_to_mask

from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import keys, registry
from graphgps_dgtat.graphgym.global_config import current_config, set_dataset, snapshot
from graphgps_dgtat.graphgym.loaders import datasets, own_data, splitting
from graphgps_dgtat.graphgym.parts import encodings_of, is_part, named_parts
from graphgps_dgtat.graphgym.spec import ModelSpec

_CHECKED = (keys.KEYS.keys() | datasets.KEYS.keys()) - {"gnn.dim_inner"}


@dataclass(frozen=True)
class Loaded:
    """What the data that we hand over carries as ``dgtat``, for ``train.mode dgtat``."""

    dataset: Dataset
    encoded: Dataset
    split: Split


def load(format: str, name: str, directory: str) -> InMemoryDataset | None:
    """The encoded data with one split, if the model, a part or the format is ours; else None."""
    set_dataset(None)
    theirs = snapshot()
    network = registry.table("network").get(theirs.model.type)
    spec = network if isinstance(network, ModelSpec) else None
    parts = [registry.table(kind).get(part) for kind, part, _ in named_parts(theirs)]
    if not (spec or any(map(is_part, parts)) or format in ("Generated", *own_data.FORMATS)):
        return None
    given = {"dataset.format": format, "dataset.name": name, "dataset.dir": directory}
    if spec and spec.name:
        given["model.type"] = spec.name
    cfg = current_config(given, _CHECKED)
    datasets.check(cfg)
    if spec:
        spec.check(cfg)
    # Ours is read first: the other project's loader may expect another layout of the same files.
    ours = datasets.read_builtin(cfg)
    dataset = datasets.prepare(cfg, ours) if ours else datasets.load_dataset(cfg)
    if dataset.of_pairs:
        raise InputError(
            "Another project's loop would let a link or an edge read its own answer. Run this "
            "file with the dgtat command."
        )
    split = splitting.choose_split(cfg, dataset, cfg.seed, cfg.dataset.split_index)
    dataset = dataset.fitted(split)
    encoded = encode(dataset, spec.all_encodings(cfg) if spec else encodings_of(cfg, parts))
    set_dataset(dataset)
    result = _in_memory(encoded, split)
    result.dgtat = Loaded(dataset, encoded, split)
    return result


registry.register_ours("loader", {"dgtat": load})


def with_masks(graph: Data, split: Split) -> Data:
    """A copy of a single graph with its split, as GraphGym's ``<part>_mask``."""
    parts = {part: ids for part, ids in split.parts.items() if len(ids)}
    masks = {f"{part}_mask": index_to_mask(ids, graph.num_nodes) for part, ids in parts.items()}
    return copy(graph).update(masks)


def _in_memory(dataset: Dataset, split: Split) -> InMemoryDataset:
    """The data as GraphGym takes it: masks on a single graph, or graph ids beside a collection."""
    result = InMemoryDataset()
    if dataset.transductive:
        result.data, result.slices = result.collate([with_masks(dataset.graphs[0], split)])
    else:
        joined, result.slices = result.collate(list(dataset.graphs))
        parts = {f"{part}_graph_index": ids for part, ids in split.parts.items() if len(ids)}
        result.data = joined.update(parts)
    return result
