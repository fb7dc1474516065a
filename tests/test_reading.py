"""Ids, labels and rows come back as the file means them, wherever it lies."""

import csv
import io
import json
import logging
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ctprep
from ctprep import labels
from ctprep.spreadsheet import csv_text
from support import Built, deletion, dropped, rows, tweet, write

pytestmark = pytest.mark.usefixtures("here")

CASES = Path(__file__).parent / "cases"


def column(name, path, **options):
    return [value for batch in ctprep.read_posts(path, **options) for value in getattr(batch, name)]


def test_spellings_of_a_label_are_one_class(caplog):
    with caplog.at_level(logging.INFO, "ctprep"):
        found = ctprep.read_labelled(CASES / "labels_mixed.csv").labels
    assert found[:9] == ["0", "1", "1", None, "True", "positive", "positive", None, None]
    assert "'1.0' as '1'" in caplog.text and "'NULL' as missing" in caplog.text
    assert set(ctprep.read_labelled(CASES / "labels_R_NA.csv").labels) == {"pos", "neg", None}


def test_classes_that_only_look_alike_stay_apart():
    distinct = ["NONE", "1.1", "1.10", "-1", "1", "10", "1,000", "0.5"]
    assert labels.unify(distinct) == distinct
    assert labels.key(" Very  Good") == labels.key("very good") != labels.key("verygood")


@given(st.lists(st.none() | st.text("aA1.0 nN-", max_size=4)))
def test_unified_labels_are_equal_when_their_keys_are(given):
    unified = labels.unify(given)
    assert labels.unify(unified) == unified == labels.unify(given[::-1])[::-1]
    pairs = {(labels.key(old), new) for old, new in zip(given, unified, strict=True) if new}
    assert len(pairs) == len(dict(pairs)) == len({new for _, new in pairs})


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv("set", index=False),
        lambda table: table.to_parquet("set"),
        lambda table: table.to_json("set", orient="records"),
        lambda table: table.to_json("set", orient="records", lines=True),
    ],
)
def test_two_possible_labels_are_listed(save):
    table = pd.read_csv(CASES / "label_guess.csv")
    save(table)
    with pytest.raises(ctprep.InputError, match="both `category` and `is_fake` may be the label"):
        ctprep.read_labelled("set")
    assert ctprep.read_labelled("set", label_column="is_fake").labels[:2] == ["0", "1"]
    save(table.rename(columns={"is_fake": "label"}))
    assert ctprep.read_labelled("set").labels[:2] == ["0", "1"]
    save(table.drop(columns="category"))
    assert ctprep.read_labelled("set").labels[:2] == ["0", "1"]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\na b\n""\nc d\n""\n', ["a b", "", "c d", ""]),
        ("text\r\na b\r\n\r\nc d\r\n\r\n\r\n", ["a b", "", "c d"]),
        ("id,text\n1,a b\n2,\n\n,\n3,c d\n,\n", ["a b", "", "", "c d"]),
        ("a b\n\nc d\n", ["a b", "", "c d"]),
        ("a b" + "\n" * 200_001 + "c d", ["a b", *[""] * 200_000, "c d"]),
    ],
    ids=range(5),
)
def test_a_row_with_no_text_keeps_its_place(content, texts):
    assert column("texts", write("a", content)) == texts
    assert len(set(column("ids", "a"))) == len(texts)


def test_four_rows_in_four_rows_out():
    assert column("lines", CASES / "predict_empty_row.csv") == [2, 3, 4, 5]


def test_several_inputs_name_their_file():
    paths = [write("a", [tweet(1), "broken"]), write("b", [tweet(2)])]
    found = [(b.file, b.ids, len(b.malformed)) for b in ctprep.read_posts(paths)]
    assert found == [("a", ["1"], 1), ("b", ["2"], 0)]


def test_a_corpus_gives_its_posts_and_nothing_else():
    posts = [*map(tweet, range(20)), tweet(20, "covid a1 b1 c1")]
    ctprep.build_corpus(write("raw", posts), "all/corpus", dev_fraction=0.3)
    expected = sorted(row["text"] for row in rows("all/corpus"))
    assert sorted(column("texts", "all/corpus")) == sorted(column("texts", "all")) == expected
    assert ctprep.build_corpus("all/corpus", "again")["counts"]["read"] == 20
    assert Built([tweet(1), tweet(99)], exclude="all/corpus").ids == ["99"]


def test_evaluation_sets_have_their_own_encoding():
    text = "covid shut the café where the naïve piñata hangs"
    posts = f"text\n{text}\ncovid something else\n".encode("cp1252")
    assert Built(posts, encoding="cp1252", exclude=write("a", text)).dropped == {"excluded": 1}
    write("b", text.encode("cp1252"))
    with pytest.raises(ctprep.InputError, match=r"b, line 1: not UTF-8.*--exclude-encoding"):
        Built(posts, encoding="cp1252", exclude="b")
    built = Built(posts, encoding="cp1252", exclude="b", exclude_encoding="cp1252")
    assert built.dropped == {"excluded": 1}
    with pytest.raises(ctprep.OptionError, match="--exclude-encoding klingon"):
        Built(posts, exclude_encoding="klingon")


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_row_numbers_are_not_ids(form):
    for name in "ab":
        table = pd.read_csv(CASES / f"{name}_rownum.csv")
        getattr(table, f"to_{form}")(name, **({"orient": "records"} if form == "json" else {}))
    manifest = ctprep.build_corpus(["a", "b", CASES / "deletes.jsonl"])
    ids = [row["id"] for row in rows("corpus")]
    assert dropped(manifest) == {"not_a_post": 1} and len(set(ids)) == len(ids) == 2 * len(table)
    assert column("ids", "b") == list(map(str, table["id"]))
    assert sorted(column("ids", ["a", "b"])) == sorted(ids)


def test_a_notice_deletes_a_number_in_its_own_file_only():
    first = write(
        "a", [{"id": 1, "text": "covid one"}, {"id": 2, "text": "covid two"}, deletion(1)]
    )
    ctprep.build_corpus([first, write("b", [{"id": 1, "text": "covid three"}])], dev_fraction=0)
    assert [row["text"] for row in rows("corpus")] == ["covid two", "covid three"]


def test_a_notice_still_deletes_a_row_with_a_real_id():
    write("a", "id,text\n1240000000000000001,covid one\n1240000000000000002,covid two\n")
    manifest = ctprep.build_corpus(["a", write("b", [deletion(1240000000000000001)])])
    assert dropped(manifest) == {"not_a_post": 1, "deleted": 1}


@pytest.mark.parametrize("line", [str, lambda text: json.dumps({"text": text})])
def test_a_made_id_stays_when_its_file_moves_or_grows(here, line):
    lines = [line(f"covid a{n} b{n}") + "\n" for n in range(6)]
    ids = column("ids", write("a", "".join(lines[:5])))
    shutil.move("a", "b")
    assert column("ids", here / "b") == ids == Built("".join(lines)).ids[:5]


@settings(max_examples=300)
@given(st.lists(st.text("'=+-@1.a \t", max_size=5), min_size=1, max_size=5))
def test_what_we_write_is_inert_and_is_read_back(tmp_path_factory, cells):
    content = csv_text([("tweet_id", "text", "label"), *((f"{c}x", c, f"{c}y") for c in cells)])
    for row in csv.reader(io.StringIO(content)):
        for cell in row:
            assert not cell.lstrip().startswith(tuple("=+-@")) or float(cell) is not None
    found = ctprep.read_labelled(write(tmp_path_factory.getbasetemp() / "ours.csv", content))
    assert found.texts == cells
    assert found.ids == [f"{cell}x".strip() for cell in cells]
    assert list(map(labels.key, found.labels)) == [labels.key(f"{cell}y") for cell in cells]


def test_a_label_that_is_a_number_is_written_as_one():
    assert csv_text([["-1", -0.5, "-x", "'@a", "'tis"]]) == "-1,-0.5,'-x,''@a,'tis\r\n"


OTHER_KEYS = ["id_", "texts", "tex", 'text":', "x" * 27, "x" * 28, "x" * 40, "status", "é"]
OTHER_VALUES = [None, True, False, 1.5, 'a\\"}', {"text": "inner", "a": [{}, "]\\"]}, []]


@settings(max_examples=30)
@given(st.randoms(use_true_random=True), st.sampled_from([0, 3, 200]))
def test_the_keys_of_earlier_records_never_mislead(tmp_path_factory, draw, more_keys):
    records, lines = [tweet(number) for number in range(10**9, 10**9 + 40)], []
    keys = [*records[0], *OTHER_KEYS, *(f"k{n}" for n in range(more_keys))]
    for record in records:
        if draw.random() < 0.3:
            draw.shuffle(keys)
        present = (key for key in keys if key in record or draw.random() < 0.9)
        written = {key: record.get(key, draw.choice(OTHER_VALUES)) for key in present}
        separators = draw.choices([(", ", ": "), (",", ":"), (" ,", " :")], [8, 1, 1])[0]
        lines.append(json.dumps(written, separators=separators) + "\n")
    path = write(tmp_path_factory.mktemp("keys") / "posts.jsonl", "".join(lines))
    assert column("texts", path) == [record["text"] for record in records]
    assert column("ids", path) == [record["id_str"] for record in records]
