"""Masked-LM and next-sentence pretraining, from shards or a corpus to Hugging Face folders."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import ctprep
from ctprep import InputError, OptionError
from trainer.console import Progress, say
from trainer.data import corpus
from trainer.data.packing import Arrays, prefetched
from trainer.data.shards import Shards
from trainer.data.source import InstanceSource
from trainer.engines.choice import choose
from trainer.engines.device import TRAINING_PRODUCTS, Device
from trainer.engines.network import Network
from trainer.models import ops
from trainer.models.bert import Bert
from trainer.models.huggingface import Pretrained
from trainer.models.layers import cross_entropy
from trainer.models.ops import Tensor, Tensors
from trainer.models.weights import NSP_HEAD, POOLER
from trainer.options import Cluster, Hardware, Pretraining
from trainer.storage import files
from trainer.storage.output import MANIFEST
from trainer.training.loop import Loop, Schedule
from trainer.training.pace import Clock
from trainer.training.run_folder import RunFolder

# Under a time limit: the most of it for one evaluation, and the most steps for warming up.
_EVALUATION_SHARE = 0.02
_WARMUP_SHARE = 0.1


class Pretrainer:
    """A model, its loop and its data, with no folder attached."""

    def __init__(
        self, model: Pretrained, data: InstanceSource, options: Pretraining, device: Device
    ) -> None:
        self._data, self._options = data, options
        self._packer = device.training_packer(model, data.max_seq_length, options.batch_size)
        self.network = Network(model, device, options.seed)
        if fresh := list(map(model.family.name, self.network.fresh)):
            say(f"{model.name} lacks {', '.join(fresh)}; they start from random values")
        decay = options.schedule == "linear"
        schedule = Schedule(options.learning_rate, options.steps, options.warmup, decay)
        # Without NSP nothing trains these two, and weight decay should not wear them down.
        self.loop = Loop(
            self.network, self.loss, schedule, () if data.has_nsp else (POOLER, NSP_HEAD)
        )
        self._score = self.network.compile(self._scores)

    def loss(self, bert: Bert, batch: Tensors) -> Tensor:
        tasks = self._tasks(bert, batch).values()
        return sum(cross_entropy(logits, targets) / count for logits, targets, count in tasks)

    def batches(self, position: Any = None) -> Iterator[tuple[Arrays, Any]]:
        """The batches from the loop's step on, each with the data's position after it."""
        batches = self._data.batches("train", self._options.batch_size, position)
        numbered = enumerate(batches, self.loop.step)
        pack = partial(self._packer.pack, seed=self._options.seed)
        return prefetched(((pack(own, step=n), after) for n, (own, after) in numbered), 4)

    def evaluate(self, most: int, goes_on: Callable[[], bool]) -> tuple[dict[str, float], int]:
        """Each task's loss and accuracy on at most so many batches of dev, and their number."""
        count = self._data.count("dev")
        # Batches of one size, with as few instances left over as can be.
        size = count // math.ceil(count / self._options.batch_size)
        batches = itertools.islice(
            self._data.batches("dev", size, None), most := min(most, count // size)
        )
        totals: dict[str, Any] = defaultdict(float)
        done = 0
        with Progress("dev batches", most) as progress:
            for batch in prefetched((self._packer.pack(own) for own, _ in batches), 2):
                for task, sums in self._score(batch).items():
                    totals[task] += sums.sum(axis=0, dtype=float)
                progress.update()
                if (done := done + 1) < most and not goes_on():
                    break
        scores = {
            f"{task}_{name}": float(total / seen)
            for task, (loss, correct, seen) in totals.items()
            for name, total in (("loss", loss), ("accuracy", correct))
        }
        return scores, done

    def _tasks(self, bert: Bert, batch: Tensors) -> dict[str, tuple[Tensor, Tensor, Tensor]]:
        """For each task: logits, targets, and the number of targets in the whole batch."""
        heads = bert.pretraining_heads(batch)
        tasks = {"mlm": (heads["mlm"], batch["mask_ids"], batch["mask_count"])}
        if self._data.has_nsp and "nsp" in heads:
            tasks["nsp"] = (heads["nsp"], batch["random_next"], batch["instance_count"])
        return tasks

    def _scores(self, bert: Bert, batch: Tensors) -> Tensors:
        scores = {}
        for task, (logits, targets, _) in self._tasks(bert, batch).items():
            hits = ops.equal(ops.argmax(logits, axis=-1), targets), targets >= 0
            counts = [ops.sum(ops.cast(own, "float32")) for own in hits]
            scores[task] = ops.stack([cross_entropy(logits, targets), *counts])
        return scores


def load_inputs(options: Pretraining) -> tuple[Pretrained, InstanceSource]:
    """The model and the shards or corpus that `options` name, if they go together."""
    path = files.join(options.instances, MANIFEST)
    if not files.exists(path):
        raise InputError(
            f"{path} does not exist; run `ctprep make-instances` first, or name a corpus"
        )
    model = Pretrained.load(options.model)
    given = {name: value for name, value in options.masking.items() if value is not None}
    data: InstanceSource
    if manifest := corpus.manifest(options.instances):
        settings = ({} if model.architecture.has_nsp else {"nsp": "off"}) | given
        data = corpus.Corpus(options.instances, manifest, model, settings | {"seed": options.seed})
    else:
        manifest = ctprep.read_manifest(json.dumps(files.read_json(path)), "instances", path)
        if other := [name for name, value in given.items() if manifest["options"][name] != value]:
            flag = "--" + other[0].replace("_", "-")
            raise OptionError(
                f"shards have their {flag} already; give it to `ctprep make-instances`"
            )
        data = shards = Shards(options.instances, manifest, model, options.seed)
        if not options.allow_outdated:
            shards.check_corpus()
    model.check_length(data.max_seq_length)
    if (count := data.count("train")) < options.batch_size:
        raise OptionError(
            f"{options.instances} holds {count:,} training instances, too few for a batch of "
            f"{options.batch_size:,}; pass a smaller --batch-size"
        )
    return model, data


def pretrain(
    options: Pretraining,
    hardware: Hardware = Hardware(),
    cluster: Cluster = Cluster(),
    *,
    overwrite: bool = False,
) -> list[dict[str, float]]:
    """Run or resume pretraining, and return every evaluation on dev."""
    clock = Clock()
    model, data = load_inputs(options)
    device = choose(hardware, model, cluster)
    # A host's own paths may differ, but nothing that decides a step.
    sources = [own | {"path": ""} for own in (model.source, data.source)]
    settings = asdict(replace(options, instances="", model="", output=""))
    device.engine.require_same([sources, settings, device.precision, device.micro_batch_size])
    trainer = Pretrainer(model, data, options, device)
    with closing(RunFolder(options, model, data, trainer.network, trainer.loop)) as folder:
        if notes := device.engine.lead(partial(folder.open, overwrite)):
            _Run(trainer, model, data, options, device, folder, clock, notes).finish()
        return folder.history


class _Run:
    """The steps from a checkpoint to the end, and what is due between them.

    Every host runs it. What touches the folder or the clock goes through `lead`, so all agree.
    """

    def __init__(
        self,
        trainer: Pretrainer,
        model: Pretrained,
        data: InstanceSource,
        options: Pretraining,
        device: Device,
        folder: RunFolder,
        clock: Clock,
        notes: dict[str, Any],
    ) -> None:
        self._trainer, self._loop, self._model, self._data = trainer, trainer.loop, model, data
        self._options, self._device, self._folder, self._clock = options, device, folder, clock
        self._lead, self._loop.step = device.engine.lead, notes["step"]
        clock.earlier = notes.get("seconds", 0.0)
        self._position = notes.get("position", self._loop.step * options.batch_size)
        self._eval_batches: int = options.eval_batches
        self._closing_seconds: float = notes.get("closing_seconds", 0.0)
        if options.time_limit:
            self._eval_batches = notes.get("eval_batches", options.eval_batches)
            if self._loop.schedule.decay and "last_step" in notes:
                self._end_at(notes["last_step"])
        for placed in self._loop.state.values():
            device.engine.spread(placed)

    def finish(self) -> None:
        loop, options = self._loop, self._options
        batches = self._trainer.batches(self._position)
        first = next(batches)
        if not options.time_limit:
            advice = "A GPU, a smaller --model or --time-limit makes it shorter"
            steps, tokens = options.steps - loop.step, int((first[0]["owners"] >= 0).sum())
            products = TRAINING_PRODUCTS * steps * tokens
            self._device.forecast(self._model, products, f"{steps:,} steps", advice)
        if not self._data.count("dev"):
            say(f"{options.instances} has no dev instances, so the model will not be evaluated")
        if loop.step == 0:
            self._record_start()
        batches, start = itertools.chain([first], batches), loop.step
        with Progress("steps", None if options.time_limit else options.steps, start) as progress:
            while loop.step < loop.schedule.steps:
                stops = (options.eval_every, options.keep_every, loop.schedule.steps)
                # Few steps at first, so that the pace is known early.
                ahead = min(self._device.steps_ahead, max(1, loop.step - start))
                steps = min(ahead, *(every - loop.step % every for every in stops))
                for batch, self._position in itertools.islice(batches, steps):
                    loop.train(batch)
                loss = loop.wait()
                progress.bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                progress.update(steps)
                if options.time_limit:
                    self._fit_to_time(options.time_limit)
                scores = self._evaluate() if self._is_due(options.eval_every) else None
                self._lead(partial(self._record, loss, scores, quiet=not progress.bar.disable))
        self._lead(partial(self._folder.finish, self._clock.seconds))

    def _is_due(self, every: int) -> bool:
        return self._loop.step % every == 0 or self._loop.step == self._loop.schedule.steps

    def _evaluate(self, deadline: float | None = None) -> dict[str, float]:
        def goes_on() -> bool:
            return not deadline or self._lead(lambda: self._clock.seconds < deadline)

        if not self._data.count("dev"):
            return {}
        scores, self._eval_batches = self._trainer.evaluate(self._eval_batches, goes_on)
        self._loop.require_finite(sum(scores.values()))
        return scores

    def _record_start(self) -> None:
        """The end takes about as long again for dev, and for five times as many weights."""
        limit, start = self._options.time_limit, self._clock.seconds
        scores = self._evaluate(limit and start + _EVALUATION_SHARE * limit)
        evaluated = self._clock.seconds
        self._lead(partial(self._folder.record, scores, keep=True, notes=None))
        self._closing_seconds = evaluated - start + 5 * (self._clock.seconds - evaluated)

    def _fit_to_time(self, limit: float) -> None:
        deadline = limit - self._closing_seconds
        last = self._lead(lambda: self._clock.last_step(self._loop.step, deadline))
        if last is not None:
            self._end_at(min(last, self._options.steps))

    def _end_at(self, step: int) -> None:
        warmup = min(self._options.warmup, int(_WARMUP_SHARE * step))
        self._loop.schedule = replace(self._loop.schedule, steps=step, warmup_steps=warmup)

    def _record(self, loss: float, scores: dict[str, float] | None, *, quiet: bool) -> None:
        loop, folder, keep = self._loop, self._folder, self._is_due(self._options.keep_every)
        folder.log("train", {"loss": loss, "learning_rate": loop.schedule.at(loop.step)})
        is_overdue = folder.unsaved_seconds >= 60 * self._options.checkpoint_minutes
        if is_overdue or keep or scores is not None:
            notes = {
                "position": self._position,
                "seconds": self._clock.seconds,
                "closing_seconds": self._closing_seconds,
                "last_step": loop.schedule.steps,
                "eval_batches": self._eval_batches,
            }
            folder.record(scores, keep=keep, notes=notes)
        if is_overdue and not quiet:
            say(f"Step {loop.step:,} of {loop.schedule.steps:,}: loss {loss:.3f}")
