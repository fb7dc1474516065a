import csv
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from support import START, invoke, rows, tweet, write
from trainer import predict

pytestmark = pytest.mark.usefixtures("here")


def read_csv(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def run(finetuned):
    return lambda *given, **how: (
        invoke(predict, *given, "--model", finetuned / "model", **how).stderr
    )


def test_there_is_a_row_for_every_post_in_order(run):
    posts = [tweet(1, "RT @a: virus mask"), tweet(2, "goal team", lang="fr"), "{oops"]
    posts += [{"text": "goal team"}, {"text": ""}, {"id": "=1+1", "text": "exam lesson"}]
    assert "line 3: not valid JSON" in run(write("posts", posts), "-o", "out.csv")
    header, *found = read_csv("out.csv")
    assert header[:5] == ["id", "prediction", "prob_=sport", "prob_health", "prob_school"]
    assert header[5:] == ["created_at", "source"]
    assert [row[5:] for row in found[1:3]] == [
        ["2020-03-16T00:00:02.000Z", "teacher"],
        ["", "teacher"],
    ]
    assert [row[0] for row in (*found[:2], found[4])] == ["1", "2", "'=1+1"]
    assert [row[1] for row in (*found[1:3], found[4])] == ["'=sport", "'=sport", "school"]
    assert all(sum(map(float, row[2:5])) == pytest.approx(1, abs=1e-5) for row in found)
    assert "--overwrite" in run("posts", "-o", "out.csv", fails=True)


def test_empty_and_damaged_rows_keep_their_places(run):
    run(write("posts.csv", b'text\nvirus mask\n""\nexam \xff\nexam lesson\n'))
    _, first, empty, damaged, last = (row[1] for row in read_csv("predictions.csv"))
    assert (first, damaged, last) == ("health", "", "school") and empty
    one_line = '[{"text": "virus mask"}, {"text": "{\'a\': 1}"}, 7, {"text": "exam lesson"}]'
    run(write("posts.json", one_line), "--overwrite")
    assert [row[1] for row in read_csv("predictions.csv")[1:]] == ["health", "", "school"]


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet), ("a.jsonl", pl.read_ndjson)],
)
def test_the_time_and_kept_columns_follow_the_answers(run, name, read):
    posts = write("posts", [tweet(1, "virus mask", source="=Web"), {"text": "goal team"}])
    run(posts, "-o", name, "--keep-column", "user.lang", "--keep-column", "source")
    table = read(name)[:, 5:]
    time = START + timedelta(seconds=1) if name == "a.parquet" else "2020-03-16T00:00:01.000Z"
    assert table.columns == ["created_at", "source", "user.lang", "input_source"]
    assert table.rows() == [
        (time, "teacher", "fr", "'=Web" if name == "a.csv" else "=Web"),
        (None, "teacher", None, None),
    ]
    assert "no input has" in run(posts, "--keep-column", "user.long", fails=True)


@pytest.mark.parametrize(
    ("name", "read"), [("a.parquet", pl.read_parquet), ("a.JSONL", pl.read_ndjson)]
)
def test_the_name_decides_the_format(run, name, read):
    posts = write("posts", [tweet(1, "virus mask"), tweet(2, "goal team")])
    run(posts, "-o", name)
    run(posts, "-o", name, "--overwrite")
    assert read(name).select("id", "prediction").rows() == [("1", "health"), ("2", "=sport")]
    assert read(name)["prob_health"][0] > 0.5
    assert "use .csv, .jsonl or .parquet" in run(posts, "-o", "a.xlsx", fails=True)


def test_it_takes_a_corpus_and_several_inputs(run, corpus):
    run(corpus, write("more", [tweet(7)]))
    *found, last = (row[0] for row in read_csv("predictions.csv")[1:])
    assert sorted(found) == sorted(row["id"] for row in rows(corpus)) and last == "7"


@pytest.mark.parametrize("source", ["in/x.csv", "in/../in/x.csv", "link.csv", "in"])
def test_an_input_is_never_replaced(run, source):
    posts = write("in/x.csv", content := "id,prediction,text\n1,old,virus mask\n")
    Path("link.csv").symlink_to(posts)
    assert "is an input" in run(source, "-o", posts, "--overwrite", fails=True)
    assert posts.read_text() == content


@pytest.mark.parametrize("output", ["in/new.csv", "in/sub/new.csv", "link/new.csv"])
def test_the_output_does_not_become_an_input(run, output):
    posts = write("in/x.csv", "text\nvirus mask\n")
    Path("link").symlink_to("in")
    assert "would become an input" in run("in/", "-o", output, fails=True)
    assert list(Path("in").iterdir()) == [posts]


def test_another_file_is_not_replaced_and_a_model_must_be_a_classifier(run, model):
    posts, other = (write(name, "text\nvirus mask\n") for name in ("posts.csv", "other.csv"))
    assert "holds no predictions" in run(posts, "-o", other, "--overwrite", fails=True)
    assert "trainer.finetune" in invoke(predict, posts, "--model", model, fails=True).stderr
    assert sorted(Path().iterdir()) == [other, posts]
