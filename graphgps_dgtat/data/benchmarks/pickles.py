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


def _storage(blob: bytes) -> Any:
    """A pickled tensor holds its values as a ``torch.save`` file of their own."""
    try:
        return torch.load(io.BytesIO(blob), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise pickle.UnpicklingError("a tensor's storage may not use other objects") from error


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
    "torch._utils._rebuild_tensor_v2": torch._utils._rebuild_tensor_v2,
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "builtins.list": list,
    "__builtin__.list": list,
    "_codecs.encode": lambda text, _: text.encode("latin1"),  # how protocol 2 spells bytes
}
