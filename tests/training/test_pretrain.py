import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ctprep
from support import invoke
from trainer import pretrain as command
from trainer.data.packing import Packer
from trainer.models.huggingface import Pretrained
from trainer.options import Pretraining
from trainer.training import pace
from trainer.training.loop import Loop
from trainer.training.pretraining import load_inputs, pretrain

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def options(model, shards):
    return Pretraining(shards, model, steps=4, batch_size=16, learning_rate=1e-3, eval_batches=2)


def weights(run):
    return Pretrained.load(f"{run}/model").weights


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(noisy_model, shards):
    arguments = [
        shards,
        "--model",
        noisy_model,
        "--overwrite",
        "--steps",
        "150",
        "--batch-size",
        "16",
    ]
    arguments += ["--learning-rate", "1e-3", "--checkpoint-minutes", "0.003", "--eval-every", "60"]
    with subprocess.Popen([sys.executable, "-m", "trainer.pretrain", *arguments]) as process:
        while not list(Path("runs").glob("pretrain/checkpoints/step-??/state.json")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not json.loads(Path("runs/pretrain/manifest.json").read_text())["complete"]
    assert "Resuming after step" in invoke(command, *arguments).stderr
    invoke(command, *arguments, "-o", "unbroken")
    resumed, unbroken = weights("runs/pretrain"), weights("unbroken")
    assert all((value == unbroken[name]).all() for name, value in resumed.items())
    history = Path("unbroken/metrics.json").read_text()
    assert Path("runs/pretrain/metrics.json").read_text() == history
    assert [record["step"] for record in json.loads(history)] == [0, 60, 120, 150]


def test_a_resumed_stream_repeats_no_instance_and_both_formats_agree(make_shards, model):
    def read(folder, start, count):
        _, shards = load_inputs(Pretraining(folder, model))
        instances, position = next(shards.batches("train", count, start))
        assert position == start + count
        batch = Packer(96, 1, count, few_shapes=True).pack(instances)
        real = batch["owners"] >= 0
        order = batch["owners"][real], batch["positions"][real]
        (ids := np.zeros((count, 96), np.int32))[order] = batch["token_ids"][real]
        return [row.tobytes() for row in ids]

    records, arrow = (make_shards(format=f, dupe_factor=25) for f in ("tfrecord", "arrow"))
    files = sorted(Path(arrow, "train").iterdir())
    stored = [row.tobytes() for f in files for row in pl.read_ipc(f)["input_ids"].to_numpy()]
    count = len(stored)
    whole = read(records, 0, 2 * count)
    assert len(files) > 1 and whole[:count] != whole[count:]
    assert Counter(whole[:count]) == Counter(whole[count:]) == Counter(stored)
    for start in (1, count // 2 + 7, count, count + 20_000):
        assert read(records, start, 500) == read(arrow, start, 500) == whole[start : start + 500]


def test_a_corpus_trains_with_no_shards_and_resumes_at_its_place(options, corpus, noisy_model):
    options = replace(
        options, instances=str(corpus), model=noisy_model, nsp="off", max_seq_length=48
    )
    history = pretrain(replace(options, steps=6, output="unbroken"))
    assert history[-1]["mlm_loss"] < history[0]["mlm_loss"] and "nsp_loss" not in history[0]
    pretrain(options)
    assert pretrain(replace(options, steps=6))[-1] == history[-1]
    assert not list(Path().rglob("*.tfrecord"))
    with pytest.raises(ctprep.OutputError, match="other instances input"):
        pretrain(replace(options, steps=7, masked_lm_prob=0.3))


def test_a_corpus_gives_new_masks_in_each_epoch(options, corpus):
    _, data = load_inputs(replace(options, instances=str(corpus), nsp="off"))
    batches = data.batches("dev", 3 * data.count("dev"), None)
    (first, position), (second, _) = next(batches), next(batches)
    first, second = (Packer(96, 1, 9999, True).pack(own)["mask_ids"] for own in (first, second))
    assert position["epoch"] > 0 and Counter(first.flat) != Counter(second.flat)


def test_a_time_limit_fits_the_schedule_and_ends_with_a_model(options, monkeypatch):
    """The clock is simulated: a step takes a second, and nothing else takes any time."""
    rates, train = [], Loop.train

    def timed(loop, batch):
        rates.append(loop.schedule.at(loop.step))
        train(loop, batch)

    monkeypatch.setattr(Loop, "train", timed)
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: float(len(rates))))
    arguments = [
        options.instances,
        "--model",
        options.model,
        "--batch-size",
        8,
        "--eval-batches",
        1,
    ]
    arguments += ["--schedule", "linear", "--learning-rate", 1e-3, "--time-limit", "1m"]
    assert "The model of step 60 is in" in invoke(command, *arguments).stderr
    assert np.argmax(rates) == 6 and rates[6:] == pytest.approx(
        [1e-3 * (1 - n / 60) for n in range(6, 60)]
    )
    assert "Nothing to do" in invoke(command, *arguments).stderr


def test_a_long_run_says_so_before_its_first_step(options, monkeypatch):
    monkeypatch.setattr(Loop, "train", lambda *_: sys.exit(1))
    arguments = [options.instances, "--model", options.model, "--eval-batches", 1, "--steps", 10**8]
    said = invoke(command, *arguments, fails=True).stderr
    assert re.search(r"100,000,000 steps will take roughly \d+ (days|years)", said)


def test_shards_of_a_corpus_that_was_rebuilt_are_refused(options, archive):
    ctprep.build_corpus(archive[0], "work/corpus")
    ctprep.make_instances("work/corpus", "work/instances", vocab=options.model, dupe_factor=1)
    ctprep.build_corpus(archive[:2], "work/corpus")
    options = replace(options, instances=f"{Path('work').rename('moved')}/instances")
    with pytest.raises(ctprep.InputError, match=r"has been rebuilt.*make-instances"):
        pretrain(options)
    assert load_inputs(replace(options, allow_outdated=True))
    Path("moved/instances").rename("apart")
    Path("moved").rename("work")
    with pytest.raises(ctprep.InputError, match="has been rebuilt"):
        load_inputs(options := replace(options, instances="apart"))
    shutil.rmtree("work")
    assert load_inputs(options)


@pytest.mark.parametrize(("nsp", "format"), [("balanced", "arrow"), ("off", "tfrecord")])
def test_other_modes_and_formats_train(options, make_shards, model, nsp, format):
    history = pretrain(replace(options, instances=make_shards(nsp=nsp, format=format)))
    assert history[-1]["mlm_loss"] < history[0]["mlm_loss"]
    head = "cls.seq_relationship.weight"
    is_trained = (weights("runs/pretrain")[head] != Pretrained.load(model).weights[head]).any()
    assert is_trained == ("nsp_accuracy" in history[0]) == (nsp != "off")


def test_a_run_has_its_figure_logs_and_models_and_can_be_extended(options):
    pretrain(replace(options, keep_every=2))
    run = Path("runs/pretrain")
    assert (run / "pretraining.png").read_bytes().startswith(b"\x89PNG")
    assert sorted(p.name for p in (run / "models").iterdir()) == ["step-0", "step-2", "step-4"]
    tags = set(EventAccumulator(str(run / "tensorboard")).Reload().Tags()["scalars"])
    assert {"train/loss", "dev/mlm_loss", "dev/nsp_accuracy"} <= tags
    assert [record["step"] for record in pretrain(replace(options, steps=6))] == [0, 4, 6]


def test_a_loss_that_is_not_finite_stops_the_run_and_saves_no_model(options):
    with pytest.raises(ctprep.CtprepError, match="stopped being finite"):
        pretrain(replace(options, learning_rate=1e30))
    assert not Path("runs/pretrain/model").exists()


def test_a_damaged_shard_is_named(options, make_shards):
    folder = make_shards(seed=3)
    [shard] = Path(folder, "train").iterdir()
    shard.write_bytes(shard.read_bytes().replace(b"input_ids", b"input_idz"))
    with pytest.raises(ctprep.InputError, match="damaged"):
        pretrain(replace(options, instances=folder))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "run `ctprep make-instances` first"),
        ("{shards} --model no/such/model", "no such folder"),
        ("{shards} --model google/bert_uncased_L-2_H-128_A-2", "which is not that of google/"),
        ("{shards} --nsp off", "give it to `ctprep make-instances`"),
        ("{shards} --time-limit 30", "no time with a unit"),
        ("{shards} --learning-rate nan", "not a number"),
        ("{shards} --tpu my-slice", "takes only `local`"),
        ("{shards} --hosts 2", "--coordinator goes with"),
        ("{shards} --batch-size 999999", "too few for a batch"),
        ("{shards} --schedule linear --steps 100", "smaller --warmup-steps"),
    ],
)
def test_a_mistake_gets_a_message_before_anything_is_written(shards, model, arguments, message):
    arguments += "" if "--model" in arguments else f" --model {model}"
    assert message in invoke(command, *arguments.format(shards=shards).split(), fails=True).stderr
    assert list(Path().iterdir()) == []
