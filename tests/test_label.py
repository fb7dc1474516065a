"""`ctprep label`: its rows, its filters, and a run that grows, is killed or is spread out."""

import json
import shutil
import signal
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ctprep
from ctprep.synthetic import write_archive
from students import write_student
from support import (
    COMMAND,
    START,
    deletion,
    dropped,
    isolated,
    jsonl,
    peak_memory,
    rows,
    run,
    stop,
    tweet,
    write,
)

pytestmark = pytest.mark.usefixtures("here")
TINY = Path(__file__).parent / "stored/2/student"


@pytest.fixture(scope="module")
def model(tmp_path_factory, vocab):
    return write_student(tmp_path_factory.mktemp("student"), vocab)


@pytest.fixture(scope="module")
def student(model):
    return ctprep.Student(model)


def table(folder="labels"):
    return pl.read_parquet(f"{folder}/*.parquet")


def parts(folder):
    return [path.read_bytes() for path in sorted(Path(folder).glob("part-*"))]


def test_every_post_has_a_row_in_order_with_the_students_answer(archive, model, student):
    done = run("label", *archive, "--model", model, "--keep-column", "source", "--threads", 3)
    batches, found = list(ctprep.read_posts(archive)), table()
    texts = [text for batch in batches for text in batch.texts]
    assert found.schema == {
        "id": pl.String,
        "prediction": pl.String,
        "prob_no": pl.Float32,
        "prob_yes": pl.Float32,
        "created_at": pl.Datetime("ms", "UTC"),
        "source": pl.String,
        "input_source": pl.String,
    }
    assert found["id"].to_list() == [id for batch in batches for id in batch.ids]
    assert found["prediction"].to_list() == student.predict(texts) and len(texts) == 12_000
    assert (found.select("^prob_.*$").to_numpy() == student.probabilities(texts)).all()
    assert set(found["source"]) == {"student"} and found["input_source"].str.contains("Twit").all()
    counts = dict(sorted(found["prediction"].value_counts().rows()))
    last = [line.split()[:2] for line in done.stdout.splitlines()[-2:]]
    assert last == [[label, f"{count:,}"] for label, count in counts.items()]
    assert ctprep.verify("labels").faults == [] and "labelled" in run("inspect", "labels").stdout
    assert list(ctprep.texts_of("labels", range(5, 12_000, 7))) == texts[5::7]
    assert list(ctprep.texts_of("labels", [11_999])) == texts[-1:]


def test_nothing_is_dropped_and_a_retweet_is_labelled_by_the_full_text(student):
    full = "the start of a long post, and then an end that the retweet lacks"
    original = tweet(1, full[:20], extended_tweet={"full_text": full})
    posts = [
        original,
        tweet(2, "RT @someone: the start…", retweeted_status=original),
        tweet(3, "RT @someone: the start…"),
        tweet(4, "@only @mentions"),
        tweet(5, "ganz anders", lang="de"),
        tweet(6, full, created_at="soon"),
        "{broken",
    ]
    manifest = ctprep.label(write("posts", posts), model=student)
    assert dropped(manifest) == {"malformed": 1} and manifest["counts"]["cut_retweets"] == 1
    found = table()
    assert found["id"].to_list() == list("123456") and found["prob_no"].n_unique() == 4
    assert set(found["prob_no"][[0, 1, 5]]) == {student.probabilities([full])[0, 0]}
    times = [START + timedelta(seconds=n) for n in range(1, 6)]
    assert found["created_at"].to_list() == [*times, None]
    stored = b"".join(file.read_bytes() for file in Path("labels").rglob("*") if file.is_file())
    assert b"long post" not in stored and b"secrethandle" not in stored


@pytest.mark.parametrize(
    ("options", "ids", "reason"),
    [
        ({"lang": "en"}, "124", "language"),
        ({"keywords": "masks,tests"}, "124", "keyword"),
        ({"since": START + timedelta(seconds=2), "until": "2020-03-16T00:00:04"}, "23", "date"),
        ({"no_retweets": True}, "1345", "retweet"),
    ],
)
def test_filters_apply_when_they_are_given(student, options, ids, reason):
    texts = ["masks", "RT @a: masks", "hola", "tests", "Dies ist ein ganz deutscher Satz für euch"]
    posts = [
        tweet(n + 1, text, lang=["en", "en", "es", "en", None][n]) for n, text in enumerate(texts)
    ]
    manifest = ctprep.label(write("posts", posts), model=student, **options)
    assert "".join(table()["id"]) == ids and dropped(manifest) == {reason: 5 - len(ids)}
    assert list(ctprep.texts_of("labels", range(len(ids)))) == [texts[int(n) - 1] for n in ids]


def test_several_labels_are_joined_and_each_is_counted(archive, vocab):
    student = ctprep.Student(write_student("model", vocab, ["a", "b", "c"], [0.5, 0.5, 0.5]))
    counts = ctprep.label(archive[0], model=student)["counts"]["labels"]
    answers = student.predict([text for b in ctprep.read_posts(archive[0]) for text in b.texts])
    assert table()["prediction"].to_list() == ["|".join(answer) for answer in answers]
    assert counts == {label: sum(label in answer for answer in answers) for label in "abc"}
    assert max(map(len, answers)) > 1


def test_a_corpus_is_labelled_unless_it_lost_what_the_student_needs(corpus, student):
    ctprep.label(corpus, model=student)
    posts = rows(corpus, "dev", "train")
    assert table()["prediction"].to_list() == student.predict([post["text"] for post in posts])
    cased = write_student("cased", "google-bert/bert-base-cased")
    with pytest.raises(ctprep.InputError, match="--style ct-bert --cased"):
        ctprep.label(corpus, "other", model=cased)


def test_row_numbers_are_ids_as_in_other_tables_while_the_archive_grows(student):
    for name in "ab":
        write(f"raw/{name}.csv", f"id,text\n1,first of {name}\n2,second of {name}\n")
        ctprep.label("raw", model=student)
        assert table()["id"].to_list() == [id for b in ctprep.read_posts("raw") for id in b.ids]
        assert list(ctprep.texts_of("labels", [len(table()) - 1])) == [f"second of {name}"]


RECORDS = st.integers(1, 6).flatmap(
    lambda n: st.sampled_from(
        [tweet(n), deletion(n), tweet(10 + n, "RT @a: cut", retweeted_status=tweet(n))]
    )
)


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.lists(RECORDS, min_size=1, max_size=5)),
        min_size=1,
        max_size=4,
    )
)
def test_after_any_history_the_rows_are_the_posts_that_no_notice_names(tmp_path_factory, history):
    folder, files = tmp_path_factory.mktemp("history"), {"first": [tweet(99)]}
    write(folder / "raw/first", files["first"])
    for name, records in history:
        write(folder / "raw" / name, files.update({name: records}) or records)
        counts = ctprep.label(folder / "raw", folder / "labels", model=TINY)["counts"]
    assert counts["tasks_reused"] <= len(files) - 1
    records = [record for name in sorted(files) for record in files[name]]
    gone = {record["delete"]["status"]["id"] for record in records if "delete" in record}
    posts = [(r["id_str"], r.get("retweeted_status", r)) for r in records if "text" in r]
    ids, texts = zip(*((id, p["text"]) for id, p in posts if p["id"] not in gone), strict=True)
    found = table(folder / "labels")
    assert tuple(found["id"]) == ids and counts["dropped"]["deleted"] == len(posts) - len(ids)
    assert (found.select("^prob_.*$").to_numpy() == ctprep.Student(TINY).probabilities(texts)).all()
    assert tuple(ctprep.texts_of(folder / "labels", range(len(ids)))) == texts


def test_only_new_files_are_read_and_other_output_needs_overwrite(archive, student):
    ctprep.label(archive[:1], model=student)
    assert ctprep.label(archive, model=student)["counts"]["tasks_reused"] == 1
    ctprep.label(archive, "fresh", model=student)
    assert parts("labels") == parts("fresh")
    for inputs, options, message in [
        (archive[1:], {}, "not among these inputs"),
        (archive, {"model": TINY}, "another student"),
        (archive, {"no_retweets": True}, "--no-retweets"),
    ]:
        with pytest.raises(ctprep.OutputError, match=message):
            ctprep.label(inputs, **{"model": student} | options)
    assert ctprep.label(archive, model=TINY, overwrite=True)["counts"]["tasks_reused"] == 0
    write("mine/part-00007.parquet", "someone's")
    with pytest.raises(ctprep.OutputError, match="did not write"):
        ctprep.label(archive, "mine", model=TINY, overwrite=True)


def test_texts_are_read_again_only_from_inputs_that_have_not_changed(here, monkeypatch):
    ctprep.label(write("raw/posts", [tweet(1), tweet(2)]), "out/labels", model=TINY)
    monkeypatch.chdir("out")
    assert list(ctprep.texts_of("labels", [1])) == [tweet(2)["text"]]
    for wrong in ([1, 0], [2], [-1]):
        with pytest.raises(ctprep.OptionError, match="row"):
            ctprep.texts_of("labels", wrong)
    write(here / "raw/posts", [tweet(1), tweet(2, "other")])
    with pytest.raises(ctprep.InputError, match="has changed"):
        ctprep.texts_of("labels", [0])
    shutil.rmtree(here / "raw")
    with pytest.raises(ctprep.InputError, match="is gone"):
        ctprep.texts_of("labels", [0])
    assert (
        run("label", "-", "--model", TINY, "-o", "piped", input=jsonl([tweet(1)])).returncode == 0
    )
    with pytest.raises(ctprep.InputError, match="pipe"):
        ctprep.texts_of("piped", [0])


def test_bad_input_is_named_and_leaves_nothing():
    posts, dates = write("posts", [tweet(1)]), write("dates.csv", "text,date\nsome,01/02/2020\n")
    for arguments, message in [
        ([posts], "trainer.distil"),
        ([posts, "--model", TINY.parents[1] / "1/classifier"], "Did you mean"),
        ([posts, "--model", TINY.parents[1] / "1/classifier/model"], "no student"),
        ([posts, "--model", TINY, "--keywords", "zebra"], "keyword 1"),
        ([dates, "--model", TINY], "--date-order"),
        ([posts, "--model", TINY, "--keep-column", "nope"], "no input has"),
        (["-", "--model", TINY, "--keep-column", "nope"], "no input has"),
    ]:
        done = run("label", *arguments, input=posts.read_bytes())
        assert done.returncode == 1 and message in done.stderr and not Path("labels").exists()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, student):
    """Inputs with delete notices and enough posts for two parts, and their labels."""
    folder = tmp_path_factory.mktemp("unbroken")
    files = write_archive(folder / "raw", 200_000, files=4, slim=True)
    write(folder / "raw/notices", list(map(deletion, next(ctprep.read_posts(files[1])).ids[::9])))
    write(folder / "raw/short.csv", "text\n" + "a post\n" * 900_000)
    manifest = ctprep.label(folder / "raw", folder / "labels", model=student, threads=2)
    assert len(manifest["files"]) == 2 and manifest["counts"]["dropped"]["deleted"]
    return folder


@pytest.mark.parametrize("pattern", ["kept/[0-9a-f]*", "temp/Match/*", "staged/*"])
def test_a_kill_in_any_stage(unbroken, model, pattern):
    arguments = ["label", unbroken / "raw", "--model", model, "-o", "out"]
    stop(arguments, pattern, signal.SIGKILL)
    assert [path.name for path in Path("out").iterdir()] == [".work"]
    assert run(*arguments, "--threads", 5).returncode == 0
    assert parts("out") == parts(unbroken / "labels")
    if not pattern.startswith("kept"):
        assert json.loads(Path("out/manifest.json").read_text())["counts"]["tasks_reused"] == 6


def test_the_least_memory_holds_and_rows_lead_to_texts_across_parts(unbroken, model):
    command = [*COMMAND, "label", unbroken / "raw", "--model", model, "--memory", "256MiB"]
    assert peak_memory([*command, "--threads", 8]) < 256 << 20
    assert parts("labels") == parts(unbroken / "labels")
    last = next(ctprep.read_posts(unbroken / "raw/synthetic-00003.jsonl.gz")).texts[0]
    wanted = [0, 899_999, len(table()) - 50_000]
    assert list(ctprep.texts_of("labels", wanted)) == ["a post", "a post", last]


RAY = """
import sys, ctprep
from ctprep.cluster import offline

with offline():
    from ray.cluster_utils import Cluster

    cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    cluster.add_node(num_cpus=1)
    how = {"executor": "ray", "ray_address": cluster.address}
    ctprep.label(sys.argv[1], model=sys.argv[2], **how)
    ctprep.select(sys.argv[3], like_texts=["covid cases"], n=300, **how)
    cluster.shutdown()
"""


def test_two_ray_nodes_give_the_local_labels_and_selection(unbroken, model, corpus):
    isolated(RAY, unbroken / "raw", model, corpus)
    assert parts("labels") == parts(unbroken / "labels")
    ctprep.select(corpus, "local", like_texts=["covid cases"], n=300)
    assert parts("selected/train") == parts("local/train") != []
