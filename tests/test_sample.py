"""`ctprep sample`."""

import gzip
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import chisquare, kstest

import ctprep
from ctprep import InputError, OptionError, OutputError
from labelling import fill, population, read_csv, write_csv
from support import deletion, jsonl, run, tweet, write

pytestmark = pytest.mark.usefixtures("here")
DAY = 86_400


@pytest.fixture(scope="module")
def posts():
    return population(3000, [0.01, 0.3, 0.5], (0.1, 0.01))


def ids(drawn):
    return [row["id"] for row in drawn]


def test_periods_give_equally_many_and_the_weights_add_up_to_their_posts():
    sizes = {0: 4, 1: 300, 2: 3000}
    records = [tweet(10**6 * w + n, second=7 * DAY * w + n) for w in sizes for n in range(sizes[w])]
    done = run("sample", write("posts.jsonl", records), "-n", 64)
    assert "Drew 64 of 3,304 posts" in done.stdout
    rows = read_csv("sample.csv")
    assert list(rows[0]) == ["id", "created_at", "text", "label", "weight"]
    assert Counter((row["created_at"][:10], row["weight"], row["label"]) for row in rows) == {
        ("2020-03-16", "1", ""): 4,
        ("2020-03-23", "10", ""): 30,
        ("2020-03-30", "100", ""): 30,
    }


def test_every_post_is_drawn_as_often_as_its_weight_says():
    posts = population(60, [0.1, 0.4])
    posts.write_parquet("posts.parquet")
    totals = Counter()
    for seed in range(150):
        for row in ctprep.sample("posts.parquet", 30, predictions="posts.parquet", seed=seed):
            totals[row["id"], row["weight"]] += 1
    assert len(totals) == len(posts)
    expected = [150 / weight for _, weight in totals]
    assert chisquare(list(totals.values()), expected).pvalue > 0.01


def test_a_rare_prediction_is_drawn_more_often_and_is_not_shown(posts):
    drawn = pl.DataFrame(ctprep.sample(posts, 300, "sample.csv", predictions=posts))
    strata = drawn.join(posts, "id").group_by("week", "prediction").agg(pl.sum("weight"), pl.len())
    sizes = posts.group_by("week", "prediction").len("posts")
    for week, prediction, weight, count, size in strata.join(sizes, ["week", "prediction"]).rows():
        assert weight == pytest.approx(size)
        assert count >= 10 > size / 30 or (week, prediction) != (0, "yes")
    assert "yes" not in Path("sample.csv").read_text()
    # The first rows are a sample too, so their order gives nothing away.
    rare = drawn.with_row_index().join(posts, "id").filter(prediction="yes")["index"]
    assert kstest(rare / 300, "uniform").pvalue > 0.01


def test_neither_threads_nor_the_order_and_format_of_inputs_change_a_byte(archive):
    ctprep.sample(archive, 200, "one.csv", threads=1)
    lines = b"".join(gzip.decompress(file.read_bytes()) for file in archive[::-1])
    run("sample", "-", "-n", 200, "-o", "piped.csv", "--threads", 3, input=lines)
    assert Path("one.csv").read_bytes() == Path("piped.csv").read_bytes()
    assert len({*ids(ctprep.sample(archive, 20, seed=1))} & {*ids(ctprep.sample(archive, 20))}) < 3


def test_a_sample_with_predictions_does_not_repeat_a_training_set(posts):
    training, gold = (ids(ctprep.sample(posts, 90, predictions=p)) for p in (None, posts))
    assert len({*training} & {*gold}) < 5


def test_handles_links_and_deleted_posts_stay_out():
    retweet = tweet(50, "RT @secret: gone", retweeted_status=tweet(3))
    records = [tweet(n, f"Ask @secret{n} at https://x.com/secret 😷") for n in range(40)]
    write("posts.jsonl", [deletion(1), *records, retweet, *map(deletion, range(2, 20))])
    drawn = ctprep.sample("posts.jsonl", 15, "sample.csv")
    assert len(drawn) == 15 and {*map(int, ids(drawn))} <= {0, *range(20, 40)}
    assert {row["text"] for row in read_csv("sample.csv")} == {"Ask @user at http 😷"}
    assert "50" not in ids(ctprep.sample("posts.jsonl", 100))


def test_a_post_that_is_there_twice_is_drawn_once():
    write("a.jsonl", records := [tweet(n) for n in range(100)])
    drawn = ctprep.sample([write("b.jsonl", records), "a.jsonl"], 20)
    assert drawn == ctprep.sample("a.jsonl", 20) and drawn[0]["weight"] == 5
    write("c.jsonl", [tweet(n, second=n + 5) for n in range(100)])
    with pytest.raises(InputError, match="share their id"):
        ctprep.sample(["a.jsonl", "c.jsonl"], 20)


@pytest.mark.parametrize("with_predictions", [False, True])
def test_enlarging_keeps_what_the_labeller_wrote(posts, with_predictions):
    predictions = posts if with_predictions else None
    ctprep.sample(posts, 60, "sample.csv", predictions=predictions)
    rows = [{"note": "=é, maybe"} | row for row in fill("sample.csv", posts)]
    rows = [row | {"weight": row["weight"].replace(".", ",")} for row in rows[::-1]]
    write_csv("sample.csv", rows, delimiter=";")
    ctprep.sample(posts, 200, "sample.csv", predictions=predictions)
    ctprep.sample(posts, 200, "fresh.csv", predictions=predictions)
    larger, fresh = read_csv("sample.csv"), read_csv("fresh.csv")
    assert [(r["id"], r["label"]) for r in larger[:60]] == [(r["id"], r["label"]) for r in rows]
    assert {row["note"] for row in larger[:60]} == {"'=é, maybe"}
    assert {(r["id"], r["weight"]) for r in larger} == {(r["id"], r["weight"]) for r in fresh}
    before = Path("sample.csv").read_bytes()
    ctprep.sample(posts, 100, "sample.csv", predictions=predictions)
    assert Path("sample.csv").read_bytes() == before


def test_enlarging_by_another_plan_keeps_the_weights_unbiased(posts):
    totals, early = [], posts.filter(pl.col("week") < 2, pl.int_range(pl.len()) % 3 > 0)
    for seed in range(10):
        ctprep.sample(early, 200, path := f"{seed}.csv", by="all", seed=seed)
        ctprep.sample(posts, 240, path, predictions=posts, seed=seed)
        rows = fill(path, posts)
        totals.append(
            [sum(float(r["weight"]) for r in rows if r["label"] == k) for k in ("no", "yes")]
        )
    assert np.mean(totals, 0) == pytest.approx(
        posts["label"].value_counts(sort=True)["count"].to_list(), 0.05
    )


def test_nothing_that_a_person_wrote_is_replaced(posts):
    ctprep.sample(posts, 50, "sample.csv")
    fill("sample.csv", posts)
    before, others = Path("sample.csv").read_bytes(), posts.with_columns(id="a" + pl.col("id"))
    for inputs, options, cause in (
        (posts, {"overwrite": True}, "it holds labels"),
        (posts, {"seed": 1}, "another --seed"),
        (others, {}, "drawn from other posts"),
    ):
        with pytest.raises(OutputError, match=cause):
            ctprep.sample(inputs, 80, "sample.csv", **options)
    assert Path("sample.csv").read_bytes() == before
    with pytest.raises(OutputError, match="this is no sample"):
        ctprep.sample(posts, 50, write("train.csv", "text,label\na b,c\n"), overwrite=True)


def test_a_file_that_was_skipped_when_predicting_is_no_obstacle(posts):
    posts.write_csv("posts.csv")
    bad = write("bad.gz", b"\x1f\x8b" + bytes(range(99)))
    assert len(ctprep.sample(["posts.csv", bad], 50, predictions=posts)) == 50
    for predictions in (posts, None):
        with pytest.raises(InputError, match=r"bad\.gz"):
            ctprep.sample(bad, 50, predictions=predictions)


def test_tweets_that_are_only_glanced_at_count_like_those_that_are_parsed(archive):
    lines = gzip.decompress(archive[0].read_bytes()).splitlines()
    lines[5:8] = [lines[5][:900], lines[6] + lines[7]]
    write("usual.jsonl", b"\n".join(lines))
    write("other.jsonl", b"\n".join(b'{"first": 1, ' + line[1:] for line in lines))
    assert ctprep.sample("usual.jsonl", 20) == ctprep.sample("other.jsonl", 20)


def test_what_cannot_work_is_named(posts):
    with pytest.raises(OptionError, match="each of 21 periods"):
        ctprep.sample(posts, 10, by="day")
    with pytest.raises(InputError, match="which no post has"):
        ctprep.sample(posts[:100], 50, predictions=posts)
    write("dates.csv", "text,date\n" + "a post,01/02/2020\n" * 3)
    with pytest.raises(InputError, match="--date-order"):
        ctprep.sample("dates.csv", 2)
    assert ctprep.sample("dates.csv", 2, date_order="dmy")[0]["created_at"].month == 2
    assert len(ctprep.sample(write("undated.txt", "one post\nand another\n\na third\n"), 9)) == 3


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_round_trip_through_libreoffice_changes_nothing(here):
    names = ["1240000000000000001", "00123", "12e5", "3-4", "mar1", "TRUE", "=1+1", "+1"]
    texts = ["=2+3", "@a -b", 'say "é", 😷', "+cmd", "日本語", "1,5", "'tis", "-x"]
    posts = [
        tweet(n, text, id_str=id) for n, (id, text) in enumerate(zip(names, texts, strict=True))
    ]
    ctprep.sample(write("posts.jsonl", jsonl(posts)), 7, "sample.csv")
    before = write_csv("sample.csv", [row | {"label": "yes"} for row in read_csv("sample.csv")])

    def convert(path, to, *options):
        profile = f"-env:UserInstallation={(here / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", to, "--outdir", "saved", path]
        subprocess.run([*command, *options], check=True, capture_output=True, timeout=300)

    convert("sample.csv", "xlsx", "--infilter=CSV:44,34,76")
    convert("saved/sample.xlsx", "csv:Text - txt - csv (StarCalc):44,34,76")
    assert read_csv("saved/sample.csv") == read_csv(before)
    predictions = pl.DataFrame({"id": names, "prediction": "yes"})
    for saved in ("saved/sample.csv", "saved/sample.xlsx"):
        assert ctprep.trends(predictions, saved).gold == 7
