"""Every shape of JSON, and every way of packing it, gives the same posts."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from compression import zstd

import pytest

import ctprep
from support import START, Built, dropped, jsonl, tar, tweet, write

pytestmark = pytest.mark.usefixtures("here")

TEXTS = {"11": "covid café 😷 one", "12": 'covid "two"\nlines {'}
EXPECTED = ["covid café :face_with_medical_mask: one", 'covid "two" lines {']
TIME = "2020-03-16T00:00:00.000Z"
V1 = [tweet(int(id), text, second=0) for id, text in TEXTS.items()]
V2 = [{"id": id, "text": text, "lang": "en", "created_at": TIME} for id, text in TEXTS.items()]
USERS = {
    "users": [{"id": "5", "username": "secrethandle"}],
    "tweets": [{"id": "9", "text": "covid"}],
}


def each(**fields):
    """A record per post. The values `ID` and `TEXT` stand for its own."""
    template = json.dumps(fields)
    return [template.replace("ID", id).replace('"TEXT"', json.dumps(t)) for id, t in TEXTS.items()]


SHAPES = {
    "v1.1 stream": V1,
    "v1.1 hydrated": each(id_str="ID", full_text="TEXT", created_at=V1[0]["created_at"]),
    "v1.1 search": [{"statuses": V1, "search_metadata": {"count": 2}}],
    "v2 page": [{"data": V2, "includes": USERS, "meta": {"result_count": 2}}],
    "v2 flattened": [post | {"author": USERS["users"][0]} for post in V2],
    "v2 stream": [{"data": post, "includes": USERS, "matching_rules": []} for post in V2],
    "v2 long posts": each(id="ID", text="cut…", note_tweet={"text": "TEXT"}, created_at=TIME),
    "snscrape": each(id="ID", rawContent="TEXT", date=TIME, retweetedTweet=None),
    "reddit comments": each(id="ID", body="TEXT", created_utc=1584316800, author="secrethandle"),
    "other json lines": each(Tweet_Id="ID", Message="TEXT", Timestamp="2020-03-16 00:00"),
    "array": json.dumps(V1),
    "pretty array": json.dumps(V1, indent=2),
    "pretty pages": "".join(json.dumps({"data": [post]}, indent=4) for post in V2),
    "joined without a break": "".join(map(json.dumps, V1)),
    "unescaped": "\n".join(json.dumps(post, ensure_ascii=False) for post in V1),
    "bom and blank lines": b"\xef\xbb\xbf" + jsonl(V1).replace(b"\n", b"\r\r\n\r\n"),
    "utf-16": jsonl(V1).decode().encode("utf-16"),
}


def check(built):
    assert (built.ids, built.texts) == (list(TEXTS), EXPECTED)
    assert [row["created_at"] for row in built.rows] == [START, START]
    assert built.dropped == {}


@pytest.mark.parametrize("shape", SHAPES)
def test_shape(shape):
    check(Built(SHAPES[shape]))


def test_a_reddit_submission_has_its_title_and_v2_marks_its_retweets():
    retweet = {"id": "2", "text": "covid", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    quote = {"id": "3", "text": "covid q", "referenced_tweets": [{"type": "quoted", "id": "1"}]}
    built = Built([{"id": "a", "title": "Covid?", "selftext": "Ask u/name"}, retweet, quote])
    assert (built.texts, built.dropped) == (["covid? ask twitteruser", "covid q"], {"retweet": 1})


def test_bluesky_posts_likes_and_deletions():
    def event(key, kind="post", operation="create", **record):
        commit = {"operation": operation, "collection": f"app.bsky.feed.{kind}", "rkey": key}
        return {"did": "did:plc:secret", "kind": "commit", "commit": commit | {"record": record}}

    posts = [
        event(k, text=f"covid {k}", langs=[lang])
        for k, lang in zip("abc", ("en", "en", "ja"), strict=True)
    ]
    built = Built([*posts, event("d", "like", subject={}), event("b", operation="delete")])
    assert built.texts == ["covid a"] and "secret" not in built.ids[0]
    assert built.dropped == {"not_a_post": 2, "language": 1, "deleted": 1}


def test_a_dotted_path_finds_any_field():
    records = each(key="ID", doc={"parts": [{"words": "TEXT"}], "at": TIME})
    with pytest.raises(ctprep.InputError, match=r"posts, line 1: no text.*--text-column"):
        Built(records)
    check(Built(records, text_column="doc.parts.0.words", id_column="key", time_column="doc.at"))


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def long_zstd(content):
    """With the window of Reddit's dumps, and no size to say that less would do."""
    parameter = zstd.CompressionParameter
    stream = zstd.ZstdCompressor(options={parameter.window_log: 31, parameter.checksum_flag: 1})
    return stream.compress(content) + stream.flush()


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress, long_zstd]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_any_number_of_compressed_members(compress):
    content = jsonl(V1)
    check(Built(compress(content[:50]) + compress(b"") + compress(content[50:])))


@pytest.mark.parametrize("pack", [tar, zipped, lambda members: gzip.compress(tar(members))])
def test_archives_of_compressed_files(pack):
    members = {"03/16/00.json.bz2": bz2.compress(jsonl(V1[:1])), "README.md": b"covid notes"}
    check(Built(pack(members | {"03/16/01.json.gz": gzip.compress(jsonl(V2[1:]))})))


def test_a_folder_is_read_in_order_of_name_and_each_file_once():
    write("raw/b/second", V2[1:])
    write("raw/.DS_Store", b"\0\0\0\1")
    manifest = ctprep.build_corpus(["raw", write("raw/a", V1[:1])])
    assert [file["path"] for file in manifest["inputs"]] == ["raw/a", "raw/b/second"]


def test_a_window_larger_than_the_memory_is_refused():
    with pytest.raises(ctprep.OptionError, match="takes 2048 MiB; raise --memory"):
        Built(long_zstd(jsonl(V1)), memory="1GiB")


@pytest.mark.parametrize(
    "content",
    [*SHAPES.values(), zipped({"a.csv": b"label,text\n1,covid caf\xc3\xa9 \xf0\x9f\x98\xb7 one"})],
    ids=[*SHAPES, "zipped table"],
)
def test_exclude_takes_every_shape(content):
    built = Built([tweet(1), tweet(2, "COVID café 😷 one!")], exclude=write("evaluation", content))
    assert (built.ids, built.dropped) == (["1"], {"excluded": 1})


@pytest.mark.parametrize(
    ("name", "posts", "retweets", "others"),
    [
        ("shapes/v1-stream-deletes.json.bz2", 543, 101, {"not_a_post": 57}),
        ("shapes/v1-stream-limits.txt.gz", 152, 116, {"not_a_post": 2}),
        ("shapes/v1-array.json.gz", 168, 133, {}),
        ("shapes/v2-page.jsonl.gz", 100, 67, {}),
        ("shapes/v2-flattened.jsonl.gz", 100, 47, {}),
        ("shapes/v2-stream-cut.jsonl.gz", 7, None, {"malformed": 1}),
        ("shapes/v2-withheld.jsonl.gz", 215, 83, {}),
        ("shapes/v2-users-only.jsonl.gz", 0, 0, {}),
        ("shapes/v2-pretty.json.gz", 66, None, {}),
        ("shapes/snscrape.jsonl.gz", 200, None, {}),
        ("shapes/twint.csv", 300, None, {}),
        ("shapes/bluesky-jetstream.jsonl", 17, None, {"not_a_post": 135}),
        # 65 are [deleted] and 5 [removed].
        ("shapes/reddit-comments.jsonl.bz2", 500, None, {"deleted": 70}),
        ("covid-scraped.csv.gz", 88_153, None, {}),
        ("covid-kaggle.csv.gz", 41_153, None, {"malformed": 4}),
    ],
)
def test_real_files(data, name, posts, retweets, others):
    inputs = [data / name, write("one", [tweet(1)])]
    manifest = ctprep.build_corpus(inputs, no_keywords=True, lang="any")
    drops = manifest["counts"]["dropped"]
    assert manifest["counts"]["read"] - 1 - drops["malformed"] - drops["not_a_post"] == posts
    assert retweets in (None, drops["retweet"])
    assert others.items() <= dropped(manifest).items()
    assert drops["malformed"] == others.get("malformed", 0)
