"""Fine-tuning a classifier on labelled rows."""

import dataclasses
import math
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from trainer import checkpoints, counter, devices, figures, files, labelled, markers, pretrained
from trainer.classifier import Classifier
from trainer.console import progress, say
from trainer.devices import Device
from trainer.errors import explained
from trainer.filling import replace_markers
from trainer.labelled import DataSet, Rows
from trainer.loop import Loop, Schedule, cross_entropy
from trainer.operations import new_seed
from trainer.options import Hardware, Recipe, Tables
from trainer.output import Output, is_complete
from trainer.packing import Tensors, pad
from trainer.pretrained import Pretrained
from trainer.scores import Scores, score
from trainer.softening import soften

WARMUP_SHARE = 0.1
METRICS = "metrics.json"
_PATTERNS = (
    METRICS,
    *(f"confusion-{split}.{kind}" for split in ("dev", "test") for kind in ("csv", "png")),
    *checkpoints.PATTERNS,
    *(f"model/{name}" for name in pretrained.FILES),
)


class FineTuner:
    """A classifier, its loop and its data, with no folder attached."""

    def __init__(self, model: Pretrained, data: DataSet, recipe: Recipe, device: Device) -> None:
        self._data, self._recipe, self._device = data, recipe, device
        length, train = recipe.max_seq_length, data.splits["train"]
        self.markers = {} if recipe.augment == "none" else markers.find(train, recipe.markers)
        self._intruder, views = None, 1
        if recipe.augment == "markers":
            filler = Pretrained.load(recipe.fill_model) if recipe.fill_model else model
            copies = replace_markers(train.texts, self.markers, filler, device)
            train = Rows(train.texts + copies, train.labels * 2, train.ids * 2)
        elif recipe.augment == "counter":
            self._intruder, views = counter.Intruder(train, self.markers, model), 2
            length = min(length + counter.MOST_TOKENS, model.config["max_position_embeddings"])
        micro_batch = device.micro_batch(model, views * length, recipe.batch_size)
        tf.random.set_seed(recipe.seed)
        self.classifier = Classifier(model, data.labels, recipe.max_seq_length, device, recipe.seed)
        self._rows, self._length = self.classifier.encode(train.texts), length
        self._labels = np.array(list(map(data.labels.index, train.labels)), np.int32)
        if self._intruder:
            self._targets = tf.constant(soften(model.normalize(train.texts), self._labels))
            self._labels = np.arange(len(train), dtype=np.int32)
        self._packer = device.packer(length, micro_batch, lambda: self._batches(0))
        self._epoch_steps = math.ceil(len(train) / recipe.batch_size)
        steps = recipe.epochs * self._epoch_steps
        schedule = Schedule(recipe.learning_rate, steps, int(WARMUP_SHARE * steps), decay=True)
        self.loop = Loop(device, self.loss, self.classifier.bert.variables, schedule)

    @property
    def epoch(self) -> int:
        """The number of epochs done."""
        return self.loop.step // self._epoch_steps

    def loss(self, batch: Tensors) -> tf.Tensor:
        if self._intruder:
            total = counter.loss(self.classifier.bert, batch, self._targets)
        else:
            logits = self.classifier.bert(batch, new_seed())["sentence_logits"]
            total = cross_entropy(logits, batch["labels"])
        return total / batch["instance_count"]

    def passes(self) -> Iterator[Tensors]:
        """The training data of the next epoch."""
        epoch = self.epoch
        return self._device.feed(self._packer, lambda: self._batches(epoch))

    def train_epoch(self) -> dict[str, Any]:
        """Train on every row once; return the epoch's number, its loss and its scores on dev."""
        epoch, passes, total = self.epoch, self.passes(), 0.0
        with progress("steps", self._recipe.epochs * self._epoch_steps, self.loop.step) as bar:
            for done in range(0, self._epoch_steps, self._device.steps_per_call):
                steps = min(self._device.steps_per_call, self._epoch_steps - done)
                total += steps * self.loop.train(passes, steps)
                bar.update(steps)
        dev = assess(self.classifier, self._data.splits["dev"])
        return {"epoch": epoch + 1, "train_loss": total / self._epoch_steps, "dev": dev}

    def _batches(self, epoch: int) -> tf.data.Dataset:
        draw = random.Random(f"{self._recipe.seed} {epoch}")
        order = draw.sample(range(len(self._rows)), len(self._rows))
        rows, length = [self._rows[number] for number in order], self._length
        padded = self._intruder.alter(rows, length, draw) if self._intruder else pad(rows, length)
        shuffled = padded | {"labels": self._labels[order]}
        return tf.data.Dataset.from_tensor_slices(shuffled).batch(self._recipe.batch_size)


def assess(classifier: Classifier, rows: Rows) -> Scores:
    return score(rows.labels, classifier.predict(rows.texts), classifier.labels)


def kept(epochs: list[dict[str, Any]], keep: str) -> dict[str, Any]:
    """The record of the epoch to keep. Of equally good epochs the best is the first."""
    return epochs[-1] if keep == "last" else max(epochs, key=lambda e: e["dev"]["macro_f1"])


@explained()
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
        name: {"path": getattr(tables, name) or tables.train, "checksum": rows.checksum}
        for name, rows in data.splits.items()
    }
    open_folder = partial(
        Output,
        output,
        "finetune",
        _PATTERNS,
        options=dataclasses.asdict(recipe),
        inputs=sources | {"model": start.source},
        details=dataclasses.asdict(tables),
        overwrite=overwrite,
    )
    if not overwrite and is_complete(output, "finetune"):
        folder = open_folder()
        say(f"Nothing to do: the model is in {folder.path('model')}")
        return dict(files.read_json(folder.path(METRICS)))

    # Before the folder is opened, so that a run that cannot start leaves it as it was.
    device = devices.choose(hardware)
    tuner = FineTuner(start, data, recipe, device)
    if tuner.markers:
        say(f"Markers: {', '.join(tuner.markers)}")
    folder = open_folder()
    saver = checkpoints.Checkpoints(folder, tuner.loop)
    epochs = files.read_json(folder.path(METRICS))["epochs"][: tuner.epoch] if tuner.epoch else []
    while tuner.epoch < recipe.epochs:
        record = tuner.train_epoch()
        epochs.append(record)
        say(
            f"Epoch {record['epoch']}: train loss {record['train_loss']:.3f}, "
            f"dev macro F1 {100 * record['dev']['macro_f1']:.2f}"
        )
        if kept(epochs, recipe.keep) is record:
            tuner.classifier.export(folder.path("model"))
        files.write_json(folder.path(METRICS), {"epochs": epochs})
        saver.save()

    best = kept(epochs, recipe.keep)
    results = {"labels": data.labels, "kept_epoch": best["epoch"], "dev": best["dev"]}
    if "test" in data.splits:
        classifier = tuner.classifier
        if best is not epochs[-1]:
            stored = Pretrained.load(folder.path("model"))
            classifier = Classifier(stored, data.labels, recipe.max_seq_length, device, recipe.seed)
        results["test"] = assess(classifier, data.splits["test"])
    for name in results.keys() & {"dev", "test"}:
        _write_confusion(folder.path(f"confusion-{name}"), results[name]["confusion"], data.labels)
    results |= {"epochs": epochs, "markers": tuner.markers}
    files.write_json(folder.path(METRICS), results)
    folder.remove("checkpoints/*")
    folder.finish(
        {name: len(rows) for name, rows in data.splits.items()} | {"skipped": data.skipped}
    )
    say(f"The model of epoch {best['epoch']} is in {folder.path('model')}")
    return results


def _write_confusion(stem: str, matrix: list[list[int]], labels: list[str]) -> None:
    rows = [[label, *counts] for label, counts in zip(labels, matrix, strict=True)]
    files.write(f"{stem}.csv", files.csv_text([["true \\ predicted", *labels], *rows]))
    files.write(f"{stem}.png", figures.confusion(matrix, labels))
