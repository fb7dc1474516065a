"""Reads `pytorch_model.bin` without PyTorch.

The file is a pickle, which may name any function to call. Here only the few that rebuild a tensor
are known, and ours stand in for them, so no code from the file runs.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ctprep import InputError

_TYPES = {"Float": "<f4", "Half": "<f2", "Double": "<f8", "BFloat16": ml_dtypes.bfloat16}
_TYPES |= {"Long": "<i8", "Int": "<i4", "Byte": "u1", "Bool": "?"}
_DAMAGE = (pickle.UnpicklingError, zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError)


class _Tensor(NamedTuple):
    storage: tuple[str, np.dtype[Any]]
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self, content: bytes) -> NDArray[Any]:
        """NumPy refuses a view that reaches outside `content`."""
        dtype = self.storage[1]
        strides = [stride * dtype.itemsize for stride in self.strides]
        view = np.ndarray(self.shape, dtype, content, self.offset * dtype.itemsize, strides)
        if view.nbytes > len(content):
            raise ValueError("a tensor is larger than its storage")
        return view


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.types: dict[str, np.dtype[Any]] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *parts: _Tensor(*parts[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name.removesuffix("Storage") in _TYPES:
                return name.removesuffix("Storage")
        raise pickle.UnpicklingError(f"it calls {module}.{name}, and ctprep runs no code from it")

    def persistent_load(self, reference: Any) -> tuple[str, np.dtype[Any]]:
        _, kind, key, *_ = reference
        return key, self.types.setdefault(key, np.dtype(_TYPES[kind]))


def load(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            tensors, storage = _zipped(file) if is_zip else _plain(file)
            found = {name: own for name, own in dict(tensors).items() if isinstance(own, _Tensor)}
            return {name: own.array(storage(own.storage[0])) for name, own in found.items()}
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as weights ({error})") from None


def _zipped(file: IO[bytes]) -> tuple[Any, Callable[[str], bytes]]:
    """The format since PyTorch 1.6: a zip, with a member for each storage."""
    archive = zipfile.ZipFile(file)
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        raise ValueError("it is compressed, which PyTorch's files are not")
    folder = archive.namelist()[0].partition("/")[0]
    tensors = _Unpickler(io.BytesIO(archive.read(f"{folder}/data.pkl"))).load()
    return tensors, lambda key: archive.read(f"{folder}/data/{key}")


def _plain(file: IO[bytes]) -> tuple[Any, Callable[[str], bytes]]:
    """The older one: three headers, the tensors, the order of the storages, and the storages."""
    for _ in range(3):
        _Unpickler(file).load()
    tensors = (unpickler := _Unpickler(file)).load()
    keys, rest, storages = _Unpickler(file).load(), io.BytesIO(file.read()), {}
    for key in keys:
        count = int.from_bytes(rest.read(8), "little") % 2**56
        storages[key] = rest.read(count * unpickler.types[key].itemsize)
    return tensors, storages.__getitem__
