import gc
import weakref

import torch
from torch_geometric.data import Data

from graphgps_dgtat import DGTAT, AddDGTATEncodings
from graphgps_dgtat.ops.memo import memoized
from graphgps_dgtat.ops.topk import samplers


@memoized
def shifted(values, by):
    return values + by


def test_a_result_is_kept_until_an_argument_changes():
    values = torch.arange(3)
    first = shifted(values, 1)
    assert shifted(values, 1) is first
    assert shifted(values, 2).tolist() == [2, 3, 4]
    values.numpy()[0] = 7  # a write that torch does not count
    assert shifted(values, 2).tolist() == [9, 3, 4]


def test_a_result_dies_with_its_first_argument():
    values = torch.arange(3)
    result = (
        weakref.ref(memoized(lambda values: values[1:])(values)),
        weakref.ref(shifted(values, 1)),
    )
    del values
    gc.collect()
    assert [kept() for kept in result] == [None, None]


def test_gradients_and_inference_mode_pass_it_by():
    values, by = torch.zeros(2), torch.ones(2, requires_grad=True)
    with torch.inference_mode():
        shifted(values, 1)
    assert not shifted(values, 1).is_inference()
    with torch.no_grad():
        shifted(values, by)
    assert shifted(values, by).requires_grad


def encoded():
    return AddDGTATEncodings()(Data(x=torch.randn(30, 4), edge_index=torch.randint(30, (2, 60))))


def test_a_model_follows_a_graph_that_is_edited_in_place():
    data, model = encoded(), DGTAT(4, 8, 2, 3).eval()
    before = model(data)
    data.edge_index[0, :20] = data.edge_index[0, :20].flip(0)
    assert not torch.equal(model(data), before)
    assert torch.equal(model(data), model(data.clone()))


def test_the_first_layer_searches_again_only_when_its_weights_have_changed(monkeypatch):
    data, model, searches, search = encoded(), DGTAT(4, 8, 1, 3), [], samplers.search
    monkeypatch.setattr(samplers, "search", lambda *args: searches.append(1) or search(*args))
    model.eval()(data), model.train()(data)
    assert len(searches) == 1
    model.layers[0].attention.affinity.structure.weight.data.neg_()
    model(data)
    assert len(searches) == 2
