"""Each exporter's shape beside DuckDB and polars, which are told its columns.

Both sides give the ids and texts as Python lists. The rivals leave HTML and escapes in the texts.
"""

import csv
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import polars as pl

import ctprep
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import call

CASES = Path(__file__).parents[2] / "tests/cases"
TURNS = 5

# A made-up record has few of the fields that a real one has about its author and its counts.
_OTHER_FIELDS = {f"field_{n}": [n, f"value number {n}", None, False][n % 4] for n in range(24)}


class Export(NamedTuple):
    """A file of `tests/cases`, whose first record is the model, and where its id and text are."""

    name: str
    case: str
    id: str
    text: str
    spell: Callable[[str], str] = str


EXPORTS = [
    Export("X archive", "personal_archive.js", "tweet.id_str", "tweet.full_text"),
    Export("Gnip", "gnip_activity.jsonl", "id", "long_object.body"),
    Export("Zeeschuimer", "zeeschuimer_x.ndjson", "data.rest_id", "data.legacy.full_text"),
    Export("Mastodon", "mastodon_timeline.json", "id", "content", "<p>{}</p>".format),
    Export("Bluesky views", "bluesky_views.json", "uri", "record.text"),
    Export("Jetstream", "jetstream_v2.jsonl", "payload.rkey", "payload.record.text"),
    Export("Reddit", "reddit_markdown.jsonl", "id", "body"),
    Export("Telegram", "telegram_result.json", "id", "text"),
    Export("YouTube", "youtube_downloader.jsonl", "cid", "text"),
    Export("Weibo", "weibo_api.jsonl", "idstr", "text_raw"),
    Export("twarc-csv", "twarc_csv_newlines.csv", "id", "text", lambda t: t.replace("\n", r"\n")),
    Export("rtweet", "rtweet_windows.csv", "status_id", "text"),
    Export("CrowdTangle", "crowdtangle.csv", "URL", "Message"),
    Export("Python's bytes", "python_bytes.csv", "id", "text", lambda text: repr(text.encode())),
]


def exports(inputs: Inputs) -> Iterator[Row]:
    slim = inputs.generated(inputs.tweets // 12, 1, slim=True)
    texts = [text for batch in ctprep.read_posts(slim) for text in batch.texts]
    for export in EXPORTS:
        path = inputs.scratch / export.case
        readers = {"ctprep": _ours, "DuckDB": _duckdb, "polars": _polars}
        _write(export, texts, path)
        turns = [
            {name: call(partial(read, export, path)) for name, read in readers.items()}
            for _ in range(TURNS)
        ]
        best = {name: min(turn[name] for turn in turns) for name in readers}
        ours, count = best.pop("ctprep")
        rival = min(best, key=best.__getitem__)
        about = f"{export.name}, {path.stat().st_size / 1e6:.0f} MB"
        counts = f"{count:,} / {best[rival][1]:,} posts"
        yield Row("`read_posts`", about, rival, best[rival][0], {"Python": ours}, counts, 2)
        path.unlink()


def _is_lines(export: Export) -> bool:
    return export.case.endswith((".jsonl", ".ndjson"))


def _model(export: Export) -> dict[str, Any]:
    text = (CASES / export.case).read_text("utf-8-sig")
    if export.case.endswith(".csv"):
        return next(csv.DictReader(text.splitlines()))
    if _is_lines(export):
        # The first of Zeeschuimer's is a long post, whose text is elsewhere.
        return json.loads(text.splitlines()[export.name == "Zeeschuimer"])
    return json.JSONDecoder().raw_decode(text, text.index("{", text.index("[")))[0]


def _write(export: Export, texts: list[str], path: Path) -> None:
    """The rivals cannot read what surrounds the array of an X archive or a chat, so none does."""
    model = _model(export) | _OTHER_FIELDS

    def with_text(record: dict[str, Any], keys: list[str], text: str) -> dict[str, Any]:
        first, *rest = keys
        return record | {first: with_text(record[first], rest, text) if rest else text}

    keys = [export.text] if export.case.endswith(".csv") else export.text.split(".")
    records = [with_text(model, keys, export.spell(text)) for text in texts]
    with path.open("w", newline="") as file:
        if export.case.endswith(".csv"):
            csv.writer(file).writerows([model, *map(dict.values, records)])
        elif _is_lines(export):
            file.writelines(json.dumps(record) + "\n" for record in records)
        else:
            json.dump(records, file)


def _ours(export: Export, path: Path) -> int:
    return sum(len(batch.texts) for batch in ctprep.read_posts(path, time_column="none"))


def _tree(export: Export) -> dict[str, Any]:
    """The two paths as nested keys, with nothing at their ends."""
    tree: dict[str, Any] = {}
    for path in (export.id, export.text):
        node = tree
        for key in path.split("."):
            node = node.setdefault(key, {})
    return tree


def _duckdb(export: Export, path: Path) -> int:
    def kind(node: dict[str, Any]) -> str:
        inner = ", ".join(f"{key} {kind(value)}" for key, value in node.items())
        return f"struct({inner})" if node else "varchar"

    columns = {key: kind(node) for key, node in _tree(export).items()}
    source = f"read_json(?, columns = {columns})"
    if export.case.endswith(".csv"):
        source = "read_csv(?, all_varchar = true)"
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    query = f"select {export.id} as a, {export.text} as b from {source}"
    return _listed(pl.DataFrame(database.sql(query, params=[str(path)]).to_arrow_table()))


def _polars(export: Export, path: Path) -> int:
    if export.case.endswith(".csv"):
        return _listed(pl.read_csv(path, columns=[export.id, export.text], infer_schema=False))

    def kind(node: dict[str, Any]) -> Any:
        return pl.Struct({key: kind(value) for key, value in node.items()}) if node else pl.String

    def column(path: str) -> pl.Expr:
        first, *rest = path.split(".")
        found = pl.col(first)
        for key in rest:
            found = found.struct.field(key)
        return found

    read = pl.read_ndjson if _is_lines(export) else pl.read_json
    table = read(path, schema={key: kind(node) for key, node in _tree(export).items()})
    return _listed(table.select(a=column(export.id), b=column(export.text)))


def _listed(table: pl.DataFrame) -> int:
    return min(len(column.to_list()) for column in table)
