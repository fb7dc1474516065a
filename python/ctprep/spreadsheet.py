"""Tables that are safe to open in a spreadsheet, and that ctprep reads back unchanged."""

import csv
import io
from collections.abc import Iterable, Sequence

from ctprep import _core


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can act as a formula. A number such as the label `-1` is unchanged."""
    table = list(rows)
    texts = [cell for row in table for cell in row if isinstance(cell, str)]
    guards = iter(_core.need_guards(texts))
    out = io.StringIO()
    csv.writer(out).writerows(
        [f"'{cell}" if isinstance(cell, str) and next(guards) else cell for cell in row]
        for row in table
    )
    return out.getvalue()
