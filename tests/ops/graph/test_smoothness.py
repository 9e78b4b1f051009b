import pytest
import torch

from graphgps_dgtat.ops.graph import smoothness as module
from graphgps_dgtat.ops.graph.smoothness import smoothness


def test_blocks_add_up_to_the_papers_formula(monkeypatch):
    monkeypatch.setattr(module, "_PAIRS_AT_ONCE", 200)
    x = torch.randn(37, 5)
    unit = x / x.norm(dim=1, keepdim=True)
    dense = (unit[:, None] - unit[None]).norm(dim=2).sum() / (2 * 37 * 36)
    assert smoothness(x) == pytest.approx(dense.item(), rel=1e-5)


def test_only_directions_count():
    assert smoothness(torch.rand(40, 1) * torch.randn(6)) == pytest.approx(0, abs=1e-6)
    assert smoothness(torch.tensor([[3.0, 0.0], [-1.0, 0.0]])) == pytest.approx(1)
