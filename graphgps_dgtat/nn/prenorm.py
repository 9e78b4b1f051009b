"""The pre-norm Transformer block that TokenGT, Graphormer and NAGphormer share."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional as F

from graphgps_dgtat.nn.performer import FastAttention
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.dropout import dropout


@dataclass(frozen=True, kw_only=True)
class TransformerShape:
    """Sizes and dropout rates of a stack of blocks."""

    layers: int
    dim: int
    heads: int
    dim_feed_forward: int
    #: Dropout on each branch's output, on attention weights, and inside the feed-forward map.
    dropout: float = 0.0
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0

    def __post_init__(self) -> None:
        if self.dim % self.heads:
            raise ValueError(f"{self.heads} heads do not divide the width {self.dim}")


class PreNormBlock(nn.Module):
    """x ← x + Attention(LayerNorm(x)), then x ← x + Linear(GELU(Linear(LayerNorm(x)))).

    Tokens stay flat, so that only attention pays for padding.

    Args:
        drop_path: the chance that, in training, a sequence skips a branch (stochastic depth).
        performer: takes the place of softmax attention; it has no weights to drop or to bias.

    Shapes:
        x [T, dim]; owner [T], each token's sequence, sorted; bias [B, heads, L, L] -> [T, dim]
    """

    def __init__(
        self,
        shape: TransformerShape,
        *,
        drop_path: float = 0.0,
        performer: FastAttention | None = None,
    ) -> None:
        super().__init__()
        self.shape, self.drop_path, self.performer = shape, drop_path, performer
        self.attention_norm = nn.LayerNorm(shape.dim)
        self.qkv = nn.Linear(shape.dim, 3 * shape.dim)
        self.merge = nn.Linear(shape.dim, shape.dim)
        self.feed_forward_norm = nn.LayerNorm(shape.dim)
        self.expand = nn.Linear(shape.dim, shape.dim_feed_forward)
        self.contract = nn.Linear(shape.dim_feed_forward, shape.dim)

    def forward(
        self, x: Tensor, owner: Tensor, padding: Padding, bias: Tensor | None = None
    ) -> Tensor:
        x = x + self._drop(self._attend(self.attention_norm(x), padding, bias), owner)
        hidden = F.gelu(self.expand(self.feed_forward_norm(x)))
        hidden = dropout(hidden, self.shape.activation_dropout, self.training)
        return x + self._drop(self.contract(hidden), owner)

    def _attend(self, x: Tensor, padding: Padding, bias: Tensor | None) -> Tensor:
        qkv = padding.pad(self.qkv(x)).unflatten(2, (3, self.shape.heads, -1))
        q, k, v = (part.transpose(1, 2) for part in qkv.unbind(2))  # [B, heads, L, width]
        if self.performer is not None:
            mixed = self.performer(q, k, v, padding.mask)
        else:
            if padding.mask is not None:
                keys = padding.mask[:, None, None]
                bias = keys if bias is None else bias.masked_fill(~keys, float("-inf"))
            rate = self.shape.attention_dropout if self.training else 0.0
            mixed = F.scaled_dot_product_attention(q, k, v, bias, rate)
        return self.merge(padding.unpad(mixed.transpose(1, 2).flatten(2)))

    def _drop(self, branch: Tensor, owner: Tensor) -> Tensor:
        branch = dropout(branch, self.shape.dropout, self.training)
        if self.training and self.drop_path:
            kept = F.dropout(branch.new_ones(int(owner[-1]) + 1, 1), self.drop_path)
            branch = branch * kept[owner]
        return branch


def init_normal(model: nn.Module, std: float) -> None:
    """Draw the weights of all linear maps and embeddings from N(0, std²), and zero their biases."""
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=std)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


def transformer_head(dim: int, dim_out: int) -> nn.Module:
    """Linear, GELU, LayerNorm, Linear: the head of TokenGT and of Graphormer."""
    return nn.Sequential(nn.Linear(dim, dim), nn.GELU(), nn.LayerNorm(dim), nn.Linear(dim, dim_out))
