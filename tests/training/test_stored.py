"""What each released format stored must open whole. Nothing in `tests/stored` may be made again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import ctprep
from support import data_files, write
from trainer.classifier import Classifier
from trainer.models.huggingface import Pretrained
from trainer.options import Pretraining
from trainer.training.pretraining import pretrain


@pytest.fixture
def version_1(here):
    shutil.copytree(Path(__file__).parents[1] / "stored/1", here, dirs_exist_ok=True)


@pytest.mark.usefixtures("version_1")
class TestVersion1:
    def test_every_folder_is_whole(self):
        for folder in ("corpus", "tfrecord", "arrow", "classifier"):
            assert ctprep.verify(folder).faults == []

    @pytest.mark.parametrize("format", ["tfrecord", "arrow"])
    def test_the_corpus_gives_the_same_shards(self, format):
        options = {"vocab": "start", "max_seq_length": 16, "max_predictions": 3, "dupe_factor": 1}
        ctprep.make_instances("corpus", "again", format=format, **options)
        assert data_files("again").keys() == data_files(format).keys()
        # Arrow's library may lay its files out anew; TFRecords are ours to the byte.
        assert format == "arrow" or data_files("again") == data_files(format)

    @pytest.mark.engine
    def test_the_checkpoint_resumes(self):
        before = Pretrained.load("start").weights
        options = Pretraining("tfrecord", "start", "run", steps=3, batch_size=4)
        assert [record["step"] for record in pretrain(options)] == [0, 2, 3]
        # Three steps from where it started, and in the same layout.
        moved = [
            abs(w - before[n]).max()
            for n, w in Pretrained.load("run/model").weights.items()
            if n in before
        ]
        assert 2.5 * options.learning_rate < max(moved) < 3.5 * options.learning_rate
        assert ctprep.verify("run").faults == []
        assert [path.name for path in Path("run/checkpoints").iterdir()] == ["step-3"]

    @pytest.mark.parametrize("complete", [False, True])
    def test_overwrite_spares_a_users_files_even_if_the_old_manifest_lists_them(self, complete):
        mine = [
            write(f"run/{name}", "mine") for name in ("results.csv", "models/step-3-best/vocab.txt")
        ]
        mine.append(write("run/models/step-7/config.json", '{"ctprep": {"pretraining_steps": 2}}'))
        manifest = json.loads(Path("run/manifest.json").read_text())
        found = (path.relative_to("run") for path in Path("run").rglob("*") if path.is_file())
        listed = [{"path": str(path), "bytes": 0, "checksum": ""} for path in found] * complete
        write("run/manifest.json", json.dumps(manifest | {"complete": complete, "files": listed}))
        pretrain(Pretraining("tfrecord", "start", "run", steps=1, batch_size=2), overwrite=True)
        assert all(map(Path.exists, mine)) and not Path("run/checkpoints/checkpoint").exists()

    def test_the_classifier_answers(self):
        classifier = Classifier.load("classifier/model")
        assert classifier.predict(["virus mask", "exam class"]) == ["health", "school"]


@pytest.mark.engine
def test_a_checkpoint_of_version_2_resumes(version_1):
    """It has the shards and the model of version 1, and its owner has deleted its own models."""
    shutil.rmtree("run")
    shutil.copytree(Path(__file__).parents[1] / "stored/2/run", "run")
    options = Pretraining("tfrecord", "start", "run", steps=3, batch_size=4)
    assert [record["step"] for record in pretrain(options)] == [0, 2, 3]
    pretrain(replace(options, output="unbroken"))
    resumed, unbroken = (Pretrained.load(f"{run}/model").weights for run in ("run", "unbroken"))
    assert max(abs(resumed[name] - own).max() for name, own in unbroken.items()) < 2e-6
