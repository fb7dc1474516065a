"""The same work as ctprep's, put together from the usual tools."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import datasketch
import duckdb
import emoji
import polars as pl
import rensa

THRESHOLD, HASHES, BANDS = 0.7, 120, 24
KEYWORD = r"(^|[^a-z]|#\w*)(wuhan|ncov|coronavirus|covid|sars-cov-2)"
LINK = r"https?://[\w./?=&%#~+-]*[\w/]|\bwww\.[\w./?=&%#-]*[\w/]|pic\.twitter\.com/\w+"
MENTION = r"\B@\w+"

_PUNCTUATION = str.maketrans(
    dict(zip("‘’´“”–•", "'''\"\"-*", strict=True)) | {"—": "--", "…": "..."}
)
_RUNS = [
    (re.compile(rf"(?:(?:{p})\s*)+", re.I), re.compile(p, re.I), w)
    for p, w in ((LINK, "twitterurl"), (MENTION, "twitteruser"))
]
_DROPPED = {"So", "Cf", "Cn", "Co"}


def normalize(text: str) -> str:
    """The common cases of ctprep's rules. A step is skipped where it cannot apply."""
    text = html.unescape(text)
    if not text.isascii():
        text = emoji.demojize(text).translate(_PUNCTUATION)
        text = "".join(c for c in text if c.isascii() or unicodedata.category(c) not in _DROPPED)
    for run, one, word in _RUNS:
        text = run.sub(lambda m, one=one, word=word: _counted(len(one.findall(m[0])), word), text)
    return " ".join(text.lower().split())


def _counted(count: int, word: str) -> str:
    return f" {count} {word} " if count > 1 else f" {word} "


_UNSAID, _WORD = (
    re.compile(f"{LINK}|{MENTION}|&\\w+;"),
    re.compile(r"[^\W_]+|[\U0001f300-\U0001faff]"),
)


def words(text: str) -> list[str]:
    return _WORD.findall(_UNSAID.sub(" ", text.lower()))


def shingles(text: str) -> set[str]:
    own = words(text)
    return set(map(" ".join, pairwise(own))) or set(own) or {""}


def _survivors(sets: list[set[str]], hashes: Iterable[Any], index: Any) -> list[int]:
    """MinHash proposes and the exact similarity decides, as in ctprep."""
    kept = []
    for number, (own, signature) in enumerate(zip(sets, hashes, strict=True)):
        others = (sets[other] for other in index.query(signature))
        if not any(len(own & other) >= THRESHOLD * len(own | other) for other in others):
            index.insert(number, signature)
            kept.append(number)
    return kept


class _EveryCandidate:
    """An index that misses nothing: similar sets share one of their rarest members."""

    def __init__(self) -> None:
        self._holders = defaultdict(list)

    def query(self, rarest: list[str]) -> set[int]:
        return {number for shingle in rarest for number in self._holders[shingle]}

    def insert(self, number: int, rarest: list[str]) -> None:
        for shingle in rarest:
            self._holders[shingle].append(number)


def exhaustively(texts: Iterable[str]) -> list[int]:
    sets = list(map(shingles, texts))
    counts = Counter(shingle for own in sets for shingle in own)
    ranked = (sorted(own, key=lambda shingle: (counts[shingle], shingle)) for own in sets)
    rarest = (own[: len(own) - int(THRESHOLD * len(own)) + 1] for own in ranked)
    return _survivors(sets, rarest, _EveryCandidate())


def with_rensa(texts: Iterable[str]) -> list[int]:
    sets = list(map(shingles, texts))
    hashes = rensa.RMinHash.from_token_sets(sets, HASHES, 1)
    return _survivors(sets, hashes, rensa.RMinHashLSH(THRESHOLD, HASHES, BANDS))


def with_datasketch(texts: Iterable[str]) -> list[int]:
    sets = list(map(shingles, texts))
    hashes = datasketch.MinHash.generator(
        ([s.encode() for s in own] for own in sets), num_perm=HASHES
    )
    return _survivors(
        sets, hashes, datasketch.MinHashLSH(num_perm=HASHES, params=(BANDS, HASHES // BANDS))
    )


_FLAT = "select id::varchar as id, text, lang from {}(?)"
_SOURCES = {
    "v1.1": """select id_str as id, coalesce(extended_tweet.full_text, text) as text, lang
        from read_ndjson(?, columns = {id_str: 'varchar', text: 'varchar', lang: 'varchar',
        extended_tweet: 'struct(full_text varchar)'})""",
    "v2": """select unnest(data, recursive := true) from read_ndjson(?,
        columns = {data: 'struct(id varchar, text varchar, lang varchar)[]'})""",
    "csv": _FLAT.format("read_csv"),
    "parquet": _FLAT.format("read_parquet"),
}


def read_and_filter(shape: str, files: list[str]) -> pl.DataFrame:
    query = f"""select id, text from ({_SOURCES[shape]})
        where lang = 'en' and not starts_with(text, 'RT @') and regexp_matches(lower(text), ?)"""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    return pl.DataFrame(database.sql(query, params=[files, KEYWORD]).to_arrow_table())


def pipeline(shape: str, files: list[str], output: str) -> int:
    """DuckDB, rensa and polars. It does less than ctprep: no emoji names, and crude sentences."""
    posts = read_and_filter(shape, files)
    text = pl.col("text").str.to_lowercase().str.replace_all(LINK, " twitterurl ")
    text = text.str.replace_all(MENTION, " twitteruser ").str.replace_all(r"\s+", " ")
    kept = posts[with_rensa(posts["text"])].with_columns(text)
    sentences = pl.col("text").str.extract_all(r"[^.!?]+[.!?]*")
    kept.with_columns(sentences=sentences).write_parquet(output)
    return len(kept)


def sentencizer() -> Callable[[list[str]], list[list[str]]]:
    from spacy.lang.en import English

    nlp = English()
    nlp.add_pipe("sentencizer")
    return lambda texts: [[s.text for s in doc.sents] for doc in nlp.pipe(texts, batch_size=1000)]
