"""The CT-BERT paper's study at the size of a laptop: does more pretraining help fine-tuning?

    python -m benches.experiments.study POSTS... --labelled FOLDER --wnut FOLDER

It builds a corpus of POSTS without the texts of five labelled sets, pretrains BERT-Tiny on it, and
fine-tunes each kept model on each set. Run it again to resume.
"""

from pathlib import Path

import click

import ctprep
from benches.experiments.subsets import subsample
from ctprep.console import describe_corpus, friendly_errors
from trainer.options import Pretraining, Recipe, Tables, Task
from trainer.results import comparison
from trainer.training import study
from trainer.training.pretraining import pretrain

MODEL = "google/bert_uncased_L-2_H-128_A-2"
SST2_ROWS = 8000


@click.command(context_settings={"show_default": True})
@click.argument("posts", nargs=-1, required=True)
@click.option("--labelled", type=Path, required=True, help="Holds a folder for each other set.")
@click.option("--wnut", type=Path, required=True, help="Holds WNUT-2020's TSV files.")
@click.option("-o", "--output", type=Path, default="runs/study")
@click.option("--steps", default=5000, help="Pretraining steps of 32 instances.")
@click.option("--epochs", default=2)
@click.option("--repeats", default=3)
@friendly_errors()
def main(
    posts: tuple[str, ...],
    labelled: Path,
    wnut: Path,
    output: Path,
    steps: int,
    epochs: int,
    repeats: int,
) -> None:
    """Run the study on POSTS, which are all on topic and so need no keyword."""
    sets = {
        "SST-2": [labelled / "sst2/train.tsv", labelled / "sst2/dev.tsv"],
        "SemEval": [labelled / "semeval2016/train.tsv", labelled / "semeval2016/dev.tsv"],
        "Fake news": [labelled / f"covid-fake-news/{split}.csv" for split in ("train", "dev")],
        "Vaccine sentiment": [labelled / "vaccine-sentiment/all.csv"],
        "WNUT": [wnut / "train.tsv", wnut / "valid.tsv"],
    }
    exclude = [path for paths in sets.values() for path in paths] + [wnut / "test.tsv"]
    corpus = ctprep.build_corpus(posts, output / "corpus", no_keywords=True, exclude=exclude)
    click.echo("\n".join(describe_corpus(corpus)))
    ctprep.make_instances(output / "corpus", output / "instances", dupe_factor=2)

    run = str(output / "pretrain")
    pretrain(
        Pretraining(
            str(output / "instances"),
            MODEL,
            run,
            steps=steps,
            batch_size=32,
            learning_rate=2e-4,
            eval_every=steps // 10,
            eval_batches=30,
            keep_every=steps // 2,
        )
    )

    sets["SST-2"][0] = subsample(sets["SST-2"][0], SST2_ROWS, output / "sst2.csv")
    tasks = [
        Task(name, Tables(*map(str, paths), skip_bad_rows=True), epochs)
        for name, paths in sets.items()
    ]
    results = study.evaluate(
        study.kept_models(run), tasks, str(output / "evaluate"), repeats, Recipe(learning_rate=2e-4)
    )
    click.echo(comparison.markdown(results))


if __name__ == "__main__":
    main()
