"""Kills, Ctrl-C and full disks. Each run is resumed and compared with an unbroken one."""

import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ctprep
from ctprep.synthetic import write_archive
from support import data_files, deletion, isolated, rows, run, stop, write

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """Inputs with delete notices, and the corpus and instances that they give."""
    folder = tmp_path_factory.mktemp("unbroken")
    write_archive(folder / "raw", 900_000, files=6, slim=True)
    ctprep.build_corpus(folder / "raw", folder / "first")
    write(
        folder / "raw/notices", [deletion(row["id"]) for row in rows(folder / "first", "dev")[::9]]
    )
    ctprep.build_corpus(folder / "raw", folder / "corpus")
    ctprep.make_instances(folder / "corpus", folder / "instances", dupe_factor=2)
    return folder


def commands(unbroken):
    return {
        "corpus": ["build-corpus", unbroken / "raw", "-o", "out"],
        "instances": ["make-instances", unbroken / "corpus", "--dupe-factor", "2", "-o", "out"],
    }


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        *(("corpus", p) for p in ("kept/*.partial", "kept/[0-9a-f]*", "staged/train/*")),
        *(("corpus", f"temp/{step}/*") for step in ("Match", "Sign", "Link", "Route", "Resolve")),
        *(("instances", p) for p in ("temp", "temp/tokens/train/*", "staged/receipts/*")),
    ],
)
def test_a_kill_in_any_stage(unbroken, kind, pattern):
    arguments = commands(unbroken)[kind]
    stop(arguments, pattern, signal.SIGKILL, random.Random(pattern).uniform(0, 0.02))
    assert [path.name for path in Path("out").iterdir()] == [".work"]
    assert run(*arguments).returncode == 0
    assert data_files("out") == data_files(unbroken / kind)
    assert not list(Path("out").rglob("*.partial"))
    if pattern.startswith("temp/") and kind == "corpus":
        assert json.loads(Path("out/manifest.json").read_text())["counts"]["tasks_reused"] == 7


@pytest.mark.parametrize(
    ("kind", "pattern"), [("corpus", "kept/[0-9a-f]*"), ("instances", "staged/receipts/*")]
)
def test_ctrl_c_and_work_that_a_power_cut_spoiled(unbroken, kind, pattern):
    arguments = [*commands(unbroken)[kind], "--temp-dir", "temp"]
    assert stop(arguments, pattern, signal.SIGINT) == 1
    for file in filter(Path.is_file, [*Path("out").rglob("*"), *Path("temp").rglob("*")]):
        with file.open("r+b") as handle:
            handle.write(bytes(10))
    assert run(*arguments).returncode == 0
    assert data_files("out") == data_files(unbroken / kind)
    assert list(Path("temp").iterdir()) == []


@pytest.mark.parametrize(
    "call",
    [
        "ctprep.build_corpus('-')",
        "list(ctprep.read_posts('-'))",
        "ctprep.deduplicate(['a b ' * 9999] * 10**6)",
    ],
)
def test_ctrl_c_ends_a_call_that_would_not_end_by_itself(call):
    code = f"""
import os, signal, threading, ctprep
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert (process.stdout.read(), process.wait()) == (b"stopped\n", 0)


FILL = """
import subprocess, sys, ctprep
from pathlib import Path

def resize(megabytes, *more):
    size = ["-o", f"size={megabytes}m"]
    subprocess.run(["mount", "-t", "tmpfs", *more, *size, "none", "disk"], check=True)

def fails(step, message):
    try:
        step()
    except ctprep.OutputError as error:
        assert message in str(error), error
        assert not list(Path("disk").glob("out/[!.]*")) + list(Path("disk").rglob("*.partial"))
    else:
        raise AssertionError("the disk was large enough")

source = Path(sys.argv[1])
build = lambda: ctprep.build_corpus(source / "raw", "disk/out")
resize(1)
for megabytes in (1, 20, 45, 60):
    resize(megabytes, "-o", "remount")
    fails(build, "No space left")
resize(200, "-o", "remount")
assert build()["counts"]["tasks_reused"] == 7
Path("disk/out").rename("disk/corpus")

make = lambda **more: ctprep.make_instances("disk/corpus", "disk/out", dupe_factor=2, **more)
fails(make, "MB are needed but")
resize(600, "-o", "remount")
# The disk fills after the check has passed.
def shrink(stage, *_):
    if stage in ("tokenising", "masking"):
        resize(200, "-o", "remount")
fails(lambda: make(threads=1, progress=shrink), "No space left")
resize(600, "-o", "remount")
make()
subprocess.run(["cp", "-r", "disk", "saved"], check=True)
"""


def test_a_full_disk(unbroken):
    Path("disk").mkdir()
    isolated(FILL, unbroken)
    assert data_files("saved/corpus") == data_files(unbroken / "corpus")
    assert data_files("saved/out") == data_files(unbroken / "instances")


def test_the_need_for_disk_is_told_and_is_close(unbroken):
    told = run(*commands(unbroken)["instances"]).stdout
    size = sum(map(len, data_files("out").values()))
    assert float(told.split("need about ")[1].split(" MB")[0]) == pytest.approx(size / 1e6, rel=0.1)


RAY = """
import os, signal, sys, ctprep
from ctprep.cluster import offline

source, vocab = sys.argv[1:]
ctprep.build_corpus(f"{source}/raw", "local", executor="ray")
ctprep.make_instances("local", "made", dupe_factor=2, executor="ray")
with offline():
    from ray.cluster_utils import Cluster

    cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    nodes = []

    def kill_once(when):
        nodes.append(cluster.add_node(num_cpus=1))

        def progress(stage, unit, done, total):
            if nodes and stage in when and unit == "tasks" and done > 0:
                cluster.remove_node(nodes.pop(), allow_graceful=False)

        return {"executor": "ray", "ray_address": cluster.address, "progress": progress}

    ctprep.build_corpus(f"{source}/raw", **kill_once(["reading", "hashing", "linking"]))
    assert not nodes
    ctprep.make_instances(dupe_factor=2, vocab=vocab, **kill_once(["masking"]))
    assert not nodes
    try:
        ctprep.build_corpus(sys.executable, "bad", executor="ray", ray_address=cluster.address)
    except ctprep.InputError as error:
        assert "not text" in str(error)
    else:
        raise AssertionError("a worker's error was lost")
    cluster.shutdown()
"""


def test_ray_gives_the_local_bytes_even_when_one_of_two_nodes_is_killed(unbroken, vocab):
    isolated(RAY, unbroken, vocab)
    assert data_files("local") == data_files("corpus") == data_files(unbroken / "corpus")
    assert data_files("made") == data_files("instances") == data_files(unbroken / "instances")
