"""Choose the TPU, the GPUs or the CPU, and how much of a batch each can hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import tensorflow as tf

from ctprep import OptionError
from trainer.console import say
from trainer.options import Hardware
from trainer.packing import Packer, Tensors
from trainer.pretrained import Pretrained

Batches = Callable[[], tf.data.Dataset]

_MICRO_BATCH_SIZE = {"TPU": 64, "GPU": 32, "CPU": 32}
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Device:
    kind: str
    strategy: tf.distribute.Strategy
    precision: str = "float32"
    micro_batch_size: int | None = None
    hosts: int = 1

    @property
    def replicas(self) -> int:
        return int(self.strategy.num_replicas_in_sync)

    @property
    def per_pass(self) -> int:
        return self.micro_batch_size or _MICRO_BATCH_SIZE[self.kind]

    @property
    def steps_per_call(self) -> int:
        """A TPU would idle while Python looked at each step's loss."""
        return {"TPU": 100, "GPU": 10, "CPU": 1}[self.kind]

    def micro_batch(self, model: Pretrained, length: int, batch_size: int) -> int:
        """Instances per pass for training `model`.

        An accelerator reports that it is out of memory. On a CPU the kernel would kill the process
        without a word, so there the need is estimated first.
        """
        size = min(self.per_pass, batch_size)
        if self.kind != "CPU":
            return size
        fixed, each = _training_bytes(model, length)
        free = free_memory()
        fitting = (free - fixed) // each
        if fitting >= (size if self.micro_batch_size else 1):
            return min(size, fitting)
        advice = f"pass --micro-batch-size {fitting}" if fitting > 0 else "use a smaller --model"
        raise OptionError(
            f"the batch does not fit in memory: {model.name} needs about {fixed / 2**30:.1f} GiB "
            f"and {each / 2**20:.0f} MiB for each instance in a pass, but {free / 2**30:.1f} GiB "
            f"are free; {advice}"
        )

    def packer(self, length: int, micro_batch_size: int, batches: Batches) -> Packer:
        packer = Packer(length, self.replicas, micro_batch_size)
        return packer.fixed(batches()) if self.kind == "TPU" else packer

    def feed(self, packer: Packer, batches: Batches) -> Iterator[Tensors]:
        """Each replica's passes over `batches`, which every host builds for itself.

        The stream repeats: TensorFlow pads the end of a finite one, which costs the static shapes.
        """
        dataset = self.strategy.distribute_datasets_from_function(
            lambda context: packer.passes(batches(), context).repeat(),
            # The host reads each pass's `last` flag.
            tf.distribute.InputOptions(experimental_fetch_to_device=False),
        )
        iterator: Iterator[Tensors] = iter(dataset)
        return iterator


def choose(hardware: Hardware) -> Device:
    """The best device there is. The network is asked about a TPU only if one is named."""
    hosts = 1
    if hardware.tpu or tf.config.list_logical_devices("TPU"):
        kind, strategy = "TPU", _connect(hardware.tpu or "local")
        hosts = strategy.extended.num_hosts
    elif gpus := tf.config.list_logical_devices("GPU"):
        kind = "GPU"
        many = len(gpus) > 1
        strategy = tf.distribute.MirroredStrategy(gpus) if many else tf.distribute.get_strategy()
    else:
        kind, strategy = "CPU", tf.distribute.get_strategy()
    precision = hardware.precision or ("bfloat16" if kind == "TPU" else "float32")
    device = Device(kind, strategy, precision, hardware.micro_batch_size, hosts)
    count = f" × {device.replicas}" if device.replicas > 1 else ""
    say(f"Device: {kind}{count}, {precision}")
    return device


def _connect(name: str) -> Any:
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver.connect(tpu=name)
        return tf.distribute.TPUStrategy(resolver)
    except (ImportError, OSError, RuntimeError, ValueError, tf.errors.OpError) as error:
        raise OptionError(
            f"no TPU {name!r} was found ({error}). On a TPU VM, install tensorflow-tpu and pass "
            "--tpu local; elsewhere, leave --tpu out"
        ) from None


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    if limit.isdigit():
        free = min(free, int(limit) - int(psutil.Process().memory_info().rss))
    return free


def _training_bytes(model: Pretrained, length: int) -> tuple[int, int]:
    """A rough bound on memory: for the model, and for each instance in a pass."""
    config = model.config
    # Weights, Adam's two moments, summed gradients, and two copies of gradients in flight.
    fixed = 6 * sum(weight.nbytes for weight in model.weights.values())
    attention = config["num_attention_heads"] * (length + 64)
    layer = 12 * config["hidden_size"] + 4 * config["intermediate_size"] + 3 * attention
    logits = config["vocab_size"] // 2
    return fixed, 4 * length * (config["num_hidden_layers"] * layer + logits)
