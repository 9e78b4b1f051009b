import pytest
import torch
from torch import nn
from torch_geometric.data import Data

from graphgps_dgtat.training.batches import whole_graph


class NodeModel(nn.Module):
    """Has dropout and running statistics, so that a careless resume would show."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(1)
        self.net = nn.Sequential(
            nn.Linear(6, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3)
        )

    def forward(self, data):
        return self.net(data.x)


@pytest.fixture
def make_model():
    return NodeModel


@pytest.fixture
def graph():
    """Noisy labels, on which validation peaks early."""
    draw = torch.Generator().manual_seed(0)
    x = torch.randn(90, 6, generator=draw)
    return Data(x=x, y=(x[:, :3] + torch.randn(90, 3, generator=draw)).argmax(1))


@pytest.fixture
def sources(graph):
    parts = zip(("train", "val", "test"), torch.arange(90).chunk(3), strict=True)
    return {name: whole_graph(graph, rows) for name, rows in parts}
