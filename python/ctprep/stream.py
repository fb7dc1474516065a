"""Batches of instances for PyTorch or JAX, made as they are needed."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from ctprep import _core
from ctprep.errors import OptionError
from ctprep.options import InstanceOptions, StrPath
from ctprep.pipeline import CORPUS, instance_arguments
from ctprep.running import local

if TYPE_CHECKING:
    from numpy.typing import NDArray


class InstanceStream:
    """The instances that `make-instances` would write, as dictionaries of NumPy arrays.

    One loop over it is an epoch of `dupe_factor` passes over the corpus; the next has new pairs,
    masks and order. Every rank gets the same number of batches, and no instance of another rank.
    The other keywords are those of `make_instances`.
    """

    def __init__(
        self,
        corpus: StrPath = CORPUS,
        batch_size: int = 32,
        *,
        split: Literal["train", "dev"] = "train",
        rank: int = 0,
        world_size: int = 1,
        threads: int | None = None,
        memory: str | int | None = None,
        temp_dir: StrPath | None = None,
        **options: Unpack[InstanceOptions],
    ) -> None:
        if not (1 <= batch_size <= 1 << 16 and 0 <= rank < world_size <= 1 << 16):
            raise OptionError("batch_size and world_size must be 1 to 65536, and rank below that")
        self._share = batch_size, rank, world_size
        run = local(threads, memory, temp_dir)
        tokenizer, encoded = instance_arguments(options)
        self._core = _core.Stream(tokenizer, corpus, split, encoded, run)

    def __iter__(self) -> Iterator[dict[str, NDArray[Any]]]:
        """The batches from the present position to the end of the epoch."""
        # Here, so that the commands do not wait for it.
        from numpy import ndarray

        while features := self._core.next_batch(*self._share):
            yield {name: ndarray(shape, kind, data) for name, kind, shape, data in features}

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch. It is plain data, and the same on every rank."""
        return dict(json.loads(self._core.position()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a position, with any batch size and number of ranks."""
        self._core.seek(json.dumps(dict(state)))
