"""The tables that go in: files or data frames, and a sample as a spreadsheet saved it."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ctprep import _core, understood
from ctprep.errors import CtprepError, InputError
from ctprep.options import StrPath
from ctprep.running import LOG

SHIELD = "ID:"
"""Before an id, this keeps a spreadsheet from taking it for a number or a date."""

_MOST_NAMED = 10
_SHIELDED = re.compile(r"""(?:ID:|'|="|x(?=[0-9]{15}))(.*?)"?""", re.IGNORECASE)
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_SAFE_ID = re.compile(
    rf"0|[1-9][0-9]{{0,10}}|(?!{_MONTH}|true$|false$|x[0-9]{{15}}|id:)[a-z].*", re.IGNORECASE
)


class Frame(Protocol):
    """A table of polars, pandas, pyarrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class Cells(NamedTuple):
    """Some columns of a small table."""

    header: list[str]
    rows: list[tuple[int, list[str | None]]]
    """Each with its line. A cell is None where there is no such column."""
    malformed: list[dict[str, Any]]


@contextmanager
def as_path(table: Any, name: str, temp_dir: StrPath | None) -> Iterator[Any]:
    """A data frame as a file, which messages call by `name`. Anything else stays as it is."""
    if not hasattr(table, "__arrow_c_stream__"):
        yield table
        return
    with tempfile.TemporaryDirectory(dir=temp_dir) as folder:
        try:
            _core.save_frame(table, path := Path(folder, name))
            yield path
        except CtprepError as error:
            raise type(error)(str(error).replace(folder + os.sep, "")) from None


def read_cells(path: StrPath, label_column: str, columns: Sequence[str]) -> Cells:
    """The header is the row that names `label_column`. Rows with empty cells only are left out."""
    try:
        read = _core.read_cells(path, json.dumps({"text_column": label_column}), columns)
    except InputError as error:
        raise InputError(str(error).replace("--text-column", "--label-column")) from None
    header, rows, malformed = Cells(**json.loads(read))
    for damage in malformed:
        if "--encoding" in damage["cause"]:
            raise InputError(f"{path}, line {damage['line']}: not UTF-8; save it as CSV UTF-8")
    return Cells(header, [(line, row) for line, row in rows if any(row)], malformed)


def needs_shield(id: str) -> bool:
    return not _SAFE_ID.fullmatch(id)


def bare_id(cell: str) -> str:
    """An id without what ctprep or an exporter put around it for a spreadsheet."""
    shielded = _SHIELDED.fullmatch(cell := cell.strip())
    return shielded[1].strip() if shielded else re.sub(r"^([0-9]{1,15})\.0$", r"\1", cell)


def parse_weight(cell: str | None, path: StrPath, line: int) -> float:
    text = (cell or "").strip()
    # The comma of `1,234` may stand before decimals or thousands. ctprep writes neither form.
    if re.fullmatch(r"[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})|0,[0-9]+", text):
        text = text.replace(",", ".")
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]{1,2})?", text) or not float(text):
        raise InputError(
            f"{path}, line {line}: the weight is {text or 'empty'}, but must be a number above "
            "zero, such as 1234.5. Leave that column as `ctprep sample` wrote it"
        )
    return float(text)


def some(names: Sequence[object]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(str, names[:_MOST_NAMED])) + more


def lines(numbers: Sequence[int]) -> str:
    return ("line " if len(numbers) == 1 else "lines ") + some(sorted(numbers))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tell(account: Mapping[str, Any], text: str = "text") -> list[str]:
    """Log how the inputs were read, and give a sentence on what could not be.

    `text` is what the reader was told to take for a post's text.
    """
    for kind in account["understood"]:
        line = understood.line(kind, ("id", "time"))
        LOG.info("%s", line.replace("; text from", f"; {text} from", 1))
    if not account["unread"]:
        return []
    first = "{file}, line {line}: {cause}".format(**account["malformed"][0])
    return [f"{counted(account['unread'], 'record')} could not be read. The first is {first}."]
