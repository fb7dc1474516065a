"""Small inputs and readers of outputs, shared by the tests."""

import functools
import gzip
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import ctprep

START = datetime(2020, 3, 16, tzinfo=UTC)
COMMAND = [sys.executable, "-m", "ctprep"]


def tweet(number, text=None, second=None, **fields):
    """A v1.1 record whose text is unlike that of any other number."""
    time = START + timedelta(seconds=number if second is None else second)
    return {
        "created_at": time.strftime("%a %b %d %H:%M:%S +0000 %Y"),
        "id": number,
        "id_str": str(number),
        "text": f"covid a{number} b{number} c{number}" if text is None else text,
        "user": {"id": 5, "screen_name": "secrethandle", "lang": "fr", "description": "covid"},
        "lang": "en",
        **fields,
    }


def jsonl(records):
    lines = (r if isinstance(r, str) else json.dumps(r) for r in records)
    return "".join(line + "\n" for line in lines).encode()


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = jsonl(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def read_jsonl_gz(path):
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


@functools.cache
def real_texts(data):
    """The text of every real post."""
    files = [*data.glob("*.gz"), *data.glob("archive/*"), *data.glob("shapes/*")]
    batches = (b for f in [*files, *data.glob("labelled/*/*")] for b in ctprep.read_posts(f))
    texts = {text for batch in batches for text in batch.texts}
    texts |= {v["raw"] for v in read_jsonl_gz(data / "vectors/ct-bert.jsonl.gz")}
    assert len(texts) > 230_000
    return frozenset(texts)


def rows(folder, *splits):
    files = (f for s in splits or ("train", "dev") for f in sorted(Path(folder, s).iterdir()))
    return [row for file in files for row in pq.read_table(file).to_pylist()]


class Built:
    """A corpus made of `content`, in the working directory."""

    def __init__(self, content, name="posts", **options):
        folder = tempfile.mkdtemp(dir=".")
        self.manifest = ctprep.build_corpus(write(name, content), folder, dev_fraction=0, **options)
        self.dropped = dropped(self.manifest)
        self.rows, self.duplicates = rows(folder), rows(folder, "duplicates")
        self.ids = [row["id"] for row in self.rows]
        self.texts = [row["text"] for row in self.rows]
        self.malformed = [(m["line"], m["cause"]) for m in self.manifest["malformed"]]


def dropped(manifest):
    counts = manifest["counts"]
    assert counts["read"] == counts["kept"] + sum(counts["dropped"].values())
    return {reason: count for reason, count in counts["dropped"].items() if count}


def data_files(folder):
    """The bytes of every file in a subfolder."""
    files = sorted(Path(folder).glob("[!.]*/*"))
    assert files
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def run(*arguments, **settings):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **settings)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr and "panicked" not in done.stderr, done.stderr
    return done


def stop(arguments, pattern, number, delay=0.0):
    """Send a signal a little after a file of this pattern has appeared."""
    with subprocess.Popen(
        [*COMMAND, *arguments, "--threads", "1"], stderr=subprocess.PIPE
    ) as process:
        while not any(path.exists() for path in _found(pattern)):
            assert process.poll() is None, f"it ended before {pattern}"
            time.sleep(0.001)
        time.sleep(delay)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    return process.returncode


def _found(pattern):
    try:
        return list(Path("out/.work").glob(f"*/{pattern}"))
    except FileNotFoundError:
        return []


def invoke(module, *arguments, fails=False):
    """Run one of the trainer's commands in this process, which has TensorFlow loaded already."""
    done = CliRunner().invoke(module.main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(done.exit_code) == fails, done.output
    return done


def peak_memory(command):
    """The most that a command had resident. A small parent starts it: a fork inherits ours."""
    code = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, *map(str, command)])
    return int(output.split()[-1]) * (1 if sys.platform == "darwin" else 1024)


def deletion(number):
    return {"delete": {"status": {"id": number, "id_str": str(number), "user_id": 5}}}


def isolated(script, *arguments):
    """Run Python in namespaces of its own: loopback is its only network, and it may mount."""
    unshare = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this system gives no namespaces")
    start = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-c", script]
    command = [*unshare, "--kill-child", *start, *map(str, arguments)]
    subprocess.run(command, check=True, timeout=400)


def opened(browser, path, width=1000):
    """A page that loaded nothing else, and fits this width."""
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path(path).resolve().as_uri())
    assert len(requests) == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page
