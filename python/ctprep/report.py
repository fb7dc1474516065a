"""`report.html`: what became of an archive. It shows normalised text only, so no handle."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

from ctprep import _core, advice, charts, page, understood
from ctprep.options import flags
from ctprep.page import Markup, Number, tag

_MOST_BARS = 400
_MOST_ROWS = 12
_REASONS = {
    "malformed": "cannot be parsed or decoded",
    "not_a_post": "notices, likes and other messages",
    "retweet": "retweets",
    "language": "in another language",
    "date": "outside the window",
    "keyword": "has none of the keywords",
    "empty": "only mentions and links",
    "deleted": "deleted or withheld",
    "excluded": "resembles an evaluation text",
    "duplicate": "the same words as an earlier post",
    "near_duplicate": "nearly the same as an earlier post",
}

Corpus = dict[str, Any]


def html(manifest: str) -> str:
    """The page for the JSON of a corpus's manifest."""
    corpus = json.loads(manifest)
    counts, statistics = corpus["counts"], corpus["statistics"]
    sections = {
        "Where the records went": [*_funnel(counts), *map(page.note, advice.notes(corpus))],
        "How the inputs were read": _understood(corpus),
        "Damage": _damage(corpus),
        "Kept posts over time": _days(statistics["days"], counts["kept"]),
        "Kept posts by length": _lengths(statistics["lengths"]),
        "Languages": _languages(statistics["languages"], counts["detected_language"]),
        "Keywords": _keywords(corpus),
        "The largest groups of duplicates": _groups(statistics["largest_groups"]),
        "Options": [
            page.table(
                ["Option", "Value"], [(f, page.post(v)) for f, v in flags(corpus["options"])]
            )
        ],
        "Inputs": _listing(
            ["File", "Bytes"], [(page.post(i["path"]), i["bytes"] or "") for i in corpus["inputs"]]
        ),
    }
    return page.document(
        "Corpus report",
        tag(
            "p",
            f"{counts['kept']:,} posts were kept of {counts['read']:,} records: "
            f"{counts['train']:,} in train and {counts['dev']:,} in dev.",
        ),
        *(
            part
            for title, parts in sections.items()
            if parts
            for part in (tag("h2", title), *parts)
        ),
    )


def _share(count: int, total: int) -> list[object]:
    text = f"{count / total:.1%}" if not 0 < count < total / 1000 else "<0.1%"
    return [count, Number(text), page.bar(count / total)]


def _listing(header: list[str], rows: list[Any], total: int = 0) -> list[Markup]:
    more = max(total, len(rows)) - _MOST_ROWS
    rest = [page.note(f"And {more:,} more; see manifest.json.")] if more > 0 else []
    return [page.table(header, rows[:_MOST_ROWS]), *rest]


def _funnel(counts: dict[str, Any]) -> list[Markup]:
    read, detected = counts["read"], counts["detected_language"]
    reasons = dict(_REASONS)
    if detected:
        declared = counts["dropped"]["language"] - detected
        reasons["language"] += f": {declared:,} declared, {detected:,} detected"
    rows = [
        [tag("b", "read"), "", *_share(read, read)],
        *(
            [f"−\N{NO-BREAK SPACE}{name}", reasons[name], *_share(n, read)]
            for name, n in counts["dropped"].items()
        ),
        [tag("b", "kept"), "", *_share(counts["kept"], read)],
    ]
    return [
        page.note("A record is dropped for the first reason that applies."),
        page.table(["", "", "Records", "Share", ""], rows),
    ]


def _understood(corpus: Corpus) -> list[Markup]:
    rows = [list(map(page.post, kind)) for kind in understood.of_corpus(corpus)]
    return _listing(["Files", "Read as"], rows)


def _damage(corpus: Corpus) -> list[Markup]:
    files = [[page.post(file["cause"])] for file in corpus["skipped_files"]]
    records = [[page.post(m["file"]), m["line"], m["cause"]] for m in corpus["malformed"]]
    total = corpus["counts"]["dropped"]["malformed"]
    return [
        *(_listing(["Skipped file, of which nothing is counted"], files) if files else []),
        *(_listing(["File", "Line", "Cause"], records, total) if records else []),
    ]


def _days(days: dict[str, int], kept: int) -> list[Markup]:
    if not days:
        return [page.note("No post has a time.")]
    # A year of other than four digits is a fault in the data that Python's dates cannot hold.
    dated = {date.fromisoformat(day): n for day, n in days.items() if "0001" <= day[:4] <= "9999"}
    first, last = min(dated, default=date.min), max(dated, default=date.min)
    span = (last - first).days + 1
    if span <= _MOST_BARS:
        unit, length, size = "day", 10, 1
    elif span <= 30 * _MOST_BARS:
        unit, length, size = "month", 7, 28
    else:
        unit, length, size = "year", 4, 365
    # No unit is shorter than its size, so these steps meet every one, with or without posts.
    steps = (first + timedelta(n) for n in range(0, span, size))
    bars = Counter({day.isoformat()[:length]: 0 for day in steps})
    for day, count in dated.items():
        bars[day.isoformat()[:length]] += count
    about = f"Posts per {unit} in UTC, from {first} to {last}."
    if undated := kept - sum(dated.values()):
        about += f" {undated:,} have no time."
    return [page.note(about), charts.columns(about, list(bars.items()))]


def _lengths(lengths: list[int]) -> list[Markup]:
    """The longest thousandth shares one bar, or it would squeeze the rest into a corner."""
    end, tail = len(lengths), 0
    while tail + lengths[end - 1] <= sum(lengths) / 1000:
        end, tail = end - 1, tail + lengths[end - 1]
    bars = [(str(words), lengths[words]) for words in range(1, end)]
    about = "Posts by their number of words, after normalising."
    if tail or end > _core.MOST_WORDS:
        bars[-1] = (f"{end - 1}+", lengths[end - 1] + tail)
        about += f" The last bar has all of {end - 1} or more."
    return [page.note(about), charts.columns(about, bars)]


def _ranking(name: str, counts: Iterable[tuple[str, int]], total: int) -> list[Markup]:
    ranked = sorted(counts, key=lambda pair: -pair[1])
    return _listing([name, "Posts", "Share", ""], [[key, *_share(n, total)] for key, n in ranked])


def _languages(languages: dict[str, int], detected: int) -> list[Markup]:
    total = sum(languages.values())
    about = f"As marked on the {total:,} posts that reached the language filter."
    if "none" in languages:
        about += f" “none” have no such field, and {detected:,} of them were dropped by detection."
    return [page.note(about), *_ranking("Language", languages.items(), total)]


def _keywords(corpus: Corpus) -> list[Markup]:
    if corpus["options"]["no_keywords"]:
        return [page.note("The keyword filter was off.")]
    statistics, dropped = corpus["statistics"], corpus["counts"]["dropped"]
    before = sum(dropped[reason] for reason in ("language", "date", "keyword"))
    before -= corpus["counts"]["detected_language"]
    total, words = sum(statistics["languages"].values()) - before, corpus["options"]["keywords"]
    hits = zip(words, statistics["keywords"] + [0] * len(words), strict=False)
    about = f"Of the {total:,} posts that passed the keyword filter. A post may have several."
    return [page.note(about), *_ranking("Keyword", hits, total)]


def _groups(groups: list[dict[str, Any]]) -> list[Markup]:
    if not groups:
        return [page.note("No post was a duplicate.")]
    rows = (
        [
            g["dropped"],
            page.post(g["text"]),
            page.post(g["example"]),
            Number(f"{g['similarity']:.2f}"),
        ]
        for g in groups
    )
    return [
        page.note("duplicates/ lists every dropped post with the one that was kept."),
        page.table(["Dropped", "Kept post", "Its least similar duplicate", "Similarity"], rows),
    ]
