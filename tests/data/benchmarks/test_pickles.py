import pickle
from collections import defaultdict
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import scipy.sparse
import torch

from graphgps_dgtat.data.benchmarks.pickles import load_pickle, load_torch


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_arrays_and_tensors_come_back_as_they_were(tmp_path, protocol):
    grid = torch.arange(12).view(3, 4)
    tensors = [grid.T, grid[1:, ::2], grid.to(torch.int8), grid / 7, grid > 3, grid[0, 1]]
    tensors.append(torch.zeros(0, 2))
    array, lists = np.arange(6.0).reshape(2, 3), defaultdict(list, {0: [np.int64(1)]})
    stored = tensors, array, scipy.sparse.csr_matrix(array), lists
    (tmp_path / "p").write_bytes(pickle.dumps(stored, protocol))
    found = load_pickle(tmp_path / "p")
    torch.testing.assert_close(found[0], tensors, rtol=0, atol=0)
    assert np.array_equal(found[1], array) and np.array_equal(found[2].toarray(), array)
    assert found[3] == lists


class WrappedInStorage:
    def __reduce__(self):
        return torch.storage._load_from_bytes, (pickle.dumps(Fraction(1, 2)),)


@pytest.mark.parametrize("value", [Fraction(1, 2), WrappedInStorage(), scipy.sparse.save_npz])
def test_anything_else_is_refused_by_name(tmp_path, value):
    (tmp_path / "p").write_bytes(pickle.dumps(value))
    with pytest.raises(
        pickle.UnpicklingError, match=r"may not use .*(Fraction|save_npz|other objects)"
    ):
        load_pickle(tmp_path / "p")


@pytest.mark.parametrize("zipped", [True, False])
def test_torch_files_may_hold_arrays_but_no_other_objects(tmp_path, zipped):
    save, grid = partial(torch.save, _use_new_zipfile_serialization=zipped), torch.randn(3, 4)
    stored = {"ids": np.arange(3), "tensors": [grid.T, grid[1:], grid > 0, torch.zeros(0, 2)]}
    save(stored, tmp_path / "good")
    torch.testing.assert_close(load_torch(tmp_path / "good"), stored, rtol=0, atol=0)
    save(Fraction(1, 2), tmp_path / "bad")
    with pytest.raises(pickle.UnpicklingError, match="bad is not a file of plain tensors"):
        load_torch(tmp_path / "bad")
