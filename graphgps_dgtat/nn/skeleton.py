"""The one shell around the layers of DGTAT, of the message-passing baselines and of GraphGPS."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from torch import Tensor, nn
from torch_geometric.data import Data

#: What a family passes from layer to layer beside the node states, such as edge features.
State = TypeVar("State")
#: (x [N, dim], state, the first x) -> the next x and state
Step = Callable[[Tensor, State, Tensor], tuple[Tensor, State]]


class Skeleton(nn.Module, Generic[State]):
    """A network in three stages: ``start``, then each of its ``steps``, then ``predict``.

    A subclass makes and names its own modules, so its checkpoints can be those of another project.

    Shapes: data -> [N, dim_out], or [graphs, dim_out] if the head pools
    """

    def forward(self, data: Data) -> Tensor:
        return self.predict(*self.embed(data))

    def embed(self, data: Data) -> tuple[list[Tensor], State]:
        """The node states at every depth, from the first embedding on, and the final state."""
        x, state = self.start(data)
        states = [x]
        for step in self.steps():
            x, state = step(x, state, states[0])
            states.append(x)
        return states, state

    def start(self, data: Data) -> tuple[Tensor, State]:
        """Encode the input: the nodes' first embedding, and the state for the first layer."""
        raise NotImplementedError

    def steps(self) -> Iterable[Step[State]]:
        """The layers, in order."""
        raise NotImplementedError

    def predict(self, states: list[Tensor], state: State) -> Tensor:
        """The head's output for what ``embed`` returned."""
        raise NotImplementedError
