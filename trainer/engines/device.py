"""An engine with its arithmetic, and how much of a batch it can hold."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from ctprep import OptionError
from trainer.console import duration, say
from trainer.data.packing import Packer
from trainer.engines.engine import Engine
from trainer.models import weights
from trainer.models.huggingface import Pretrained

TRAINING_PRODUCTS = 3
# Shorter work is over, or has measured its own pace, before anyone wonders.
_LONG_SECONDS = 600
_MICRO_BATCH_SIZE = {"TPU": 64, "GPU": 64, "CPU": 32}
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Device:
    engine: Engine
    precision: str = "float32"
    micro_batch_size: int | None = None

    @property
    def steps_ahead(self) -> int:
        """An accelerator would idle while Python looked at each step's loss."""
        return {"TPU": 100, "GPU": 10, "CPU": 1}[self.engine.kind]

    def packer(self, length: int, most: int | None = None) -> Packer:
        size = self.micro_batch_size or _MICRO_BATCH_SIZE[self.engine.kind]
        return Packer(length, self.engine.replicas, min(size, most or size), self.engine.few_shapes)

    def training_packer(self, model: Pretrained, length: int, size: int, views: int = 1) -> Packer:
        """A packer for batches of `size`, of which the loss computes each instance `views` times.

        An accelerator reports that it is out of memory. On a CPU the kernel would kill the process
        without a word, so there the need is estimated first.
        """
        packer = self.packer(length, size)
        if self.engine.kind != "CPU":
            return packer
        fixed, each = _training_bytes(model, views * length)
        free = free_memory()
        fitting = (free - fixed) // each
        if fitting >= (packer.micro_batch_size if self.micro_batch_size else 1):
            return self.packer(length, min(size, fitting))
        advice = f"pass --micro-batch-size {fitting}" if fitting > 0 else "use a smaller --model"
        raise OptionError(
            f"the batch does not fit in memory: {model.name} needs about {fixed / 2**30:.1f} GiB "
            f"and {each / 2**20:.0f} MiB for each instance at a time, but {free / 2**30:.1f} GiB "
            f"are free; {advice}"
        )

    def forecast(self, model: Pretrained, products: int, work: str, advice: str) -> None:
        """Say before it starts, since one step may take an hour, that work on a CPU is long.

        `products` is how often each weight is multiplied: once for a token that is predicted, and
        `TRAINING_PRODUCTS` times for one that is trained on.
        """
        if self.engine.kind != "CPU":
            return
        sizes = weights.shapes(model.architecture, None)
        layers = sum(map(math.prod, [own for name, own in sizes.items() if ".encoder." in name]))
        square, times = np.ones((768, 768), np.float32), []
        for _ in range(3):
            start = time.perf_counter()
            np.matmul(square, square)
            times.append(time.perf_counter() - start)
        if (seconds := min(times) * layers * products / 768**3) > _LONG_SECONDS:
            say(f"On this CPU, {work} will take roughly {duration(seconds)}. {advice}")


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    if limit.isdigit():
        free = min(free, int(limit) - int(psutil.Process().memory_info().rss))
    return free


def _training_bytes(model: Pretrained, length: int) -> tuple[int, int]:
    """A rough bound on memory: for the model, and for each instance of a micro-batch."""
    own = model.architecture
    # Weights, Adam's two moments, summed gradients, and two copies of gradients in flight.
    fixed = 6 * sum(weight.nbytes for weight in model.weights.values())
    attention = own.heads * (length + 64)
    layer = 12 * own.width + 4 * own.inner + 3 * attention
    logits = own.words // 2
    return fixed, 4 * length * (own.layers * layer + logits)
