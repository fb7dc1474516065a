"""Our packed model against transformers' padded one."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
import torch
from transformers import AutoTokenizer, BertForPreTraining

import ctprep
from trainer.bert import Bert
from trainer.devices import Device
from trainer.options import Pretraining
from trainer.pretrained import Pretrained
from trainer.pretraining import Pretrainer, pretrain
from trainer.shards import Shards

TINY = "google/bert_uncased_L-2_H-128_A-2"
CPU = Device("CPU", tf.distribute.get_strategy())


def first_batch(folder, size):
    batch = next(iter(Shards(folder).stream("train", Pretraining.seed).batch(size)))
    return {name: torch.tensor(values.numpy()).long() for name, values in batch.items()}


def padded(model, batch):
    labels = torch.full_like(batch["input_ids"], -100)
    row, slot = batch["masked_lm_weights"].nonzero().T
    labels[row, batch["masked_lm_positions"][row, slot]] = batch["masked_lm_ids"][row, slot]
    outputs = model(
        batch["input_ids"],
        batch["input_mask"],
        batch["segment_ids"],
        labels=labels,
        next_sentence_label=batch["labels"],
    )
    return outputs, labels


def pretrainer(model, shards, size):
    return Pretrainer(Pretrained.load(model), Shards(shards), Pretraining(batch_size=size), CPU)


def test_loss_and_gradients_equal_the_padded_models(model, shards):
    theirs = BertForPreTraining.from_pretrained(model)
    expected = padded(theirs, first_batch(shards, 24))[0].loss
    expected.backward()

    ours = pretrainer(model, shards, 24)
    batch = next(ours.passes())
    assert len(batch["token_ids"]) < 24
    variables = ours.bert.variables
    with tf.GradientTape() as tape:
        loss = ours.loss(batch)
    assert float(loss) == pytest.approx(expected.item(), abs=1e-5)
    for name, gradient in tape.gradient(loss, variables).items():
        variables[name].assign(tf.convert_to_tensor(gradient))
    gradients = ours.bert.arrays()
    assert gradients.keys() == dict(theirs.named_parameters()).keys()
    for name, parameter in theirs.named_parameters():
        np.testing.assert_allclose(gradients[name], parameter.grad, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("source", ["corpus", "real_corpus"])
def test_bert_tiny_learns_and_its_export_gives_the_same_logits_in_transformers(
    request, here, source
):
    ctprep.make_instances(request.getfixturevalue(source), dupe_factor=1)
    options = Pretraining(model=TINY, batch_size=32, steps=30, learning_rate=3e-4, eval_batches=3)
    before, after = pretrain(options)
    assert after["mlm_loss"] < before["mlm_loss"] - 0.3

    folder = "runs/pretrain/model"
    theirs, report = BertForPreTraining.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    text = "stay home, café twitteruser"
    ids = AutoTokenizer.from_pretrained(folder)(text, add_special_tokens=False)["input_ids"]
    assert [ids] == ctprep.Tokenizer().encode([text])

    with torch.no_grad():
        expected, labels = padded(theirs, first_batch("instances", 8))
    ours = pretrainer(folder, "instances", 8)
    batch = next(ours.passes())
    outputs = ours.bert(batch)
    used = batch["instances"].numpy() >= 0
    order = batch["instances"].numpy()[used]
    masked = torch.cat([expected.prediction_logits[n][labels[n] >= 0] for n in order])
    gaps = [
        abs(found.numpy() - wanted.numpy()).max()
        for found, wanted in (
            (outputs["mask_logits"][outputs["mask_ids"] >= 0], masked),
            (outputs["sentence_logits"][used], expected.seq_relationship_logits[order]),
        )
    ]
    print(before, after, gaps)
    assert max(gaps) < 1e-4


def test_old_names_of_layer_norms_load(here, model):
    shutil.copytree(model, "old")
    weights = safetensors.numpy.load_file("old/model.safetensors")
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in weights.items()
    }
    safetensors.numpy.save_file(renamed, "old/model.safetensors")
    old = Pretrained.load("old")
    bert = Bert(old, CPU)
    assert bert.fresh == []
    assert all((value == weights[name]).all() for name, value in bert.arrays().items())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "roberta"}, "only BERT models"),
        ({"num_hidden_layers": 3}, "lacks the weight"),
        ({"intermediate_size": 8}, "does not have the shape"),
        ({"ctprep": {"format_version": 99}}, "later ctprep"),
    ],
)
def test_a_model_that_would_compute_something_else_is_refused(here, model, change, message):
    config = shutil.copytree(model, here / "other") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ctprep.InputError, match=message):
        Bert(Pretrained.load("other"), CPU)
