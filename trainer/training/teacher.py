"""A teacher's answers. They are kept in the output folder, so that no post is asked about twice."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import safetensors
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

from trainer.classifier import EncoderClassifier
from trainer.console import Progress, say
from trainer.storage import files
from trainer.storage.output import Files, Output

FILE = "answers.safetensors"
_FIRST_POSTS, _MOST_POSTS = 32, 8192
_SECONDS_A_CALL, _SECONDS_BETWEEN_SAVES = 10, 30


class Teacher:
    """The file has a hash of each post and its logits, and no text. It outlasts `--overwrite`."""

    def __init__(self, classifier: EncoderClassifier, folder: Output) -> None:
        self.classifier, self._folder = classifier, folder
        self._answers: dict[int, NDArray[np.float32]] = {}
        self._seconds = self._latest = 0.0
        if files.exists(path := folder.path(FILE)):
            with suppress(safetensors.SafetensorError, KeyError):
                self._recall(safetensors.numpy.load(files.read(path)))

    @property
    def pace(self) -> float:
        """Posts a second. Early calls include compiling, so a faster latest one counts."""
        return max(self._latest, self.known / self._seconds) if self._answers else 0.0

    @property
    def known(self) -> int:
        return len(self._answers)

    def logits(self, texts: Sequence[str], seconds: float = math.inf) -> NDArray[np.float32]:
        """A row for each raw text, or for as many of the first as there is time for."""
        deadline, saved = time.monotonic() + seconds, time.monotonic()
        keys = [xxhash.xxh3_64_intdigest(t.encode()) for t in self.classifier.normalize(texts)]
        new = [pair for pair in dict(zip(keys, texts, strict=True)).items() if self._lacks(pair[0])]
        done = 0
        with Progress("posts", len(new) if seconds == math.inf else None) as progress:
            try:
                while done < len(new) and (left := deadline - time.monotonic()) > 0:
                    size = int(self.pace * min(left, _SECONDS_A_CALL))
                    part = new[done : done + min(max(size, _FIRST_POSTS), _MOST_POSTS)]
                    self._ask(part)
                    done += len(part)
                    progress.update(len(part))
                    if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                        self._folder.write(self.contents())
                        saved = time.monotonic()
            finally:
                if done:
                    self._folder.write(self.contents())
        count = next((place for place, key in enumerate(keys) if self._lacks(key)), len(keys))
        return self._stacked([self._answers[key] for key in keys[:count]])

    def contents(self) -> Files:
        stored: dict[str, NDArray[np.generic]] = {
            "posts": np.fromiter(self._answers, np.uint64),
            "logits": self._stacked(list(self._answers.values())),
            "seconds": np.array([self._seconds]),
        }
        yield FILE, safetensors.numpy.save(stored | {"checksum": self._checksum(stored)})

    def _lacks(self, key: int) -> bool:
        return key not in self._answers

    def _ask(self, posts: list[tuple[int, str]]) -> None:
        start = time.monotonic()
        found = self.classifier.logits([text for _, text in posts])
        self._seconds += (seconds := time.monotonic() - start)
        self._latest = len(posts) / seconds
        self._answers |= zip((key for key, _ in posts), found, strict=True)

    def _stacked(self, rows: list[NDArray[np.float32]]) -> NDArray[np.float32]:
        return np.array(rows, np.float32).reshape(-1, len(self.classifier.labels))

    def _checksum(self, stored: dict[str, NDArray[np.generic]]) -> NDArray[np.uint8]:
        """Of the model too, so that it tells both a damaged file and another teacher's."""
        model = files.fingerprint(self.classifier.source | {"path": ""}).encode()
        parts = [model, *(stored[name].tobytes() for name in ("posts", "logits", "seconds"))]
        return np.frombuffer(files.digest(parts).encode(), np.uint8)

    def _recall(self, stored: dict[str, NDArray[np.float32]]) -> None:
        if np.array_equal(stored["checksum"], self._checksum(dict(stored))):
            self._answers = dict(zip(stored["posts"].tolist(), stored["logits"], strict=True))
            self._seconds = float(stored["seconds"][0])
            say(f"The teacher has answered {self.known:,} posts before")
