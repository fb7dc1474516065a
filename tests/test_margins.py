"""Titles, units and totals are no posts, and other times are not a post's."""

import json
import logging
from datetime import UTC, datetime

import pytest

import ctprep
from support import Built, write

pytestmark = pytest.mark.usefixtures("here")

TEXTS = [
    "the ferry to the north pier runs late again",
    "our bakery has no rye left this morning",
    "forty trees now stand along the old canal",
]
LINES = "".join(f"{text}\n" for text in TEXTS)
ROWS = "".join(f"{10**18 + n},{text},{7 * n}\n" for n, text in enumerate(TEXTS))
NOON = datetime(2020, 3, 16, 12, tzinfo=UTC)


@pytest.fixture
def read(caplog):
    def texts(content):
        with caplog.at_level(logging.INFO, "ctprep"):
            [batch] = ctprep.read_posts(write("a", content))
        assert batch.malformed == []
        return batch.texts

    return texts


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (f"Posts of March 2020\n\n{LINES}", "title"),
        (f"Harbour report\r\nMarch 2020\r\n\r\n\r\n{LINES}\n", "title"),
        (f"# Exported: 2020-03-16\n# Source: harbour\n{LINES}", "title"),
        (f"Harbour report\n\ncontent\n{LINES}", "title"),
        (f"Harbour report,,\n,,\n{ROWS}", "title"),
        (f"id,text,likes\n-,,(count)\n{ROWS}", "units"),
        (f"id,text,likes\n{ROWS},,\nTotal:,,21\n", "totals"),
        (f"id,text,likes\n{ROWS}TOTAL,3,21\n\n".replace(",", ";"), "totals"),
        ("text,likes\n" + LINES.replace("\n", ",7\n") + "Total,21\n,\n", "totals"),
    ],
)
def test_what_surrounds_the_posts_is_named_and_left_out(read, caplog, content, said):
    assert read(content) == TEXTS and said in caplog.text


@pytest.mark.parametrize("first", [TEXTS[0], "Stay home!", "thanks @ann", "#covid news"])
def test_a_post_above_a_blank_line_is_no_title(read, first):
    assert read(f"{first}\n\n{LINES}") == [first, "", *TEXTS]


def test_posts_that_resemble_margins_stay(read):
    assert read("Good morning\n\n" + "\n\n".join(TEXTS))[::2] == ["Good morning", *TEXTS]
    assert read("text,label\ntotal,1\nso good,0\n") == ["total", "so good"]
    assert read(f"id,text,likes\nabc,hello,many\n{ROWS}") == ["hello", *TEXTS]


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize("row", ["{time}\t{text}", "{id}\t{time}\t{text}"])
def test_counts_since_1970_are_the_time_without_a_header(row, unit):
    times = [(int(NOON.timestamp()) + n) * unit for n in range(3)]
    lines = (row.format(id=10**18 + n, time=times[n], text=TEXTS[n]) for n in range(3))
    first = Built("\n".join(lines), no_keywords=True).rows[0]
    assert first["created_at"] == NOON and (first["id"] == str(10**18)) == ("{id}" in row)


def test_such_numbers_beside_dates_are_ids():
    lines = (f"{1467810369 + n}\t2020-03-16 12:00\t{text}" for n, text in enumerate(TEXTS))
    first = Built("\n".join(lines), no_keywords=True).rows[0]
    assert (first["id"], first["created_at"]) == ("1467810369", NOON)


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(("own", "time"), [({}, None), ({"date": "2020-03-16 12:00"}, NOON)])
def test_label_studios_time_is_not_the_posts(as_json, own, time):
    made = dict.fromkeys(("created_at", "updated_at"), "2024-05-01T10:00:00.123456Z")
    records = [
        {"text": text, "id": n, "mood": "ab"[n % 2], "annotator": 1, "annotation_id": n}
        | {"lead_time": 2.5 + n, **made, **own}
        for n, text in enumerate(TEXTS)
    ]
    table = "\n".join(",".join(map(str, row)) for row in [records[0], *map(dict.values, records)])
    content = json.dumps(records) if as_json else table
    assert [row["created_at"] for row in Built(content, no_keywords=True).rows] == [time] * 3
    assert Built(content, no_keywords=True, time_column="created_at").rows[0]["created_at"].day == 1
    assert ctprep.read_labelled("posts").labels == list("aba")


@pytest.mark.parametrize("as_json", [False, True])
def test_weibos_relative_times_cost_no_post(as_json):
    times = ["刚刚", "5分钟前", "昨天 12:30", "03-16", "03月16日 12:30", "2020年03月16日 20:00"]
    posts = [(str(47 * 10**14 + n), f"渡轮 a{n} b{n}", time) for n, time in enumerate(times)]
    records = [{"idstr": id, "text_raw": text, "created_at": time} for id, text, time in posts]
    table = "\n".join(map(",".join, [("id", "正文", "发布时间"), *posts]))
    built = Built(records if as_json else table, no_keywords=True, lang="any")
    assert [row["created_at"] for row in built.rows] == [*[None] * 5, NOON]
    assert "shows no year" in str(built.manifest["understood"])


def test_retweets_are_not_blamed_for_damage():
    with pytest.raises(ctprep.InputError, match=r"`malformed`.*line 2: the time"):
        Built([{"text": "RT @a: covid"}, {"text": "covid", "created_at": "soon"}])
