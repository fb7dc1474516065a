"""What the reader took each kind of file to be, in words."""

from typing import Any

Understood = dict[str, Any]

FIELDS = ("text", "id", "time", "language", "retweet", "label")


def files(kind: Understood) -> str:
    """The first file of a kind, and how many more there are."""
    return f"{kind['file']} and {kind['files'] - 1:,} more" if kind["files"] > 1 else kind["file"]


def reading(kind: Understood, expected: tuple[str, ...] = ()) -> str:
    """The shape and where its fields were. Those of `expected` that it lacks are named too."""
    if not kind["text"]:
        return f"{kind['shape']}; no posts"
    found = [f"{name} from {' or '.join(kind[name])}" for name in FIELDS if kind[name]]
    found += [f"no {name}" for name in expected if not kind[name]]
    return "; ".join([kind["shape"], ", ".join(found), *kind["notes"]])


def line(kind: Understood, expected: tuple[str, ...] = ()) -> str:
    """One kind of file, for a terminal."""
    return f"{files(kind)}: {reading(kind, expected)}"


def of_corpus(manifest: dict[str, Any]) -> list[tuple[str, str]]:
    """The files of each kind that went into a corpus, and how they were read."""
    inputs, excluded = manifest.get("understood", []), manifest.get("excluded_understood", [])
    return [
        *((files(kind), reading(kind, ("id", "time", "language"))) for kind in inputs),
        *((f"--exclude {files(kind)}", reading(kind)) for kind in excluded),
    ]
