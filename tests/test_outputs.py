"""What both commands promise of their output folders."""

import fcntl
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
import xxhash

import ctprep
from ctprep.synthetic import write_archive
from support import data_files, rows, tweet, write

pytestmark = pytest.mark.usefixtures("here")


def test_data_files_are_the_same_at_any_thread_count():
    # Enough for several parts, batches of groups and shards.
    raw = write_archive("raw", 500_000, files=3, slim=True)
    found = []
    for threads in (1, 2, 8):
        ctprep.build_corpus(raw, f"c{threads}", threads=threads)
        folders = [f"c{threads}"]
        for format in ("tfrecord", "arrow"):
            folders.append(f"{format}{threads}")
            ctprep.make_instances(
                folders[0], folders[-1], dupe_factor=2, format=format, threads=threads
            )
        files = [data_files(folder) for folder in folders]
        assert all(any(name.startswith("train/part-00001") for name in f) for f in files)
        found.append([{name: xxhash.xxh3_128(b).digest() for name, b in f.items()} for f in files])
    assert found[0] == found[1] == found[2]


def test_a_manifest_lists_every_file_with_its_checksum(corpus):
    ctprep.make_instances(corpus, dupe_factor=1)
    for folder in (corpus, Path("instances")):
        manifest = json.loads((folder / "manifest.json").read_text())
        on_disk = {
            path.relative_to(
                folder
            ).as_posix(): f"xxh3-128:{xxhash.xxh3_128(path.read_bytes()).hexdigest()}"
            for path in folder.rglob("*")
            if path.is_file() and path.name != "manifest.json" and ".work" not in path.parts
        }
        assert {file["path"]: file["checksum"] for file in manifest["files"]} == on_disk
        assert manifest["format_version"] == 1


def test_polars_reads_the_corpus_and_no_handle_is_in_it(corpus):
    frame = pl.read_parquet(corpus / "train")
    assert frame.schema == {
        "id": pl.String,
        "created_at": pl.Datetime("ms", "UTC"),
        "text": pl.String,
        "sentences": pl.List(pl.String),
    }
    assert not frame["text"].str.contains("@|https").any()
    assert (frame["sentences"].list.join(" ") == frame["text"]).all()


def test_the_split_depends_on_the_id_alone(archive, corpus):
    dev = {row["id"] for row in rows(corpus, "dev")}
    assert len(dev) / len(rows(corpus)) == pytest.approx(0.1, abs=0.02)
    ctprep.build_corpus(archive[0], dev_fraction=0.1)
    assert {r["id"] for r in rows("corpus", "dev")} == dev & {r["id"] for r in rows("corpus")}


def test_the_same_command_again_rewrites_only_what_is_damaged(archive):
    for step, folder in (
        (lambda: ctprep.build_corpus(archive), Path("corpus")),
        (lambda: ctprep.make_instances(dupe_factor=1), Path("instances")),
    ):
        step()
        files, [first] = data_files(folder), folder.glob("train/*")
        written = first.stat().st_mtime_ns
        step()
        assert first.stat().st_mtime_ns == written
        first.write_bytes(first.read_bytes()[::-1])
        step()
        assert data_files(folder) == files
        assert {file.parent.name for file in folder.glob(".work/*/*/*")} <= {"kept"}


def test_a_longer_list_extends_the_corpus_and_a_shorter_one_is_refused(archive):
    ctprep.build_corpus(archive[:2])
    ctprep.build_corpus(archive)
    ctprep.build_corpus(archive, "fresh")
    with pytest.raises(ctprep.OutputError, match=r"not among these inputs.*--overwrite"):
        ctprep.build_corpus(archive[1:])
    assert data_files("corpus") == data_files("fresh")


def test_a_changed_input_is_read_again():
    ctprep.build_corpus(write("a", [tweet(1)]))
    assert ctprep.build_corpus(write("a", [tweet(1), tweet(2)]))["counts"]["kept"] == 2


def test_other_output_needs_overwrite_which_spares_other_files(archive):
    ctprep.build_corpus(archive)
    ctprep.make_instances(dupe_factor=1)
    notes = [write(f"{folder}/train/notes.txt", "mine") for folder in ("corpus", "instances")]
    with pytest.raises(ctprep.OutputError, match=r"--cased false.*--overwrite"):
        ctprep.build_corpus(archive, cased=True)
    with pytest.raises(ctprep.OutputError, match=r"--format \"tfrecord\".*--overwrite"):
        ctprep.make_instances(dupe_factor=1, format="arrow")
    ctprep.build_corpus(archive, cased=True, overwrite=True)
    with pytest.raises(ctprep.OutputError, match="another corpus"):
        ctprep.make_instances(dupe_factor=1)
    ctprep.make_instances(dupe_factor=1, format="arrow", overwrite=True)
    assert not list(Path("instances").rglob("*.tfrecord"))
    assert [note.read_text() for note in notes] == ["mine", "mine"]


@pytest.mark.parametrize("path", ["", "train"])
def test_a_manifest_that_lists_a_folder_costs_no_file_of_the_users(archive, path):
    manifest = ctprep.build_corpus(archive)
    manifest["files"].append(manifest["files"][0] | {"path": path})
    write("corpus/manifest.json", json.dumps(manifest))
    note = write("corpus/train/notes.txt", "mine")
    ctprep.build_corpus(archive, overwrite=True)
    assert note.read_text() == "mine" and ctprep.verify("corpus").faults == []


def test_a_file_may_be_named_as_standard_input_is():
    write("-", [tweet(1)])
    assert ctprep.build_corpus("./-")["counts"]["kept"] == 1


def test_a_failed_run_leaves_the_old_output(archive):
    ctprep.build_corpus(archive)
    before = data_files("corpus")
    with pytest.raises(ctprep.InputError):
        ctprep.build_corpus(archive, keywords="qqqq", overwrite=True)
    assert data_files("corpus") == before


@pytest.mark.parametrize("name", ["manifest.json", "vocab.txt", "train/part-00000.tfrecord"])
def test_even_overwrite_does_not_replace_a_strangers_file(corpus, name):
    theirs = write(f"out/{name}", "{}")
    with pytest.raises(ctprep.OutputError, match=name):
        ctprep.make_instances(corpus, "out", overwrite=True)
    assert theirs.read_text() == "{}"


def test_instances_cannot_overwrite_their_corpus(corpus):
    shutil.copytree(corpus, "corpus")
    with pytest.raises(ctprep.OutputError, match="written by `ctprep build-corpus`"):
        ctprep.make_instances("corpus", "corpus", overwrite=True)
    assert data_files("corpus") == data_files(corpus)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=99), "needs a newer ctprep"),
        (lambda m: m["files"][-1].update(path="../precious"), "outside the folder"),
        (lambda m: m["files"][0].update(checksum="0"), "differs from its checksum"),
    ],
)
def test_a_corpus_that_is_not_what_its_manifest_says_is_refused(corpus, change, message):
    shutil.copytree(corpus, "corpus")
    manifest = json.loads(Path("corpus/manifest.json").read_text())
    change(manifest)
    write("corpus/manifest.json", json.dumps(manifest))
    with pytest.raises(ctprep.InputError, match=message):
        ctprep.make_instances()


def test_a_second_run_on_one_folder_is_refused(archive):
    with write("corpus/.work/lock", "").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(ctprep.OutputError, match="another ctprep is writing here"):
            ctprep.build_corpus(archive)


def test_an_output_inside_an_input_folder_is_not_read():
    write("raw/a", [tweet(1)])
    for _ in range(2):
        assert ctprep.build_corpus("raw", "raw/corpus")["counts"]["read"] == 1


@pytest.mark.parametrize("left", ["", "\0" * 900])
def test_a_manifest_that_a_power_cut_emptied_does_not_block_the_folder(archive, left):
    write("corpus/manifest.json", left)
    ctprep.build_corpus(archive)
    before = data_files("corpus")
    write("corpus/manifest.json", left)
    with pytest.raises(ctprep.OutputError, match=r"manifest\.json is empty.*--overwrite"):
        ctprep.build_corpus(archive)
    ctprep.build_corpus(archive, overwrite=True)
    assert data_files("corpus") == before and ctprep.verify("corpus").faults == []


def test_a_corpus_does_not_replace_its_own_input(corpus):
    shutil.copytree(corpus, "corpus")
    with pytest.raises(ctprep.OutputError, match="would delete"):
        ctprep.build_corpus("corpus/train/part-00000.parquet", overwrite=True)
    assert data_files("corpus") == data_files(corpus)
