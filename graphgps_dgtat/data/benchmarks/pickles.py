"""Reading the pickles that data sets come in, without letting them run code."""

import io
import pickle
import zipfile
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any, BinaryIO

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
    "HalfStorage": np.float16,
    "FloatStorage": np.float32,
    "DoubleStorage": np.float64,
}
_SPARSE_TYPES = {
    f"{layout}_{kind}" for layout in ("coo", "csr", "csc", "lil") for kind in ("matrix", "array")
}


def load_pickle(path: Path) -> Any:
    """Read plain values, NumPy arrays, SciPy sparse matrices and tensors; refuse all else."""
    with path.open("rb") as stream:
        return _Unpickler(stream).load()


def load_torch(path: Path) -> Any:
    """Read a ``torch.save`` file of the same, which older ``torch.load`` cannot do safely."""
    try:
        if not zipfile.is_zipfile(path):
            return _load_legacy(path.read_bytes())
        with zipfile.ZipFile(path) as archive:
            top = archive.namelist()[0].split("/")[0]
            unpickler = _Unpickler(io.BytesIO(archive.read(f"{top}/data.pkl")))
            content = unpickler.load()
            for key, storage in unpickler.storages.items():
                storage[:] = np.frombuffer(
                    archive.read(f"{top}/data/{key}"), storage.dtype, len(storage)
                )
            return content
    except pickle.UnpicklingError as error:
        raise pickle.UnpicklingError(
            f"{path.name} is not a file of plain tensors: {error}"
        ) from error


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream, encoding="latin1")
        #: The memory of the tensors, which torch stores after the pickle. It is yet to be filled.
        self.storages: dict[str, np.ndarray] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[:2] == ["scipy", "sparse"] and name in _SPARSE_TYPES:
            return getattr(scipy.sparse, name)
        if (found := _ALLOWED.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"a data file may not use {module}.{name}")
        return found

    def persistent_load(self, description: Any) -> Tensor:
        _, kind, key, _, count, *_ = description
        return torch.from_numpy(self.storages.setdefault(key, np.empty(count, kind)))


def _load_legacy(blob: bytes) -> Any:
    """Torch's format before ZIP, in which it also pickles a storage.

    It is three pickles of headers, the content, the storages' keys, and each one's size and values.
    """
    stream = io.BytesIO(blob)
    for _ in range(3):
        _Unpickler(stream).load()
    unpickler = _Unpickler(stream)
    content, keys = unpickler.load(), _Unpickler(stream).load()
    if set(keys) != unpickler.storages.keys():
        raise pickle.UnpicklingError("the values of a tensor are missing")
    for storage in map(unpickler.storages.__getitem__, keys):
        stream.read(8)
        storage[:] = np.frombuffer(stream.read(storage.nbytes), storage.dtype, len(storage))
    return content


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
    "torch.storage._load_from_bytes": _load_legacy,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "builtins.list": list,
    "__builtin__.list": list,
    "_codecs.encode": lambda text, _: text.encode("latin1"),  # how protocol 2 spells bytes
}
