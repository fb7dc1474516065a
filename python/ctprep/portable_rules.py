"""The normaliser as steps of a `tokenizer.json`, so that transformers can take raw posts.

That format can only replace what a pattern finds with a fixed text. What becomes of each character
and emoji is asked of the normaliser itself. Mentions and links are found by patterns, which know
the common forms. A *marker* is a control character that stands in the text between two steps.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from html import unescape
from itertools import groupby
from typing import Any

from ctprep import _core
from ctprep.running import local

type Step = dict[str, Any]

_USER, _LINK, _EDGE = "\x01", "\x02", "\x03"
_LONGEST_RUN = 50
_ENTITIES = "lt gt quot apos #39 #039 #x27 nbsp rsquo lsquo ldquo rdquo ndash mdash hellip"

# A letter or digit of a script that has spaces, unless a link starts there.
_NAME = (
    r"(?:(?!https?://|httpurl|pic\.twitter\.com/)"
    r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hebrew}\p{Devanagari}0-9_])"
)
_HOST = rf"{_NAME}+(?:[.-]{_NAME}+)*"
_IN_PATH = rf"(?:{_NAME}|[-/.~%?&=#+,;:!$'*@|\[\]]|\({_NAME}*\))"
_PATH = rf"(?::\d+)?(?:[/?#]{_IN_PATH}*(?<=[\w/=#+)-]))?"
_ENDING = r"\.(?:com|org|net|gov|edu|int|info|news|live|social|[a-z]{2})"
_LINKS = (
    # Scrapers join a link to the name before it, which then takes its first letters.
    rf"@{_NAME}++\K(?:://|\.(?!pic\.)(?={_HOST}{_ENDING}/)){_HOST}{_PATH}",
    r"(?:https?://t\.co|(?:https?://)?pic\.twitter\.com)/" rf"{_NAME}*(?:\?\w+={_IN_PATH}*)?",
    rf"(?:https?|ftp)://(?:(?: (?={_HOST}{_ENDING}))?{_HOST}{_PATH})?",
    rf"(?<!\w)www\.{_HOST}{_PATH}",
    rf"(?<!\w){_HOST}{_ENDING}(?=/){_PATH}",
    r"httpurl|<url>|\btwitterurl\b",
)
_USERS = (
    rf"(?<!\w){_NAME}+(?:[.+%-]{_NAME}+)*@{_HOST}{_ENDING}\b",
    r"@?<user>|\btwitteruser\b|@ [a-z0-9]+_\w+",
    # Neither `stay@home` nor `amig@s` is a mention, and a short word after a full stop is no name.
    r"(?:(?<!\w)|(?!@(?:home|work|\d+|\w)\b))@(?!_+\b)"
    rf"(?:{_NAME}+(?:[.-](?!\w{{1,3}}\b){_NAME}+)*|\w+)(?:@{_HOST}{_ENDING}\b)?",
    rf"(?<![\w/])(?:/?u|/user)/[a-z0-9_-]{{3,}}|(?<!\w){_HOST}\.bsky\.social",
)
_OPENING, _CLOSING = r"(\[\"'“‘.", r")\]\"'”’.,:;!?…"


def rules(normalizer: Mapping[str, Any]) -> Step | None:
    """The steps for these options of `normalize`; None for a style that they cannot say."""
    match normalizer.get("style", "ct-bert"):
        case "ct-bert":
            steps = _ct_bert(bool(normalizer.get("cased")))
        case "cardiff":
            steps = _cardiff()
        case _:
            return None
    # The core knows these steps by the first, and leaves them out when it loads the file.
    mark = _literal(_core.Tokenizer.RULES_MARK, _core.Tokenizer.RULES_MARK)
    return {"type": "Sequence", "normalizers": [mark, *_entities(), *steps]}


def _literal(text: str, content: str) -> Step:
    return {"type": "Replace", "pattern": {"String": text}, "content": content}


def _replace(pattern: str, content: str) -> Step:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _entities() -> Iterator[Step]:
    for name in _ENTITIES.split():
        yield _replace(f"&(?:amp;)*{name};", unescape(f"&{name};"))
    yield _replace("&(?:amp;)+", "&")


def _markers() -> Iterator[Step]:
    yield from (_replace(f"(?i){pattern}", _LINK) for pattern in _LINKS)
    yield from (_replace(f"(?i){pattern}", _USER) for pattern in _USERS)


def _single_spaces() -> Iterator[Step]:
    """A text of only spaces stays, because ModernBERT's tokens of spaces come through here too."""
    yield _replace(r"\A\s+(?=\S)|(?<=\S)\s+\z", "")
    yield _replace(r"(?<=\S)(?:\s{2,}|[^\S ])", " ")


def _cardiff() -> Iterator[Step]:
    yield _replace(f"[{_USER}{_LINK}]", " ")
    yield from _markers()
    yield _replace(rf"(?<=[{_USER}{_LINK}])[\p{{Cf}}\x{{80}}-\x{{9f}}]+", "")
    yield _replace(rf"(?![{_USER}{_LINK}])\p{{Cc}}", " ")
    for marker in (_USER, _LINK):
        yield _replace(rf"{marker}(?!(?:['’]s)?[{_CLOSING}]*(?:\s|\z))", f"{marker} ")
    for marker in (_USER, _LINK):
        after_word = "|".join(rf"(?<=[^\s{_OPENING}]{f'[{_OPENING}]' * n})" for n in range(5))
        yield _replace(f"(?:{after_word}){marker}", f" {marker}")
    yield from (_literal(_USER, "@user"), _literal(_LINK, "http"))
    yield from _single_spaces()


def _ct_bert(cased: bool) -> Iterator[Step]:
    yield _replace(f"[{_USER}{_LINK}{_EDGE}\ufe0f]", "")
    yield from _characters()
    if not cased:
        yield {"type": "Lowercase"}
    yield from _markers()
    for marker, word in ((_USER, "twitteruser"), (_LINK, "twitterurl")):
        for count in range(_LONGEST_RUN, 1, -1):
            yield _replace(f"{marker}(?: *{marker}){{{count - 1}}}", f" {count} {word} ")
        yield _literal(marker, f" {word} ")
    yield _literal(_EDGE, "")
    yield from _single_spaces()


@cache
def _characters() -> list[Step]:
    """Names for emoji, the longest first, and then the plain form of every other character."""
    emoji = sorted(_core.Tokenizer.emoji(), key=len, reverse=True)
    names = zip(emoji, _normalized(emoji), strict=True)
    steps = [_literal(spelling, _EDGE + name) for spelling, name in names]

    codes = [*range(4, 0x20), *range(0x7F, 0xD800), *range(0xE000, 0x20000)]
    codes = sorted({*codes, *range(0xE0000, 0xE0080)} - {ord(e) for e in emoji if len(e) == 1})
    in_word, in_number = (_normalized([f"{x}{code:c}{x}" for code in codes]) for x in "x1")
    changed, symbols = defaultdict(list), []
    for code, word, number in zip(codes, in_word, in_number, strict=True):
        if (plain := number[1:-1]) != chr(code):
            changed[plain].append(code)
        if word == "x x" and not plain:
            symbols.append(code)
    steps.append(_replace(rf"(?<=\p{{L}}){_any_of(symbols)}(?=\p{{L}})", " "))
    return steps + [_replace(_any_of(group), plain) for plain, group in changed.items()]


def _normalized(texts: list[str]) -> list[str]:
    return list(_core.normalize(texts, json.dumps({"cased": True}), local))


def _any_of(codes: list[int]) -> str:
    """A pattern for one of these characters, which are in order."""
    runs = (
        [code for _, code in run] for _, run in groupby(enumerate(codes), lambda p: p[1] - p[0])
    )
    return "[" + "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs) + "]"
