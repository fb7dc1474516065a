"""A process has one engine. `KERAS_BACKEND=jax pytest -m engine` runs those tests on the other."""

import os
import random
import shutil
import string
from pathlib import Path

import pytest
import torch
from transformers import BertConfig, BertForPreTraining

import ctprep
from support import write
from trainer.engines import choice
from trainer.engines.device import Device

ENGINE = os.environ.get("KERAS_BACKEND", "tensorflow")
MODULE = choice.load(ENGINE)
# Simulated devices must be asked for before an engine's first operation.
if ENGINE == "jax":
    MODULE.jax.config.update("jax_num_cpu_devices", 2)
else:
    config = MODULE.tf.config
    config.set_logical_device_configuration(
        config.list_physical_devices("CPU")[0], [config.LogicalDeviceConfiguration()] * 2
    )
# The commands that tests start choose for themselves.
del os.environ["KERAS_BACKEND"]

FILLER = ["the", "to", "of", "and", "in", "is", "for", "on", "that", "it", "you", "this", "with"]
TOPICS = {
    "health": ["virus", "hospital", "vaccine", "mask"],
    "school": ["teacher", "exam", "class", "lesson"],
    "=sport": ["goal", "match", "team", "coach"],
}


@pytest.fixture(autouse=True)
def no_discovery(monkeypatch):
    """JAX's and the bucket client's would ask the cloud's metadata server."""
    monkeypatch.setattr(choice, "_TPU_FILES", ())
    key = '{"disable_oauth": true, "client_email": "", "private_key": "", "private_key_id": ""}'
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", key)
    monkeypatch.setenv("GOOGLE_BASE_URL", "http://127.0.0.1:9")


@pytest.fixture(scope="session")
def device():
    """Makes a device of this process's engine, with one replica or two."""

    def make(replicas=1, **settings):
        if ENGINE == "jax":
            return Device(MODULE.JaxEngine(MODULE.jax.devices()[:replicas]), **settings)
        return Device(MODULE.TensorFlowEngine(["CPU:0", "CPU:1"][:replicas]), **settings)

    return make


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A BERT of random weights, with no dropout, saved by transformers."""
    folder = tmp_path_factory.mktemp("model")
    characters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *characters]
    tokens += [f"##{c}" for c in characters] + FILLER + [w for t in TOPICS.values() for w in t]
    write(folder / "vocab.txt", "\n".join(tokens) + "\n")
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
        initializer_range=0.1,
    )
    BertForPreTraining(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def noisy_model(tmp_path_factory, model):
    """The same with dropout."""
    config = Path(shutil.copytree(model, tmp_path_factory.mktemp("noisy") / "model"), "config.json")
    config.write_text(config.read_text().replace('dropout_prob": 0', 'dropout_prob": 0.1'))
    return str(config.parent)


@pytest.fixture(scope="session")
def make_shards(tmp_path_factory, corpus, model):
    def make(**options):
        folder = tmp_path_factory.mktemp("instances")
        ctprep.make_instances(corpus, folder, **{"vocab": model, "dupe_factor": 1} | options)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def shards(make_shards):
    return make_shards()


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """Paths of a train, a dev and a test file in which two words give each text's topic away."""
    folder, draw = tmp_path_factory.mktemp("tables"), random.Random(0)

    def row(label):
        words = draw.choices(FILLER, k=draw.randint(3, 12)) + draw.choices(TOPICS[label], k=2)
        return f"{' '.join(draw.sample(words, len(words)))},{label}\n"

    return [
        str(write(folder / f"{name}.csv", "text,label\n" + "".join(map(row, [*TOPICS] * count))))
        for name, count in (("train", 100), ("dev", 20), ("test", 10))
    ]


@pytest.fixture(scope="session")
def finetuned(tmp_path_factory, model, tables):
    from trainer.options import Recipe, Tables
    from trainer.training.finetuning import finetune

    folder = tmp_path_factory.mktemp("finetune")
    finetune(Tables(*tables), model, str(folder), Recipe(learning_rate=5e-3, epochs=6))
    return folder
