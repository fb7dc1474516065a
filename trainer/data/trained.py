"""Which texts a classifier was trained on.

Their hashes lie in the run's folder and not in the model's, so a shared model tells nobody.
"""

import posixpath
from collections.abc import Sequence

import numpy as np
import xxhash
from numpy.typing import NDArray

import ctprep
from trainer.storage import files

FILE = "trained.xxh3"


def content(texts: Sequence[str]) -> bytes:
    return np.unique(_hashes(texts)).tobytes()


def among(model: str, texts: Sequence[str]) -> NDArray[np.bool_] | None:
    """For each text, whether `model` was trained on it. None if nothing beside the model says."""
    path = files.join(posixpath.dirname(model.rstrip("/")), FILE)
    if posixpath.basename(model.rstrip("/")) != "model" or not files.exists(path):
        return None
    return np.isin(_hashes(texts), np.frombuffer(files.read(path), "<u8"))


def _hashes(texts: Sequence[str]) -> NDArray[np.uint64]:
    return np.array([xxhash.xxh3_64_intdigest(t.encode()) for t in ctprep.normalize(texts)], "<u8")
