"""`read_posts` gives each post's time and any columns that are asked for."""

import json
import logging
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import ctprep
from support import START, read_jsonl_gz, tweet, write

pytestmark = pytest.mark.usefixtures("here")

CASES = Path(__file__).parent / "cases"
TABLE = pd.DataFrame(
    {
        "Region": ["North, upper", None, "=South"],
        "text": ["one post", "two\nposts", "three posts"],
        "date": ["2020-03-16 12:00:00", None, "2020-03-18 01:02:03"],
        "likes": [1, 20, 300],
    }
)
WRITERS = {
    "a.csv": lambda name: TABLE.to_csv(name, index=False),
    "a.tsv.gz": lambda name: TABLE.to_csv(name, sep="\t"),
    "a.parquet": TABLE.to_parquet,
    "a.json": lambda name: TABLE.to_json(name, orient="records", indent=2),
}


def kept(path, *names):
    batches = ctprep.read_posts(path, keep_columns=names)
    return [row for batch in batches for row in zip(*batch.kept.values(), strict=True)]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_cells_and_times(name):
    WRITERS[name](name)
    assert kept(name, "likes", "region") == [("1", "North, upper"), ("20", None), ("300", "=South")]
    assert [time for batch in ctprep.read_posts(name) for time in batch.created_at] == [
        datetime(2020, 3, 16, 12, tzinfo=UTC),
        None,
        datetime(2020, 3, 18, 1, 2, 3, tzinfo=UTC),
    ]


def test_a_dotted_path_leads_into_a_post():
    posts = [tweet(1, tags=["a", "b"], place=None), tweet(2, tags=[], place={"id": 2**62 + 1})]
    assert kept(write("a", posts), "user.id", "place.id", "tags.1", "tags") == [
        ("5", None, "b", '["a", "b"]'),
        ("5", str(2**62 + 1), None, "[]"),
    ]
    frame = pl.DataFrame({"text": ["a b"], "user": [{"id": 5}], "tags": [["a", "b"]]})
    zoned = pl.lit(START).dt.convert_time_zone("Asia/Tokyo")
    frame.with_columns(seen=zoned).write_parquet("b")
    assert kept("b", "user.id", "tags", "seen") == [("5", "[a, b]", "2020-03-16T00:00:00Z")]


def test_a_post_takes_what_its_wrapper_says_but_not_what_its_parent_does():
    page = {"topic": "masks", "data": [{"text": "a b", "n": 1}, {"text": "c d", "topic": "own"}]}
    assert kept(write("a", [page]), "topic", "n") == [("masks", "1"), ("own", None)]
    reply = {"kind": "t1", "data": {"subreddit": "a", "body": "No", "id": "b"}}
    replies = {"kind": "Listing", "data": {"children": [reply]}}
    parent = {"subreddit": "a", "body": "Yes", "id": "a", "score": 7, "replies": replies}
    assert kept(write("b", [{"kind": "t1", "data": parent}]), "score") == [("7",), (None,)]
    records = map(json.loads, (CASES / "zeeschuimer_x.ndjson").read_text().splitlines())
    expected = [(record["source_platform"], record["data"]["rest_id"]) for record in records]
    assert kept(CASES / "zeeschuimer_x.ndjson", "source_platform", "rest_id") == expected


def test_a_bad_row_shifts_no_cell():
    content = b"text,a,b\none post,1,x\ntwo posts,\xff,y\n\xff,3,z\n,,\nfive posts,5\n"
    [batch] = ctprep.read_posts(write("a.csv", content), keep_columns=["b", 2])
    assert batch.kept == {"b": ["x", None, None], "2": ["1", None, "5"]}
    assert batch.gaps == [1, 1]


def test_a_name_that_no_input_has_fails_before_any_post(caplog):
    first, second = write("a.csv", "text,a\none post,1\n"), write("b", [tweet(1, b=None)])
    with caplog.at_level(logging.INFO, "ctprep"):
        assert kept([first, second], "a", "b") == [("1", None), (None, None)]
    assert "no column b to keep" in caplog.text
    with pytest.raises(ctprep.OptionError, match=r"--keep-column c: no input.*are: text, a$"):
        ctprep.read_posts([first, second], keep_columns="c")
    with pytest.raises(ctprep.OptionError, match="twice"):
        ctprep.read_posts(first, keep_columns=["a", "a"])
    program = "import ctprep; print(*(b.kept for b in ctprep.read_posts('-', keep_columns='a')))"
    for content, said in (("text,a\nhi,1\n", "['1']"), ("text,b\nhi,1\n", "no input has")):
        command = [sys.executable, "-c", program]
        done = subprocess.run(command, input=content, text=True, capture_output=True, check=False)
        assert said in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("time", "said"),
    [("01/02/2020", "--date-order"), ("soon", "--time-column"), ("1/13/99999", "--time-column")],
)
def test_a_time_that_cannot_be_read_costs_no_post(time, said, caplog):
    posts = [*[tweet(1)] * 2000, tweet(2, created_at=time)]
    with caplog.at_level(logging.INFO, "ctprep"):
        times = [t for batch in ctprep.read_posts(write("a", posts)) for t in batch.created_at]
    assert (len(times), times[-1], caplog.text.count(said)) == (2001, None, 1)


def test_real_tweets(data):
    file = min((data / "archive").iterdir())
    expected = [
        (str(t["user"]["followers_count"]), t["source"] or None) for t in read_jsonl_gz(file)
    ]
    assert kept(file, "user.followers_count", "source") == expected
