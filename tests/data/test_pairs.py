import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.pairs import keys_of, label_inputs, non_links, pairs_of
from graphgps_dgtat.training.metrics import score


def test_keys_name_unordered_pairs_of_any_size():
    pairs = torch.randint(2**26, (2, 1000))
    pairs[:, :3] = torch.tensor([[0, 2**26, 2**26], [1, 0, 2**26 - 1]])
    assert pairs_of(keys_of(pairs)).equal(pairs.sort(dim=0).values)
    assert (keys_of(torch.tensor([[0, 5], [0, 5]])) < 0).all()


@pytest.mark.parametrize("count", [5, 1000])
def test_non_links_are_distinct_and_unlinked_and_can_be_all_of_those(count):
    links = keys_of(torch.randint(12, (2, 60)))
    free = set(range(66)) - set(links.tolist())
    drawn = keys_of(non_links(links, 12, count, np.random.default_rng(0))).tolist()
    assert set(drawn) <= free and len(set(drawn)) == len(drawn) == min(count, len(free))


def test_shown_labels_are_counted_at_each_end_and_averaged_on_each_edge():
    pairs, y = torch.tensor([[0, 0, 1, 1], [1, 1, 0, 2]]), torch.tensor([1, 0, 1, 0])
    edges = torch.tensor([[0, 1, 2], [1, 2, 1]])
    graph = Data(torch.ones(3, 1), edges, y=y, edge_index_labeled=pairs)
    dataset = Dataset("signs", [graph], "edge", "binary", 1, schema={"direction": "marked"})
    found = label_inputs(dataset, torch.arange(3))
    outgoing, incoming = found["labels_at_nodes"][:, [2, 3, 7, 8]].expm1().round().split(2, dim=1)
    assert outgoing.tolist() == [[1, 1], [0, 1], [0, 0]]
    assert incoming.tolist() == [[0, 1], [1, 1], [0, 0]]
    expected = torch.tensor([[1 / 3, 2 / 3, 1], [0, 0, 0], [0, 0, 0]])
    torch.testing.assert_close(found["labels_at_edges"], expected)


def test_each_link_is_ranked_among_all_non_links_and_ties_share_their_ranks():
    random = np.random.default_rng(0)
    y = random.integers(2, size=400)
    values = (y + random.normal(size=400)).round(1)
    found, rivals = score("link_pred", values[:, None], y), values[y == 0]
    ranks = [np.arange((rivals > v).sum(), (rivals >= v).sum() + 1) + 1 for v in values[y == 1]]
    assert found["mrr"] == pytest.approx(np.mean([(1 / tie).mean() for tie in ranks]))
    for k in 20, 50, 100:
        assert found[f"hits@{k}"] == pytest.approx(np.mean([(tie <= k).mean() for tie in ranks]))
    assert found["auc"] == score("binary", values[:, None], y)["auc"]
