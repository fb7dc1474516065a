"""Batches with one post in each row, for the student. Posts of like length go together."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from trainer.data.packing import Arrays

# Lengths are rounded up to this, since JAX compiles each shape anew.
_STEP = 16
# Posts are sorted within so many batches. More would pad less, and mix the posts less.
_SORTED_BATCHES = 8


class Padded:
    """The token ids of many posts. Places and rows that only pad have the owner -1."""

    def __init__(self, posts: Sequence[Sequence[int]]) -> None:
        self._lengths = np.fromiter(map(len, posts), np.int64, len(posts))
        self._starts = np.cumsum(self._lengths) - self._lengths
        self.ids = np.fromiter(itertools.chain(*posts, [0]), np.int32)
        """Those of all posts in a row, and then the one that pads."""

    def batches(
        self, size: int, replicas: int, random: np.random.Generator | None = None
    ) -> Iterator[Arrays]:
        """Every post once: by length or, with `random`, shuffled and with noise for dropout."""
        count, rows = len(self._lengths), -(-size // replicas)
        order = random.permutation(count) if random else np.arange(count)
        stretch = np.arange(count) // (_SORTED_BATCHES * size if random else count + 1)
        order = order[np.lexsort((self._lengths[order], stretch))]
        starts = np.arange(0, count, size)
        for start in random.permutation(starts) if random else starts:
            chosen = order[start : start + size]
            chosen = np.pad(chosen, (0, replicas * rows - len(chosen)), constant_values=-1)
            yield self._batch(chosen.reshape(replicas, rows).astype(np.int32), random)

    def _batch(self, instances: NDArray[np.int32], random: np.random.Generator | None) -> Arrays:
        lengths = np.where(instances >= 0, self._lengths[instances], 0)[..., None]
        places = np.arange(max(1, -(-lengths.max() // _STEP)) * _STEP)
        present = places < lengths
        ids = self.ids[np.where(present, self._starts[instances][..., None] + places, -1)]
        noise = random.integers(1 << 32, size=ids.shape) if random else np.zeros_like(ids)
        return {
            "instances": instances,
            "instance_count": np.full(len(instances), (instances >= 0).sum(), np.float32),
            "owners": np.where(present, instances[..., None], np.int32(-1)),
            "token_ids": ids,
            "noise": noise.astype(np.uint32),
        }
