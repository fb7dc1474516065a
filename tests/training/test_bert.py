"""Our packed model against transformers' padded one."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoConfig,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertForPreTraining,
)

import ctprep
from trainer.data import labelled
from trainer.engines import adamw
from trainer.engines.network import Network
from trainer.models import weights
from trainer.models.bert import Bert
from trainer.models.huggingface import Pretrained
from trainer.options import Pretraining, Recipe, Tables
from trainer.training.finetuning import FineTuner
from trainer.training.pretraining import Pretrainer, load_inputs, pretrain

pytestmark = pytest.mark.engine
TINY = "google/bert_uncased_L-2_H-128_A-2"


SMALL = {"vocab_size": 140, "initializer_range": 0.1, "pad_token_id": 0}
STILL = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
SIZES = {
    "hidden_size": 32,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
}
MODERN = SIZES | {"num_hidden_layers": 4, "local_attention": 8, "global_attn_every_n_layers": 2}
MODERN |= dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 2)
CONFIGS = {
    "bert": SIZES | STILL,
    "roberta": SIZES | STILL | {"type_vocab_size": 1, "layer_norm_eps": 1e-5},
    "xlm-roberta": SIZES | STILL | {"type_vocab_size": 1, "pad_token_id": 1},
    "distilbert": {"dim": 32, "n_heads": 2, "hidden_dim": 48, "n_layers": 2}
    | dict.fromkeys(("dropout", "attention_dropout", "seq_classif_dropout"), 0.0),
    "modernbert": MODERN | {"classifier_pooling": "mean"},
    "modernbert with cls": MODERN,
}


def random_model(family, kind, vocabulary, **settings):
    """Saved by transformers. No weight is 0 or 1, so that a lost bias or norm would show."""
    torch.manual_seed(0)
    config = AutoConfig.for_model(family.split()[0], **SMALL | CONFIGS[family] | settings)
    theirs = kind.from_config(config)
    for weight in theirs.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    theirs.save_pretrained("random")
    shutil.copy(f"{vocabulary}/vocab.txt", "random")
    return theirs


def padded(batch):
    """The instances of a packed batch, taken apart and padded again."""
    count = batch["owners"].max() + 1
    ids, used, types = torch.zeros(3, count, 96, dtype=torch.long)
    labels, paired = torch.full_like(ids, -100), torch.zeros(count, dtype=torch.long)
    own = {name: torch.tensor(values.astype(np.int64)) for name, values in batch.items()}
    real, slots = own["owners"] >= 0, own["instances"] >= 0
    at = own["owners"][real], own["positions"][real]
    ids[at], used[at], types[at] = own["token_ids"][real], 1, own["type_ids"][real]
    paired[own["instances"][slots]] = own["random_next"][slots]
    masks = own["mask_ids"] >= 0
    at = tuple(
        own[name].gather(2, own["mask_at"]).flatten(1).gather(1, own["mask_slots"])[masks]
        for name in ("owners", "positions")
    )
    labels[at] = own["mask_ids"][masks]
    inputs = {"input_ids": ids, "attention_mask": used, "labels": labels}
    return inputs, {"token_type_ids": types, "next_sentence_label": paired}, at


def pretrainer(model, shards, size, device):
    options = Pretraining(shards, model, batch_size=size)
    trainer = Pretrainer(*load_inputs(options), options, device)
    return trainer, next(trainer.batches())[0]


def assert_same_step(loop, batch, theirs, loss):
    loss.backward()
    torch.nn.utils.clip_grad_norm_(theirs.parameters(), adamw.CLIP_NORM)
    loop.train(batch)
    assert loop.wait() == pytest.approx(loss.item(), abs=1e-5)
    # After one step, Adam's first moment is a fixed share of the clipped gradient.
    moments = weights.exported(Pretrained.load("random"), loop.engine.fetch(loop.state["m"]))
    assert moments.keys() == dict(theirs.named_parameters()).keys()
    for name, parameter in theirs.named_parameters():
        gradient = moments[name] / (1 - adamw.BETA_1)
        np.testing.assert_allclose(gradient, parameter.grad, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "modernbert"])
def test_pretraining_has_the_padded_models_loss_and_gradients(here, model, shards, device, family):
    kind = AutoModelForPreTraining if family == "bert" else AutoModelForMaskedLM
    theirs = random_model(family, kind, model)
    ours, batch = pretrainer("random", shards, 24, device(micro_batch_size=12))
    rows = batch["owners"].reshape(-1, batch["owners"].shape[-1])
    assert max(len(set(row) - {-1}) for row in rows) > 1 and ours.network.fresh == []
    inputs, pairs, _ = padded(batch)
    loss = theirs(**inputs, **pairs if family == "bert" else {}).loss
    assert_same_step(ours.loop, batch, theirs, loss)


@pytest.mark.parametrize("family", CONFIGS)
def test_a_classifier_has_their_logits_and_gradients(here, model, tables, device, family):
    data = labelled.load(Tables(tables[2], tables[2]), seed=0)
    names = dict(enumerate(data.labels))
    theirs = random_model(family, AutoModelForSequenceClassification, model, id2label=names)
    ours, rows = (
        FineTuner(Pretrained.load("random"), data, Recipe(epochs=1), device()),
        data.splits["dev"],
    )
    encoded = list(map(torch.tensor, ours.classifier.encode(rows.texts)))
    ids = pad_sequence(encoded, batch_first=True, padding_value=theirs.config.pad_token_id)
    classes = torch.tensor(list(map(data.labels.index, rows.labels)))
    outputs = theirs(ids, attention_mask=ids != theirs.config.pad_token_id, labels=classes)
    found = ours.classifier.probabilities(rows.texts)
    np.testing.assert_allclose(found, outputs.logits.softmax(1).detach(), atol=1e-5)
    assert_same_step(ours.loop, next(ours.batches(0)), theirs, outputs.loss)


@pytest.mark.parametrize("source", ["corpus", "real_corpus"])
def test_bert_tiny_learns_and_its_export_gives_the_same_logits_in_transformers(
    request, here, source, device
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

    ours, batch = pretrainer(folder, "instances", 8, device())
    inputs, pairs, masks = padded(batch)
    with torch.no_grad():
        expected = theirs(**inputs, **pairs)
    found, slots = ours.network.compile(Bert.pretraining_heads)(batch), batch["instances"]
    sentences = expected.seq_relationship_logits[slots[slots >= 0]]
    np.testing.assert_allclose(found["nsp"][slots >= 0], sentences, atol=1e-4)
    np.testing.assert_allclose(
        found["mlm"][batch["mask_ids"] >= 0], expected.prediction_logits[masks], atol=1e-4
    )


def test_old_names_of_layer_norms_load(here, model, device):
    shutil.copytree(model, "old")
    stored = safetensors.numpy.load_file("old/model.safetensors")
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in stored.items()
    }
    safetensors.numpy.save_file(renamed, "old/model.safetensors")
    old = Pretrained.load("old")
    bert = Network(old, device())
    assert bert.fresh == []
    assert all((value == stored[name]).all() for name, value in bert.arrays().items())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "takes bert, roberta"),
        ({"hidden_act": "relu"}, "needs 'gelu'"),
        ({"vocab_size": 99}, "do not belong together"),
        ({"num_hidden_layers": 3}, "lacks the weight"),
        ({"intermediate_size": 8}, "does not have the shape"),
        ({"ctprep": {"format_version": 99}}, "later ctprep"),
    ],
)
def test_a_model_that_would_compute_something_else_is_refused(here, model, device, change, message):
    config = shutil.copytree(model, here / "other") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ctprep.InputError, match=message):
        Network(Pretrained.load("other"), device())
