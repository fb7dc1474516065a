"""Pretraining BERT-Base beside tf-models-official's masked-LM task.

All train the same architecture with dropout and the same AdamW, on the same instances. They take
turns, one step each, so that other load on the machine falls on all alike. Tuned, the rival has
batches of similar length with no more padding than they need, and our settings for TensorFlow.
"""

import itertools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import ctprep
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import call
from ctprep._core import Instances
from trainer.data.packing import Arrays
from trainer.engines import choice
from trainer.engines.device import Device
from trainer.engines.engine import cpu_features
from trainer.models.huggingface import Pretrained
from trainer.options import Hardware, Pretraining
from trainer.training.pretraining import Pretrainer, load_inputs

STEPS, BATCH = 3, 32

# A contender takes one step and returns the instances, tokens and masks that it was fed.
Step = Callable[[], list[int]]


def ours(trainer: Pretrainer, device: Device, instances: Instances) -> Step:
    starts = itertools.cycle(range(0, len(instances), BATCH))

    def step() -> list[int]:
        own = Instances.join([(instances, start := next(starts), start + BATCH)])
        trainer.loop.train(batch := device.packer(96).pack(own))
        trainer.loop.wait()
        return [int((batch[name] >= 0).sum()) for name in ("instances", "owners", "mask_ids")]

    return step


def official(model: Pretrained, rows: Arrays, options: Pretraining) -> tuple[Step, Step]:
    """At its defaults, and tuned."""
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
    names = {"input_ids": "input_word_ids", "segment_ids": "input_type_ids"}
    rows = {names.get(n, n): v if v.dtype == "f" else v.astype(np.int32) for n, v in rows.items()}
    rows["next_sentence_labels"] = rows["next_sentence_labels"][:, None]
    lengths = rows["input_mask"].sum(axis=1)

    def contender(order: Any, tuned: bool) -> Step:
        tokens = ("input_word_ids", "input_type_ids", "input_mask") if tuned else ()
        specs = {
            name: tf.TensorSpec([BATCH, None if name in tokens else own.shape[1]], own.dtype)
            for name, own in rows.items()
        }
        train = tf.function(
            lambda batch: task.train_step(batch, network, optimizer, metrics), [specs]
        )
        groups = itertools.cycle(order.reshape(-1, BATCH))

        def step() -> list[int]:
            longest = lengths[group := next(groups)].max()
            batch = {n: own[group, : longest if n in tokens else None] for n, own in rows.items()}
            with choice.load("tensorflow").fusing(not tuned or "avx512f" in cpu_features()):
                float(train(batch)["loss"])
            return [BATCH, int(batch["input_mask"].sum()), int(batch["masked_lm_weights"].sum())]

        return step

    return contender(np.arange(len(lengths)), False), contender(np.argsort(lengths), True)


def pretraining(inputs: Inputs) -> Iterator[Row]:
    *_, (name, corpus) = inputs.corpora().items()
    # The rival holds a whole batch in memory.
    options = Pretraining(str(corpus), "google-bert/bert-base-uncased", batch_size=BATCH)
    model, data = load_inputs(options)
    instances, _ = next(data.batches("train", STEPS * BATCH, None))
    rows = next(iter(ctprep.InstanceStream(corpus, STEPS * BATCH, dupe_factor=1)))
    devices = {
        d.precision: d
        for d in (choice.choose(Hardware(precision=p), model) for p in (None, "float32"))
    }
    contenders = {
        p: ours(Pretrainer(model, data, options, d), d, instances) for p, d in devices.items()
    }
    contenders["defaults"], contenders["tuned"] = official(model, rows, options)
    for step in contenders.values():
        step()
    turns = [
        [[seconds, *fed] for seconds, fed in map(call, contenders.values())] for _ in range(STEPS)
    ]
    totals = dict(zip(contenders, np.sum(turns, axis=0).tolist(), strict=True))
    pairs = [(precision, "defaults", " at its defaults", 2) for precision in devices]
    for precision, rival, how, target in [*pairs, ("float32", "tuned", ", tuned", 1.2)]:
        own, theirs = totals[precision], totals[rival]
        counts = zip(own[1:], theirs[1:], ("instances", "tokens", "masks"), strict=True)
        shown = ", ".join(f"{a:,.0f} / {b:,.0f} {unit}" for a, b, unit in counts)
        about = f"BERT-Base, {name} posts, {precision}"
        yield Row(
            "Pretraining",
            about,
            f"`MaskedLMTask`{how}",
            theirs[0],
            {"Python": own[0]},
            shown,
            target,
        )
