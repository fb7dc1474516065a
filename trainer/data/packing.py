"""Batches as the core packs them. `packing.rs` there lists the arrays."""

import json
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctprep._core import Instances

type Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Packer:
    length: int
    replicas: int
    micro_batch_size: int
    few_shapes: bool

    def pack(self, instances: Instances, seed: int = 0, step: int = 0) -> Arrays:
        """Arrays whose first axis counts the micro-batches. `seed` and `step` draw the dropout.

        Each has the whole batch's `instance_count` and `mask_count`, so that their losses add up.
        """
        features = instances.pack(json.dumps(asdict(self)), seed, step)
        batch: Arrays = {name: np.ndarray(shape, np.int32, data) for name, shape, data in features}
        counts = {"instance_count": len(instances), "mask_count": (batch["mask_ids"] >= 0).sum()}
        batch |= {name: np.full(len(batch["noise"]), n, np.float32) for name, n in counts.items()}
        return batch | {"noise": batch["noise"].view(np.uint32)}


def prefetched[T](items: Iterator[T], depth: int) -> Iterator[T]:
    """The same items, made up to `depth` ahead by another thread."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
