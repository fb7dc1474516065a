"""Our packed model against transformers' padded one."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import torch
from transformers import AutoTokenizer, BertForPreTraining

import ctprep
from trainer.engines import adamw
from trainer.engines.network import Network
from trainer.models import weights
from trainer.models.huggingface import Pretrained
from trainer.options import Pretraining
from trainer.training.pretraining import Pretrainer, load_inputs, pretrain

pytestmark = pytest.mark.engine
TINY = "google/bert_uncased_L-2_H-128_A-2"


def padded(model, batch):
    """transformers' outputs for the instances of a packed batch, taken apart and padded again."""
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
    outputs = model(ids, used, types, labels=labels, next_sentence_label=paired)
    return outputs.loss, outputs.prediction_logits[at], outputs.seq_relationship_logits


def pretrainer(model, shards, size, device):
    options = Pretraining(shards, model, batch_size=size)
    trainer = Pretrainer(*load_inputs(options), options, device)
    return trainer, next(trainer.batches())[0]


def test_loss_and_gradients_equal_the_padded_models(model, shards, device):
    ours, batch = pretrainer(model, shards, 24, device(micro_batch_size=12))
    assert batch["owners"].size < 24 * 96
    theirs = BertForPreTraining.from_pretrained(model)
    expected = padded(theirs, batch)[0]
    expected.backward()
    torch.nn.utils.clip_grad_norm_(theirs.parameters(), adamw.CLIP_NORM)

    ours.loop.train(batch)
    assert ours.loop.wait() == pytest.approx(expected.item(), abs=1e-5)
    # After one step, Adam's first moment is a fixed share of the clipped gradient.
    moments = weights.exported(ours.loop.engine.fetch(ours.loop.state["m"]))
    assert moments.keys() == dict(theirs.named_parameters()).keys()
    for name, parameter in theirs.named_parameters():
        gradient = moments[name] / (1 - adamw.BETA_1)
        np.testing.assert_allclose(gradient, parameter.grad, atol=2e-6, err_msg=name)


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
    with torch.no_grad():
        _, masks, sentences = padded(theirs, batch)
    found = ours.network.compile(lambda bert, own: dict(enumerate(bert.pretraining_heads(own))))(
        batch
    )
    used = batch["instances"] >= 0
    np.testing.assert_allclose(found[0][batch["mask_ids"] >= 0], masks, atol=1e-4)
    np.testing.assert_allclose(found[1][used], sentences[batch["instances"][used]], atol=1e-4)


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
        ({"model_type": "roberta"}, "only BERT models"),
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
