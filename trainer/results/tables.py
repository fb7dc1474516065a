"""A table of results, written as it comes, in the format that its name says."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import PurePath
from typing import Any

from ctprep import OptionError
from ctprep.spreadsheet import csv_text
from trainer.storage import files

type Rows = Sequence[Sequence[Any]]

_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", ".pq": "parquet"}
_OTHER_FORMATS = ".arrow .bz2 .feather .gz .json .ods .tsv .xls .xlsx .xz .zip .zst"


class Table:
    """`columns` gives each name's type: `str`, `float`, `bool` or `datetime`, which is in UTC.

    A cell may be None.
    """

    def __init__(self, path: str) -> None:
        suffix = PurePath(path).suffix.lower()
        if path == "-":
            raise OptionError("-o needs the name of a file")
        if suffix in _OTHER_FORMATS.split():
            raise OptionError(f"{path}: cannot write {suffix}; use .csv, .jsonl or .parquet")
        self.path, self._format = path, _FORMATS.get(suffix, "csv")

    def is_ours(self, copy: str, first: Sequence[str]) -> bool:
        """Whether a file of this format starts with these columns."""
        try:
            if self._format == "parquet":
                import pyarrow.parquet

                names = pyarrow.parquet.read_schema(copy).names
            else:
                with open(copy, encoding="utf-8") as file:  # noqa: PTH123
                    line = file.readline(1 << 22)
                names = line.split(",") if self._format == "csv" else list(json.loads(line))
        except ValueError, TypeError:
            return False
        return list(names[: len(first)]) == list(first)

    def check(
        self, first: Sequence[str], content: str, inputs: Sequence[str], overwrite: bool
    ) -> None:
        """Refuse to replace anything but an earlier table of this `content`, with `overwrite`."""
        files.check_replaceable(
            self.path, lambda copy: self.is_ours(copy, first), content, inputs, overwrite
        )

    @contextmanager
    def writing(self, columns: Mapping[str, type]) -> Iterator[Callable[[Rows], object]]:
        with files.replacing(self.path) as place:
            if self._format == "parquet":
                import pyarrow as pa
                import pyarrow.parquet as pq

                types = {str: pa.string(), float: pa.float64(), bool: pa.bool_()}
                types[datetime] = pa.timestamp("ms", "UTC")
                schema = pa.schema({name: types[kind] for name, kind in columns.items()})
                with pq.ParquetWriter(place, schema) as writer:
                    yield (
                        lambda rows: (
                            rows
                            and writer.write(
                                pa.table([*map(list, zip(*rows, strict=True))], schema=schema)
                            )
                        )
                    )
                return
            with place.open("w", encoding="utf-8", newline="") as file:
                if self._format == "csv":
                    file.write(csv_text([list(columns)]))
                    yield lambda rows: file.write(csv_text([*map(_spelt, row)] for row in rows))
                else:
                    yield lambda rows: file.writelines(_json_line(columns, row) for row in rows)


def _spelt(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return _iso(cell)
    return f"{cell:.6f}" if isinstance(cell, float) else cell


def _iso(time: datetime) -> str:
    # Always with milliseconds, since pandas takes the first time's spelling for all.
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _json_line(columns: Mapping[str, type], row: Sequence[Any]) -> str:
    return json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False, default=_iso) + "\n"
