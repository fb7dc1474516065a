"""Choose the engine and the arithmetic by the hardware and by what is installed."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from glob import glob
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ctprep import OptionError
from trainer.console import say
from trainer.engines.device import Device
from trainer.engines.engine import Engine, cpu_features
from trainer.models.huggingface import Pretrained
from trainer.options import Cluster, Hardware

_TPU_FILES = ("/dev/accel[0-9]*", "/dev/vfio/[0-9]*")
_GPU_FILES = ("/dev/nvidiactl", "/dev/dxg")
# In a narrower model the matrix products, which are all that a CPU speeds up, are the lesser part.
_LEAST_WIDTH_FOR_BFLOAT16 = 512


def choose(hardware: Hardware, model: Pretrained, cluster: Cluster | None = None) -> Device:
    """The best device there is. Only a command that gives a `cluster` can use several hosts."""
    has_tpu = _has(_TPU_FILES, "libtpu")
    if hardware.tpu not in (None, "local"):
        raise OptionError("--tpu takes only `local`; run the same command on every host of a slice")
    if hardware.tpu and not has_tpu:
        raise OptionError(
            'this machine has no TPU that JAX can use. On a TPU VM, run pip install ".[tpu]"; '
            "elsewhere, leave --tpu out"
        )
    needs_jax = bool(hardware.tpu or (cluster and cluster.coordinator))
    if needs_jax and hardware.engine == "tensorflow":
        raise OptionError("--tpu and --coordinator need --engine jax")
    name = hardware.engine or ("jax" if needs_jax else _engine_in_use() or _best_engine(has_tpu))
    module = load(name)
    if name == "tensorflow":
        with _silenced():
            engine: Engine = module.TensorFlowEngine()
    else:
        try:
            # JAX asks the network about a slice, so only where a TPU is.
            if cluster and (cluster.coordinator or has_tpu):
                module.connect(cluster)
            engine = module.JaxEngine()
        except RuntimeError as error:
            raise OptionError(
                f"JAX could not start ({str(error).splitlines()[0]}). See that no other process "
                "holds the device, and that every host runs and can reach the first"
            ) from None
    if hardware.tpu and engine.kind != "TPU":
        raise OptionError(f"JAX took the {engine.kind} and not the TPU; unset JAX_PLATFORMS")
    if engine.hosts > 1 and not cluster:
        raise OptionError("only trainer.pretrain runs on several hosts; use a TPU with one")
    precision = hardware.precision or _best_precision(engine, model)
    count = f" × {engine.replicas}" if engine.replicas > 1 else ""
    say(f"Device: {engine.kind}{count}, {precision}, with {engine.name}")
    return Device(engine, precision, hardware.micro_batch_size)


def load(name: str) -> Any:
    """The module of an engine, with Keras set up for it."""
    if (in_use := _engine_in_use()) not in (None, name):
        raise OptionError(f"this process has loaded Keras for {in_use}; start another for {name}")
    if not find_spec(name):
        extra = "train" if name == "tensorflow" else 'cuda]" or ".[tpu'
        raise OptionError(f'{name} is not installed; run pip install ".[{extra}]"')
    os.environ["KERAS_BACKEND"] = name
    return quietly_import(f"trainer.engines.{name}_engine")


def quietly_import(module: str) -> Any:
    # TensorFlow reads these once, on import. Real failures still arrive as exceptions.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN is off by default on AMD processors, yet faster there too, and bfloat16 needs it.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with _silenced():
        import_module("keras")
        return import_module(module)


def _engine_in_use() -> str | None:
    return str(sys.modules["keras"].config.backend()) if "keras" in sys.modules else None


def _best_engine(has_tpu: bool) -> str:
    if has_tpu or _has(_GPU_FILES, "jax_plugins"):
        return "jax"
    return "jax" if find_spec("jax") and not find_spec("tensorflow") else "tensorflow"


def _has(device_files: tuple[str, ...], driver: str) -> bool:
    return any(map(glob, device_files)) and bool(find_spec(driver))


def _best_precision(engine: Engine, model: Pretrained) -> str:
    """bfloat16 where the hardware multiplies in it. Elsewhere it can be many times slower."""
    if engine.kind == "CPU":
        is_faster = (
            bool(cpu_features() & {"avx512_bf16", "amx_bf16"})
            and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
            and model.architecture.width >= _LEAST_WIDTH_FOR_BFLOAT16
        )
    else:
        is_faster = engine.kind == "TPU" or engine.gpu_generation >= 8
    return "bfloat16" if is_faster else "float32"


@contextmanager
def _silenced() -> Iterator[None]:
    """As it starts, TensorFlow's C++ prints notices that no setting turns off."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as notices:
        os.dup2(notices.fileno(), 2)
        try:
            yield
        except BaseException:
            notices.seek(0)
            os.write(original, notices.read())
            raise
        finally:
            os.dup2(original, 2)
            os.close(original)
