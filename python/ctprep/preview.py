"""How the start of a file of posts is read."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from ctprep import _core, understood
from ctprep.errors import InputError
from ctprep.options import Column, StrPath, encode
from ctprep.text import normalize

_MALFORMED_SHOWN = 3
_LONGEST_SHOWN = 1000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def describe(path: StrPath, samples: int, label_column: Column = None, **options: Any) -> list[str]:
    """The lines of `ctprep inspect FILE`."""
    label = None if label_column is None else str(label_column)
    found = json.loads(_core.preview(path, encode("corpus", options), label, samples))
    damage = ["{file}, line {line}: {cause}".format(**m) for m in found["malformed"]]
    if not found["understood"]:
        raise InputError(damage[0] if damage else f"{path}: there is no post near its start")
    lines = [understood.line(kind, ("id", "time", "language")) for kind in found["understood"]]
    lines += [f"malformed: {cause}" for cause in damage[:_MALFORMED_SHOWN]]
    lines += [f"as a labelled set: {found['label_doubt']}"] if found["label_doubt"] else []
    posts = found["posts"]
    for post, clean in zip(posts, normalize([post["text"] for post in posts]), strict=True):
        lines += ["", _heading(post), f"  raw         {_shown(_masked(post['text']))}"]
        lines.append(f"  normalised  {_shown(clean)}")
    return lines


def _heading(post: dict[str, Any]) -> str:
    parts = [post["id"], _time(post["time"]), post["language"], post["is_retweet"] and "retweet"]
    if post["label"]:
        parts.append(f"label {post['label'].replace(_core.LABEL_SEPARATOR, ', ')}")
    return "  ".join(_shown(part) for part in [*parts, post["answer"]] if part)


def _time(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    try:
        return f"{_EPOCH + timedelta(milliseconds=milliseconds):%Y-%m-%d %H:%M:%S} UTC"
    except OverflowError:
        return "a time outside the calendar"


def _masked(text: str) -> str:
    """The text with each word that holds a handle or a link as the normaliser writes it."""
    words = re.split(r"(\s+)", text)
    cleaned = zip(words, normalize(words, cased=True), strict=True)
    return "".join(new if re.search("twitter(user|url)", new) else old for old, new in cleaned)


def _shown(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    start = text[:_LONGEST_SHOWN].replace("\n", "⏎")
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in start)
    return shown + "…" * (len(text) > _LONGEST_SHOWN)
