"""The instances that `ctprep make-instances` wrote, as a stream that can start at any place."""

import bisect
import itertools
import json
from collections.abc import Iterator
from typing import Any

from ctprep import InputError, _core
from ctprep._core import Instances
from trainer.console import say
from trainer.data.packing import prefetched
from trainer.models.huggingface import Pretrained
from trainer.storage import files


class Shards:
    """An `InstanceSource` whose position is the number of instances before it."""

    def __init__(self, folder: str, manifest: dict[str, Any], model: Pretrained, seed: int) -> None:
        self._folder, self._manifest, self._model, self._seed = folder, manifest, model, seed
        self.max_seq_length: int = manifest["options"]["max_seq_length"]
        self.has_nsp: bool = manifest["options"]["nsp"] != "off"
        self.normalizer: dict[str, Any] = manifest["normalizer"]
        listing = [(entry["path"], entry["checksum"]) for entry in manifest["files"]]
        self.source = {"path": folder, "checksum": files.fingerprint(listing)}
        sizes = files.sizes(folder)
        for entry in manifest["files"]:
            if sizes.get(entry["path"]) != entry["bytes"]:
                raise InputError(
                    f"{files.join(folder, entry['path'])} is missing or not the size that the "
                    "manifest gives; copy it again or rerun `ctprep make-instances`"
                )
        self._check_vocabulary()

    def check_corpus(self) -> None:
        """Refuse shards that may hold posts which their corpus has since dropped."""
        for corpus in self._manifest["inputs"]:
            is_outdated = _core.is_outdated(json.dumps(corpus), self._folder)
            if is_outdated is None:
                say(f"{corpus['path']} is not here, so the shards cannot be checked against it")
            elif is_outdated:
                raise InputError(
                    f"{corpus['path']} has been rebuilt since {self._folder} was made from it, so "
                    "the shards may hold deleted or excluded posts. Run `ctprep make-instances "
                    "--overwrite`, or pass --allow-outdated to train on them all the same"
                )

    def count(self, split: str) -> int:
        return sum(entry["rows"] for entry in self._entries(split))

    def batches(self, split: str, size: int, position: Any) -> Iterator[tuple[Instances, Any]]:
        """Shards are a shuffle of the whole corpus already, so they are read in turn.

        Each visit reorders a shard's instances, so that no epoch repeats the batches of another.
        """
        entries, position = self._entries(split), position or 0
        firsts = [0, *itertools.accumulate(entry["rows"] for entry in entries)]
        epoch, place = divmod(position, firsts[-1])
        number = bisect.bisect_right(firsts, place) - 1
        visits = itertools.count(epoch * len(entries) + number)
        shards = prefetched((self._read(entries[n % len(entries)], n) for n in visits), 1)
        start, stretches, missing = place - firsts[number], [], size
        for shard in shards:
            while taken := min(missing, len(shard) - start):
                stretches.append((shard, start, start := start + taken))
                if not (missing := missing - taken):
                    yield Instances.join(stretches), (position := position + size)
                    stretches, missing = [], size
            start = 0

    def _entries(self, split: str) -> list[dict[str, Any]]:
        return [entry for entry in self._manifest["files"] if entry["path"].startswith(f"{split}/")]

    def _read(self, entry: dict[str, Any], visit: int) -> Instances:
        path, options = files.join(self._folder, entry["path"]), self._manifest["options"]
        content, tokenizer = (
            files.read_checked(path, entry["checksum"]),
            self._model.tokenizer._core,
        )
        return Instances.decode(tokenizer, json.dumps(options), content, path, (self._seed, visit))

    def _check_vocabulary(self) -> None:
        """Refuse a model to which these token ids would mean other words."""
        vocabulary, model = self._manifest["vocabulary"], self._model
        own = model.tokenizer
        if own.kind == "wordpiece" and "tokenizer" not in vocabulary:
            text = files.read(files.join(self._folder, vocabulary["file"])).decode()
            rules = vocabulary["lower_case"], vocabulary["strip_accents"]
            is_same = text.removesuffix("\n").split("\n") == own.tokens
            is_same &= rules == (own.lower_case, own.strip_accents)
        else:
            is_same = vocabulary.get("tokenizer") == own.fingerprint
        if not is_same:
            raise InputError(
                f"the shards in {self._folder} were made with the vocabulary of "
                f"{self._manifest['options']['vocab']}, which is not that of {model.name}; "
                f"run `ctprep make-instances --vocab {model.name} --overwrite`"
            )
