"""The keywords of the commands. Their defaults and checks are in the core."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

from ctprep import _core
from ctprep.errors import OptionError

StrPath = str | os.PathLike[str]
Column = str | int | None
Style = Literal["ct-bert", "cardiff", "bertweet"]

DEFAULTS: Mapping[str, Mapping[str, Any]] = json.loads(_core.defaults())


class _ScanOptions(TypedDict, total=False):
    lang: str | Sequence[str]
    since: str | date | None
    until: str | date | None
    keywords: str | Sequence[str]
    strict: bool
    skip_bad_files: bool
    text_column: Column
    id_column: Column
    time_column: Column
    lang_column: Column
    retweet_column: Column
    encoding: str | None
    date_order: Literal["dmy", "mdy"] | None


class CorpusOptions(_ScanOptions, total=False):
    """The options of `ctprep build-corpus`."""

    no_keywords: bool
    keep_retweets: bool
    exclude: StrPath | Sequence[StrPath]
    exclude_text_column: Column
    exclude_encoding: str | None
    near_threshold: float
    style: Style
    cased: bool
    dev_fraction: float


class LabelOptions(_ScanOptions, total=False):
    """The options of `ctprep label`."""

    keep_column: str | int | Sequence[str | int]
    no_retweets: bool


class SelectOptions(TypedDict, total=False):
    """The options of `ctprep select`."""

    like: StrPath | Sequence[StrPath]
    without_table: bool
    text_column: Column
    encoding: str | None
    exclude: StrPath | Sequence[StrPath]
    exclude_text_column: Column
    exclude_encoding: str | None


class InstanceOptions(TypedDict, total=False):
    """The options of `ctprep make-instances`."""

    vocab: StrPath
    max_seq_length: int
    dupe_factor: int
    masked_lm_prob: float
    max_predictions: int
    short_seq_prob: float
    nsp: Literal["paper", "balanced", "off"]
    format: Literal["tfrecord", "arrow"]
    seed: int


def listed(paths: StrPath | Sequence[StrPath]) -> list[StrPath]:
    """One path or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def encode(command: str, options: Mapping[str, Any]) -> str:
    """The options as the core takes them. One that is None has its default."""
    if unknown := options.keys() - DEFAULTS[command].keys():
        known = ", ".join(DEFAULTS[command])
        raise OptionError(f"unknown option {min(unknown)}; the options are {known}")
    given = {name: _plain(name, value) for name, value in options.items() if value is not None}
    # NumPy's numbers have `item`; paths and dates print as the core reads them.
    return json.dumps(given, default=lambda v: v.item() if hasattr(v, "item") else str(v))


def flags(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The options of a manifest that are set, as a command line spells them."""

    def spell(value: Any) -> str:
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    return [
        (f"--{name.replace('_', '-')}", "" if value is True else spell(value))
        for name, value in options.items()
        if value is not None and value is not False and value != []
    ]


def _plain(name: str, value: Any) -> Any:
    if name in ("lang", "keywords"):
        words = (word.strip() for text in listed(value) for word in str(text).split(","))
        return [word for word in words if word]
    if name == "keep_column":
        return [str(value)] if isinstance(value, str | int) else list(map(str, value))
    if name in ("exclude", "like"):
        return listed(value)
    return str(value) if name.endswith("_column") else value
