"""Damage costs only itself, and is named."""

import bz2
import gzip
import json
import lzma
import random
import subprocess
from compression import zstd
from pathlib import Path

import pytest

import ctprep
from support import COMMAND, Built, jsonl, peak_memory, rows, tweet, write

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "covid cut', "not valid JSON"),
        (b"Traceback: connection reset", "not a JSON object"),
        (b'{"text": "covid caf\xe9"}', "not UTF-8"),
        (b'{"text": 5}', "not a string"),
        (b'{"text": "covid", "created_at": "soon"}', "no known spelling"),
        (b'{"a": ' + b"[" * 10**6, "nested too deeply"),
        (b'{"data": ' * 10**5, "nested too deeply"),
        (b'{"text": "' + b"covid " * 200_000 + b'"}', "longer than 1 MiB"),
    ],
    ids=range(8),
)
def test_a_bad_line(line, cause):
    content = jsonl([tweet(1)]) + line + b"\n" + jsonl([tweet(2)])
    built = Built(content)
    assert (built.ids, built.dropped) == (["1", "2"], {"malformed": 1})
    assert built.malformed[0][0] == 2 and cause in built.malformed[0][1]
    with pytest.raises(ctprep.InputError, match=f"posts, line 2: .*{cause}"):
        Built(content, strict=True)


def test_a_lone_surrogate_does_not_cost_the_post():
    posts = [tweet(1, "covid cut \ud83d"), tweet(2, user={"name": "\ude37"})]
    assert Built(posts).texts == ["covid cut", "covid a2 b2 c2"]
    assert ctprep.normalize(["covid cut \ud83d"]) == ["covid cut"]


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress]
)
def test_a_cut_end(compress):
    whole, last = jsonl(map(tweet, range(100))), jsonl([tweet(100)])
    built = Built(compress(whole) + compress(last)[:40])
    assert (len(built.ids), [line for line, _ in built.malformed]) == (100, [101])


def test_a_cut_array_and_a_cut_record_inside_one():
    pretty = json.dumps([tweet(n) for n in range(4)], indent=1)
    assert Built(pretty[:-30]).ids == ["0", "1", "2"]
    start = pretty.index('"text": "covid a1')
    built = Built(pretty[:start] + pretty[pretty.index("\n {", start) :])
    assert (built.ids, built.dropped) == (["0", "2", "3"], {"malformed": 1})


@pytest.mark.parametrize(
    "start", [b'{"text": "covid one"}\n{"text": "', b"id,text\n1,covid one\n2,"]
)
def test_an_endless_record_is_refused_in_bounded_memory(start):
    end = b'\n{"text": "covid two"}' if start.startswith(b"{") else b"\n3,covid two"
    write("huge", gzip.compress(start) + gzip.compress(b"a" * 2**24) * 60 + gzip.compress(end))
    assert peak_memory([*COMMAND, "build-corpus", "huge"]) < 400 << 20
    [listed] = json.loads(Path("corpus/manifest.json").read_text())["malformed"]
    assert "larger than 64 MiB" in listed["cause"] and len(rows("corpus")) == 2


def corrupt_gzip():
    content = bytearray(gzip.compress(jsonl(map(tweet, range(100, 900)))))
    content[len(content) // 2] ^= 0xFF
    return bytes(content)


def onion():
    content = jsonl([tweet(3)])
    for _ in range(20):
        content = gzip.compress(content)
    return content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (corrupt_gzip(), "the file is corrupt"),
        (b"\x89PNG\r\n\x1a\n" + bytes(500), "not text"),
        (b'{"colour": "red"}\n', "no text under a known name"),
        (onion(), "more than 8 layers"),
        (b"PAR1 and no more", "Parquet"),
    ],
    ids=range(5),
)
def test_a_bad_file_stops_the_run_and_the_finished_work_is_kept(content, cause):
    inputs = [write("good", [tweet(1)]), write("bad", content)]
    with pytest.raises(ctprep.InputError, match=f"(?s)bad.*{cause}.*--skip-bad-files"):
        ctprep.build_corpus(inputs, threads=1)
    manifest = ctprep.build_corpus(inputs, skip_bad_files=True)
    assert (manifest["counts"]["read"], manifest["counts"]["tasks_reused"]) == (1, 1)
    assert [file["path"] for file in manifest["skipped_files"]] == ["bad"]


def test_mangled_files_give_a_corpus_or_a_message():
    """A small fuzzer, through the whole product. `fuzz/` has one that follows coverage."""
    posts = [tweet(n, f"covid @a https://t.co/{n} 😷 é") for n in range(5)]
    table = 'id,date,text\n1,16/03/2020,"covid ""a"",\nb"\n2,17/03/2020,covid c\n'
    seeds = [jsonl(posts), json.dumps(posts, indent=1).encode(), table.encode()]
    draw, kept = random.Random(0), 0
    for _ in range(300):
        content = bytearray(draw.choice(seeds))
        for _ in range(draw.randint(1, 6)):
            at = draw.randrange(len(content))
            content[at : at + draw.choice([0, 1, 20])] = draw.choices(
                b'{}[]",\\\n\r\t\0\xff u', k=2
            )
        try:
            kept += len(Built(bytes(content), threads=1).ids)
        except ctprep.InputError as error:
            assert str(error).startswith(("posts", "nothing was kept"))
    assert kept > 100


def test_normalize_is_a_filter():
    def filtered(content, *options):
        return subprocess.run([*COMMAND, "normalize", *options], input=content, capture_output=True)

    assert (
        filtered("\ufeffHi @a\r\n\nlast 😷".encode()).stdout
        == b"hi twitteruser\n\nlast :face_with_medical_mask:\n"
    )
    assert filtered("Hi".encode("utf-16"), "--cased").stdout == b"Hi\n"
    failed = filtered(b"one\ncaf\xe9\n")
    assert failed.returncode == 1 and b"line 2: not UTF-8" in failed.stderr
