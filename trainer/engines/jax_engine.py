"""JAX, for TPUs, GPUs and several hosts. Every device holds the whole model."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from zlib import crc32

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.multihost_utils import broadcast_one_to_all, process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ctprep import CtprepError, OptionError
from trainer.data.packing import Arrays
from trainer.engines import adamw
from trainer.engines.engine import Engine, Placed, Step
from trainer.models.huggingface import Weights
from trainer.models.ops import Tensor, Tensors
from trainer.options import Cluster

_AXIS = "replicas"
_WHOLE, _DIVIDED = PartitionSpec(), PartitionSpec(_AXIS)


class JaxEngine(Engine):
    name, few_shapes = "JAX", True

    def __init__(self, devices: Sequence[Any] = ()) -> None:
        """By default every device of the best kind, on every host."""
        devices = devices or jax.devices()
        self.kind, self.replicas = devices[0].platform.upper(), len(devices)
        self.hosts, self._mesh = jax.process_count(), Mesh(np.array(devices), _AXIS)
        if self.kind == "GPU":
            self.gpu_generation = float(jax.local_devices()[0].compute_capability)

    def place(self, arrays: Weights) -> Placed:
        return self._put(arrays, _WHOLE)

    def assign(self, placed: Placed, arrays: Weights) -> None:
        for name in placed:
            placed |= self.place({name: arrays[name]})

    def fetch(self, placed: Placed) -> Weights:
        return {name: np.array(array.addressable_data(0)) for name, array in placed.items()}

    def compile(
        self, function: Callable[[Tensors, Tensors], Tensors], weights: Placed
    ) -> Callable[[Arrays], Arrays]:
        def own(values: Tensors, parts: Tensors) -> Any:
            return jax.lax.all_gather(function(values, _first(parts)), _AXIS)

        run = jax.jit(self._on_each_device(own))

        def apply(batch: Arrays) -> Arrays:
            # Round by round, so that batches of any size share their compilations.
            starts = range(0, len(batch["instances"]), self.replicas)
            rounds = ({n: a[at : at + self.replicas] for n, a in batch.items()} for at in starts)
            pending = [run(weights, self._put(parts, _DIVIDED)) for parts in rounds]
            results = list(map(self.fetch, pending))
            return {name: np.concatenate([r[name] for r in results]) for name in results[0]}

        return apply

    def compile_step(
        self, loss: Callable[[Tensors, Tensors], Tensor], weights: Placed, m: Placed, v: Placed
    ) -> Step:
        run = self.step_function(loss)

        def step(batch: Arrays, rates: Any) -> Tensor:
            state, outcome = run((weights, m, v), self._put(batch, _DIVIDED), rates)
            for placed, values in zip((weights, m, v), state, strict=True):
                placed |= values
            return outcome.addressable_data(0)

        return step

    def step_function(self, loss: Callable[[Tensors, Tensors], Tensor]) -> Any:
        """The whole step as one program, from the weights and moments to their successors."""

        def summed(values: tuple[Tensors, Tensors], parts: Tensors) -> Any:
            trained, idle = values
            share = partial(jax.value_and_grad(lambda own, part: loss(own | idle, part)), trained)

            def add(sums: Any, part: Tensors) -> tuple[Any, None]:
                return jax.tree.map(jnp.add, sums, share(part)), None

            if len(parts["owners"]) == 1:
                return jax.lax.psum(share(_first(parts)), _AXIS)
            zeros = jnp.zeros(()), jax.tree.map(jnp.zeros_like, trained)
            return jax.lax.psum(jax.lax.scan(add, zeros, parts)[0], _AXIS)

        def step(state: tuple[Tensors, ...], batch: Tensors, rates: Tensor) -> Any:
            weights, m, v = map(dict, state)
            trained = {name: weights.pop(name) for name in m}
            total, gradients = self._on_each_device(summed)((trained, weights), batch)
            norm, factor = adamw.clipping(gradients.values())
            for n, gradient in gradients.items():
                weights[n], m[n], v[n] = adamw.update(
                    n, trained[n], m[n], v[n], factor * gradient, rates
                )
            return (weights, m, v), jnp.stack([total, norm])

        return jax.jit(step, donate_argnums=0, out_shardings=NamedSharding(self._mesh, _WHOLE))

    def is_out_of_memory(self, error: Exception) -> bool:
        return "RESOURCE_EXHAUSTED" in str(error)

    def lead[T](self, task: Callable[[], T]) -> T:
        if self.hosts == 1:
            return task()
        try:
            outcome = {"result": task() if jax.process_index() == 0 else None}
        except (CtprepError, OSError) as error:
            self._broadcast({"error": str(error)})
            raise
        if "error" in (shared := self._broadcast(outcome)):
            raise CtprepError(f"the first host stopped: {shared['error']}")
        result: T = shared["result"]
        return result

    def require_same(self, settings: Any) -> None:
        if self.hosts > 1 and np.ptp(process_allgather(crc32(json.dumps(settings).encode()) >> 1)):
            raise OptionError(
                "the hosts differ in their data, model or options; give each the same command "
                "and the same files"
            )

    def spread(self, placed: Placed) -> None:
        for name in placed if self.hosts > 1 else ():
            placed |= self.place(broadcast_one_to_all(self.fetch({name: placed[name]})))

    def _broadcast(self, value: Any) -> Any:
        text = json.dumps(value).encode()
        # Few sizes, since each is compiled.
        size = 1024 << int(broadcast_one_to_all(len(text) // 1024)).bit_length()
        padded = np.frombuffer(text.ljust(size)[:size], np.uint8)
        return json.loads(broadcast_one_to_all(padded).astype(np.uint8).tobytes())

    def _on_each_device(self, function: Callable[..., Any]) -> Any:
        """`function` takes what every device has whole, and its own share of a batch."""
        specs: Any = {"in_specs": (_WHOLE, _DIVIDED), "out_specs": _WHOLE}
        # Unchecked, or JAX would sum the gradients over the devices after every micro-batch.
        return jax.shard_map(function, mesh=self._mesh, check_vma=False, **specs)

    def _put(self, arrays: Arrays, spec: PartitionSpec) -> Placed:
        sharding = NamedSharding(self._mesh, spec)
        return {
            name: jax.make_array_from_callback(array.shape, sharding, array.__getitem__)
            for name, array in arrays.items()
        }


def connect(cluster: Cluster) -> None:
    """Meet the other hosts. Without a coordinator they are those of this TPU's slice."""
    if jax.distributed.is_initialized():
        return
    if not (address := cluster.coordinator):
        # It fails on a machine that is no part of a slice that JAX knows of.
        with suppress(ValueError):
            jax.distributed.initialize()
    else:
        # JAX listens on every address unless told otherwise, which hosts on one machine need not.
        bind = address if address.startswith(("127.", "localhost:", "[::1]")) else None
        jax.distributed.initialize(
            address,
            cluster.hosts,
            cluster.host,
            cluster_detection_method="deactivate",
            coordinator_bind_address=bind,
        )


def _first(parts: Tensors) -> Tensors:
    return {name: values[0] for name, values in parts.items()}
