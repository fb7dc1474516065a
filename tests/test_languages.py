"""Posts with no language field are judged by their words, and defaults that take most say so."""

import json
import random
import re
from pathlib import Path

import pytest

import ctprep
from support import Built, read_jsonl_gz, rows, run, tweet, write

pytestmark = pytest.mark.usefixtures("here")

POSTS = {
    "en": "The ferry to the north pier runs late again this morning",
    "es": "El barco del muelle norte llega tarde otra vez esta mañana",
    "de": "Die Fähre zum Nordpier hat heute Morgen schon wieder Verspätung",
    "pl": "Prom do północnej przystani znowu się dzisiaj rano spóźnia",
    "ru": "Паром к северному причалу сегодня утром опять опаздывает, и это очень плохо",
    "uk": "Пором до північного причалу сьогодні вранці знову запізнюється",
    "zh": "今天早上去北码头的渡轮又晚点了",
    "ja": "けさも北の桟橋へのフェリーがおくれています",
    "he": "המעבורת למזח הצפוני שוב מאחרת הבוקר",
    "th": "เรือข้ามฟากไปท่าเหนือมาช้าอีกแล้วเช้านี้",
}
UNMARKED = [{"id": code, "text": text} for code, text in POSTS.items()]


@pytest.mark.parametrize("wanted", [*([code] for code in POSTS), ["EN-gb", "pl"]])
def test_the_wanted_languages_are_kept_and_nearly_no_other(wanted):
    built = Built(UNMARKED, no_keywords=True, lang=wanted)
    codes = {code[:2].lower() for code in wanted}
    assert codes <= set(built.ids) and len(built.ids) <= len(codes) + 1
    assert built.dropped == {"language": len(POSTS) - len(built.ids)}


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("hi", "Ferry service phir se late hai, office kaise jaun bhai"),
        ("ur", "Aaj ferry late hai aur office mein meeting start ho gayi"),
        ("tl", "Late na naman ang ferry, I will miss the whole meeting with the others again"),
    ],
)
def test_small_words_show_a_language_that_is_romanised_or_mixed(code, text):
    posts = [*UNMARKED[:3], {"id": code, "text": text}]
    assert Built(posts, no_keywords=True, lang=code).ids == [code]


def test_english_is_the_default():
    assert Built(UNMARKED, no_keywords=True).ids == ["en"]


def test_a_post_that_says_too_little_is_kept():
    texts = ["ok", "😷😷😷", "#quedateencasa #yomequedoencasa", "Buenos Aires", "1 2 3 @amigo"]
    assert Built([{"text": text} for text in texts], no_keywords=True).dropped == {}


def test_lists_of_terms_that_english_shares_with_french_are_nearly_all_kept():
    draw = random.Random(0)
    terms = ["bus", "doctor", "nurse", "open", "park", "rain", "rule", "test", "train", "vaccine"]
    posts = [{"text": " ".join(["covid", *draw.choices(terms, k=12)])} for _ in range(500)]
    assert Built(posts).dropped.get("language", 0) <= 0.02 * len(posts)


def test_a_language_field_is_believed_and_counted_apart():
    table = f"id,text,lang\na,{POSTS['es']},en\nb,{POSTS['en']},es\nc,{POSTS['de']},\n"
    built = Built(table, no_keywords=True)
    assert (built.ids, built.dropped) == (["a"], {"language": 2})
    assert built.manifest["counts"]["detected_language"] == 1
    shown = run("build-corpus", "posts", "--no-keywords").stdout
    assert re.search(r"language +2 .*\n +declared +1 .*\n +detected +1 ", shown)
    assert "1 declared, 1 detected" in Path("corpus/report.html").read_text()
    assert Built(UNMARKED, no_keywords=True, lang="any").dropped == {}


def test_detection_is_named_when_it_takes_the_last_post():
    with pytest.raises(ctprep.InputError, match="the `language` filter took all"):
        Built([{"text": f"covid {POSTS['es']}"}, {"text": POSTS["en"]}])


def test_a_language_that_the_detector_does_not_know_loses_no_post():
    swahili = {"text": "Kivuko cha kwenda gati ya kaskazini kimechelewa tena asubuhi hii"}
    done = run("build-corpus", write("a", [swahili, *UNMARKED]), "--no-keywords", "--lang=en,sw")
    assert len(rows("corpus")) == len(POSTS) + 1 and "does not know sw" in done.stdout


@pytest.mark.parametrize(
    ("others", "own", "named"),
    [
        ([tweet(n, f"bread {n}") for n in (2, 3)], "--keywords=covid", "--no-keywords"),
        ([tweet(n, lang="fr") for n in (2, 3)], "--lang=en,de", "--lang any"),
        ([{"text": f"covid {POSTS[c]}"} for c in ("es", "de")], "--lang=en,th", "--lang any"),
    ],
)
def test_a_default_that_drops_most_posts_is_named(others, own, named):
    write("most", [tweet(1), *others]), write("half", [tweet(1), others[0]])
    assert named in run("build-corpus", "most").stdout
    assert named in Path("corpus/report.html").read_text()
    assert named not in run("build-corpus", "most", own, "-o", "own").stdout
    assert named not in run("build-corpus", "half", "-o", "few").stdout


def test_real_tweets_without_their_language_field(data):
    tweets = (t for file in data.glob("archive/*") for t in read_jsonl_gz(file))
    texts = {True: [], False: []}
    for t in tweets:
        text = t.get("extended_tweet", {}).get("full_text", t["text"])
        is_english = t["lang"] == "en"
        is_long = len(re.sub(r"https?://\S+|@\w+", " ", text).split()) >= 5
        if "retweeted_status" not in t and (is_english or is_long):
            texts[is_english].append({"text": text})
    shares = {}
    for is_english, posts in texts.items():
        manifest = ctprep.build_corpus(write("a", posts), no_keywords=True, overwrite=True)
        shares[is_english] = manifest["counts"]["detected_language"] / len(posts)
    print(json.dumps([shares, {key: len(posts) for key, posts in texts.items()}]))
    assert shares[True] <= 0.01 and shares[False] >= 0.9
