"""Pretraining BERT-Base beside tf-models-official's masked-LM task.

Both train the same architecture in float32 with dropout and the same AdamW, on the same batches.
They take turns, one step each, so that other load on the machine falls on both alike.
"""

import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import ctprep
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import call
from trainer import devices
from trainer.options import Hardware, Pretraining
from trainer.models.huggingface import Pretrained
from trainer.training.pretraining import Pretrainer
from trainer.shards import Shards

STEPS = 3

# A contender takes one step and returns the instances, tokens and masks that it was fed.
Step = Callable[[], list[int]]


def ours(model: Pretrained, shards: Shards, options: Pretraining) -> Step:
    trainer = Pretrainer(model, shards, options, devices.choose(Hardware(precision="float32")))
    passes, witness = trainer.passes(), trainer.passes()

    def step() -> list[int]:
        trainer.loop.train(passes, 1)
        fed = [next(witness)]
        while not fed[-1]["last"]:
            fed.append(next(witness))
        names = ("instances", "owners", "mask_ids")
        return [sum(int((part[name].numpy() >= 0).sum()) for part in fed) for name in names]

    return step


def official(model: Pretrained, shards: Shards, options: Pretraining) -> Step:
    # The package of tasks imports TensorFlow Hub, which needs the withdrawn pkg_resources.
    # The masked-LM task uses neither.
    sys.modules.setdefault("tensorflow_hub", types.ModuleType("tensorflow_hub"))
    import tensorflow as tf
    from official.nlp import optimization
    from official.nlp.configs import bert, encoders
    from official.nlp.data.pretrain_dataloader import BertPretrainDataConfig
    from official.nlp.tasks import masked_lm

    config = model.config
    encoder = encoders.BertEncoderConfig(
        vocab_size=config["vocab_size"],
        hidden_size=config["hidden_size"],
        num_layers=config["num_hidden_layers"],
        num_attention_heads=config["num_attention_heads"],
        intermediate_size=config["intermediate_size"],
    )
    head = bert.ClsHeadConfig(inner_dim=config["hidden_size"], num_classes=2, name="next_sentence")
    task = masked_lm.MaskedLMTask(
        masked_lm.MaskedLMConfig(
            model=bert.PretrainerConfig(
                encoder=encoders.EncoderConfig(bert=encoder), cls_heads=[head]
            ),
            train_data=BertPretrainDataConfig(),
        )
    )
    network, metrics = task.build_model(), task.build_metrics()
    rate = options.learning_rate
    optimizer = optimization.create_optimizer(rate, options.steps, 0, end_lr=rate)
    train = tf.function(lambda batch: task.train_step(batch, network, optimizer, metrics))

    def renamed(batch: dict[str, Any]) -> dict[str, Any]:
        batch["input_word_ids"] = batch.pop("input_ids")
        batch["input_type_ids"] = batch.pop("segment_ids")
        batch["next_sentence_labels"] = batch.pop("labels")[:, None]
        batch["masked_lm_weights"] = tf.cast(batch["masked_lm_weights"], tf.float32)
        return batch

    stream = shards.stream("train", options.seed).batch(options.batch_size, drop_remainder=True)
    batches = iter(stream.map(renamed).prefetch(2))

    def step() -> list[int]:
        batch = next(batches)
        float(train(batch)["loss"])
        tokens, masks = batch["input_mask"].numpy(), batch["masked_lm_weights"].numpy()
        return [len(tokens), int(tokens.sum()), int(masks.sum())]

    return step


def pretraining(inputs: Inputs) -> Iterator[Row]:
    *_, (name, corpus) = inputs.corpora().items()
    ctprep.make_instances(corpus, folder := inputs.fresh(), dupe_factor=1)
    # The rival holds a whole batch in memory.
    options = Pretraining(model="google-bert/bert-base-uncased", batch_size=32)
    given = Pretrained.load(options.model), Shards(str(folder)), options
    contenders = ours(*given), official(*given)
    for step in contenders:
        step()
    turns = [[[seconds, *fed] for seconds, fed in map(call, contenders)] for _ in range(STEPS)]
    own, theirs = np.sum(turns, axis=0).tolist()
    counts = zip(own[1:], theirs[1:], ("instances", "tokens", "masks"), strict=True)
    shown = ", ".join(f"{a:,.0f} / {b:,.0f} {unit}" for a, b, unit in counts)
    about = f"BERT-Base, {name} posts"
    yield Row("Pretraining", about, "`MaskedLMTask`", theirs[0], {"Python": own[0]}, shown, 2)
