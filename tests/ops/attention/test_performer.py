import torch
import torch.nn.functional as F

from graphgps_dgtat.nn.performer import FastAttention
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.attention.performer import performer_attention, random_projection


def test_rows_are_orthogonal_within_blocks_and_point_anywhere():
    projection = random_projection(8, 4000)
    gram = F.normalize(projection[:8]) @ F.normalize(projection[:8]).T
    torch.testing.assert_close(gram, torch.eye(8), atol=1e-5, rtol=0)
    assert projection[::8].mean(0).abs().max() < 0.2
    assert random_projection(64).shape == (266, 64)


def test_more_features_come_nearer_to_softmax_attention():
    q, k, v = 0.6 * torch.randn(3, 2, 2, 12, 8)
    exact = F.scaled_dot_product_attention(q, k, v)
    few, many = (
        (performer_attention(q, k, v, random_projection(8, count)) - exact).abs().mean()
        for count in (16, 8192)
    )
    assert many < 0.02
    assert many < few / 4


def test_padding_changes_nothing_whatever_it_holds():
    q, k, v = torch.randn(3, 1, 2, 9, 8)
    k[:, :, 5:] *= 100
    projection, mask = random_projection(8), torch.arange(9)[None] < 5
    padded = performer_attention(q, k, v, projection, mask)
    alone = performer_attention(q[:, :, :5], k[:, :, :5], v[:, :, :5], projection)
    torch.testing.assert_close(padded[:, :, :5], alone)


def test_the_projection_is_redrawn_on_schedule_and_only_in_training():
    attention, x = FastAttention(4, redraw_every=2), torch.randn(1, 1, 3, 4)
    first, second, third = (attention(x, x, x) for _ in range(3))
    assert torch.equal(first, second)
    assert not torch.equal(second, third)
    assert all(torch.equal(attention.eval()(x, x, x), third) for _ in range(3))


def test_padding_round_trip():
    x = torch.arange(1.0, 5.0)[:, None]
    padding = Padding.of(torch.tensor([0, 1, 1, 1]), 4)
    assert padding.pad(x)[..., 0].tolist() == [[1, 0, 0], [2, 3, 4]]
    assert torch.equal(padding.unpad(padding.pad(x)), x)
    assert Padding.of(torch.tensor([0, 0, 1, 1]), 4).mask is None
    assert Padding.of(None, 4).pad(x).data_ptr() == x.data_ptr()
