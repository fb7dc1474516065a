"""No default of the trainer destroys work."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

import ctprep
from support import write
from trainer.options import Pretraining, Recipe, Tables
from trainer.storage.output import Output
from trainer.training.finetuning import finetune
from trainer.training.loop import Loop
from trainer.training.pretraining import pretrain

RUN = Path("runs/pretrain")


@pytest.fixture
def options(here, model, shards):
    return Pretraining(shards, model, steps=4, batch_size=8, eval_batches=1, keep_every=2)


def contents():
    return {path: path.read_bytes() for path in RUN.rglob("*") if path.is_file()}


def interrupt(monkeypatch, options, step, meanwhile=lambda: None):
    def train(loop, batch, real=Loop.train):
        if loop.step == step:
            meanwhile()
            raise KeyboardInterrupt
        real(loop, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "train", train)
        pretrain(options, overwrite=True)


def test_a_finished_model_outlives_its_checkpoint(options, capsys):
    history = pretrain(options)
    shutil.rmtree(RUN / "checkpoints")
    before = contents()
    assert pretrain(options) == history and "Nothing to do" in capsys.readouterr().err
    with pytest.raises(
        ctprep.OutputError, match=r"checkpoint is gone.*--model runs/pretrain/model"
    ):
        pretrain(replace(options, steps=6))
    assert contents() == before


def test_overwrite_deletes_what_the_manifest_lists_and_nothing_else(options):
    pretrain(options)
    for copy in ("step-3-best", "step-3", "step-200"):
        shutil.copytree(RUN / "models/step-2", RUN / "models" / copy)
    names = ("model/notes.txt", "checkpoints/step-4.txt", "tensorboard/events.out.tfevents.1")
    mine = [*(write(RUN / name, "mine") for name in names), *RUN.glob("models/step-*[3t0]/*")]
    with pytest.raises(ctprep.OutputError, match=r"--batch-size 8.*--overwrite"):
        pretrain(replace(options, batch_size=4))
    with pytest.raises(ctprep.OutputError, match="would delete"):
        pretrain(replace(options, model=str(RUN / "model")), overwrite=True)
    with pytest.raises(ctprep.OutputError, match=r"step-3/.*did not write"):
        pretrain(replace(options, steps=3), overwrite=True)
    pretrain(replace(options, batch_size=4, steps=1), overwrite=True)
    assert all(map(Path.exists, mine)) and not (RUN / "models/step-2").exists()
    assert ctprep.verify(RUN).faults == []


def test_an_interrupted_overwrite_resumes_and_a_second_writer_is_refused(
    options, monkeypatch, capsys
):
    def second():
        with pytest.raises(ctprep.OutputError, match="another ctprep is writing here"):
            pretrain(options)

    interrupt(monkeypatch, options, 3, second)
    pretrain(options, overwrite=True)
    assert "Resuming after step 2" in capsys.readouterr().err
    pretrain(options, overwrite=True)
    assert "Resuming" not in capsys.readouterr().err


def test_a_run_resumes_though_a_power_cut_emptied_its_manifest(options, monkeypatch, capsys):
    interrupt(monkeypatch, options, 3)
    write(RUN / "manifest.json", "")
    pretrain(options)
    assert "Resuming after step 2" in capsys.readouterr().err and ctprep.verify(RUN).faults == []


def test_a_damaged_checkpoint_is_named_and_overwrite_gets_past_it(options, monkeypatch):
    interrupt(monkeypatch, options, 3)
    os.truncate(RUN / "checkpoints/step-2/m.safetensors", 1000)
    with pytest.raises(ctprep.InputError, match=r"m\.safetensors is damaged.*--overwrite"):
        pretrain(options)
    assert pretrain(options, overwrite=True) == pretrain(replace(options, output="fresh"))


@pytest.mark.parametrize("steps", [1, 4])
def test_a_run_that_diverges_leaves_the_model_that_it_was_to_replace(options, steps):
    pretrain(options)
    before = contents()
    with pytest.raises(ctprep.CtprepError, match="stopped being finite"):
        pretrain(replace(options, learning_rate=1e30, steps=steps), overwrite=True)
    assert contents() == before


def test_a_cut_model_is_written_again_from_a_checkpoint_on_another_disk(options):
    RUN.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").exists() else None) as disk:
        (RUN / "checkpoints").symlink_to(disk)
        pretrain(options)
        os.truncate(RUN / "model/model.safetensors", 1000)
        pretrain(options)
        assert ctprep.verify(RUN).faults == []


@pytest.mark.parametrize("lost", ["metrics.json", "model/config.json"])
def test_a_finished_classifier_that_lost_a_file_is_not_replaced(
    here, finetuned, model, tables, lost
):
    Path(shutil.copytree(finetuned, "run"), lost).unlink()
    with pytest.raises(ctprep.OutputError, match=r"has lost part.*--overwrite"):
        finetune(Tables(*tables), model, "run", Recipe(learning_rate=5e-3, epochs=6))
    assert Path("run/model/model.safetensors").exists()


def test_files_that_a_kill_left_unlisted_are_ours_to_delete(here):
    def opened():
        return Output("out", "stress", lambda _: False, options={}, inputs={}, overwrite=False)

    def killed():
        yield "half/first", "written"
        raise KeyboardInterrupt

    with opened() as folder, pytest.raises(KeyboardInterrupt):
        folder.write(killed())
    with opened() as folder:
        assert Path("out/half/first").exists() and "half/first" not in folder
        folder.write([])
    assert not Path("out/half").exists()
