"""Regenerate the normaliser's emoji names from the pinned `emoji` package.

Names drift between releases of that package, and a model must see the names it was trained
on. So the table is committed, and a test checks it against the pin.
"""

from collections import defaultdict
from pathlib import Path

import emoji

TABLE = Path(__file__).parents[1] / "crates/ctprep-core/src/text/normalize/emoji.tsv"


def table() -> str:
    """One line per name: the name, then each spelling without variation selectors."""
    spellings: dict[str, set[str]] = defaultdict(set)
    for sequence, data in emoji.EMOJI_DATA.items():
        spellings[data["en"].strip(":")].add(sequence.replace("\ufe0f", ""))
    lines = ["\t".join([name, *sorted(found)]) for name, found in sorted(spellings.items())]
    credit = f"# Generated from the Python package emoji {emoji.__version__} (BSD-3-Clause)."
    return "\n".join([credit, *lines, ""])


if __name__ == "__main__":
    TABLE.write_text(table(), encoding="utf-8")
