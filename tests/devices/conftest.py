"""A simulated GPU: CPU tensors that say they are elsewhere, and are held to a GPU's rules."""

import sys
from collections import Counter
from contextlib import nullcontext

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakTensorKeyDictionary

from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.runner.machine import choose_device

#: Any type will do for which nothing calls a driver.
DEVICE = torch.device("mps", 0)
CPU = torch.device("cpu")

#: Calls that give Python a value, or a tensor whose shape depends on values.
WAITS = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__contains__"),
    *("equal", "allclose", "nonzero", "argwhere", "masked_select", "bincount", "isin"),
    *("unique", "unique_consecutive", "coalesce", "to_sparse", "to_sparse_coo", "_sparse_mm"),
}
#: Calls that may be given tensors of both devices.
MIXING = {"copy_", "type_as", "view_as", "expand_as", "_has_compatible_shallow_copy_type"}


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


class FakeGpu(TorchFunctionMode):
    """Fails on mixed devices. Counts ``waits`` for the device, and ``copies`` to the CPU."""

    device = DEVICE

    def __init__(self):
        super().__init__()
        self.held, self.waits, self.copies = WeakTensorKeyDictionary(), Counter(), 0

    def reset(self):
        self.waits, self.copies = Counter(), 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, dict(kwargs or {})
        if name in ("__get__", "__set__"):
            return self._attribute(func, args)
        if name in ("to", "cpu"):
            return self._move(*args, **kwargs) if name == "to" else self._move(args[0], CPU)
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        there = any(tensor in self.held for tensor in tensors)
        if there:
            self._judge(name, args, kwargs, tensors)
        if kwargs.get("device") is not None and name != "_parse_to":
            there, kwargs["device"] = torch.device(kwargs["device"]).type == DEVICE.type, CPU
        if there and name in ("tensor", "new_tensor"):
            self.waits["blocking copy"] += 1
        with _Backward(self) if name in ("backward", "grad") else nullcontext():
            out = func(*args, **kwargs)
        if name in MIXING:
            there = args[name == "type_as"] in self.held
        for value in (out if isinstance(out, tuple | list) else [out]) if there else ():
            self._hold(value)
        return out

    def _hold(self, value):
        if isinstance(value, Tensor):
            self.held[value] = True
        return value

    def _attribute(self, func, args):
        field, there = func.__self__.__name__, args[0] in self.held
        if func.__name__ == "__set__":
            if field == "data":
                moved = args[1] in self.held
                self.held.pop(args[0], None)
                if moved:
                    self._hold(args[0])
            return func(*args)
        if there and field in ("device", "is_cpu"):
            return DEVICE if field == "device" else False
        return self._hold(func(*args)) if there else func(*args)

    def _move(self, tensor, *args, copy=False, **kwargs):
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        was = tensor in self.held
        there = was if device is None else device.type == DEVICE.type
        if args and isinstance(args[0], Tensor):
            there = args[0] in self.held
        if was != there and not (there and non_blocking):
            self.waits["blocking copy"] += 1
            self.copies += was
        out = tensor.to(dtype=dtype or tensor.dtype, copy=copy or was != there)
        return self._hold(out) if there else out

    def _judge(self, name, args, kwargs, tensors):
        if name in ("numpy", "__array__"):
            if not kwargs.get("force"):
                raise TypeError("NumPy cannot read a tensor on the device")
            self.copies += 1
            self.waits["blocking copy"] += 1
        at_home = [tensor for tensor in tensors if tensor.dim() and tensor not in self.held]
        if name in ("__getitem__", "__setitem__"):
            index = [leaf for leaf in tree_leaves(args[1]) if isinstance(leaf, Tensor)]
            if any(part.dtype == torch.bool or part not in self.held for part in index):
                self.waits[name] += 1
            at_home = [tensor for tensor in at_home if not any(tensor is part for part in index)]
        if at_home and name not in MIXING:
            raise RuntimeError(f"{name} was given tensors on the device and on the CPU")
        counts = args[-1] if name == "repeat_interleave" and len(args) <= 2 else None
        unsized = isinstance(counts, Tensor) and kwargs.get("output_size") is None
        if name in WAITS or unsized or (name == "where" and len(args) == 1):
            self.waits[name] += 1


class _Backward(TorchDispatchMode):
    """The backward pass calls no Python function, so it is watched by its operators."""

    def __init__(self, fake_gpu):
        super().__init__()
        self.fake_gpu = fake_gpu

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name = func.overloadpacket.__name__
        if name in WAITS or name in ("_local_scalar_dense", "_coalesce", "_unique2"):
            self.fake_gpu.waits[f"backward {name}"] += 1
        return func(*args, **(kwargs or {}))


@pytest.fixture
def fake_gpu(monkeypatch):
    """Enter it with ``with``; within, every config runs on it."""
    with FakeGpu():
        if torch.zeros(2, device=DEVICE)[torch.tensor([0])].is_cpu:
            pytest.skip("this torch hides indexing from the simulated GPU")
    mode = FakeGpu()
    for name, module in list(sys.modules.items()):
        if name.startswith("graphgps_dgtat") and vars(module).get("choose_device") is choose_device:
            monkeypatch.setattr(module, "choose_device", lambda cfg: DEVICE)
    monkeypatch.setattr(dgtat, "on_gpu", lambda cfg: True)
    return mode
