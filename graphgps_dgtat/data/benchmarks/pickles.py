"""Reading the pickles that data sets come in, without letting them run code."""

import io
import pickle
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

_STORAGE_TYPES = {
    "BoolStorage": np.bool_,
    "ByteStorage": np.uint8,
    "CharStorage": np.int8,
    "ShortStorage": np.int16,
    "IntStorage": np.int32,
    "LongStorage": np.int64,
    "FloatStorage": np.float32,
    "DoubleStorage": np.float64,
}
_SPARSE_TYPES = {
    f"{layout}_{kind}" for layout in ("coo", "csr", "csc", "lil") for kind in ("matrix", "array")
}


def load_pickle(path: Path) -> Any:
    """Read plain values, NumPy arrays, SciPy sparse matrices and tensors; refuse all else."""
    with path.open("rb") as stream:
        return _Unpickler(stream, encoding="latin1").load()


def load_torch(path: Path) -> Any:
    """Read a ``torch.save`` file of plain values, tensors and int64 arrays; refuse all else."""
    allowed: list[Any] = [(value, name) for name, value in _NUMPY.items()]
    with torch.serialization.safe_globals([*allowed, np.dtypes.Int64DType]):
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:  # torch's message advises an unsafe load
            raise pickle.UnpicklingError(f"{path.name} is not a file of plain tensors") from error


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[:2] == ["scipy", "sparse"] and name in _SPARSE_TYPES:
            return getattr(scipy.sparse, name)
        if (found := _ALLOWED.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"a data file may not use {module}.{name}")
        return found

    def persistent_load(self, description: Any) -> Any:
        return description


def _storage(blob: bytes) -> Tensor:
    """Stand in for torch's reader of a pickled storage, which unpickles without restriction.

    The blob is three header pickles, one that describes the storage, one more, and the values.
    """
    stream = io.BytesIO(blob)
    _, kind, _, _, count, *_ = [_Unpickler(stream).load() for _ in range(4)][-1]
    start = len(blob) - count * np.dtype(kind).itemsize
    return torch.from_numpy(np.frombuffer(blob, kind, count, start).copy())


def _tensor(storage: Tensor, offset: int, size: list[int], stride: list[int], *_: Any) -> Tensor:
    return storage.as_strided(size, stride, offset)


# NumPy's rebuilding functions are private, and moved in version 2, so it is asked for them.
_NUMPY: dict[str, Any] = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    **{
        f"numpy.{core}.{name}": value.__reduce_ex__(protocol)[0]
        for core in ("core", "_core")
        for name, value, protocol in (
            ("multiarray._reconstruct", np.zeros(1), 2),
            ("multiarray.scalar", np.int64(0), 2),
            ("numeric._frombuffer", np.zeros(1), 5),
        )
    },
}
_ALLOWED: dict[str, Any] = {
    **_NUMPY,
    **{f"torch.{name}": kind for name, kind in _STORAGE_TYPES.items()},
    "torch.storage._load_from_bytes": _storage,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "builtins.list": list,
    "__builtin__.list": list,
    "_codecs.encode": lambda text, _: text.encode("latin1"),  # how protocol 2 spells bytes
}
