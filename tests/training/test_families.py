"""Every command on every family: real tokenizers, and small encoders of random weights."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, pipeline

import ctprep
from support import invoke
from trainer import finetune, pretrain, stress
from trainer.classifier import Classifier

pytestmark = pytest.mark.usefixtures("here")
SMALL = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
HUB = {
    "FacebookAI/roberta-base": {"intermediate_size": 32},
    "FacebookAI/xlm-roberta-base": {"intermediate_size": 32},
    "distilbert/distilbert-base-uncased": {"hidden_dim": 32},
    "answerdotai/ModernBERT-base": {"intermediate_size": 32, "layer_types": ["full_attention"]},
}


def shrunk(name):
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(name, **SMALL, **HUB[name])
    AutoModelForMaskedLM.from_config(config).save_pretrained("start")
    AutoTokenizer.from_pretrained(name).save_pretrained("start")


@pytest.mark.parametrize("name", HUB)
def test_it_is_adapted_and_fine_tuned_and_then_works_in_transformers(name, archive, tables):
    shrunk(name)
    ctprep.build_corpus(archive[0], dev_fraction=0.02, **ctprep.Tokenizer("start").normalizer)
    ctprep.make_instances(vocab="start", dupe_factor=1)
    options = ["--model", "start", "--steps", 3, "--batch-size", 4, "--learning-rate", 1e-2]
    assert "NSP" not in invoke(pretrain, *options, "--eval-batches", 1).stderr
    before, after = json.loads(Path("runs/pretrain/metrics.json").read_text())
    assert after["mlm_loss"] < before["mlm_loss"]
    _, loading = AutoModelForMaskedLM.from_pretrained(
        "runs/pretrain/model", output_loading_info=True
    )
    assert not any(loading.values())

    options = ["--learning-rate", 1e-2, "--epochs", 1, "--augment", "markers", "--markers", 1]
    invoke(finetune, "--train", tables[1], "--dev", tables[2], *options)
    raw = ["The VIRUS, says @who 😷 https://t.co/abc", "exam &amp; <mask> lesson", "goal " * 200]
    theirs = pipeline("text-classification", "runs/finetune/model", top_k=None)
    answers = theirs([raw[0], raw[2]], truncation=True)
    expected = [[own["score"] for own in sorted(row, key=lambda a: a["label"])] for row in answers]
    found = Classifier.load("runs/finetune/model").probabilities(raw)
    np.testing.assert_allclose(found[::2], expected, atol=1e-5)
    assert "Flipped" in invoke(stress, "--data", tables[2], "--trigger", "virus").stdout


def test_a_cased_model_is_not_given_a_lower_cased_corpus(corpus):
    shrunk("FacebookAI/roberta-base")
    said = invoke(pretrain, corpus, "--model", "start", fails=True).stderr
    assert "--style cardiff" in said and not Path("runs").exists()
