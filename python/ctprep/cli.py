"""The `ctprep` command."""

import json
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

import ctprep
from ctprep import _core, console, folders, preview
from ctprep.command import Command
from ctprep.labelling import STUDENT
from ctprep.options import DEFAULTS, Style
from ctprep.pipeline import CORPUS, INSTANCES, LABELS, SELECTED
from ctprep.shares import wording
from ctprep.shares.results import By

F = TypeVar("F", bound=Callable[..., Any])


def _option(command: str, flag: str, help: str, **settings: Any) -> Callable[[F], F]:
    """An option whose default, and so its type, comes from the core."""
    default = DEFAULTS[command][flag.removeprefix("--").replace("-", "_")]
    if isinstance(default, bool):
        return click.option(flag, is_flag=True, help=help)
    if isinstance(default, list):
        settings["multiple"] = True
    return click.option(flag, default=default, show_default=True, help=help, **settings)


_threads = click.option("--threads", type=int, help="Threads to use.  [default: every core]")
_memory = _option("resources", "--memory", "The most memory to use.", metavar="SIZE")


def _run_options(output: str) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in (
            click.option("--overwrite", is_flag=True, help="Replace output made in another way."),
            click.option("--ray-address", metavar="ADDRESS", help="A running Ray cluster to use."),
            click.option(
                "--executor", type=click.Choice(["local", "ray"]), default="local",
                show_default=True, help="Run the tasks in this process, or on Ray.",
            ),
            _option(
                "resources", "--temp-dir", "Where intermediate files go.  [default: in the output]",
                metavar="FOLDER",
            ),
            _memory,
            _threads,
            click.option(
                "-o", "--output", default=output, show_default=True, metavar="FOLDER",
                help="Where to write.",
            ),
        ):  # fmt: skip
            command = option(command)
        return command

    return decorate


_corpus = partial(_option, "corpus")
_column = partial(_corpus, metavar="COLUMN")
_labels = partial(_option, "labels")
_select = partial(_option, "select")
_instances = partial(_option, "instances")
_text_column = _column(
    "--text-column", "Where the text is: a name, a number from 1, or a dotted path."
)
_id_column = _column("--id-column", "Where the id is, or `none`.")
_time_column = _column("--time-column", "Where the time is, or `none`.")
_encoding = _corpus("--encoding", "The encoding of inputs that are not UTF-8.", metavar="NAME")
_date_order = _corpus("--date-order", "How to read 01/02/2020.", type=click.Choice(["dmy", "mdy"]))
_style = _corpus(
    "--style", "Write posts as this family of models saw them.", type=click.Choice(get_args(Style))
)


def _reading_options(command: Callable[..., Any]) -> Any:
    options: list[Callable[[Any], Any]] = [
        _text_column,
        _id_column,
        _time_column,
        _column("--lang-column", "Where the language is, or `none`."),
        _column("--retweet-column", "What is true for a retweet, or `none`."),
        _encoding,
        _date_order,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(ctprep.__version__, prog_name="ctprep")
def main() -> None:
    """Turn an archive of social-media posts into BERT pretraining shards."""


main.command_class = Command


@main.command()
@click.argument("inputs", nargs=-1, required=True)
@_run_options(CORPUS)
@_corpus("--keywords", "Keep posts with one of these, separated by commas.", metavar="WORDS")
@_corpus("--no-keywords", "Keep posts whatever their words.")
@_corpus("--lang", "Keep these languages, separated by commas, or `any`.", metavar="CODES")
@_corpus("--since", "Keep posts from this date or time on, in UTC.", metavar="DATE")
@_corpus("--until", "Keep posts before this date or time, in UTC.", metavar="DATE")
@_corpus("--keep-retweets", "Keep retweets, with the original's full text.")
@_corpus("--exclude", "Drop posts that resemble a text in this file. Repeatable.", metavar="FILE")
@_corpus("--near-threshold", "The least similarity of a near-duplicate.")
@_style
@_corpus("--cased", "Keep upper case. Styles other than ct-bert always do.")
@_corpus("--dev-fraction", "The share of posts for dev/.")
@_corpus("--strict", "Stop at the first malformed record.")
@_corpus("--skip-bad-files", "Leave out files that are corrupt or of no known shape.")
@_reading_options
@_column("--exclude-text-column", "Where the text is in the files to exclude.")
@_corpus("--exclude-encoding", "The encoding of the files to exclude.", metavar="NAME")
@console.friendly_errors()
def build_corpus(inputs: tuple[str, ...], output: str, **options: Any) -> None:
    """Filter, deduplicate and normalise posts.

    INPUTS are files, folders, or - for standard input. The same command again resumes a run,
    and a longer list of inputs extends the corpus.
    """
    with console.progress_bar() as progress:
        manifest = ctprep.build_corpus(inputs, output, progress=progress, **options)
    for line in console.describe_damage(manifest):
        click.echo(line, err=True)
    click.echo("\n".join(console.describe_corpus(manifest) + console.describe_inputs(manifest)))
    click.echo(f"The corpus is in {output}; report.html there describes it")


@main.command()
@click.argument("corpus", default=CORPUS)
@click.option(
    "--like", multiple=True, required=True, metavar="TABLE",
    help="Posts that show what is wanted, such as a training set. Repeatable.",
)  # fmt: skip
@click.option("-n", type=click.IntRange(1), required=True, help="How many posts to take.")
@_run_options(SELECTED)
@_select("--exclude", "Leave out what resembles a text in this file. Repeatable.", metavar="FILE")
@_select("--without-table", "Leave the table's own texts out.")
@_column("--text-column", "Where the text is in the table.")
@_corpus("--encoding", "The encoding of a table that is not UTF-8.", metavar="NAME")
@_column("--exclude-text-column", "Where the text is in the files to exclude.")
@_corpus("--exclude-encoding", "The encoding of the files to exclude.", metavar="NAME")
@console.friendly_errors()
def select(corpus: str, output: str, **options: Any) -> None:
    """Pick the posts of a corpus that are most like a table's.

    CORPUS is the output of build-corpus; `corpus` by default. The result is a corpus too, and
    holds the table's own texts as well.
    """
    with console.progress_bar() as progress:
        manifest = ctprep.select(corpus, output, progress=progress, **options)
    for line in console.describe_damage(manifest):
        click.echo(line, err=True)
    click.echo("\n".join(console.describe_corpus(manifest) + console.describe_inputs(manifest)))
    click.echo(f"The selected corpus is in {output}")


@main.command()
@click.argument("corpus", default=CORPUS)
@_run_options(INSTANCES)
@_instances("--vocab", "A hub name, folder or file with a vocabulary.", metavar="MODEL")
@_instances("--max-seq-length", "Tokens in a row, padding included.")
@_instances("--dupe-factor", "Passes over the corpus, each with new pairs and masks.")
@_instances("--masked-lm-prob", "The share of tokens to mask.")
@_instances("--max-predictions", "The most masks in an instance.")
@_instances("--short-seq-prob", "How often an instance aims for a shorter length.")
@click.option(
    "--nsp",
    help="Pair sentences as BERT does, with half of the partners true, or not at all.  "
    f"[default: {DEFAULTS['instances']['nsp']} for WordPiece, else off]",
    type=click.Choice(["paper", "balanced", "off"]),
)
@_instances("--format", "The encoding of shards.", type=click.Choice(["tfrecord", "arrow"]))
@_instances("--seed", "The source of all randomness.")
@console.friendly_errors()
def make_instances(corpus: str, output: str, **options: Any) -> None:
    """Write a corpus as shards of masked sentence pairs.

    CORPUS is the output of build-corpus; `corpus` by default.
    """
    with console.progress_bar() as progress:
        manifest = ctprep.make_instances(corpus, output, progress=progress, **options)
    click.echo("\n".join([*console.describe_instances(manifest), f"The shards are in {output}"]))


@main.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option("--model", default=STUDENT, show_default=True, metavar="FOLDER", help="The student.")
@_run_options(LABELS)
@_labels("--keep-column", "Copy this column of the input too. Repeatable.", metavar="COLUMN")
@_labels("--keywords", "Keep only posts with one of these, separated by commas.", metavar="WORDS")
@_labels("--lang", "Keep only these languages, separated by commas.", metavar="CODES")
@_labels("--since", "Keep only posts from this date or time on, in UTC.", metavar="DATE")
@_labels("--until", "Keep only posts before this date or time, in UTC.", metavar="DATE")
@_labels("--no-retweets", "Drop retweets.")
@_labels("--strict", "Stop at the first malformed record.")
@_labels("--skip-bad-files", "Leave out files that are corrupt or of no known shape.")
@_reading_options
@console.friendly_errors()
def label(inputs: tuple[str, ...], output: str, **options: Any) -> None:
    """Label every post of an archive with a student from trainer.distil.

    INPUTS are files, folders, a corpus, or - for standard input. The same command again resumes a
    run, and a longer list of inputs extends the labels.
    """
    with console.progress_bar() as progress:
        manifest = ctprep.label(inputs, output, progress=progress, **options)
    for line in console.describe_damage(manifest):
        click.echo(line, err=True)
    click.echo("\n".join([*console.describe_inputs(manifest), f"The labels are in {output}"]))
    click.echo("\n".join(console.describe_labels(manifest)))


_by = click.option(
    "--by", type=click.Choice(get_args(By)), default="week", show_default=True,
    help="The length of a period.",
)  # fmt: skip
_prediction_column = click.option(
    "--prediction-column", metavar="COLUMN", help="Where the predictions have their label."
)


@main.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option("-n", type=click.IntRange(1), required=True, help="How many posts to draw.")
@_by
@click.option("--predictions", metavar="TABLE", help="Draw more of the rarely predicted labels.")
@click.option(
    "-o", "--output", default="sample.csv", show_default=True, metavar="FILE",
    help="Where to write. A sample that is there is enlarged.",
)  # fmt: skip
@click.option("--seed", default=0, show_default=True, help="The source of all randomness.")
@click.option("--overwrite", is_flag=True, help="Replace a sample that has no labels yet.")
@_prediction_column
@_text_column
@_id_column
@_time_column
@_encoding
@_date_order
@_threads
@_memory
@_option("resources", "--temp-dir", "Where intermediate files go.", metavar="FOLDER")
@console.friendly_errors()
def sample(inputs: tuple[str, ...], n: int, output: str, **options: Any) -> None:
    """Draw posts at random, for you to label.

    INPUTS are files, folders, or - for standard input. Each period gives equally many posts. The
    same command with a larger -n adds rows, and keeps your labels.
    """
    with console.progress_bar() as progress:
        ctprep.sample(inputs, n, output, progress=progress, **options)
    click.echo(f"The sample is in {output}. Fill in its column `label`, from the top")


@main.command()
@click.argument("predictions", default=LABELS)
@click.option("--gold", metavar="FILE", help="A sample that you have labelled.")
@_by
@click.option("--group", metavar="COLUMN", help="Give shares for each value of this column.")
@click.option(
    "--compare", nargs=2, multiple=True, metavar="FIRST SECOND",
    help="Give the difference between two dates, ranges (DATE..DATE) or groups. Repeatable.",
)  # fmt: skip
@click.option(
    "-o", "--output", default="trends", show_default=True, metavar="FOLDER", help="Where to write."
)
@click.option("--overwrite", is_flag=True, help="Replace output made in another way.")
@click.option("--assume-random", is_flag=True, help="Use gold rows that do not look random.")
@click.option(
    "--label-column", default="label", show_default=True, metavar="COLUMN",
    help="Where the sample has your label.",
)  # fmt: skip
@_prediction_column
@_id_column
@_time_column
@_encoding
@_date_order
@_threads
@_memory
@console.friendly_errors()
def trends(predictions: str, gold: str | None, output: str, **options: Any) -> None:
    """Estimate each label's share over time, with 95% intervals.

    PREDICTIONS is the output of `ctprep label`, or any table with id, prediction and created_at;
    `labels` by default. Without --gold, the counts are not corrected for the classifier's errors.
    """
    with console.progress_bar() as progress:
        found = ctprep.trends(predictions, gold, output, progress=progress, **options)
    click.echo("\n".join(wording.summary(found)))
    click.echo(f"The shares are in {output}; report.html there shows them")


@main.command()
@click.argument("path")
@click.option(
    "--samples",
    type=click.IntRange(0, 1000),
    default=3,
    show_default=True,
    help="Posts or instances to show.",
)
@_reading_options
@click.option("--label-column", metavar="COLUMN", help="Where the label is.")
@console.friendly_errors()
def inspect(path: str, samples: int, **options: Any) -> None:
    """Show how a file of posts is read, or what an output folder holds, with samples.

    In an instance, ⟨shown → original⟩ is a position that the model must predict.
    """
    if Path(path).is_dir():
        click.echo("\n".join(folders.describe(path, samples)))
    else:
        click.echo("\n".join(preview.describe(path, samples, **options)))


@main.command()
@click.argument("folder")
@_threads
@console.friendly_errors()
def verify(folder: str, threads: int | None) -> None:
    """Check a folder's checksums, and every instance in it."""
    with console.progress_bar() as progress:
        files, instances, faults = ctprep.verify(folder, threads=threads, progress=progress)
    if faults:
        raise click.ClickException("\n  ".join([f"{folder} is damaged:", *faults]))
    also = f", and {instances:,} instances are well formed" if instances else ""
    click.echo(f"{folder}: {files:,} files match their checksums{also}")


@main.command()
@_style
@_corpus("--cased", "Keep upper case. Styles other than ct-bert always do.")
@console.friendly_errors()
def normalize(**options: Any) -> None:
    """Normalise standard input to standard output, one post a line."""
    # End as other filters do, at once and quietly, at Ctrl-C or when the reader has gone.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    _core.normalize_lines(json.dumps(options))
