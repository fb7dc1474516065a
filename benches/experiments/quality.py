"""How well classifiers score on public sets, and whether transformers gets the same from them.

    python -m benches.experiments.quality tweeteval DATASETS_FOLDER irony --epochs 3
    python -m benches.experiments.quality caves CSV_FOLDER
    python -m benches.experiments.quality pipeline MODEL POSTS

Run one again to resume.
"""

import csv
import itertools
import math
import statistics
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from scipy.special import expit

import ctprep
from trainer.classifier import Classifier
from trainer.data import labelled
from trainer.data.labelled import indicators
from trainer.engines import adamw
from trainer.models.huggingface import Pretrained
from trainer.options import Recipe, Tables
from trainer.results import calibration, scores
from trainer.training import defaults
from trainer.training.finetuning import WARMUP_SHARE, finetune

SPLITS = ("train", "val", "test")
TARGETS = ("abortion", "atheism", "climate", "feminist", "hillary")
# The labels whose F1 TweetEval averages. For its other tasks here, that is all of them.
SCORED = {"irony": ["irony"], "stance": ["against", "favor"]}
output_option = click.option("-o", "--output", type=Path, default="runs/quality")


@click.group(context_settings={"show_default": True})
def main() -> None:
    # PyTorch's GPU compiler and TensorFlow each bring an LLVM, and the two abort in one process.
    sys.modules["triton"] = None


@main.command()
@click.argument("folder", type=Path)
@click.argument("task", type=click.Choice(["emotion", "irony", "offensive", "stance"]))
@click.option("--learning-rate", type=float)
@click.option("--batch-size", default=Recipe.batch_size)
@click.option("--epochs", type=int)
@output_option
def tweeteval(folder: Path, task: str, output: Path, **recipe: float) -> None:
    """RoBERTa-base by TweetEval's measure. One model has all stance targets, named in the text."""
    output.mkdir(parents=True, exist_ok=True)
    names = dict(
        line.split("\t") for line in (folder / task / "mapping.txt").read_text().splitlines()
    )
    parts = {f"{name}: ": name for name in TARGETS} if task == "stance" else {"": ""}
    for split in SPLITS:
        with (output / f"{task}-{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerow(["text", "label"])
            for prefix, part in parts.items():
                texts, labels = (
                    (folder / task / part / f"{split}_{kind}.txt").read_text().strip().split("\n")
                    for kind in ("text", "labels")
                )
                rows = zip(texts, labels, strict=True)
                csv.writer(file).writerows((prefix + t.strip(), names[n]) for t, n in rows)
    tables = Tables(*(str(output / f"{task}-{split}.csv") for split in SPLITS))
    results = finetune(tables, defaults.ENGLISH, str(output / task), Recipe(**recipe))
    for split in ("dev", "test"):
        found = results[split]["per_class"]
        mean = statistics.mean(found[label]["f1"] for label in SCORED.get(task, found))
        click.echo(f"{split}: {100 * mean:.1f}")


@main.command()
@click.argument("folder", type=Path)
@click.option("--model", default="google/bert_uncased_L-2_H-128_A-2")
@click.option("--epochs", type=int)
@click.option("--seeds", default=3)
@output_option
def caves(folder: Path, model: str, epochs: int | None, seeds: int, output: Path) -> None:
    """One recipe on CAVES, a multi-label set, here and in transformers' `Trainer`."""
    tables, start = (
        Tables(*(str(folder / f"{split}.csv") for split in SPLITS)),
        Pretrained.load(model),
    )
    data = labelled.load(tables, 0)
    for seed in range(seeds):
        given = Recipe(epochs=epochs, seed=seed)
        recipe = defaults.recipe(given, start.architecture, data.splits["train"])
        ours = finetune(tables, model, str(output / f"caves-{seed}"), recipe)["test"]
        for name, found in (("ctprep", ours), ("transformers", _theirs(start, data, recipe))):
            macro, micro = (100 * found[f"{kind}_f1"] for kind in ("macro", "micro"))
            click.echo(f"seed {seed}, {name}: macro F1 {macro:.1f}, micro F1 {micro:.1f}")


def _theirs(start: Pretrained, data: labelled.DataSet, recipe: Recipe) -> scores.Scores:
    """It gets our normalised texts, and our calibration and thresholds on dev."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(start.name)
    truth = {name: indicators(rows.labels, data.labels) for name, rows in data.splits.items()}
    sets = {
        name: [
            {**tokenizer(text, truncation=True, max_length=recipe.max_seq_length), "labels": own}
            for text, own in zip(
                start.normalize(rows.texts), truth[name].astype(float).tolist(), strict=True
            )
        ]
        for name, rows in data.splits.items()
    }
    transformers.set_seed(recipe.seed)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        start.name, num_labels=len(data.labels), problem_type="multi_label_classification"
    )
    steps = recipe.epochs * math.ceil(len(sets["train"]) / recipe.batch_size)
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            learning_rate=recipe.learning_rate,
            num_train_epochs=recipe.epochs,
            per_device_train_batch_size=recipe.batch_size,
            warmup_steps=int(WARMUP_SHARE * steps),
            weight_decay=adamw.WEIGHT_DECAY,
            seed=recipe.seed,
            save_strategy="no",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(
            network, arguments, None, sets["train"], processing_class=tokenizer
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        dev, test = (trainer.predict(sets[name]).predictions for name in ("dev", "test"))
    temperature = calibration.temperature(dev, truth["dev"], True)
    thresholds = calibration.thresholds(expit(dev / temperature), truth["dev"])
    given = [
        tuple(itertools.compress(data.labels, row))
        for row in expit(test / temperature) >= thresholds
    ]
    return scores.score(data.splits["test"].labels, given, data.labels)


@main.command()
@click.argument("model")
@click.argument("posts", nargs=-1, required=True)
@click.option("--count", default=2000)
def pipeline(model: str, posts: tuple[str, ...], count: int) -> None:
    """How often `transformers.pipeline` gives ctprep's label for the first distinct raw posts."""
    import transformers

    found = (text for batch in ctprep.read_posts(posts) for text in batch.texts)
    texts = list(dict.fromkeys(found))[:count]
    classifier = Classifier.load(model)
    ours = classifier.probabilities(texts)
    # Sorted by length, batches have little padding.
    order = np.argsort(list(map(len, classifier.encode(texts))))
    classify = transformers.pipeline("text-classification", model, batch_size=16, truncation=True)
    pairs = list(zip(classify([texts[n] for n in order]), ours[order], strict=True))
    same = sum(theirs["label"] == classifier.labels[own.argmax()] for theirs, own in pairs)
    gap = statistics.median(abs(theirs["score"] - own.max()) for theirs, own in pairs)
    click.echo(f"{same:,} of {len(texts):,} labels agree; the median gap in scores is {gap:.0e}")
    click.echo(f"The commonest label has {np.bincount(ours.argmax(axis=1)).max():,}")


if __name__ == "__main__":
    main()
