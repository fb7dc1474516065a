"""Instances straight from a corpus, with new pairs and masks in every epoch."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import ctprep
from ctprep import _core
from ctprep._core import Instances
from ctprep.options import DEFAULTS, encode
from ctprep.running import local
from trainer.models.huggingface import Pretrained
from trainer.storage import files
from trainer.storage.output import MANIFEST


def manifest(folder: str) -> dict[str, Any] | None:
    """That of a corpus, or None if `folder` is something else."""
    path = files.join(folder, MANIFEST)
    stated = files.read_json(path) if files.exists(path) else None
    if isinstance(stated, dict) and stated.get("kind") == "corpus":
        return ctprep.read_manifest(json.dumps(stated), "corpus", path)
    return None


def style(normalizer: Mapping[str, Any]) -> str:
    return str(normalizer.get("style", DEFAULTS["corpus"]["style"]))


class Corpus:
    """An `InstanceSource` whose position is that of the core's stream."""

    def __init__(
        self, folder: str, manifest: dict[str, Any], model: Pretrained, options: Mapping[str, Any]
    ) -> None:
        """`options` are those of `make-instances`."""
        settings = {**DEFAULTS["instances"], **options, "vocab": model.name, "dupe_factor": 1}
        self._counts: dict[str, int] = manifest["counts"]
        self.max_seq_length: int = settings["max_seq_length"]
        self.has_nsp: bool = settings["nsp"] != "off"
        self.normalizer: dict[str, Any] = manifest["normalizer"]
        encoded, tokenizer = encode("instances", settings), model.tokenizer._core
        with files.local_copy(folder) as copy:
            self._streams = {
                split: _core.Stream(tokenizer, copy, split, encoded, local())
                for split in ("train", "dev")
                if split == "train" or self.count(split)
            }
        self._starts = {split: stream.position() for split, stream in self._streams.items()}
        self.source = {"path": folder, "checksum": json.loads(self._starts["train"])["fingerprint"]}

    def count(self, split: str) -> int:
        return self._counts[split]

    def batches(self, split: str, size: int, position: Any) -> Iterator[tuple[Instances, Any]]:
        stream = self._streams[split]
        stream.seek(json.dumps(position) if position else self._starts[split])
        while True:
            yield stream.take(size), json.loads(stream.position())
