"""Each exporter's files give their posts, and say how they were read.

The files in `cases/` have the shapes of real exports. Their wording, handles and ids are invented.
"""

import json
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

import ctprep
from support import Built, dropped, rows, run, tweet, write

pytestmark = pytest.mark.usefixtures("here")

CASES = Path(__file__).parent / "cases"
A = "The ferry to the north pier runs late again this morning"
B = "Our bakery sold every rye loaf before nine today"
C = "Volunteers planted forty lime trees along the canal path"
LONG = (
    f"{A}, and the harbour office says that the second boat will stay in dry dock until the new "
    "propeller arrives from the yard next spring"
)
MASK = "The ferry isn\N{RIGHT SINGLE QUOTATION MARK}t running today 😷\nBring a coat"
I1, I2, I3, I4 = (str(1500000000000000101 + n) for n in range(4))
T1, T2, T3, T4 = (datetime(2022, 3, 1 + n, 8 + n, tzinfo=UTC) for n in range(4))
THREE = [(I1, T1, A), (I2, T2, B), (I3, T3, C)]
WEIBO = [str(4700000000000000 + n) for n in range(3)]


def march(day, hour=0):
    return datetime(2022, 3, day, hour, tzinfo=UTC)


def build(*paths, **options):
    """The kept posts and the drops."""
    options = {"no_keywords": True, "dev_fraction": 0, "overwrite": True} | options
    manifest = ctprep.build_corpus(paths, **options)
    return [(r["id"], r["created_at"], r["text"]) for r in rows("corpus")], dropped(manifest)


def normalised(posts):
    return [(id, time, ctprep.normalize([text])[0]) for id, time, text in posts]


def texts(path):
    return [text for batch in ctprep.read_posts(path) for text in batch.texts]


RETWEET, FOREIGN = {"retweet": 1}, {"retweet": 1, "language": 1}
EXPORTS = {
    "personal_archive.js": (
        [(I1, T1, f"{A}.\n\nBring a coat, and a book"), (I3, T3, f"{B}, sorry, neighbours")],
        FOREIGN,
    ),
    "x_v2_post_names.jsonl": ([(I1, T1, LONG)], RETWEET),
    "gnip_activity.jsonl": ([(I1, T1, LONG), (I2, T2, B)], FOREIGN),
    "zeeschuimer_x.ndjson": ([(I1, T1, LONG), (I2, T2, B)], FOREIGN),
    "academictwitter": (THREE, {"not_a_post": 1}),
    "twarc_csv_newlines.csv": (
        [
            (I1, T1, f"{A}.\n\nBring a coat"),
            (I2, T2, f"{B}\n@marble_finch took the last\nhttps://t.co/bbbb222\nSee you tomorrow"),
        ],
        RETWEET,
    ),
    "twarc_csv_json_text.csv": ([(I1, T1, MASK), (I2, T2, B)], RETWEET),
    "python_bytes.csv": (
        [
            (I1, T1, MASK),
            (I3, T3, f"@marble_finch {B}"),
            (I4, T4, "Don't miss the lantern walk on Friday"),
        ],
        RETWEET,
    ),
    "rtweet_windows.csv": (
        [(I1, T1, f"{A} 😷"), (I2, T2, f"It\N{RIGHT SINGLE QUOTATION MARK}s true: {B}")],
        {"retweet": 1, "empty": 1},
    ),
    "minet_export.csv": (THREE, {}),
    "mastodon_timeline.json": (
        [
            ("9001", T1, f"{A}\nTea & toast\nwhile we wait"),
            (
                "9002",
                T2,
                f"@marble_finch {B} #bread https://news.example/a/very/long/path/about/rye",
            ),
        ],
        FOREIGN,
    ),
    "reddit_markdown.jsonl": (
        [
            ("fk00", T1, f"{A}\nSee the timetable https://news.example/times  now"),
            ("fk02", T3, "Thanks /u/marble_finch and u/pier-watch9 for the tip about rye"),
        ],
        {"deleted": 2},
    ),
    "telegram_result.json": (
        [("1", T1, A), ("2", T2, "Our bakery sold every rye loaf, says @marble_finch")],
        {"retweet": 1, "not_a_post": 1},
    ),
    "youtube_api.json": ([(f"UgFake{n}", *post[1:]) for n, post in enumerate(THREE)], {}),
    "crowdtangle.csv": (
        [
            (str(300000000000000 + n), march(n + 1, 13), text)
            for n, text in enumerate((A, f"{B} https://news.example/rye", C))
        ],
        {},
    ),
    "meltwater.csv": (
        [(I1, march(1, 8), A), (I2, march(2, 8), f"QT @pier_watch9: {B} ; {C}")],
        {"language": 1},
    ),
    "weibo_api.jsonl": (
        [
            (WEIBO[0], march(1, 0), "渡轮又晚点了 @小水獭甲"),
            (WEIBO[1], march(2, 1), "面包卖完了\n明天再来"),
            (WEIBO[2], march(3, 2), "运河边种了四十棵树"),
        ],
        {},
    ),
    "weibo_crawler.csv": (
        [
            (WEIBO[0], march(1), "今天早上去北码头的渡轮又晚点了"),
            (WEIBO[1], march(2), "我们面包店的黑麦面包九点前就卖完了@小水獭甲 你来晚了"),
            (WEIBO[2], march(3), "志愿者在运河边种了四十棵树//@石雀乙:真不错"),
        ],
        {},
    ),
    "pipes_trailing_tabs.txt": (
        [(id, time, f"{text} http://ex.am/{n}\t\t") for n, (id, time, text) in enumerate(THREE)],
        RETWEET,
    ),
    "pipes_in_last_cell.txt": (
        [
            (I1, T1, A),
            (I2, T2, f"{B} | Town Gazette"),
            (I3, T3, C),
            (I4, T4, "The lantern walk starts at the old mill on Friday"),
        ],
        {},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_export(name):
    posts, drops = EXPORTS[name]
    options = {"lang": "any"} if name.startswith("weibo") else {}
    assert build(CASES / name, **options) == (normalised(posts), drops)
    assert {text for _, _, text in posts} <= set(texts(CASES / name))


@pytest.mark.parametrize(
    "name", [*EXPORTS, "youtube_downloader.jsonl", "double_encoded.jsonl", "bluesky_views.json"]
)
def test_no_part_of_a_name_is_left(name):
    kept = str(build(CASES / name, lang="any", keep_retweets=True)[0])
    kept += Path("corpus/report.html").read_text() + Path("corpus/manifest.json").read_text()
    kept += run("inspect", CASES / name, "--samples", 9).stdout
    for part in ("quill", "otter", "finch", "watch9", "alice", "水獭", "石雀", "harbournews"):
        assert part not in kept


def test_shapes_may_follow_each_other_in_one_file():
    names = [name for name in EXPORTS if name.endswith(("jsonl", "ndjson"))]
    write("all", b"".join((CASES / name).read_bytes() for name in names * 2))
    assert texts("all") == [text for name in names * 2 for text in texts(CASES / name)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x_v2_post_names.jsonl", B),
        ("gnip_activity.jsonl", C),
        ("zeeschuimer_x.ndjson", C),
        ("mastodon_timeline.json", C),
    ],
)
def test_a_kept_retweet_has_the_originals_text(name, text):
    assert build(CASES / name, keep_retweets=True)[0][-1][2] == text.lower()


def test_bluesky_views_and_events_agree_on_ids():
    posts, drops = build(CASES / "bluesky_views.json")
    assert ([post[1:] for post in posts], drops) == ([(T1, A.lower()), (T2, B.lower())], FOREIGN)
    commit = {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "3kaaa1"}
    write("notice", [{"did": "did:plc:aaaabbbbccccddddeeeeffff", "commit": commit}])
    assert build(CASES / "bluesky_views.json", "notice")[0] == posts[1:]


def test_the_newer_jetstream():
    [(id, *post)], drops = build(CASES / "jetstream_v2.jsonl")
    assert id.startswith("3kaaa1-") and post == [T1, A.lower()]
    assert drops == {"deleted": 1, "language": 1, "not_a_post": 1}


def test_youtube_comments_and_their_replies():
    posts, _ = build(CASES / "youtube_downloader.jsonl")
    assert [(id, time.replace(microsecond=0)) for id, time, _ in posts] == [
        (f"UgFake{n}AaABAg", time) for n, time in enumerate((T1, T2, T3))
    ]
    page = json.loads((CASES / "youtube_api.json").read_text())
    reply = {"id": "r", "snippet": {"textDisplay": "it&#39;s<br>late"}}
    page["items"][0]["replies"] = {"comments": [reply]}
    assert texts(write("page", [page])) == [A, "it's\nlate", B, C]


def test_a_reddit_thread_of_any_depth():
    replies = ""
    for n in range(12):
        comment = {"id": f"c{n}", "link_id": "t3_a", "body": f"reply {n}", "replies": replies}
        replies = {"kind": "Listing", "data": {"children": [{"kind": "t1", "data": comment}]}}
    assert texts(write("thread", [replies])) == [f"reply {n}" for n in reversed(range(12))]


def test_a_mastodon_archive_gives_only_what_was_public():
    account = "https://toots.example/users/quill"
    public, followers = ["https://www.w3.org/ns/activitystreams#Public"], [f"{account}/followers"]

    def activity(id, time, text, to, cc, language="en"):
        html = f"<p>{text}</p>"
        shared = {
            "id": f"{account}/statuses/{id}",
            "published": time.isoformat(),
            "to": to,
            "cc": cc,
        }
        note = shared | {"type": "Note", "content": html, "contentMap": {language: html}}
        return shared | {"type": "Create", "actor": account, "object": note}

    items = [
        activity(I1, T1, A, public, followers),
        activity(I2, T2, B, followers, public),
        activity(I3, T3, C, followers, []),
        activity(I4, T4, C, ["https://toots.example/users/finch"], []),
        activity(I4, T4, C, public, []) | {"type": "Announce", "object": f"{account}/statuses/1"},
        activity(I4, T4, C, public, [], "de"),
    ]
    write("outbox.json", json.dumps({"type": "OrderedCollection", "orderedItems": items}))
    assert build("outbox.json") == (normalised(THREE[:2]), {"not_a_post": 3, "language": 1})


def test_reddit_from_apify_has_its_title_and_no_markdown():
    post = {"id": "t3_fk00", "title": A, "parsedId": "fk00", "body": f"**{B}**"}
    write("items.json", json.dumps([post | {"createdAt": T1.isoformat()}]))
    assert build("items.json") == (normalised([("t3_fk00", T1, f"{A}\n\n{B}")]), {})


def test_several_markdown_links_show_that_a_table_has_markdown():
    one = f"score,comment\n1,**{A}**\n2,[{B}](/r/harbour)\n"
    write("one.csv", one)
    write("two.csv", f"{one}3,[{C}](https://news.example/limes)\n")
    assert texts("one.csv")[0] == f"**{A}**"
    assert texts("two.csv") == [A, B, f"{C} https://news.example/limes"]


@pytest.mark.parametrize("start", ["[1]", '["Late"]', "[news]", '["Late'])
def test_a_line_of_text_may_start_with_a_bracket(start):
    write("posts.txt", f"{start} {A}\n{B}\n")
    assert texts("posts.txt") == [f"{start} {A}", B]


def test_a_table_with_no_header_and_javas_times():
    lines = (f"{id},{time:%a %b %d %T} PST 2022,{text} {LONG[:56]}\n" for id, time, text in THREE)
    write("posts.csv", "".join(lines))
    assert [time for _, time, _ in build("posts.csv")[0]] == [
        march(n + 1, 16 + n) for n in range(3)
    ]


def test_json_encoded_twice():
    lines = (CASES / "double_encoded.jsonl").read_text().splitlines()
    expected = [json.loads(json.loads(line))["text"] for line in lines]
    assert texts(CASES / "double_encoded.jsonl") == expected
    assert texts(write("array", "[\n" + ",\n".join(lines) + "\n]")) == expected


def test_a_chat_may_be_larger_than_a_record_and_an_export_may_hold_several():
    chat = json.loads((CASES / "telegram_result.json").read_text())
    export = {"personal_information": {"bio": "x"}, "chats": {"list": [chat, chat]}}
    assert texts(write("all", json.dumps(export, indent=1))) == 2 * texts(
        CASES / "telegram_result.json"
    )
    chat["messages"] = [chat["messages"][0] | {"photo": "x" * 2**20}] * 70
    assert texts(write("large", json.dumps(chat))) == [A] * 70


@pytest.mark.parametrize("packed", [False, True])
def test_a_personal_archive_gives_no_likes_messages_or_pages(packed):
    like = [{"like": {"tweetId": I4, "fullText": C}}]
    write("x/data/like.js", f"window.YTD.like.part0 = {json.dumps(like)}")
    write("x/data/direct-messages.js", 'window.YTD.direct_messages.part0 = [{"text": "private"}]')
    write("x/data/tweets_media/1.jpg", b"\xff\xd8\xff" + bytes(99))
    write("x/assets/js/main.js", "var a = 1;\nfunction b(c, d) {}\n")
    write("x/Your archive.html", "<!DOCTYPE html>")
    shutil.copy(CASES / "personal_archive.js", "x/data/tweets.js")
    path = shutil.make_archive("x", "zip", "x") if packed else "x"
    assert zipfile.is_zipfile(path) == packed
    posts, drops = EXPORTS["personal_archive.js"]
    assert build(path) == (normalised(posts), drops)


def test_a_log_or_notes_beside_posts_give_none():
    shutil.copytree(CASES / "academictwitter", "raw")
    shutil.copy(CASES / "collector.log", "raw")
    shutil.copy(CASES / "collector.log", "raw/run.txt")
    write("raw/why.txt", "We collected these for the harbour study.\nAsk before you share them.\n")
    assert build("raw")[0] == normalised(THREE)
    assert build(CASES / "minet_export.csv", CASES / "collector.log") == (normalised(THREE), {})
    said = run("build-corpus", "raw", "-o", "c", "--no-keywords").stdout
    assert "raw/query and 1 more: taken for notes" in said
    assert len(build("raw/why.txt")[0]) == 2
    shutil.copy(CASES / "plain_like_comment.txt", "raw")
    assert len(texts("raw")) == 3 + 39


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<!DOCTYPE html>\n<p>covid</p>\n", "a web page"),
        ("{'text': 'covid', 'user': {'name': 'x'}}\n", "json.dumps"),
        ('1\t{"text": "covid one", "user": "x y z"}\n2\t{"text": "covid two"}\n', "whole JSON"),
        (json.dumps([A, B]), "a JSON list"),
        (json.dumps([A, B], indent=2), "a JSON list"),
        (json.dumps([[I1, A], [I2, B]]), "a JSON list"),
        pytest.param(json.dumps([A] * 200_000), "a JSON list", id="a long list"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_what_is_no_post_is_not_kept_as_one(content, cause):
    with pytest.raises(ctprep.InputError, match=cause):
        Built(content)


def test_every_command_says_what_it_understood(caplog):
    inputs = [write("a", [tweet(1)]), write("b", [tweet(2)]), CASES / "python_bytes.csv"]
    said = run("build-corpus", *inputs).stdout
    tweets = (
        "Twitter v1.1; text from text, id from id_str, time from created_at, language from lang"
    )
    table = "CSV table; text from text, id from id, time from created_at, no language; Python's b"
    for shown in (said, run("inspect", "corpus").stdout):
        assert f"a and 1 more: {tweets}" in shown and table in shown
    assert tweets in Path("corpus/report.html").read_text()
    kinds = json.loads(Path("corpus/manifest.json").read_text())["understood"]
    assert [(k["shape"], k["files"], k["id"]) for k in kinds] == [
        ("Twitter v1.1", 2, ["id_str"]),
        ("CSV table", 1, ["id"]),
    ]
    with caplog.at_level("INFO", "ctprep"):
        *_, last = ctprep.read_posts(inputs)
    assert [kind["shape"] for kind in last.understood] == ["Twitter v1.1", "CSV table"]
    assert caplog.messages[0] == "a: " + tweets.removesuffix(", language from lang")


def test_inspect_shows_the_first_posts_raw_and_normalised():
    shown = run("inspect", CASES / "mastodon_timeline.json").stdout
    assert "Mastodon; text from content" in shown and "9001  2022-03-01 08:00:00 UTC  en" in shown
    assert f"{A}⏎Tea & toast" in shown and f"{A.lower()} tea & toast" in shown
    assert "label delay" in run("inspect", CASES / "label_studio.json").stdout
    assert "both `category` and `is_fake`" in run("inspect", CASES / "label_guess.csv").stdout
    assert "\x1b" not in run("inspect", write("a", [tweet(1, "covid \x1b[2J")])).stdout


@pytest.mark.parametrize("name", [name for name in EXPORTS if name.endswith(("jsonl", "ndjson"))])
def test_a_record_that_is_cut_anywhere_and_joined_to_the_next_gives_no_garbled_post(name):
    line = (CASES / name).read_text().splitlines()[0]
    whole = texts(write("whole", line))
    cuts = [line[:end] + tail for end in range(1, len(line)) for tail in ("", line)]
    batches = list(ctprep.read_posts(write("cut", [line, *cuts])))
    assert {text for batch in batches for text in batch.texts} == set(whole)
    assert sum(len(batch.malformed) for batch in batches) >= 0.95 * len(cuts)


def test_half_an_emoji_does_not_cost_a_post_of_any_shape():
    assert texts(write("a", [{"subreddit": "a", "body": "cut \ud83d"}])) == ["cut \ufffd"]


def test_a_pages_own_message_is_no_post():
    page = {"message": "success", "items": [{"message": "one", "comments": []}]}
    assert texts(write("a", [page])) == ["one"]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_title_above_json_does_not_turn_it_into_plain_lines(indent):
    posts = [tweet(1), tweet(2)]
    built = Built("// exported in March\n" + json.dumps(posts, indent=indent))
    assert (built.ids, built.dropped) == (["1", "2"], {"malformed": 1})
