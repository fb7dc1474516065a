"""Functions of texts. Each takes a list, a pyarrow array or a polars Series, and returns the same
kind. A null stays a null. They release the GIL, and use all cores unless `threads` says otherwise.
"""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal, Protocol, overload

from ctprep import _core
from ctprep.hub import vocabulary_file
from ctprep.options import DEFAULTS, StrPath, Style
from ctprep.running import local
from ctprep.tokenizer_files import TOKENIZER_FILES as TOKENIZER_FILES
from ctprep.tokenizer_files import tokenizer_files


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> Any: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type Arrow = ArrowArray | ArrowStream

_THRESHOLD: float = DEFAULTS["corpus"]["near_threshold"]
_STYLE: Style = DEFAULTS["corpus"]["style"]


def _library(texts: object) -> str:
    return type(texts).__module__.partition(".")[0]


def apply(function: Callable[..., Any], texts: Any, threads: int | None, *options: object) -> Any:
    """Call a function of the core on texts, and give its result as the same kind of column."""
    run = partial(local, threads)
    if isinstance(texts, str | bytes):
        raise TypeError("pass a list of texts, not one text")
    library = _library(texts)
    if library not in ("polars", "pyarrow"):
        return function(texts if isinstance(texts, list) else list(texts), *options, run)
    module = sys.modules[library]
    if library == "polars":
        # polars exports its Null type in a form that Arrow's own readers refuse.
        typed = texts.cast(module.String) if texts.dtype == module.Null else texts
        return module.Series(function(typed, *options, run)).alias(texts.name)
    chunked = module.chunked_array(function(texts, *options, run))
    if chunked.type == module.large_string() and texts.type == module.string():
        chunked = chunked.cast(texts.type)
    return chunked if isinstance(texts, module.ChunkedArray) else chunked.combine_chunks()


@overload
def normalize[Column: Arrow](
    texts: Column, *, cased: bool = ..., style: Style = ..., threads: int | None = ...
) -> Column: ...
@overload
def normalize[Text: (str, str | None)](
    texts: Sequence[Text], *, cased: bool = ..., style: Style = ..., threads: int | None = ...
) -> list[Text]: ...
def normalize(
    texts: Any, *, cased: bool = False, style: Style = _STYLE, threads: int | None = None
) -> Any:
    """Each text as a family of models saw its tweets. Only CT-BERT's style is ever lower case."""
    return apply(
        _core.normalize, texts, threads, json.dumps({"cased": bool(cased), "style": style})
    )


@overload
def split_sentences[Column: Arrow](texts: Column, *, threads: int | None = ...) -> Column: ...
@overload
def split_sentences(texts: Sequence[str], *, threads: int | None = ...) -> list[list[str]]: ...
@overload
def split_sentences(
    texts: Sequence[str | None], *, threads: int | None = ...
) -> Sequence[list[str] | None]: ...
def split_sentences(texts: Any, *, threads: int | None = None) -> Any:
    """The sentences of each normalised text."""
    return apply(_core.split_sentences, texts, threads)


@overload
def find_duplicates[Column: Arrow](
    texts: Column, *, near_threshold: float = ..., threads: int | None = ...
) -> Column: ...
@overload
def find_duplicates(
    texts: Sequence[str | None], *, near_threshold: float = ..., threads: int | None = ...
) -> list[int | None]: ...
def find_duplicates(
    texts: Any, *, near_threshold: float = _THRESHOLD, threads: int | None = None
) -> Any:
    """For each raw text, the index of the earlier, kept text that it repeats; otherwise null."""
    return apply(_core.find_duplicates, texts, threads, near_threshold)


@overload
def deduplicate[Column: Arrow](
    texts: Column, *, near_threshold: float = ..., threads: int | None = ...
) -> Column: ...
@overload
def deduplicate[Text: (str, str | None)](
    texts: Sequence[Text], *, near_threshold: float = ..., threads: int | None = ...
) -> list[Text]: ...
def deduplicate(
    texts: Any, *, near_threshold: float = _THRESHOLD, threads: int | None = None
) -> Any:
    """The raw texts that repeat no earlier, kept one, unchanged and in order."""
    texts = list(texts) if isinstance(texts, Iterator) else texts
    originals = find_duplicates(texts, near_threshold=near_threshold, threads=threads)
    if isinstance(originals, list):
        return [text for text, found in zip(texts, originals, strict=True) if found is None]
    return texts.filter(originals.is_null())


class Tokenizer:
    """The tokenizer of a hub name, a folder or a file; by default BERT's."""

    def __init__(self, vocab: StrPath | None = None) -> None:
        self._core = _core.Tokenizer(vocabulary_file(vocab))

    @cached_property
    def tokens(self) -> list[str]:
        """The tokens, in the order of their ids."""
        return self._core.tokens

    @property
    def kind(self) -> Literal["wordpiece", "bpe", "unigram", "bertweet"]:
        """How text is cut into tokens."""
        return self._described("kind")  # type: ignore[no-any-return]

    @cached_property
    def specials(self) -> dict[str, int]:
        """The ids of the tokens `cls`, `sep`, `pad` and `mask`."""
        return dict(self._described("specials"))

    @property
    def normalizer(self) -> dict[str, Any]:
        """The keywords of `normalize` that give text as the model was trained on it."""
        return dict(self._described("normalizer"))

    @cached_property
    def continues(self) -> list[bool]:
        """For each token, whether it cannot start a word."""
        return self._core.continues()

    @cached_property
    def words(self) -> list[str | None]:
        """For each token, the word that it spells by itself when it starts one, or None."""
        return self._core.words()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides the ids."""
        return self._core.fingerprint()

    def files(self, normalizer: Mapping[str, Any]) -> dict[str, str]:
        """Its files for a Hugging Face folder, whose model takes text with these keywords."""
        return tokenizer_files(self._core, normalizer)

    def _described(self, key: str) -> Any:
        return json.loads(self._core.describe())[key]

    @property
    def lower_case(self) -> bool:
        """Whether text is made lower case before it is looked up."""
        return self._core.lower_case

    @property
    def strip_accents(self) -> bool:
        """Whether accents are removed before text is looked up."""
        return self._core.strip_accents

    @overload
    def encode[Column: Arrow](self, texts: Column, *, threads: int | None = ...) -> Column: ...
    @overload
    def encode(self, texts: Sequence[str], *, threads: int | None = ...) -> list[list[int]]: ...
    @overload
    def encode(
        self, texts: Sequence[str | None], *, threads: int | None = ...
    ) -> Sequence[list[int] | None]: ...
    def encode(self, texts: Any, *, threads: int | None = None) -> Any:
        """The ids of each text. Nothing is added, and a literal `[MASK]` is plain text."""
        return apply(self._core.encode, texts, threads)
