"""What pretraining needs of its data."""

from collections.abc import Iterator
from typing import Any, Protocol

from ctprep._core import Instances
from trainer.storage.output import Source


class InstanceSource(Protocol):
    source: Source
    max_seq_length: int
    has_nsp: bool
    normalizer: dict[str, Any]

    def count(self, split: str) -> int:
        """About how many instances one epoch has."""

    def batches(self, split: str, size: int, position: Any) -> Iterator[tuple[Instances, Any]]:
        """Batches without end from a position, or None for the start, each with the next one."""
