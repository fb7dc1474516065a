import json
from pathlib import Path

import pytest

import ctprep
from support import invoke
from trainer import pretrain
from trainer.options import Pretraining
from trainer.training.quick import quick

pytestmark = pytest.mark.usefixtures("here")


def test_it_takes_the_selected_posts_and_keeps_what_was_typed(corpus, model, tables):
    ctprep.select(corpus, like=tables[0], n=200)
    arguments = ["--recipe", "quick", "--model", model, "--steps", 20]
    # This rate is also the paper's default, and must not be taken for one that was left out.
    invoke(pretrain, *arguments, "--learning-rate", Pretraining.learning_rate)
    options = json.loads(Path("runs/pretrain/manifest.json").read_text())["options"]
    assert options["learning_rate"] == Pretraining.learning_rate
    assert (options["instances"], options["batch_size"]) == ("selected", 64)
    first, last = json.loads(Path("runs/pretrain/metrics.json").read_text())
    assert last.keys() == {"step", "mlm_loss", "mlm_accuracy"}
    assert last["mlm_loss"] < first["mlm_loss"]
    assert "Nothing to do" in invoke(pretrain, *arguments, "--learning-rate", 2e-5).stderr


def test_the_rate_suits_the_model_and_the_masks_suit_the_length(corpus):
    options = quick(str(corpus), model="google/bert_uncased_L-2_H-128_A-2", max_seq_length=128)
    assert (options.learning_rate, options.max_predictions) == (1e-3, 32)
    assert (options.schedule, options.time_limit) == ("linear", 1800)


def test_without_a_corpus_it_says_how_to_make_one(shards):
    for named in ([], [shards]):
        assert "ctprep select" in invoke(pretrain, *named, "--recipe", "quick", fails=True).stderr
