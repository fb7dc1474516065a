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
    """The token ids of many posts.

    A batch lists its distinct `tokens`, and its `entries` are places in that list. Entry 0 pads,
    and so does the instance -1.
    """

    def __init__(self, posts: Sequence[Sequence[int]], few_shapes: bool) -> None:
        self._few_shapes = few_shapes
        self._lengths = np.fromiter(map(len, posts), np.int64, len(posts))
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._ids = np.fromiter(itertools.chain(*posts, [-1]), np.int32)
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
        ids = self._ids[np.where(places < lengths, self._starts[instances][..., None] + places, -1)]
        tokens, entries = np.unique(np.append(-1, ids), return_inverse=True)
        count, noise = (instances >= 0).sum(), np.zeros(len(tokens) + instances.size, np.uint32)
        if random:
            noise[: len(tokens) + count] = random.integers(1 << 32, size=len(tokens) + count)
        spare = ids.size + 1 - len(tokens) if self._few_shapes else 0
        shared = {"tokens": tokens.clip(0).astype(np.int32), "noise": noise[: len(tokens)]}
        return {
            "instances": instances,
            "instance_count": np.full(len(instances), count, np.float32),
            "entries": entries[1:].reshape(ids.shape).astype(np.int32),
            "row_noise": noise[len(tokens) :].reshape(instances.shape),
        } | {n: np.tile(np.pad(own, (0, spare)), (len(instances), 1)) for n, own in shared.items()}
