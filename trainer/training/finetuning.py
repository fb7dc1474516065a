"""Fine-tuning a classifier on labelled rows."""

import dataclasses
import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from ctprep._core import Instances
from ctprep.spreadsheet import csv_text
from trainer.classifier import Classifier
from trainer.console import Progress, say
from trainer.data import labelled, trained
from trainer.data.labelled import DataSet, Rows
from trainer.data.packing import Arrays, prefetched
from trainer.engines.choice import choose
from trainer.engines.device import TRAINING_PRODUCTS, Device
from trainer.models import ops
from trainer.models.bert import Bert
from trainer.models.huggingface import FILES, Pretrained
from trainer.models.ops import Tensor, Tensors
from trainer.models.weights import CLASSIFIER_HEAD
from trainer.options import Hardware, Recipe, Tables
from trainer.results import figures
from trainer.results.scores import Scores, score
from trainer.shortcuts import defence, markers, spans
from trainer.shortcuts.filling import replace_markers
from trainer.shortcuts.softening import soften
from trainer.storage import files
from trainer.storage.output import Files, Output, Source
from trainer.training import checkpoints
from trainer.training.loop import Loop, Schedule

WARMUP_SHARE = 0.1
METRICS, MODEL = "metrics.json", "model"
_MODEL_FILES = [f"{MODEL}/{name}" for name in FILES]
_CONFUSION = [f"confusion-{split}.{kind}" for split in ("dev", "test") for kind in ("csv", "png")]


class FineTuner:
    """A classifier, its loop and its data, with no folder attached."""

    def __init__(self, model: Pretrained, data: DataSet, recipe: Recipe, device: Device) -> None:
        self._data, self._recipe, self._device = data, recipe, device
        length, train = recipe.max_seq_length, data.splits["train"]
        self.markers = {} if recipe.augment == "none" else markers.find(train, recipe.markers)
        self._inserter, self._views = None, 1
        if recipe.augment == "markers":
            filler = Pretrained.load(recipe.fill_model) if recipe.fill_model else model
            copies = replace_markers(train.texts, self.markers, filler, device)
            train = Rows(train.texts + copies, train.labels * 2, train.ids * 2)
        elif recipe.augment == "counter":
            self._inserter, self._views = spans.SpanInserter(train, self.markers, model), 2
            length = min(length + spans.MOST_TOKENS, model.config["max_position_embeddings"])
        self._packer = device.training_packer(model, length, recipe.batch_size, self._views)
        self.classifier = Classifier(model, data.labels, recipe.max_seq_length, device, recipe.seed)
        self._rows = self.classifier.encode(train.texts)
        numbers = {label: number for number, label in enumerate(data.labels)}
        classes = np.array([numbers[label] for label in train.labels], np.int32)
        if self._inserter:
            self._targets = soften(model.normalize(train.texts), classes)
        else:
            self._targets = np.eye(len(numbers), dtype=np.float32)[classes]
        self._epoch_steps = math.ceil(len(train) / recipe.batch_size)
        steps = recipe.epochs * self._epoch_steps
        schedule = Schedule(recipe.learning_rate, steps, int(WARMUP_SHARE * steps), decay=True)
        self.loop = Loop(self.classifier.network, self.loss, schedule)

    @property
    def epoch(self) -> int:
        """The number of epochs done."""
        return self.loop.step // self._epoch_steps

    def forecast(self, runs: int = 1) -> None:
        """Say if the rest of this training, `runs` times over, will take long."""
        steps = runs * (self.loop.schedule.steps - self.loop.step)
        tokens = self._views * sum(map(len, self._rows)) * steps // self._epoch_steps
        work = f"{steps:,} steps" if runs == 1 else f"{runs:,} runs like the first"
        advice = "A GPU, a smaller --model or fewer --epochs make it shorter"
        self._device.forecast(self.classifier.model, TRAINING_PRODUCTS * tokens, work, advice)

    def loss(self, bert: Bert, batch: Tensors) -> Tensor:
        if self._inserter:
            return defence.loss(bert, batch) / batch["instance_count"]
        losses = -batch["targets"] * ops.log_softmax(bert.classify(batch))
        return ops.sum(losses) / batch["instance_count"]

    def batches(self, epoch: int) -> Iterator[Arrays]:
        draw = random.Random(f"{self._recipe.seed} {epoch}")
        order = draw.sample(range(len(self._rows)), len(self._rows))
        groups = itertools.batched(order, self._recipe.batch_size, strict=False)
        for step, group in enumerate(groups, epoch * self._epoch_steps):
            rows, inserted = [self._rows[number] for number in group], None
            if self._inserter:
                rows, inserted = self._inserter.alter(rows, self._packer.length, draw)
            batch = self._packer.pack(Instances(rows, []), self._recipe.seed, step)
            slots = batch["instances"]
            batch["targets"] = self._targets[list(group)][slots] * (slots >= 0)[..., None]
            yield batch | (defence.clean_view(batch, inserted) if inserted else {})

    def train_epoch(self, progress: Progress | None = None) -> dict[str, Any]:
        """Train on every row once; return the epoch's number, its loss and its scores on dev."""
        epoch, total = self.epoch, 0.0
        batches = prefetched(self.batches(epoch), 4)
        for group in itertools.batched(batches, self._device.steps_ahead, strict=False):
            for batch in group:
                self.loop.train(batch)
            total += len(group) * self.loop.wait()
            if progress:
                progress.update(len(group))
        dev = assess(self.classifier, self._data.splits["dev"])
        return {"epoch": epoch + 1, "train_loss": total / self._epoch_steps, "dev": dev}


def assess(classifier: Classifier, rows: Rows) -> Scores:
    return score(rows.labels, classifier.predict(rows.texts), classifier.labels)


def kept(epochs: list[dict[str, Any]], keep: str) -> dict[str, Any]:
    """The record of the epoch to keep. Of equally good epochs the best is the first."""
    return epochs[-1] if keep == "last" else max(epochs, key=lambda e: e["dev"]["macro_f1"])


def model_source(model: Pretrained, recipe: Recipe) -> Source:
    """The checksums of the model, and of any other that fills in for markers."""
    if recipe.augment != "markers" or not recipe.fill_model:
        return model.source
    return model.source | {"filler": files.fingerprint(Pretrained.load(recipe.fill_model).source)}


def finetune(
    tables: Tables,
    model: str,
    output: str,
    recipe: Recipe = Recipe(),
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run or resume fine-tuning, and return what it writes to metrics.json."""
    data = labelled.load(tables, recipe.seed)
    say("Rows: " + ", ".join(f"{len(rows):,} {name}" for name, rows in data.splits.items()))
    start = Pretrained.load(model)
    sources = {
        name: {"path": tables.name(name) or tables.name("train"), "checksum": rows.checksum}
        for name, rows in data.splits.items()
    }
    own = {METRICS, trained.FILE, *_MODEL_FILES, *_CONFUSION}
    with Output(
        output,
        "finetune",
        lambda name: name in own or checkpoints.NAME.fullmatch(name),
        options=dataclasses.asdict(recipe),
        inputs=sources | {"model": model_source(start, recipe)},
        details=dataclasses.asdict(tables),
        understood={name: rows.understood for name, rows in data.splits.items()},
        overwrite=overwrite,
    ) as folder:
        if folder.is_whole([METRICS, *_MODEL_FILES]):
            say(f"Nothing to do: the model is in {folder.path(MODEL)}")
            return dict(files.read_json(folder.path(METRICS)))
        device = choose(hardware, start)
        tuner = FineTuner(start, data, recipe, device)
        if tuner.markers:
            say(f"Markers: {', '.join(tuner.markers)}")
        if fresh := [
            n for n in tuner.classifier.network.fresh if not n.startswith(CLASSIFIER_HEAD)
        ]:
            say(f"{start.name} lacks {', '.join(fresh)}; they start from random values")
        epochs = _train(tuner, recipe, folder)

        best, classifier = kept(epochs, recipe.keep), tuner.classifier
        results = {"labels": data.labels, "kept_epoch": best["epoch"], "dev": best["dev"]}
        if "test" in data.splits:
            if best is not epochs[-1]:
                stored = Pretrained.load(folder.path(MODEL))
                classifier = Classifier(stored, data.labels, recipe.max_seq_length, device, 0)
            results["test"] = assess(classifier, data.splits["test"])
        results |= {"epochs": epochs, "markers": tuner.markers}
        folder.write(_reports(results, data))
        counts = {name: len(rows) for name, rows in data.splits.items()}
        folder.finish(counts | {"skipped": data.skipped}, without=folder.names(checkpoints.FOLDER))
        say(f"The model of epoch {best['epoch']} is in {folder.path(MODEL)}")
        return results


def _train(tuner: FineTuner, recipe: Recipe, folder: Output) -> list[dict[str, Any]]:
    """Train from the folder's checkpoint to the end, and give the record of each epoch."""
    loop, classifier = tuner.loop, tuner.classifier
    is_whole = all(name in folder for name in (METRICS, *_MODEL_FILES))
    if not (is_whole and checkpoints.restore(folder, loop)):
        folder.start_afresh(f"that has lost part of {MODEL}/ or {METRICS}")
    epochs = files.read_json(folder.path(METRICS))["epochs"][: tuner.epoch] if tuner.epoch else []
    tuner.forecast()
    with Progress("steps", loop.schedule.steps, loop.step) as progress:
        while tuner.epoch < recipe.epochs:
            epochs.append(record := tuner.train_epoch(progress))
            say(
                f"Epoch {record['epoch']}: train loss {record['train_loss']:.3f}, "
                f"dev macro F1 {100 * record['dev']['macro_f1']:.2f}"
            )
            contents = itertools.chain(
                classifier.export(MODEL) if kept(epochs, recipe.keep) is record else [],
                [(METRICS, files.json_text({"epochs": epochs}))],
                checkpoints.contents(loop, {}),
            )
            folder.write(contents, instead_of=folder.names(checkpoints.FOLDER))
    return list(epochs)


def _reports(results: dict[str, Any], data: DataSet) -> Files:
    yield METRICS, files.json_text(results)
    yield trained.FILE, trained.content(data.splits["train"].texts)
    for name in results.keys() & {"dev", "test"}:
        matrix, labels = results[name]["confusion"], data.labels
        rows = [[label, *counts] for label, counts in zip(labels, matrix, strict=True)]
        yield f"confusion-{name}.csv", csv_text([["true \\ predicted", *labels], *rows])
        yield f"confusion-{name}.png", figures.confusion(matrix, labels)
