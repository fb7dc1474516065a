"""`ctprep trends`: the tables that it reads, what it refuses, and what it writes."""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

import ctprep
from ctprep import InputError, OptionError, OutputError, synthetic
from labelling import answered, fill, population, read_csv, write_csv
from support import opened, run, write

pytestmark = pytest.mark.usefixtures("here")
STORED = Path(__file__).parent / "stored/2"


@pytest.fixture(scope="module")
def posts():
    return population(5000, [0.1, 0.3, 0.5])


@pytest.fixture(scope="module")
def gold(posts):
    return answered(ctprep.sample(posts, 450, predictions=posts), posts)


@pytest.fixture(scope="module")
def expected(posts, gold):
    return ctprep.trends(posts, gold)


def test_from_a_sample_to_a_folder(posts):
    posts.drop("label", "text").write_parquet("predictions.parquet")
    posts.select("id", "created_at", "text").write_csv("posts.csv")
    run("sample", "posts.csv", "-n", 450, "--predictions", "predictions.parquet")
    fill("sample.csv", posts)
    done = run("trends", "predictions.parquet", "--gold", "sample.csv", "--threads", 3)
    assert "15,000 posts in 3 weeks, with 450 gold rows" in done.stdout
    table = pl.read_csv("trends/trends.csv")
    assert " ".join(table.columns) == "period label posts gold counted estimate low high"
    assert table.group_by("period").agg(pl.sum("estimate"))["estimate"].to_list() == pytest.approx(
        [1] * 3
    )
    for row, share in zip(table.filter(label="yes").rows(named=True), (0.1, 0.3, 0.5), strict=True):
        assert (row["posts"], row["gold"]) == (5000, 150)
        assert abs(row["estimate"] - share) < row["high"] - row["low"] < 0.16
    assert ctprep.verify("trends").faults == []
    assert Path("trends/trends.png").read_bytes().startswith(b"\x89PNG")
    assert "95% interval" in "".join(ElementTree.parse("trends/trends.svg").getroot().itertext())

    before = {path: path.read_bytes() for path in Path("trends").glob("[!.]*")}
    ctprep.trends("predictions.parquet", "sample.csv", "trends", threads=1)
    assert before == {path: path.read_bytes() for path in Path("trends").glob("[!.]*")}
    for arguments, options in ((["sample.csv"], {"by": "day"}), ([None], {})):
        with pytest.raises(OutputError, match="Pass --overwrite"):
            ctprep.trends("predictions.parquet", *arguments, "trends", **options)
    ctprep.trends("predictions.parquet", None, "trends", overwrite=True)
    assert not Path("trends/differences.csv").exists()


@pytest.mark.parametrize("by", ["day", "week", "month"])
def test_the_counts_are_duckdbs(by):
    random = np.random.default_rng(0)
    times = pl.Series(random.integers(-3e10, 6e10, 3000)).cast(pl.Datetime("ms"))
    table = pl.DataFrame({"id": range(3000), "created_at": times.scatter([5, 9], None)})
    table = table.with_columns(
        prediction=random.choice(3, 3000), lang=random.choice(["en", "fr"], 3000)
    )
    found = ctprep.trends(table, by=by, group="lang")
    query = f"""select date_trunc('{by}', created_at)::date, lang, prediction::text, count(*)
        from table_ where created_at is not null group by all"""
    theirs = duckdb.connect().register("table_", table).sql(query).fetchall()
    ours = [
        (r["period"], r["group"], r["label"], round(r["counted"] * r["posts"]))
        for r in found.shares
    ]
    assert {row for row in ours if row[3]} == set(theirs)
    assert found.notes == ["Left out 2 predictions without a time."]


def _in_parts(table, **settings):
    Path("parts").mkdir()
    for number, part in enumerate(table.iter_slices(4000)):
        pq.write_table(part.to_arrow(), f"parts/{number}.parquet", row_group_size=500, **settings)
    return "parts"


_PAGES = {"write_page_index": True, "data_page_size": 512, "write_batch_size": 50}
_TIME = pl.col("created_at")
FORMS = {
    "pages": lambda t: _in_parts(t, **_PAGES),
    "shuffled": lambda t: _in_parts(t.sample(fraction=1, shuffle=True, seed=0), **_PAGES),
    "whole numbers": lambda t: _in_parts(t.cast({"id": pl.Int64}), **_PAGES),
    "no statistics": lambda t: _in_parts(t, write_statistics=False),
    "dates and categories": lambda t: t.cast({"created_at": pl.Date, "prediction": pl.Categorical}),
    "pandas": lambda t: t.with_columns(_TIME.dt.cast_time_unit("ns")).to_pandas(),
    "another zone": lambda t: t.with_columns(_TIME.dt.convert_time_zone("Asia/Tokyo")),
    "other names": lambda t: t.rename({"id": "Tweet ID", "created_at": "date"}),
    "CSV": lambda t: write("t.csv", "My model\n\n" + t.write_csv(separator=";")),
    "JSON": lambda t: write("t.jsonl", t.write_ndjson()),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_table_of_predictions_gives_the_same(posts, gold, expected, form):
    assert ctprep.trends(FORMS[form](posts.drop("label", "text")), gold) == expected


def test_a_sample_as_a_spreadsheet_saves_it_gives_the_same(posts, gold, expected):
    rows = [
        {
            "ID": f"'{id}",
            "Text": "é 😷",
            "Label": f" {label.upper()}",
            "Weight": f"{weight:.12f}".replace(".", ","),
        }
        for id, weight, label in gold.rows()
    ]
    write_csv("saved.csv", [*rows[::-1], dict.fromkeys(rows[0], "")], "cp1252", delimiter=";")
    found = ctprep.trends(posts, "saved.csv")
    assert found.notes == [] and found.shares == [pytest.approx(row) for row in expected.shares]


def test_a_sample_that_was_opened_in_the_wrong_encoding_gives_the_same(posts, gold, expected):
    write("saved.csv", gold.write_csv().encode("utf-8-sig").decode("cp1252"))
    assert ctprep.trends(posts, "saved.csv") == expected


def test_rows_that_cannot_be_used_are_named(posts, gold):
    rows = gold.cast(str).to_dicts()
    rows[0]["label"], rows[1]["label"], rows[2]["id"] = "", "NA", "77"
    rows += [rows[3], rows[4] | {"label": {"yes": "no", "no": "yes"}[rows[4]["label"]]}]
    rows[5]["label"] = "unclear"
    found = ctprep.trends(posts, write_csv("g.csv", rows))
    assert found.gold == 446 and sorted(found.notes) == [
        "g.csv: left out 1 row repeating an earlier one (line 452).",
        "g.csv: left out 1 row whose id is not among the predictions (line 4).",
        "g.csv: left out 2 rows that give one post different labels (lines 6, 453).",
        "g.csv: left out 2 rows without a label (lines 2, 3).",
        "g.csv: the classifier has no label 'unclear' (line 7), so it counts as a class that is "
        "never predicted.",
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": pl.lit("1.24E+18")}, "line 2: a spreadsheet rounded the id"),
        ({"id": pl.col("id").str.head(15) + "0000"}, "kept only 15 digits"),
        ({"label": pl.lit("")}, "no row has a label yet"),
        ({"label": pl.col("label").replace("yes", "yess")}, "If you mean 'yes'"),
        ({"label": (pl.col("label") == "yes").cast(int)}, r"none of its labels \(0, 1\)"),
        ({"weight": pl.lit("12. Mai")}, "line 2: the weight is 12. Mai"),
    ],
)
def test_a_damaged_sample_is_refused(posts, gold, change, cause):
    gold.with_columns(**change).write_csv("gold.csv")
    with pytest.raises(InputError, match=cause):
        ctprep.trends(posts, "gold.csv")


CHOSEN = {
    "a balanced set": lambda t: (
        t.filter(week=0).sample(5000, shuffle=True, seed=0).group_by("label").head(100)
    ),
    "the first rows": lambda t: t.head(40),
    "the start of each week": lambda t: t.group_by("week").head(1500).sample(60, seed=0),
    "one prediction": lambda t: t.filter(prediction="yes").sample(60, seed=0),
    "blank for no": lambda t: t.sample(200, seed=0).with_columns(pl.col("label").replace("no", "")),
}


@pytest.mark.parametrize("how", CHOSEN)
def test_rows_that_are_plainly_not_random_are_refused(posts, how):
    chosen = CHOSEN[how](posts).select("id", "label")
    with pytest.raises(InputError, match="does not look like a random sample"):
        ctprep.trends(posts, chosen)
    assert ctprep.trends(posts, chosen, assume_random=True).doubts


@pytest.mark.parametrize("by", ["day", "week", "month", "all"])
def test_random_samples_raise_no_doubt(by):
    posts = population(4000, [0.002, 0.02, 0.3, 0.5, 0.1], (0.2, 0.001))
    posts = posts.filter((pl.col("week") == 2) | (pl.int_range(pl.len()) % 20 == 0))
    for seed in range(5):
        drawn = ctprep.sample(posts, 150, seed=seed, predictions=posts if seed % 2 else None)
        assert ctprep.trends(posts, answered(drawn[: 150 - 20 * seed], posts), by=by).gold


def test_a_period_with_too_few_gold_rows_gets_no_estimate(posts, gold):
    gold = gold.join(posts.select("id", "week"), "id").sample(fraction=1, shuffle=True, seed=0)
    few = gold.filter(
        (pl.col("week") == 0) | (pl.col("week") == 1) & (pl.int_range(pl.len()).over("week") < 9)
    )
    found = ctprep.trends(posts, few, compare=[("2020-03-16", "2020-03-23")])
    rows = [row for row in found.shares if row["label"] == "yes"]
    assert [(row["gold"], row["low"] is None) for row in rows] == [
        (150, False),
        (9, True),
        (0, True),
    ]
    assert "fewer than 10 gold rows (2020-03-23, 2020-03-30)" in found.notes[0]
    assert found.differences[0]["estimate"] is None
    # Half of the later posts lie in a week of which the sample says nothing.
    early, later = gold.filter(pl.col("week") < 2), "2020-03-23..2020-03-30"
    [_, wide] = ctprep.trends(posts, early, compare=[("2020-03-16", later)]).differences
    assert wide["high"] - wide["low"] > 0.5


def test_a_period_that_is_labelled_whole_is_certain():
    posts = population(7, [0.5])
    [_, row] = ctprep.trends(posts, posts).shares
    assert [row["low"], row["high"]] == pytest.approx([(posts["label"] == "yes").mean()] * 2)


def test_differences_between_periods_and_groups(posts, gold):
    posts = posts.with_columns(
        side=pl.when(pl.int_range(pl.len()) % 3 == 0)
        .then(pl.col("label"))
        .otherwise(pl.lit("rest"))
    )
    pairs = [("2020-03-18", date(2020, 4, 1)), ("rest@2020-03-16..2020-03-23", "rest@2020-03-30")]
    found = ctprep.trends(posts, gold, group="side", compare=[*pairs, ("no", "rest")])
    changes = [row for row in found.differences if row["label"] == "yes"]
    for row, truth in zip(changes, (0.4, 0.3, 0.3), strict=True):
        assert truth - 0.2 < row["low"] < truth < row["high"] < truth + 0.2
    usual = ctprep.trends(posts, gold, group="side").differences[::2]
    assert [row["second"] for row in usual] == ["2020-03-30", "no", "yes"]
    for pair, cause in ((("no", "2020-03-16"), "in common"), (("a", "no"), "one of the groups")):
        with pytest.raises(OptionError, match=cause):
            ctprep.trends(posts, gold, group="side", compare=[pair])
    with pytest.raises(InputError, match="--keep-column lang"):
        ctprep.trends(posts, gold, group="lang")


@pytest.mark.parametrize("as_lists", [False, True])
def test_each_of_several_labels_is_estimated_as_if_alone(as_lists):
    tables = {
        name: population(2000, [share], seed=n)
        for n, (name, share) in enumerate([("a", 0.2), ("b c", 0.4)])
    }

    def lists(column):
        flags = zip(*(table[column] == "yes" for table in tables.values()), strict=True)
        return pl.Series(
            [[name for name, has in zip(tables, row, strict=True) if has] for row in flags]
        )

    predictions, labels = lists("prediction"), lists("label")
    if not as_lists:
        predictions, labels = predictions.list.join("|"), labels.list.join(", ").replace("", "none")
    posts = tables["a"].with_columns(prediction=predictions, label=labels)
    samples = (ctprep.sample(posts, 200, predictions=posts, seed=seed) for seed in range(10))
    found = pl.concat(
        pl.DataFrame(ctprep.trends(posts, answered(s, posts)).shares) for s in samples
    )
    assert set(found["label"]) == set(tables)
    for name, alone in tables.items():
        rows, truth = found.filter(label=name), (alone["label"] == "yes").mean()
        assert rows["counted"][0] == pytest.approx((alone["prediction"] == "yes").mean())
        assert rows["estimate"].mean() == pytest.approx(truth, abs=0.02)
        assert ((rows["low"] < truth) & (truth < rows["high"])).sum() >= 8


def test_the_scores_are_scikit_learns(posts, gold, expected):
    rows = gold.join(posts.select("id", "prediction"), "id")
    arguments, weights = (rows["label"], rows["prediction"]), rows["weight"]
    assert expected.accuracy.estimate == pytest.approx(
        accuracy_score(*arguments, sample_weight=weights)
    )
    theirs = np.array(
        precision_recall_fscore_support(*arguments, average=None, sample_weight=weights)[:3]
    )
    ours = [[score[name] for score in expected.scores] for name in ("precision", "recall", "f1")]
    assert np.array(ours) == pytest.approx(theirs)


def test_as_many_more_labels_as_it_says_halve_the_intervals(posts, expected):
    before = expected.scores[1]
    drawn = ctprep.sample(posts, 450 + before["more_gold"], predictions=posts)
    after = ctprep.trends(posts, answered(drawn, posts)).scores[1]
    assert after["width"] / before["width"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(("width", "is_corrected"), [(400, True), (1000, False)])
def test_the_page(browser, posts, gold, width, is_corrected):
    name = '<img src=x onerror="alert(1)"> $a_b$ 日本'
    posts = posts.with_columns(pl.col("prediction").replace({"yes": name, "no": "=1+1"}))
    gold = gold.with_columns(pl.col("label").replace({"yes": name, "no": "=1+1"}))
    found = ctprep.trends(posts, gold if is_corrected else None, "trends")
    page = opened(browser, "trends/report.html", width)
    text, figure = page.inner_text("body"), page.locator("svg text").all_text_contents()
    assert page.locator("script, img").count() == 0 and name in text and name in figure
    assert read_csv("trends/trends.csv")[1]["label"] == "'=1+1" and "Posts" in figure
    assert ("These counts are uncorrected." in text) != is_corrected
    assert any(line.startswith("Uncorrected counts") for line in figure) != is_corrected
    if is_corrected:
        assert f"accuracy is {found.accuracy.estimate:.1%}" in text and "would halve" in text
        assert "random sample of 450" in page.inner_text("#methods") and "arXiv:2311.01453" in text


def test_the_made_up_topic_grows_and_its_sample_can_be_filled():
    files = synthetic.write_archive("raw", 4000, slim=True, weeks=4)
    rows = [
        row
        for b in ctprep.read_posts(files)
        for row in zip(b.ids, b.texts, b.created_at, strict=True)
    ]
    table = pl.DataFrame(rows, ["id", "text", "created_at"], orient="row")
    words = pl.col("text").str.contains("dose|injection|needle|clinic|immunity|pharmacy")
    table = table.with_columns(prediction=words.replace_strict({True: "vaccines", False: "other"}))
    ctprep.sample(files, 400, "sample.csv", predictions=table)
    assert synthetic.fill_labels("sample.csv") == 400
    found = ctprep.trends(table, "sample.csv")
    assert found.differences[1]["low"] > 0 and 0.8 < found.accuracy.estimate < 0.98
    assert found.shares[-1]["period"] == date(2020, 3, 2) + timedelta(weeks=3)
    assert synthetic.write_training_table("train.csv") == len(ctprep.read_labelled("train.csv").ids)


def test_a_stored_sample_and_folder_still_open():
    shutil.copytree(STORED / "trends", "trends")
    shutil.copy(STORED / "sample/sample.csv", ".")
    posts, before = STORED / "sample/posts.csv", Path("trends/trends.csv").read_text()
    assert ctprep.verify("trends").faults == []
    ctprep.trends(posts, "sample.csv", "trends", overwrite=True)
    assert Path("trends/trends.csv").read_text() == before
    assert json.loads(Path("trends/manifest.json").read_text())["counts"]["gold"] == 24
    drawn = ctprep.sample(posts, 30, "sample.csv", predictions=posts)
    assert [bool(row["label"]) for row in read_csv("sample.csv")] == [True] * 24 + [False] * 6
    assert len(drawn) == 30
