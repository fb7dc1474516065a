"""Files that were joined, padded, or cut and then written to again."""

import bz2
import gzip
import json
import lzma
import random
import zlib
from compression import zstd

import pytest

import ctprep
from support import Built, jsonl, rows, run, tar

pytestmark = pytest.mark.usefixtures("here")

CODECS = [gzip, bz2, lzma, zstd]
WORDS = ["bus", "bank", "mask", "nurse", "park", "rain", "school", "shop", "town", "train", "week"]


def posts(start, stop):
    """Each has its id in its text, so a garbled one shows."""
    texts = ((n, " ".join(random.Random(n).choices(WORDS, k=14))) for n in range(start, stop))
    return [{"id": str(n), "text": f"covid {n} {text}", "lang": "en"} for n, text in texts]


def kept(content):
    built = Built(content, near_threshold=1)
    for row in built.rows:
        assert row["text"] == posts(int(row["id"]), int(row["id"]) + 1)[0]["text"]
    return sorted(map(int, built.ids)), built


@pytest.mark.parametrize("compress", [bytes, *(codec.compress for codec in CODECS)])
def test_tars_end_to_end_on_standard_input(compress):
    days = [compress(tar({"day": jsonl(posts(n, n + 3))})) for n in (0, 3)]
    done = run("build-corpus", "-", input=b"".join(days) + compress(jsonl(posts(6, 7))))
    assert done.returncode == 0 and "malformed:" not in done.stdout + done.stderr
    assert sorted(row["id"] for row in rows("corpus")) == list("0123456")


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("padding", [b"\0", bytes(7), bytes(600_000), b"\r\n"], ids=len)
def test_padding_after_a_stream_is_no_damage(codec, padding):
    streams = [codec.compress(jsonl(posts(n, n + 3))) + padding for n in (0, 3)]
    ids, built = kept(b"".join(streams))
    assert (ids, built.dropped) == (list(range(6)), {})


@pytest.mark.parametrize("codec", CODECS)
def test_posts_after_a_stream_are_not_taken_for_padding(codec):
    with pytest.raises(ctprep.InputError, match="corrupt"):
        Built(codec.compress(jsonl(posts(0, 3))) + jsonl(posts(3, 6)))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("zeros", [0, 3, 4096])
def test_a_collector_that_was_killed_twice_and_appended(codec, zeros):
    runs = [codec.compress(jsonl(posts(n, n + 2000))) for n in (0, 2000, 4000)]
    draw = random.Random(0)
    for _ in range(4):
        killed = [run[: draw.randrange(20, len(run) - 20)] + bytes(zeros) for run in runs[:2]]
        ids, built = kept(b"".join(killed) + runs[2])
        assert ids[-2000:] == list(range(4000, 6000))
        assert built.dropped == {"malformed": 2}
        assert built.manifest["malformed"][1]["file"] == f"posts (from byte {len(killed[0])})"
        if codec is gzip:
            texts = (zlib.decompressobj(31).decompress(run.rstrip(b"\0")) for run in killed)
            whole = [int(json.loads(line)["id"]) for t in texts for line in t.split(b"\n")[:-1]]
            assert ids[:-2000] == whole
    with pytest.raises(ctprep.InputError, match="cut off"):
        Built(killed[0] + runs[2], strict=True)


@pytest.mark.parametrize("codec", CODECS)
def test_zeros_in_place_of_a_stream_s_end_give_no_post(codec):
    first, last = (codec.compress(jsonl(posts(n, n + 2000))) for n in (0, 2000))
    for cut in range(len(last) // 2, len(last) // 2 + 5):
        ids, built = kept(first + last[:cut].ljust(len(last), b"\0"))
        assert ids[:2000] == list(range(2000)) and built.dropped == {"malformed": 1}


@pytest.mark.parametrize("header", ["id,text\n", ""])
def test_a_table_that_was_killed_and_appended(header):
    def table(start):
        return "".join(f"{p['id']},{p['text']}\n" for p in posts(start, start + 500))

    killed = gzip.compress(f"id,text\n{table(0)}".encode())[:3000]
    built = Built(killed + gzip.compress(f"{header}{table(500)}".encode()), near_threshold=1)
    texts = [post["text"] for post in posts(0, 1000)]
    assert set(texts[500:]) < set(built.texts) < set(texts)


@pytest.mark.parametrize("codec", CODECS)
def test_streams_inside_a_compressed_tar_are_not_taken_for_its_own(codec):
    days = {f"day{n}": codec.compress(jsonl(posts(n, n + 8000))) for n in (0, 8000, 16_000)}
    ids, built = kept(codec.compress(tar(days)))
    assert (ids, built.dropped) == (list(range(24_000)), {})


def test_a_tar_cut_inside_a_row_gives_no_half_post():
    content = tar({"a": b"id,text\n1,covid one is whole\n2,covid two is cut short here\n"})
    built = Built(content[: content.index(b" short")])
    assert (built.texts, built.dropped) == (["covid one is whole"], {"malformed": 1})
