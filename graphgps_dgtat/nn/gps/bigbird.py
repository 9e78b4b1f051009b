"""BigBird's Transformer layers. Attribute names are GraphGPS's, so that its checkpoints load."""

from typing import NamedTuple

from torch import Tensor, nn

from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.heads import named
from graphgps_dgtat.ops.attention.bigbird import block_sparse_attention
from graphgps_dgtat.ops.attention.padding import Padding, join_heads, split_heads

HIDDEN_ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid}


class BigBirdOptions(NamedTuple):
    """The pattern of the attention, and the details of the layer around it."""

    block_size: int = 3
    num_random_blocks: int = 3
    #: Whether the maps to queries, keys and values have a bias.
    use_bias: bool = False
    hidden_act: str = "relu"
    layer_norm_eps: float = 1e-6


class _AddAndNorm(nn.Module):
    """LayerNorm(x + drop(Linear(update)))."""

    def __init__(self, dim: int, dropout: float, eps: float) -> None:
        super().__init__()
        self.dense, self.dropout = nn.Linear(dim, dim), Dropout(dropout)
        self.LayerNorm = nn.LayerNorm(dim, eps)

    def forward(self, x: Tensor, update: Tensor) -> Tensor:
        return self.LayerNorm(x + self.dropout(self.dense(update)))


class _Layer(nn.Module):
    def __init__(
        self, dim: int, heads: int, dropout: float, options: BigBirdOptions, seed: int
    ) -> None:
        super().__init__()
        self.heads, self.options, self.seed = heads, options, seed
        maps = {name: nn.Linear(dim, dim, options.use_bias) for name in ("query", "key", "value")}
        merge = _AddAndNorm(dim, dropout, options.layer_norm_eps)
        self.attention = nn.ModuleDict({"self": nn.ModuleDict(maps), "output": merge})
        self.intermediate = named("dense", nn.Linear(dim, dim))
        self.activation = HIDDEN_ACTIVATIONS[options.hidden_act]()
        self.output = _AddAndNorm(dim, dropout, options.layer_norm_eps)

    def forward(self, x: Tensor, padding: Padding) -> Tensor:
        maps, merge = self.attention.values()
        q, k, v = (split_heads(linear(x), padding, self.heads) for linear in maps.children())
        block, random = self.options.block_size, self.options.num_random_blocks
        sizes = padding.real(x.device).sum(1)
        heads = block_sparse_attention(q, k, v, sizes, block=block, random=random, seed=self.seed)
        x = merge(x, join_heads(heads, padding))
        return self.output(x, self.activation(self.intermediate(x)))


class BigBird(nn.Module):
    """Post-norm Transformer layers with block-sparse attention over the nodes in stored order.

        h  = LayerNorm(x + drop(Linear(Attention(x))))
        x' = LayerNorm(h + drop(Linear(act(Linear(h)))))

    A layer's random blocks are fixed by its depth and the size of the graph.

    Shapes:
        x [N, dim] -> [N, dim]
    """

    def __init__(
        self, dim: int, heads: int, dropout: float, options: BigBirdOptions, layers: int = 1
    ) -> None:
        super().__init__()
        stack = nn.ModuleList(_Layer(dim, heads, dropout, options, i) for i in range(layers))
        self.encoder = nn.ModuleDict({"layers": stack})

    def forward(self, x: Tensor, padding: Padding) -> Tensor:
        for layer in self.encoder["layers"].children():
            x = layer(x, padding)
        return x
