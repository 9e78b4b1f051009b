"""Small generated graphs, which need no download."""

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.splits import consecutive_split, random_split

_CLASSES = 4
_SHARES = (0.5, 0.25, 0.25)


def demo() -> Dataset:
    """Four communities of 150 nodes, whose features alone are too noisy to tell them apart."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(600) % _CLASSES)
    chance = np.where(labels[:, None] == labels, 0.03, 0.003)
    edges = np.argwhere(np.triu(rng.random(chance.shape) < chance, 1))
    features = rng.normal(size=(_CLASSES, 16))[labels] / 3 + rng.normal(size=(len(labels), 16))
    return _dataset("generated-demo", features, edges, labels)


def distant_twins(pairs: int = 160) -> Dataset:
    """A task that only the sampler can solve.

    Random clusters of 8 nodes hang from a ring on stalks, each twice, half the ring apart. One
    node of each first copy is labelled, at random. The label is written in the features of its
    twin in the second copy, and nowhere else. The two have equal return probabilities for 7 steps.
    """
    rng = np.random.default_rng(0)
    cluster, unit = 8, 11  # a cluster, a stalk of two nodes, and a node of the ring
    starts = np.arange(2 * pairs) * unit
    edges = [np.stack([starts, np.roll(starts, 1)], axis=1) + unit - 1]
    stalk = np.array([[7, 8], [8, 9], [9, 10]])
    for first, second in starts.reshape(2, pairs).T:
        joined = np.triu(rng.random((cluster, cluster)) < 0.4, 1)
        joined[rng.integers(np.arange(1, cluster)), np.arange(1, cluster)] = True  # connected
        local = np.concatenate([np.argwhere(joined), stalk])
        edges += [local + first, local + second]
    labels, features = np.full(2 * pairs * unit, -1), np.zeros((2 * pairs * unit, _CLASSES))
    labels[starts[:pairs]] = rng.integers(_CLASSES, size=pairs)
    features[starts[pairs:], labels[starts[:pairs]]] = 1
    return _dataset("generated-distant-twins", features, np.concatenate(edges), labels)


def cube_or_wagner(copies: int = 40) -> Dataset:
    """Randomly numbered copies of the cube and of Wagner's graph, to be told apart.

    Both have 8 nodes of degree 3 and no triangle, so walks of two steps see no difference. But a
    node of the cube has three nodes two hops away, and one of Wagner's graph has four.
    """
    rng, nodes = np.random.default_rng(0), np.arange(8)[:, None]
    neighbours = nodes ^ [1, 2, 4], (nodes + np.array([1, 4, 7])) % 8
    graphs = []
    for label in np.arange(2 * copies) % 2:
        edges = rng.permutation(8)[np.stack([nodes.repeat(3), neighbours[label].flatten()])]
        y = torch.tensor([label])
        graphs.append(Data(torch.ones(8, 1), torch.from_numpy(edges), y=y, num_nodes=8))
    split = consecutive_split([copies, copies // 2, copies // 2], "generated")
    return Dataset("generated-cube-or-wagner", graphs, "graph", "multiclass", 2, [split])


def _dataset(name: str, features: np.ndarray, edges: np.ndarray, labels: np.ndarray) -> Dataset:
    y = torch.from_numpy(labels)
    graph = Data(
        x=torch.from_numpy(features).float(),
        edge_index=to_undirected(torch.from_numpy(edges).T, num_nodes=len(y)),
        y=y,
        num_nodes=len(y),
    )
    split = random_split((y >= 0).nonzero()[:, 0], _SHARES, seed=0)
    return Dataset(name, [graph], "node", "multiclass", _CLASSES, [split])
