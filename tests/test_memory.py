"""The worst inputs under the least memory. `benches/experiments/scale.py` has them at full size."""

import random

import pytest

import ctprep
from ctprep.synthetic import write_archive
from support import COMMAND, data_files, peak_memory, write

pytestmark = pytest.mark.usefixtures("here")
LIMIT = 256 << 20


def template():
    draw, fixed = random.Random(0), " ".join(f"fixed{n}" for n in range(12))
    for n in range(250_000):
        slots = " ".join(f"s{draw.randrange(1000)}" for _ in range(2 + n % 8))
        yield f'{{"id":{n},"text":"covid {fixed} {slots}"}}\n'


def chain():
    words = [f"w{n}" for n in range(250_030)]
    for n in range(250_000):
        yield f'{{"id":{n},"text":"covid {" ".join(words[n : n + 30])}"}}\n'


def notices():
    yield from (f'{{"id":{n},"text":"covid {n}"}}\n' for n in range(100_000))
    yield from (f'{{"delete":{{"status":{{"id":{3 * n}}}}}}}\n' for n in range(7_000_000))


@pytest.mark.parametrize("lines", [template, chain, notices])
def test_the_least_memory_holds_and_gives_the_same_corpus(here, lines):
    with (here / "posts").open("w") as file:
        file.writelines(lines())
    assert (
        peak_memory([*COMMAND, "build-corpus", "posts", "--memory", LIMIT, "--threads", 8]) < LIMIT
    )
    counts = ctprep.build_corpus("posts", "roomy")["counts"]
    assert counts["dropped"]["near_duplicate"] + counts["dropped"]["deleted"] > 30_000
    assert data_files("corpus") == data_files("roomy")
    (here / "posts").unlink()


def test_many_small_files():
    for n in range(3000):
        write(f"raw/{n}", f'{{"id":{n},"text":"covid {n}"}}')
    assert ctprep.build_corpus("raw", threads=8)["counts"]["kept"] == 3000


def test_tokens_that_do_not_fit_give_the_same_instances():
    # Long made-up words take many tokens each, so a small corpus outgrows the memory.
    draw = random.Random(0)
    words = ["".join(draw.choices("0123456789", k=90)) for _ in range(5000)]
    write("posts", "".join(f"covid {' '.join(draw.choices(words, k=3))}\n" for _ in range(170_000)))
    characters = [*"0123456789covid"]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    write("vocab.txt", "\n".join([*special, *characters, *(f"##{c}" for c in characters)]))
    ctprep.build_corpus("posts")
    options = ["--vocab", "vocab.txt", "--dupe-factor", 1, "--max-seq-length", 16]
    assert peak_memory([*COMMAND, "make-instances", *options, "--memory", LIMIT]) < LIMIT
    ctprep.make_instances(output="roomy", vocab="vocab.txt", dupe_factor=1, max_seq_length=16)
    assert data_files("instances") == data_files("roomy")


def test_memory_does_not_grow_with_the_dupe_factor():
    ctprep.build_corpus(write_archive("raw", 50_000, slim=True))
    few, many = (
        peak_memory([*COMMAND, "make-instances", "--dupe-factor", n, "--threads", 1, "-o", n])
        for n in (4, 40)
    )
    assert many < 1.15 * few
