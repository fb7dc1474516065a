import html
import random
import re
import unicodedata
from collections import Counter, defaultdict
from itertools import pairwise

import emoji
import pytest

import ctprep
from support import Built, read_jsonl_gz, rows, tweet, write

pytestmark = pytest.mark.usefixtures("here")


def span(start, stop):
    return " ".join(f"w{n}" for n in range(start, stop))


def build(*texts, **options):
    return Built([tweet(n, text) for n, text in enumerate(texts)], no_keywords=True, **options)


def test_similarity_does_not_chain():
    built = build(span(0, 30), span(3, 33), span(6, 36))
    assert built.ids == ["0", "2"]
    assert built.duplicates == [{"id": "1", "kept_id": "0", "similarity": 26 / 32}]


def test_case_mentions_links_and_punctuation_do_not_count_but_emoji_and_numbers_do():
    same = ["Stay home 😷", "@a @b stay, HOME!!😷 https://t.co/x"]
    others = ["stay home", "stay home face with medical mask", "2 @a stay home 😷"]
    for cased in (False, True):
        built = build(*same, *others, cased=cased)
        assert built.duplicates == [{"id": "1", "kept_id": "0", "similarity": 1.0}]


@pytest.mark.parametrize(
    ("text", "addition", "other"),
    [
        (
            "今天早上去北码头的渡轮又晚点了大家都在岸边等",
            "啊",
            "我们面包店的黑麦面包九点前就卖完了",
        ),
        (
            "けさも北の桟橋へのフェリーがおくれています",
            "ね",
            "ライ麦パンは九時までに売り切れました",
        ),
        ("เรือข้ามฟากไปท่าเหนือมาช้าอีกแล้วเช้านี้", "ครับ", "ร้านขนมปังของเราขายหมดก่อนเก้าโมง"),
    ],
)
def test_near_duplicates_are_found_in_scripts_without_spaces(text, addition, other):
    built = build(text, text + addition, other)
    assert (built.ids, built.dropped) == (["0", "2"], {"near_duplicate": 1})
    assert ctprep.find_duplicates([text, text + addition, other]) == [None, 0, None]


def test_long_texts_in_one_alphabet_are_not_alike_for_that_alone():
    draw, letters = random.Random(0), [chr(code) for code in range(0xE01, 0xE2F)]
    texts = ["".join(draw.choices(letters, k=20_000)) for _ in range(2)]
    assert ctprep.find_duplicates(texts) == [None, None]


def test_only_a_post_of_five_words_is_a_near_duplicate():
    assert build(span(0, 5), span(0, 4)).ids == ["0", "1"]
    assert build(span(0, 4), span(0, 5)).ids == ["0"]


def test_the_threshold_is_inclusive_and_can_be_moved():
    assert build(span(0, 8), span(0, 11)).duplicates[0]["similarity"] == 0.7
    assert len(build(span(0, 8), span(0, 12)).ids) == 2
    assert len(build(span(0, 8), span(0, 14), near_threshold=0.5).ids) == 1


def test_earlier_means_by_time_then_id_then_position():
    text = "covid again"
    assert Built([tweet(1, text, second=9), tweet(2, text, second=8)]).ids == ["2"]
    assert Built([tweet(10, text, second=0), tweet(9, text, second=0)]).ids == ["9"]
    assert Built([{"text": "covid again!"}, {"text": text}]).texts == ["covid again!"]


def test_exclusion_ignores_filters_time_and_damage():
    write("a.jsonl", [tweet(90, "RT @a: " + span(0, 20), lang="fr")])
    write("b.csv", f"id,text,label\n1,short one,x\n2,{span(50, 70)},stray,y\n")
    texts = span(0, 21), "Short one!", span(50, 70), span(50, 70), "short two"
    built = build(*texts, exclude=["a.jsonl", "b.csv"])
    assert (built.ids, built.dropped, built.duplicates) == (["4"], {"excluded": 4}, [])


def test_an_evaluation_set_without_text_is_refused():
    with pytest.raises(ctprep.InputError, match="--exclude found no text"):
        build("one", exclude=write("empty.csv", "text,label\n"))


def words(raw):
    """The rule as the manual states it, without our normaliser."""
    text = unicodedata.normalize("NFKC", emoji.replace_emoji(html.unescape(raw), name_of)).lower()
    text = re.sub(r"https?://t\.co/[a-z0-9]+|[\w.]+@\w+(\.\w+)+|(?<!\w)(@\w+)+", " ", text)
    text = "".join(c for c in text if unicodedata.category(c) != "Cf" and c != "\ufe0f")
    ideographs = "ぁ-ゟァ-ヺー-ヿ一-鿿"
    return tuple(re.findall(rf"(?=\w)[{ideographs}]|[^\W_{ideographs}]+", text))


def name_of(_, data):
    return " " + re.sub(r"[\W_]", "", data["en"]) + "emoji "


def test_against_an_exhaustive_pass_over_a_real_archive(data, real_corpus):
    audit, kept = rows(real_corpus, "duplicates"), {row["id"] for row in rows(real_corpus)}
    passed = kept | {row["id"] for row in audit}
    tweets = (t for file in (data / "archive").iterdir() for t in read_jsonl_gz(file))
    # Twitter's ids rise with time. Some tweets are in the archive twice.
    tweets = sorted((t for t in tweets if t["id_str"] in passed), key=lambda t: t["id"])
    posts = {
        t["id_str"]: words(t.get("extended_tweet", {}).get("full_text", t["text"])) for t in tweets
    }
    pairs = {id: set(pairwise(found)) for id, found in posts.items()}

    def similarity(a, b):
        return 1 if posts[a] == posts[b] else len(pairs[a] & pairs[b]) / len(pairs[a] | pairs[b])

    seen, holders, expected = set(), defaultdict(list), Counter()
    for id in (t["id_str"] for t in tweets):
        shared = Counter(other for pair in pairs[id] for other in holders[pair])
        close = (other for other, count in shared.items() if count >= 0.7 * len(pairs[id]) - 1)
        if posts[id] in seen or (
            len(posts[id]) >= 5 and any(similarity(id, o) >= 0.7 for o in close)
        ):
            expected[id] += 1
            continue
        seen.add(posts[id])
        for pair in pairs[id]:
            holders[pair].append(id)

    for row in audit:
        assert row["kept_id"] in kept
        assert row["similarity"] == similarity(row["id"], row["kept_id"]) >= 0.7
    print(f"{len(audit)} dropped, {expected.total()} expected")
    assert Counter(row["id"] for row in audit) <= expected
    assert len(audit) >= 0.98 * expected.total()
