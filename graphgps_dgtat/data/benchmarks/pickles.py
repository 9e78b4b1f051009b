"""Reading the pickles that data sets come in, without letting them run code."""

import io
import pickle
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch

_SPARSE_TYPES = {
    f"{layout}_{kind}" for layout in ("coo", "csr", "csc", "lil") for kind in ("matrix", "array")
}
_STORAGE_TYPES = {
    f"{name}Storage": np.dtype(code)
    for name, code in zip(
        ("Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"),
        ("?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8"),
        strict=True,
    )
}


def load_pickle(path: Path) -> Any:
    """Read plain values, NumPy arrays, SciPy sparse matrices and tensors; refuse all else."""
    with path.open("rb") as stream:
        return _Unpickler(stream, encoding="latin1").load()


def load_torch(path: Path) -> Any:
    """Read a ``torch.save`` file of plain values, NumPy arrays and tensors; refuse all else."""
    dtypes = {type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + "efd"}
    arrays: list[Any] = [*dtypes, *((value, name) for name, value in _NUMPY.items())]
    try:
        with torch.serialization.safe_globals(arrays):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:  # whose text advises loading it without any check
        raise pickle.UnpicklingError(f"{path.name} is not a file of plain tensors") from error


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[:2] == ["scipy", "sparse"] and name in _SPARSE_TYPES:
            return getattr(scipy.sparse, name)
        if (found := _ALLOWED.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"a data file may not use {module}.{name}")
        return found


class _HeaderUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module != "torch" or name not in _STORAGE_TYPES:
            raise pickle.UnpicklingError("a tensor's storage may not use other objects")
        return _STORAGE_TYPES[name]

    def persistent_load(self, description: Any) -> Any:
        return description


def _storage(blob: bytes) -> torch.Tensor:
    """A pickled tensor holds its values as a ``torch.save`` file of their own.

    That is three pickles of headers, the values' type and count, their key, their size, and the
    values. ``torch.load`` would take six times as long, and ZINC has such a file for every tensor.
    """
    stream = io.BytesIO(blob)
    _, dtype, _, _, count, *_ = [_HeaderUnpickler(stream).load() for _ in range(5)][3]
    return torch.from_numpy(np.frombuffer(blob, dtype, count, stream.tell() + 8).copy())


def _tensor(values: torch.Tensor, offset: int, size: Any, stride: Any, *_: Any) -> torch.Tensor:
    return values.as_strided(size, stride, offset)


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
    "torch.storage._load_from_bytes": _storage,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "builtins.list": list,
    "__builtin__.list": list,
    "_codecs.encode": lambda text, _: text.encode("latin1"),  # how protocol 2 spells bytes
}
