"""One step is the same however a batch is divided."""

import gc
import itertools
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import ctprep
from trainer.engines import device as devices
from trainer.models import ops
from trainer.models.huggingface import Pretrained
from trainer.options import Pretraining
from trainer.training.loop import Loop, Schedule
from trainer.training.pretraining import Pretrainer, load_inputs

pytestmark = pytest.mark.engine


def train(model, shards, device):
    options = Pretraining(shards, model, batch_size=48, learning_rate=1e-3)
    trainer = Pretrainer(*load_inputs(options), options, device)
    for batch, _ in itertools.islice(trainer.batches(), 3):
        trainer.loop.train(batch)
    return trainer


@pytest.fixture(scope="module")
def whole(noisy_model, shards, device):
    trainer = train(noisy_model, shards, device(micro_batch_size=48))
    return trainer.loop.wait(), trainer.network.arrays()


@pytest.mark.parametrize(("replicas", "micro"), [(1, 5), (2, 24), (2, 8)])
def test_dividing_a_batch_changes_nothing(noisy_model, shards, device, whole, replicas, micro):
    trainer = train(noisy_model, shards, device(replicas, micro_batch_size=micro))
    assert trainer.loop.wait() == pytest.approx(whole[0], abs=1e-5)
    for name, value in trainer.network.arrays().items():
        np.testing.assert_allclose(value, whole[1][name], atol=1e-5, err_msg=name)


def test_bfloat16_gives_nearly_the_same_loss(noisy_model, shards, device, whole):
    loss = train(noisy_model, shards, device(precision="bfloat16")).loop.wait()
    assert loss != whole[0] == pytest.approx(loss, rel=0.01)


@pytest.mark.parametrize(("warmup", "decay"), [(0, False), (0, True), (5, True), (5, False)])
def test_twenty_steps_are_those_of_tf_models_official(device, warmup, decay):
    import tensorflow as tf
    from official.nlp import optimization

    random, engine = np.random.default_rng(0), device().engine
    start = {
        n: random.normal(0, 0.3, 50).astype("f") for n in ("kernel", "bias", "LayerNorm.weight")
    }
    # Some steps are clipped and some are not, and the smallest gradients are near epsilon.
    slopes = np.float32(
        random.normal(size=(20, 50)) * np.logspace(-7, 0, 50) * random.random((20, 1))
    )
    network = SimpleNamespace(engine=engine, weights=engine.place(start), bind=lambda f, **_: f)
    loop = Loop(
        network,
        lambda weights, batch: sum(ops.sum(batch["instances"] * w * w) for w in weights.values()),
        Schedule(0.01, 20, warmup, decay),
    )
    theirs = [tf.Variable(value, name=name) for name, value in start.items()]
    adamw = optimization.create_optimizer(0.01, 20, warmup, end_lr=0.0 if decay else 0.01)
    norms = []
    for slope in slopes:
        loop.train({"instances": slope[None]})
        gradients = [2 * slope * weight for weight in theirs]
        adamw.apply_gradients(zip(gradients, theirs, strict=True))
        norms.append(tf.linalg.global_norm(gradients))
    assert min(norms) < 1 < max(norms)
    ours = engine.fetch(network.weights)
    gap = max(
        abs(ours[name] - value.numpy()).max() for name, value in zip(start, theirs, strict=True)
    )
    print("largest difference", gap)
    assert gap < 1e-6


def test_a_finished_loop_can_be_freed(model, shards, device):
    """A study trains hundreds of models in one process."""
    weight = weakref.ref(next(iter(train(model, shards, device()).network.weights.values())))
    gc.collect()
    assert weight() is None


def test_a_batch_that_cannot_fit_is_divided_or_refused(monkeypatch, model, device):
    weights = Pretrained.load(model)
    monkeypatch.setattr(devices, "free_memory", lambda: 10 << 20)
    fitting = device().training_packer(weights, 96, 1024).micro_batch_size
    assert 1 <= fitting < 32
    with pytest.raises(ctprep.OptionError, match=f"does not fit.*--micro-batch-size {fitting}"):
        device(micro_batch_size=1024).training_packer(weights, 96, 1024)
    monkeypatch.setattr(devices, "free_memory", lambda: 1 << 10)
    with pytest.raises(ctprep.OptionError, match="smaller --model"):
        device().training_packer(weights, 96, 1024)
