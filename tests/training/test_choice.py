"""Which engine and arithmetic each kind of machine gets. The hardware is simulated."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

import ctprep
from support import write
from trainer.engines import choice
from trainer.models.huggingface import Pretrained
from trainer.options import Cluster, Hardware


@pytest.fixture
def choose(here, monkeypatch, model):
    """Gives the engine's name, the precision, and whether JAX was told to look for other hosts."""

    def on(installed, kind="CPU", features="avx2", generation=0, width=768, **hardware):
        connected = []

        def engine(name):
            own = SimpleNamespace(kind=kind, replicas=1, hosts=1, gpu_generation=generation)
            return lambda: SimpleNamespace(name=name, **vars(own))

        module = SimpleNamespace(
            TensorFlowEngine=engine("tensorflow"), JaxEngine=engine("jax"), connect=connected.append
        )
        monkeypatch.setattr(choice, "load", lambda _: module)
        monkeypatch.setattr(choice, "_engine_in_use", lambda: None)
        monkeypatch.setattr(choice, "find_spec", installed.split().__contains__)
        monkeypatch.setattr(choice, "cpu_features", lambda: set(features.split()))
        for own in ("TPU", "GPU"):
            monkeypatch.setattr(
                choice, f"_{own}_FILES", (str(write("device", "")),) * (kind == own)
            )
        start = Pretrained.load(model)
        start = replace(start, architecture=replace(start.architecture, width=width))
        device = choice.choose(Hardware(**hardware), start, Cluster())
        return device.engine.name, device.precision, bool(connected)

    return on


def test_the_engine_follows_the_hardware_and_what_is_installed(choose):
    assert choose("tensorflow jax") == ("tensorflow", "float32", False)
    assert choose("tensorflow jax", engine="jax")[0] == choose("jax")[0] == "jax"
    assert choose("jax libtpu") == ("jax", "float32", False)
    assert choose("tensorflow jax libtpu", "TPU") == ("jax", "bfloat16", True)
    assert choose("tensorflow jax jax_plugins", "GPU")[::2] == ("jax", False)
    assert choose("tensorflow jax", "GPU")[0] == "tensorflow"


def test_bfloat16_is_taken_only_where_it_is_faster(choose):
    assert choose("tensorflow", features="avx512f avx512_bf16")[1] == "bfloat16"
    assert choose("tensorflow", features="avx512f")[1] == "float32"
    assert choose("tensorflow", features="amx_bf16", width=128)[1] == "float32"
    assert choose("tensorflow", features="amx_bf16", precision="float32")[1] == "float32"
    assert [choose("jax", "GPU", generation=n)[1] for n in (7.5, 8.0)] == ["float32", "bfloat16"]


def test_a_tpu_that_is_insisted_on_and_is_not_there_is_an_error(choose):
    with pytest.raises(ctprep.OptionError, match="no TPU"):
        choose("tensorflow jax libtpu", tpu="local")
