"""One step is the same on every kind of device. No TPU is needed for any of it."""

import gc
import re

import numpy as np
import pytest
import tensorflow as tf
import torch

import ctprep
from trainer import devices
from trainer.devices import Device
from trainer.loop import Loop, Schedule
from trainer.options import Hardware, Pretraining
from trainer.pretrained import Pretrained
from trainer.pretraining import Pretrainer
from trainer.shards import Shards

OPTIONS = Pretraining(batch_size=48, learning_rate=1e-3)


def one():
    return tf.distribute.get_strategy()


def two():
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def train(model, shards, device):
    trainer = Pretrainer(Pretrained.load(model), Shards(shards), OPTIONS, device)
    return trainer.loop.train(trainer.passes(), 3), trainer.bert.arrays()


@pytest.fixture(scope="module")
def large_batch(model, shards):
    return train(model, shards, Device("CPU", one(), micro_batch_size=48))


@pytest.mark.parametrize(
    ("kind", "strategy", "micro"),
    [("CPU", one, 5), ("CPU", two, 24), ("TPU", two, 8)],
    ids=["accumulation", "two replicas", "static shapes, two replicas and accumulation"],
)
def test_dividing_a_batch_changes_nothing(model, shards, large_batch, kind, strategy, micro):
    loss, weights = train(model, shards, Device(kind, strategy(), micro_batch_size=micro))
    assert loss == pytest.approx(large_batch[0], abs=1e-5)
    for name, value in weights.items():
        np.testing.assert_allclose(value, large_batch[1][name], atol=1e-5, err_msg=name)


def with_dropout(model, shards, device):
    start = Pretrained.load(model)
    start.config.update(hidden_dropout_prob=0.1, attention_probs_dropout_prob=0.1)
    return Pretrainer(start, Shards(shards), OPTIONS, device)


def test_each_replica_draws_its_own_dropout(model, shards):
    strategy = two()
    trainer = with_dropout(model, shards, Device("CPU", strategy))
    batch = {name: both.values[0] for name, both in next(trainer.passes()).items()}
    first, second = tf.function(lambda: strategy.run(trainer.loss, (batch,)))().values
    assert float(first) != float(second) == pytest.approx(float(first), rel=0.1)


def test_the_tpu_step_compiles_under_xla_with_static_shapes_in_bfloat16(model, shards):
    trainer = with_dropout(model, shards, Device("TPU", one(), "bfloat16", micro_batch_size=48))
    passes = trainer.passes()
    assert all(spec.shape.is_fully_defined() for spec in passes.element_spec.values())

    @tf.function(jit_compile=True)
    def step(batch, first):
        trainer.loop.accumulate(batch, first)
        return trainer.loop.apply()[0]

    batch, first = next(passes), tf.constant(True)
    program = step.experimental_get_compiler_ir(batch, first)("hlo")
    assert "<=" not in program, "a dynamic dimension"
    products = re.findall(r"= (\w+)\S* dot\(", program)
    assert products.count("bf16") > 0.9 * len(products)
    losses = [float(step(batch, first)) for _ in range(5)]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(("warmup", "decay"), [(0, False), (0, True), (3, True), (3, False)])
def test_the_optimiser_is_adamw_with_clipping_and_the_schedule(warmup, decay):
    start = np.array([1.0, -2.0, 3.0], np.float32)
    ours = {name: tf.Variable(start, name=name) for name in ("kernel", "bias")}
    loop = Loop(
        Device("CPU", one()),
        lambda _: sum(tf.reduce_sum(variable**2) for variable in ours.values()),
        ours,
        Schedule(0.1, 10, warmup, decay),
    )
    theirs = {name: torch.tensor(start, requires_grad=True) for name in ours}
    groups = [{"params": [theirs["kernel"]]}, {"params": [theirs["bias"]], "weight_decay": 0}]
    adamw = torch.optim.AdamW(groups, weight_decay=0.01, eps=1e-6)
    passes = iter(tf.data.Dataset.from_tensors({"last": True}).repeat())
    for step in range(10):
        rate = 0.1 * (step / warmup if step < warmup else 1 - step / 10 if decay else 1)
        assert loop.learning_rate == pytest.approx(rate, abs=1e-7)
        loop.train(passes, 1)
        adamw.zero_grad()
        sum((value**2).sum() for value in theirs.values()).backward()
        torch.nn.utils.clip_grad_norm_(theirs.values(), 1.0)
        for group in adamw.param_groups:
            group["lr"] = rate
        adamw.step()
    for name, value in theirs.items():
        np.testing.assert_allclose(ours[name], value.detach(), atol=1e-4)


def test_a_finished_loop_can_be_freed(model, shards):
    """A study trains hundreds of models in one process."""

    def graphs():
        train(model, shards, Device("CPU", one()))
        gc.collect()
        alive = (item for item in gc.get_objects() if issubclass(type(item), tf.Graph))
        return sum(getattr(graph, "name", "") == "_steps" for graph in alive)

    assert graphs() >= graphs()


@pytest.fixture
def fake_tpu(monkeypatch):
    """A TPU named `local` of two cores; gives the names that were asked for."""
    asked = []

    def connect(tpu):
        asked.append(tpu)
        if tpu != "local":
            raise ValueError("no such node")

    def strategy(_):
        fake = two()
        fake.extended.num_hosts = 1
        return fake

    monkeypatch.setattr(tf.distribute.cluster_resolver.TPUClusterResolver, "connect", connect)
    monkeypatch.setattr(tf.distribute, "TPUStrategy", strategy)
    return asked


@pytest.mark.parametrize(
    ("present", "tpu", "said", "asked"),
    [
        ({}, None, "CPU, float32", []),
        ({"GPU": ["CPU:0", "CPU:1"]}, None, "GPU × 2, float32", []),
        ({"TPU": ["TPU:0"], "GPU": ["CPU:0"]}, None, "TPU × 2, bfloat16", ["local"]),
        ({}, "local", "TPU × 2, bfloat16", ["local"]),
    ],
)
def test_the_best_device_is_chosen_and_named(
    monkeypatch, capsys, fake_tpu, present, tpu, said, asked
):
    real = tf.config.list_logical_devices
    monkeypatch.setattr(
        tf.config, "list_logical_devices", lambda kind=None: present.get(kind) or real(kind)
    )
    devices.choose(Hardware(tpu=tpu))
    assert f"Device: {said}" in capsys.readouterr().err
    assert fake_tpu == asked


def test_a_named_tpu_that_is_not_there_is_an_error(fake_tpu):
    with pytest.raises(ctprep.OptionError, match=r"no TPU 'mine' was found \(no such node\)"):
        devices.choose(Hardware(tpu="mine"))


def test_a_batch_that_cannot_fit_is_divided_or_refused(monkeypatch, model):
    weights = Pretrained.load(model)
    monkeypatch.setattr(devices, "free_memory", lambda: 10 << 20)
    fitting = Device("CPU", one()).micro_batch(weights, 96, 1024)
    assert 1 <= fitting < 32
    with pytest.raises(ctprep.OptionError, match=f"does not fit.*--micro-batch-size {fitting}"):
        Device("CPU", one(), micro_batch_size=1024).micro_batch(weights, 96, 1024)
    monkeypatch.setattr(devices, "free_memory", lambda: 1 << 10)
    with pytest.raises(ctprep.OptionError, match="smaller --model"):
        Device("CPU", one()).micro_batch(weights, 96, 1024)
