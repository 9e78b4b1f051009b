"""Links, sequences and the measures of smoothing, against their plain definitions."""

import sys
from statistics import mean

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.data import Batch, Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.batches import graph_batches
from graphgps_dgtat.training.evaluation import evaluate
from graphgps_dgtat.training.links import with_negatives
from graphgps_dgtat.training.objective import Objective


class Unchanged(nn.Linear):
    def __init__(self, head=None):
        super().__init__(1, 1)
        self.post_mp = head

    def forward(self, data):
        return self.post_mp(data.x) if self.post_mp else data.x


def scores(graphs, objective, batch_size, head=None, **options):
    sources = {"val": graph_batches(graphs, torch.arange(len(graphs)), batch_size)}
    return evaluate(Unchanged(head), sources, objective, **options)["val"]


@pytest.fixture
def linked():
    """Whole-number embeddings, so that scores tie."""
    graphs = []
    for nodes in 4, 15, 9, 13:
        pairs = (torch.rand(nodes, nodes) < 0.4).fill_diagonal_(False).nonzero().T
        y = torch.arange(pairs.size(1)).remainder(4).clamp(max=1).flip(0)
        x = torch.randint(-2, 3, (nodes, 3)).float()
        graphs.append(Data(x, pairs, y=y, edge_index_labeled=pairs))
    return graphs


def ranks(graph, suffix):
    """For each link, the places that it may take."""
    score, links = graph.x @ graph.x.T, graph.edge_index_labeled.T[graph.y == 1].tolist()
    for i, j in links:
        rivals = [k for k in range(graph.num_nodes) if not (suffix and [i, k] in links)]
        rivals = [k for k in rivals if k != j and not (suffix == "_filt_self" and k == i)]
        ahead, tied = score[i, rivals] > score[i, j], score[i, rivals] == score[i, j]
        yield range(1 + int(ahead.sum()), 2 + int((ahead | tied).sum()))


@pytest.mark.parametrize("batch_size", [1, 3])
def test_links_are_ranked_within_their_graph(linked, batch_size):
    found = scores(linked, Objective("link"), batch_size)
    for suffix in "", "_filt", "_filt_self":
        by_graph = [list(ranks(graph, suffix)) for graph in linked]
        expected = mean(mean(mean(1 / r for r in tie) for tie in own) for own in by_graph)
        assert found[f"mrr{suffix}"] == pytest.approx(expected)
        for k in 1, 3, 10:
            expected = mean(mean(mean(r <= k for r in tie) for tie in own) for own in by_graph)
            assert found[f"hits@{k}{suffix}"] == pytest.approx(expected)
    batch = Batch.from_data_list(linked)
    logits = batch.x[batch.edge_index_labeled].prod(0).sum(1)
    assert found["loss"] == pytest.approx(F.binary_cross_entropy_with_logits(logits, 1.0 * batch.y))


def test_each_link_gets_two_other_partners_from_its_own_graph(linked):
    batch = Batch.from_data_list(linked)
    pairs, y = with_negatives(batch, 2)
    assert pairs[:, y == 1].equal(batch.edge_index_labeled[:, batch.y == 1])
    assert pairs.unique(dim=1).shape == pairs.shape
    assert batch.batch[pairs[0]].equal(batch.batch[pairs[1]])
    true, drawn = (pairs[0, y == label].bincount(minlength=batch.num_nodes) for label in (1, 0))
    assert drawn.equal((2 * true).minimum(batch.ptr.diff()[batch.batch] - true))


def test_non_links_change_in_training_only(linked):
    batch, objective = Batch.from_data_list(linked), Objective("link", negatives=2)
    assert not objective.answers(batch.x, batch)[0].equal(objective.answers(batch.x, batch)[0])
    assert scores(linked, objective, 2) == scores(linked, objective, 2)


def test_sequences_get_ogbs_scores_and_graphgps_loss(monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # no version check
    from ogb.graphproppred import Evaluator

    other, end, logits = 4, 5, torch.randn(40, 5, 6)
    words = torch.tensor([0, 1, 2, 3, 6, 7])  # the last two are rare
    names = [words[torch.randint(6, (1 + at % 7,))].tolist() for at in range(40)]
    y = torch.tensor([name + [end] * (7 - len(name)) for name in names])
    graphs = [Data(x=z[None], y=row[None]) for z, row in zip(logits, y, strict=True)]
    found = scores(graphs, Objective("sequence"), 16)

    guesses = [row[: [*row, end].index(end)] for row in logits.argmax(2).tolist()]
    theirs = Evaluator("ogbg-code2").eval({"seq_ref": names, "seq_pred": guesses})
    loss = mean(
        F.cross_entropy(logits[:, at], y[:, at].where(y[:, at] <= end, other)).item()
        for at in range(5)
    )
    assert found == pytest.approx({"loss": loss} | {k.lower(): v for k, v in theirs.items()})


def test_a_sequence_needs_its_head():
    with pytest.raises(InputError, match="ogb_code_graph"):
        Objective("sequence").answers(torch.zeros(2, 6), Data())


def test_smoothing_is_measured_on_a_node_heads_output(linked):
    found = scores(linked, Objective("link"), 3, nn.Tanh(), smoothing=True)
    totals = dict.fromkeys(("dirichlet", "mad", "emb_norm"), 0.0)
    for graph in linked:
        x, edges = graph.x.tanh(), graph.edge_index.T.tolist()
        z = [row / (1 + sum(i == at for i, _ in edges)) ** 0.5 for at, row in enumerate(x)]
        totals["dirichlet"] += mean(float(z[i].dist(z[j])) ** 2 / 2 for i, j in edges)
        totals["mad"] += sum(1 - F.cosine_similarity(x[i], x[j], 0) for i, j in edges) / len(x)
        totals["emb_norm"] += x.norm(dim=1).sum()
    for name, total in totals.items():
        assert found[name] == pytest.approx(float(total) / 41, rel=1e-5)
    with pytest.raises(InputError, match="eval_smoothing_metrics"):
        scores(linked, Objective("link"), 3, smoothing=True)
