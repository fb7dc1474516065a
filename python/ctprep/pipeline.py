"""The commands that turn files and folders into a folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from ctprep import _core, report, running
from ctprep.errors import OptionError
from ctprep.labelling import STUDENT, Student
from ctprep.manifest import Manifest
from ctprep.options import (
    CorpusOptions,
    InstanceOptions,
    LabelOptions,
    SelectOptions,
    StrPath,
    encode,
    listed,
)
from ctprep.running import Run, RunOptions
from ctprep.text import Tokenizer

CORPUS = "corpus"
INSTANCES = "instances"
LABELS = "labels"
SELECTED = "selected"


class CorpusKeywords(CorpusOptions, RunOptions):
    """The options of `ctprep build-corpus`, with `_` for `-`."""


class SelectKeywords(SelectOptions, RunOptions):
    """The options of `ctprep select`, with `_` for `-`."""


class LabelKeywords(LabelOptions, RunOptions):
    """The options of `ctprep label`, with `_` for `-`."""


class InstanceKeywords(InstanceOptions, RunOptions):
    """The options of `ctprep make-instances`, with `_` for `-`."""


def build_corpus(
    inputs: StrPath | Sequence[StrPath],
    output: StrPath = CORPUS,
    *,
    overwrite: bool = False,
    **keywords: Unpack[CorpusKeywords],
) -> Manifest:
    """Filter, deduplicate and normalise files or folders of posts; return the manifest."""
    options, how = _divide(dict(keywords))
    encoded = encode("corpus", options)
    with _run(**how) as run:
        text = _core.build_corpus(listed(inputs), output, encoded, overwrite, report.html, run)
    return dict(json.loads(text))


def select(
    corpus: StrPath = CORPUS,
    output: StrPath = SELECTED,
    *,
    n: int,
    like_texts: Sequence[str] = (),
    exclude_texts: Sequence[str] = (),
    overwrite: bool = False,
    **keywords: Unpack[SelectKeywords],
) -> Manifest:
    """Write a corpus of the `n` posts that are most like a table's; return the manifest.

    `like_texts` and `exclude_texts` are raw texts that count as if they were in the files of `like`
    and `exclude`.
    """
    if isinstance(like_texts, str) or isinstance(exclude_texts, str):
        raise TypeError("pass a list of texts, not one text")
    options, how = _divide(dict(keywords))
    encoded, given = encode("select", options | {"n": n}), (list(like_texts), list(exclude_texts))
    with _run(**how) as run:
        text = _core.select_posts(corpus, output, encoded, given, overwrite, run)
    return dict(json.loads(text))


def label(
    inputs: StrPath | Sequence[StrPath],
    output: StrPath = LABELS,
    *,
    model: StrPath | Student = STUDENT,
    overwrite: bool = False,
    **keywords: Unpack[LabelKeywords],
) -> Manifest:
    """Write a student's answer for every post of files or folders; return the manifest."""
    options, how = _divide(dict(keywords))
    encoded = encode("labels", options)
    student = model if isinstance(model, Student) else Student(model)
    with _run(**how) as run:
        text = student._core.label(listed(inputs), output, encoded, overwrite, run)
    return dict(json.loads(text))


def make_instances(
    corpus: StrPath = CORPUS,
    output: StrPath = INSTANCES,
    *,
    overwrite: bool = False,
    **keywords: Unpack[InstanceKeywords],
) -> Manifest:
    """Write a corpus as shards of masked sentence pairs; return the manifest."""
    options, how = _divide(dict(keywords))
    tokenizer, encoded = instance_arguments(options)
    with _run(**how) as run:
        text = _core.make_instances(tokenizer, corpus, output, encoded, overwrite, run)
    return dict(json.loads(text))


def instance_arguments(options: Mapping[str, Any]) -> tuple[_core.Tokenizer, str]:
    """The tokenizer that the options name, and the options as the core takes them."""
    tokenizer = Tokenizer(options.get("vocab"))
    if tokenizer.kind != "wordpiece" and options.get("nsp") is None:
        options = {**options, "nsp": "off"}
    return tokenizer._core, encode("instances", options)


def _divide(keywords: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that decide the result, and those that say how to run."""
    how = {name: keywords.pop(name) for name in RunOptions.__annotations__ if name in keywords}
    return keywords, how


@contextmanager
def _run(executor: str = "local", ray_address: str | None = None, **given: Any) -> Iterator[Run]:
    run = running.local(**given)
    if executor == "ray":
        from ctprep.cluster import ray_executor

        with ray_executor(ray_address, given.get("threads")) as execute:
            yield run._replace(execute=execute)
    elif executor != "local" or ray_address:
        raise OptionError("--executor must be local or ray, and ray if there is a --ray-address")
    else:
        yield run
