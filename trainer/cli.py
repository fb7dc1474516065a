"""The command-line options that the commands share."""

import dataclasses
import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click
from click.core import ParameterSource

from ctprep.command import Command
from ctprep.console import friendly_errors
from ctprep.running import LOG
from trainer.console import say
from trainer.options import Recipe, Tables

type Function = Callable[..., Any]
type Decorator = Callable[[Function], Function]

_SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100}
COUNT = click.IntRange(min=1)
SEED = click.IntRange(0, 2**31 - 1)


class _Rate(click.FloatRange):
    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        if not math.isfinite(rate := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number", param, ctx)
        return rate


RATE = _Rate(min=0, min_open=True)


command = click.command(cls=Command, context_settings=_SETTINGS)


class Duration(click.ParamType[float]):
    """Seconds, from a time such as `90s`, `30m`, `1.5h` or `1h30m`."""

    name = "time"

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        part, text = (
            r"(\d+(?:\.\d+)?) ?(s|m|h|d)(?:ec|in|ou?r|ay)?(?:ond|ute)?s? ?",
            str(value).lower(),
        )
        units = {"s": 1, "m": 60, "h": 3600, "d": 86400}
        seconds = sum(float(count) * units[unit] for count, unit in re.findall(part, text))
        if not (seconds and re.fullmatch(f"({part})+", text)) or "ms" in text:
            self.fail(f"{value!r} is no time with a unit, such as 90s, 30m or 1h30m", param, ctx)
        return seconds


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def working() -> Iterator[None]:
    """Around a command's work and its imports: show the core's notes, and a fault as a message."""
    LOG.addHandler(notes := _Notes())
    LOG.setLevel(logging.INFO)
    try:
        with friendly_errors():
            yield
    except ModuleNotFoundError as error:
        hint = 'the trainer needs the extra: pip install ".[train]"'
        raise click.ClickException(f"{error.name} is not installed; {hint}") from error
    finally:
        LOG.removeHandler(notes)


def tables(flag: str, text: str, *, required: bool = False) -> Decorator:
    return click.option(
        flag, multiple=True, required=required, metavar="FILE", help=f"{text} Repeatable."
    )


def option(owner: type, flag: str, kind: Any, text: str) -> Decorator:
    """An option whose default is the field of the same name in `owner`."""
    default = getattr(owner, flag.removeprefix("--").replace("-", "_"))
    return click.option(flag, type=kind, default=default, help=text)


def fields(owner: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's options that are fields of the dataclass `owner`."""
    names = {field.name for field in dataclasses.fields(owner)}
    return {name: value for name, value in given.items() if name in names}


def take[T](owner: type[T], given: Mapping[str, Any]) -> T:
    return owner(**fields(owner, given))


def typed(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the running command's options that do not have their default by omission."""
    source = click.get_current_context().get_parameter_source
    return {n: value for n, value in given.items() if source(n) is not ParameterSource.DEFAULT}


def group(*options: Decorator) -> Decorator:
    def decorate(command: Function) -> Function:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


def output(default: str, text: str = "Folder to write.") -> Decorator:
    return group(
        click.option("-o", "--output", default=default, help=text),
        click.option("--overwrite", is_flag=True, help="Replace earlier output of this command."),
    )


hardware = group(
    click.option(
        "--engine",
        type=click.Choice(["tensorflow", "jax"]),
        help="[default: JAX on a TPU or where it has a GPU, else what is installed]",
    ),
    click.option(
        "--tpu",
        metavar="local",
        help="Insist on this machine's TPU. Otherwise: a TPU, else GPUs, else the CPU.",
    ),
    click.option(
        "--precision",
        type=click.Choice(["float32", "bfloat16"]),
        help="Arithmetic; weights stay float32.  [default: bfloat16 where it is faster]",
    ),
    click.option(
        "--micro-batch-size",
        type=COUNT,
        help="Instances that one device holds at a time. Changes memory use, not results.",
    ),
)

columns = group(
    click.option("--text-column", help="Name or number (from 1) of the text column."),
    click.option("--encoding", help="Encoding of the input, if it is not UTF-8."),
)

labelled = group(
    columns,
    click.option("--label-column", help="Name or number (from 1) of the label column."),
    click.option(
        "--skip-bad-rows", is_flag=True, help="Name rows that cannot be used and go on without."
    ),
)

markers = option(Recipe, "--markers", COUNT, "How many words count as markers.")

recipe = group(
    option(
        Tables,
        "--dev-fraction",
        click.FloatRange(0, 1, min_open=True, max_open=True),
        "Share of each label to hold out when there is no dev file.",
    ),
    option(Recipe, "--learning-rate", RATE, "Peak rate.  [default: by the model's size]"),
    option(
        Recipe, "--epochs", COUNT, "Passes over the rows.  [default: by the model's size and rows]"
    ),
    option(Recipe, "--batch-size", COUNT, "Rows per step."),
    option(Recipe, "--max-seq-length", click.IntRange(min=3), "Tokens kept of each text."),
    option(Recipe, "--seed", SEED, "Seeds the split, the order, the head and dropout."),
    option(
        Recipe, "--keep", click.Choice(["best", "last"]), "Epoch to keep; best by dev macro F1."
    ),
    option(
        Recipe,
        "--augment",
        click.Choice(["none", "markers", "counter"]),
        "Against shortcuts: add rows with their markers replaced, or learn to ignore stray ones.",
    ),
    markers,
    click.option("--fill-model", help="The BERT that replaces markers.  [default: --model]"),
)
