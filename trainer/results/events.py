"""A log for TensorBoard. It grows in memory, since a file in a bucket cannot be appended to."""

import io
import time
from collections.abc import Mapping

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


class Events:
    def __init__(self) -> None:
        self.name = f"events.out.tfevents.{time.time():.6f}"
        self._log = io.BytesIO()
        self._write(Event(file_version="brain.Event:2"))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        event = Event(step=step)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._write(event)

    def content(self) -> bytes:
        return self._log.getvalue()

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        RecordWriter(self._log).write(event.SerializeToString())
