"""Masked-LM and next-sentence pretraining, from shards to Hugging Face folders."""

import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from ctprep import OptionError
from trainer import checkpoints, devices, figures, files, pretrained
from trainer.bert import Bert
from trainer.console import progress, say
from trainer.devices import Device
from trainer.errors import explained
from trainer.inference import Inference
from trainer.loop import Loop, Schedule, cross_entropy
from trainer.operations import new_seed
from trainer.options import Hardware, Pretraining
from trainer.output import Output
from trainer.packing import Tensors
from trainer.pretrained import Pretrained
from trainer.shards import Shards
from trainer.weights import NSP_HEAD, POOLER

METRICS = "metrics.json"
_PATTERNS = (
    METRICS,
    "pretraining.png",
    "tensorboard/events.out.tfevents.*",
    *checkpoints.PATTERNS,
    *(f"{folder}/{name}" for folder in ("model", "models/step-*") for name in pretrained.FILES),
)


class Pretrainer:
    """A model, its loop and its data, with no folder attached."""

    def __init__(
        self, model: Pretrained, shards: Shards, options: Pretraining, device: Device
    ) -> None:
        self._shards, self._options, self._device = shards, options, device
        micro_batch = device.micro_batch(model, shards.max_seq_length, options.batch_size)
        self.packer = device.packer(shards.max_seq_length, micro_batch, lambda: self._batches(0))
        tf.random.set_seed(options.seed)
        self.bert = Bert(model, device, options.seed)
        if fresh := self.bert.fresh:
            say(f"{model.name} lacks {', '.join(fresh)}; they start from random values")
        # Without NSP nothing trains these two, and weight decay should not wear them down.
        idle = () if shards.has_nsp else (POOLER, NSP_HEAD)
        variables = {
            name: variable
            for name, variable in self.bert.variables.items()
            if not name.startswith(idle)
        }
        schedule = Schedule(
            options.learning_rate, options.steps, options.warmup, options.schedule == "linear"
        )
        self.loop = Loop(device, self.loss, variables, schedule)
        self._inference = Inference(device, self._scores)

    def loss(self, batch: Tensors) -> tf.Tensor:
        tasks = self._tasks(batch, new_seed()).values()
        return sum(cross_entropy(logits, targets) / count for logits, targets, count in tasks)

    def passes(self) -> Iterator[Tensors]:
        """The training data, from the step that the loop has reached."""
        step = self.loop.step
        return self._device.feed(self.packer, lambda: self._batches(step))

    def evaluate(self) -> dict[str, float]:
        """Loss and accuracy of each task on dev."""
        size = self._options.batch_size
        count = min(self._shards.count("dev"), self._options.eval_batches * size)
        passes = self._device.feed(
            self.packer, lambda: self._shards.stream("dev", seed=0).take(count).batch(size)
        )
        totals: dict[str, Any] = defaultdict(float)
        batches = math.ceil(count / size)
        with progress("dev batches", batches) as bar:
            for _ in range(batches):
                for scores in self._inference.batch(passes):
                    for task, sums in scores.items():
                        totals[task] += sums.numpy().astype(float)
                bar.update()
        return {
            f"{task}_{name}": float(total / seen)
            for task, (loss, correct, seen) in totals.items()
            for name, total in (("loss", loss), ("accuracy", correct))
        }

    def _batches(self, step: int) -> tf.data.Dataset:
        size = self._options.batch_size
        return self._shards.stream("train", self._options.seed, step * size).batch(size)

    def _tasks(self, batch: Tensors, seed: tf.Tensor | None) -> dict[str, tuple[tf.Tensor, ...]]:
        """For each task: logits, targets, and the number of targets in the whole batch."""
        outputs = self.bert(batch, seed)
        tasks = {"mlm": (outputs["mask_logits"], outputs["mask_ids"], batch["mask_count"])}
        if self._shards.has_nsp:
            tasks["nsp"] = (outputs["sentence_logits"], batch["labels"], batch["instance_count"])
        return dict(tasks)

    def _scores(self, batch: Tensors) -> Tensors:
        scores = {}
        for task, (logits, targets, _) in self._tasks(batch, None).items():
            correct = tf.equal(tf.argmax(logits, -1, tf.int32), targets)
            counts = [tf.reduce_sum(tf.cast(hits, tf.float32)) for hits in (correct, targets >= 0)]
            scores[task] = tf.stack([cross_entropy(logits, targets), *counts])
        return scores


@explained()
def pretrain(
    options: Pretraining, hardware: Hardware = Hardware(), *, overwrite: bool = False
) -> list[dict[str, float]]:
    """Run or resume pretraining, and return every evaluation on dev."""
    device = devices.choose(hardware)
    shards = Shards(options.instances)
    _check(options, shards, device)
    model = Pretrained.load(options.model)
    shards.check(model)
    trainer = Pretrainer(model, shards, options, device)
    output = _open(options, shards, model, overwrite)
    loop = trainer.loop
    saver = checkpoints.Checkpoints(output, loop)
    if loop.step > options.steps:
        raise OptionError(
            f"{options.output} has reached step {loop.step:,} already; pass a larger --steps, "
            "another folder with -o, or --overwrite"
        )
    # What was recorded after the checkpoint is about to be computed again.
    history = files.read_json(output.path(METRICS)) if loop.step else []
    history = [record for record in history if record["step"] <= loop.step]
    if loop.step == options.steps and output.was_complete:
        say(f"Nothing to do: the model is in {output.path('model')}")
        return history
    output.reopen()
    board = tf.summary.create_file_writer(output.path("tensorboard"))

    def log(group: str, values: dict[str, float]) -> None:
        with board.as_default(loop.step):
            for name, value in values.items():
                tf.summary.scalar(f"{group}/{name}", value)

    def export(folder: str) -> None:
        notes = {"normalizer": shards.normalizer, "pretraining_steps": loop.step}
        model.export(output.path(folder), trainer.bert.arrays(), None, notes)

    def is_due(interval: int) -> bool:
        return loop.step % interval == 0 or loop.step == options.steps

    def record() -> None:
        if is_due(options.eval_every):
            if shards.count("dev"):
                scores = trainer.evaluate()
                history.append({"step": loop.step} | scores)
                log("dev", scores)
                say(f"Step {loop.step:,}: dev {_describe(scores)}")
                files.write(output.path("pretraining.png"), figures.pretraining(history))
            files.write_json(output.path(METRICS), history)
        if is_due(options.keep_every):
            export(f"models/step-{loop.step}")

    if not shards.count("dev"):
        say(f"{options.instances} has no dev instances, so the model will not be evaluated")
    if loop.step == 0:
        record()
    passes, saved = trainer.passes(), time.monotonic()
    with progress("steps", options.steps, loop.step) as bar:
        while loop.step < options.steps:
            stops = (device.steps_per_call, options.eval_every, options.keep_every, options.steps)
            steps = min(interval - loop.step % interval for interval in stops)
            loss = loop.train(passes, steps)
            log("train", {"loss": loss, "learning_rate": loop.learning_rate})
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update(steps)
            # Before the checkpoint, so that a resumed run never skips an evaluation or a model.
            record()
            overdue = time.monotonic() - saved >= 60 * options.checkpoint_minutes
            if overdue or is_due(options.eval_every) or is_due(options.keep_every):
                saver.save()
                board.flush()
                saved = time.monotonic()
                if bar.disable and overdue:
                    say(f"Step {loop.step:,} of {options.steps:,}: loss {loss:.3f}")
    board.close()
    export("model")
    output.finish({"steps": loop.step, "instances": loop.step * options.batch_size})
    say(f"The model is in {output.path('model')}")
    return history


def _check(options: Pretraining, shards: Shards, device: Device) -> None:
    if (count := shards.count("train")) < options.batch_size:
        raise OptionError(
            f"{options.instances} holds {count:,} training instances, too few for a batch of "
            f"{options.batch_size:,}; pass a smaller --batch-size"
        )
    shared = files.is_remote(options.instances) and files.is_remote(options.output)
    if device.hosts > 1 and not (shared and shards.format == "tfrecord"):
        raise OptionError(
            f"each of the TPU's {device.hosts} hosts reads and writes for itself; use TFRecord "
            "shards, and gs:// paths for them and for --output"
        )


def _open(options: Pretraining, shards: Shards, model: Pretrained, overwrite: bool) -> Output:
    given = dataclasses.asdict(options) | {"warmup_steps": options.warmup}
    deciding = ["batch_size", "learning_rate", "schedule", "warmup_steps", "seed"]
    # A constant rate does not depend on the last step, so more steps extend the run.
    deciding += ["steps"] if options.schedule == "linear" else []
    return Output(
        options.output,
        "pretrain",
        _PATTERNS,
        options={name: given[name] for name in deciding},
        inputs={"instances": shards.source, "model": model.source},
        details=given,
        overwrite=overwrite,
    )


def _describe(scores: dict[str, float]) -> str:
    return "; ".join(
        f"{task.upper()} loss {scores[f'{task}_loss']:.3f}, "
        f"accuracy {scores[f'{task}_accuracy']:.1%}"
        for task in ("mlm", "nsp")
        if f"{task}_loss" in scores
    )
