"""Fine-tuning and prediction beside transformers on PyTorch, at its defaults and tuned.

Each side is timed once it has loaded its model and has had one batch. A command is timed whole.
`Trainer` keeps its optimiser from one run to the next, so allocating that is timed on neither side.
The rivals compute in float32. Where ours would take bfloat16, it is timed in both.
"""

import csv
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import call, command
from trainer.classifier import EncoderClassifier
from trainer.data.labelled import DataSet, Rows
from trainer.engines.choice import choose
from trainer.models.huggingface import Pretrained
from trainer.options import Hardware, Recipe
from trainer.training.finetuning import FineTuner

# Each model with its posts to train on, to label, and to give a whole command.
MODELS = {
    "BERT-Base": ("google-bert/bert-base-uncased", 128, 256, 0),
    "RoBERTa-base": ("FacebookAI/roberta-base", 128, 256, 0),
    "BERT-Tiny": ("google/bert_uncased_L-2_H-128_A-2", 2048, 4096, 32_768),
}
LABELS = ["a", "b"]
RECIPE = Recipe(learning_rate=2e-5, epochs=1)
CUT = {"truncation": True, "max_length": RECIPE.max_seq_length}


def classifiers(inputs: Inputs) -> Iterator[Row]:
    # PyTorch's GPU compiler and TensorFlow each bring an LLVM, and the two abort in one process.
    sys.modules["triton"] = None
    for name, (model, to_train, to_label, whole) in MODELS.items():
        trained, start = inputs.fresh("classifier"), Pretrained.load(model)
        # Both sides get posts that are normalised already.
        texts = list(dict.fromkeys(start.normalize(inputs.texts()["posts"])))
        training, labelling = _commands(model, texts[:whole], inputs) if whole else ({}, {})
        for precision in dict.fromkeys([choose(Hardware(), start).precision, "float32"]):
            about, hardware = f"{name}, {precision}", Hardware(precision=precision)
            yield from _fine_tuning(about, start, hardware, texts[:to_train], trained, training)
            yield from _prediction(about, trained, hardware, texts[-to_label:], labelling)


def _labelled(texts: list[str]) -> Rows:
    return Rows(texts, [LABELS[n % 2] for n in range(len(texts))], texts)


def _commands(model: str, texts: list[str], inputs: Inputs) -> tuple[dict, dict]:
    """The seconds for each post."""
    for name, rows in (("train", _labelled(texts)), ("dev", _labelled(texts[:32]))):
        with (inputs.scratch / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [("text", "label"), *zip(rows.texts, rows.labels, strict=True)]
            )
    train, dev, run = inputs.scratch / "train.csv", inputs.scratch / "dev.csv", inputs.fresh()
    options = ["--train", train, "--dev", dev, "--model", model, "--epochs", 1, "-o", run]
    lines = [
        ["trainer.finetune", *options],
        ["trainer.predict", train, "--model", run / "model", "-o", run / "labels.csv"],
    ]
    return tuple({"CLI": command([sys.executable, "-m", *line]).cpu / len(texts)} for line in lines)


def _fine_tuning(
    name: str,
    start: Pretrained,
    hardware: Hardware,
    texts: list[str],
    output: Path,
    each: dict[str, float],
) -> Iterator[Row]:
    import torch
    import transformers

    data = DataSet({"train": _labelled(texts)}, [])
    tuner, model = FineTuner(start, data, RECIPE, choose(hardware, start)), start.name

    def steps(count: int | None) -> None:
        for batch in itertools.islice(tuner.batches(0), count):
            tuner.loop.train(batch)
        tuner.loop.wait()

    steps(1)
    own, _ = call(lambda: steps(None))
    ours = {"Python": own} | {way: seconds * len(texts) for way, seconds in each.items()}
    output.mkdir(exist_ok=True)
    for file, content in tuner.classifier.export(str(output)):
        Path(file).write_bytes(content.encode() if isinstance(content, str) else content)

    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(model)
    rows = [{**tokenizer(text, **CUT), "labels": n % 2} for n, text in enumerate(texts)]

    adamw = torch.optim.AdamW(network.parameters(), RECIPE.learning_rate, fused=True)

    def train(rows: list[Any], **settings: Any) -> float:
        arguments = transformers.TrainingArguments(
            str(output.with_name("rival")),
            num_train_epochs=1,
            save_strategy="no",
            disable_tqdm=True,
            **settings,
        )
        trainer = transformers.Trainer(
            network, arguments, None, rows, processing_class=tokenizer, optimizers=(adamw, None)
        )
        trainer.remove_callback(transformers.PrinterCallback)
        return call(trainer.train)[0]

    train(rows[:8])
    tuned = {
        "per_device_train_batch_size": RECIPE.batch_size,
        "train_sampling_strategy": "group_by_length",
    }
    shown = f"{len(texts):,} posts, {sum(len(row['input_ids']) for row in rows):,} tokens"
    yield Row("Fine-tuning", name, "`Trainer` at its defaults", train(rows), ours, shown, 2)
    if hardware.precision == "float32":
        seconds = train(rows, **tuned)
        yield Row("Fine-tuning", name, "`Trainer`, tuned", seconds, ours, "the same", 1.2)


def _prediction(
    name: str, model: Path, hardware: Hardware, texts: list[str], each: dict[str, float]
) -> Iterator[Row]:
    import transformers

    classifier = EncoderClassifier.open(Pretrained.load(str(model)), hardware)
    classifier.probabilities(texts[:8])
    own, expected = call(lambda: classifier.probabilities(texts))
    ours = {"Python": own} | {way: seconds * len(texts) for way, seconds in each.items()}
    pipeline = transformers.pipeline("text-classification", str(model))
    pipeline(texts[:8], **CUT)

    def predict(order: list[int], **settings: Any) -> tuple[float, dict[str, float], str]:
        seconds, found = call(lambda: pipeline([texts[n] for n in order], **CUT, **settings))
        pairs = zip(order, found, strict=True)
        gap = max(abs(expected[n, LABELS.index(own["label"])] - own["score"]) for n, own in pairs)
        return seconds, ours, f"{len(texts):,} posts, scores within {gap:.0e}"

    order = list(range(len(texts)))
    yield Row("Prediction", name, "`pipeline` at its defaults", *predict(order), 2)
    lengths = list(map(len, classifier.encode(texts)))
    order.sort(key=lengths.__getitem__)
    if hardware.precision == "float32":
        yield Row("Prediction", name, "`pipeline`, tuned", *predict(order, batch_size=16), 1.2)
