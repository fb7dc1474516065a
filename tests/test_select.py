"""`ctprep select`, against a plain Python version and on real posts."""

import math
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

import ctprep
from support import data_files, rows, run, tweet, write

pytestmark = pytest.mark.usefixtures("here")


def corpus_of(texts, **options):
    posts = write("posts", [tweet(10**12 + n, text, second=n) for n, text in enumerate(texts)])
    ctprep.build_corpus(posts, no_keywords=True, **options)
    return rows("corpus")


def made_up(count, seed, words=range(60)):
    draw = random.Random(seed)
    return [
        " ".join(f"w{word}" for word in draw.choices(words, k=draw.randint(3, 14)))
        for _ in range(count)
    ]


def texts(folder="selected"):
    return sorted(row["text"] for row in rows(folder))


def test_the_choice_is_that_of_plain_importance_weights():
    posts, table = corpus_of(made_up(900, 0), dev_fraction=0.2), made_up(80, 1, range(40, 90))

    def terms(text):
        return {*text.split(), *pairwise(text.split())}

    own = Counter(term for text in table for term in terms(text))
    theirs = Counter(term for post in posts for term in terms(post["text"]))
    scale = own.total() / theirs.total()

    def likeness(post):
        found = terms(post["text"])
        weights = (math.log((own[t] + 0.5) / (theirs[t] * scale + 0.5)) for t in found)
        return sum(weights) / math.sqrt(len(found))

    best = sorted(posts, key=likeness)[-100:]
    ctprep.select(like_texts=table, n=100, without_table=True)
    for split in ("train", "dev"):
        assert rows("selected", split) == [post for post in rows("corpus", split) if post in best]


def test_equal_scores_still_give_exactly_n_posts():
    corpus_of([f"only{n}" for n in range(50)], dev_fraction=0.5)
    for n in (1, 7, 30, 50, 51):
        ctprep.select(output=str(n), like_texts=["other"], n=n, without_table=True)
        assert len(rows(str(n))) == min(n, 50)


@pytest.mark.parametrize("style", ["ct-bert", "cardiff", "bertweet"])
def test_evaluation_texts_and_copies_of_the_table_stay_out_in_any_style(style):
    long = "Ten new cases were found in the north of the country since Monday"
    own, also_tested = "Café closed, @mayor says https://t.co/abc", "Schools stay shut"
    corpus_of(
        [
            f"@a @b {long} 😂 https://t.co/x",
            "CAFE closed says",
            "@a @b Stay HOME!",
            "no",
            "one more",
        ],
        style=style,
    )
    write("train.csv", f'text,label\n"{own}",a\n"{own}",a\n{also_tested},b\ncafe closed says,a\n')
    write("dev.csv", f"text,label\n{long.lower()} morning,a\n{also_tested},b\n")
    options = {"like": "train.csv", "exclude": "dev.csv", "exclude_texts": ["stay home"], "n": 9}
    counts = ctprep.select(**options, without_table=True)["selection"]
    assert texts() == ["no", "one more"]
    assert (counts["excluded"], counts["in_table"], counts["chosen"]) == (2, 1, 2)

    ctprep.select(**options, overwrite=True)
    added = set(texts()) - {"no", "one more", "cafe closed says"}
    assert added == set(ctprep.normalize([own], style=style)) and len(set(texts())) == len(texts())


def test_the_result_is_a_corpus_with_the_same_bytes_on_any_thread_count(corpus, vocab):
    write("train.txt", "\n".join(row["text"] for row in rows(corpus, "dev")[:30]))
    done = run("select", corpus, "--like", "train.txt", "-n", 500, "--threads", 1)
    assert done.returncode == 0 and done.stdout.split()[-1] == "selected"
    ctprep.select(corpus, "again", like="train.txt", n=500, threads=3)
    assert data_files("again") == data_files("selected") and len(rows("selected")) == 530
    assert ctprep.verify("selected").faults == [] and "chosen" in run("inspect", "selected").stdout
    made = ctprep.make_instances("selected", vocab=vocab, dupe_factor=1)["counts"]
    assert made["train"]["posts"] + made["dev"]["posts"] == 530


def test_other_output_is_replaced_only_with_overwrite():
    corpus_of(made_up(50, 0))
    first = ctprep.select(like_texts=["w1"], n=5)
    assert ctprep.select(like_texts=["w1"], n=5) == first
    for changed, message in [
        ({"n": 6}, "made with -n 5"),
        ({"like_texts": ["w2"]}, "other tables"),
        ({"exclude_texts": ["w2"]}, "other tables"),
        ({"without_table": True}, "--without-table"),
        ({"output": "corpus", "overwrite": True}, "would delete it"),
    ]:
        with pytest.raises(ctprep.OutputError, match=message):
            ctprep.select(**{"like_texts": ["w1"], "n": 5} | changed)
    with pytest.raises(ctprep.OutputError, match="ctprep select"):
        ctprep.build_corpus("posts", "selected", no_keywords=True)


def test_bad_input_is_named():
    with pytest.raises(ctprep.InputError, match="build-corpus"):
        ctprep.select(like_texts=["a"], n=1)
    corpus_of(["one post"])
    write("numbers.jsonl", [{"a": 1}])
    for options, message in [
        ({}, "--like"),
        ({"like": "missing.csv"}, "missing.csv"),
        ({"like": "numbers.jsonl"}, "--text-column"),
        ({"like_texts": ["a"], "exclude": "numbers.jsonl"}, "--exclude-text-column"),
        ({"like_texts": ["@nobody"]}, "no text"),
        ({"like_texts": ["One post!"], "without_table": True}, "every post"),
    ]:
        with pytest.raises(ctprep.CtprepError, match=message):
            ctprep.select(n=1, **options)
    assert not Path("selected").exists()


def test_real_posts_of_the_tables_kind_are_found_among_others(data):
    news = data / "labelled/covid-fake-news"
    hidden = ctprep.read_labelled(news / "dev.csv").texts[:500]
    write("hidden", [tweet(10**12 + n, text, second=n) for n, text in enumerate(hidden)])
    ctprep.build_corpus(["hidden", data / "covid-scraped.csv.gz"], no_keywords=True, lang="any")
    counts = ctprep.select(like=news / "train.csv", n=4000, without_table=True)["selection"]
    found = sum(row["id"].startswith("1000000000") for row in rows("selected"))
    print(f"{found} of 500 are among 4,000 of {counts['posts']:,} posts")
    assert counts["posts"] > 70_000 and found > 300
