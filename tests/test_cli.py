import gzip
import inspect
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import ctprep
from ctprep import cli, options, pipeline
from ctprep.synthetic import write_archive
from support import COMMAND, jsonl, run, tweet, write

pytestmark = pytest.mark.usefixtures("here")


def test_both_steps_work_with_their_defaults(archive):
    built = run("build-corpus", *archive)
    assert (built.returncode, built.stderr) == (0, "")
    assert built.stdout.split()[:3] == ["read", "12,000", "100.0%"]
    assert "near_duplicate" in built.stdout
    made = run("make-instances", "--dupe-factor", 10)
    assert (made.returncode, made.stderr) == (0, "")
    assert Path("instances/train/part-00000.tfrecord").is_file()


@pytest.mark.parametrize(
    ("name", "command", "function", "keywords"),
    [
        ("corpus", cli.build_corpus, ctprep.build_corpus, pipeline.CorpusKeywords),
        ("instances", cli.make_instances, ctprep.make_instances, pipeline.InstanceKeywords),
    ],
)
def test_the_core_python_and_the_cli_have_the_same_options(name, command, function, keywords):
    known = {*options.DEFAULTS[name], *options.DEFAULTS["resources"], "executor", "ray_address"}
    assert keywords.__annotations__.keys() == known | {"progress"}
    own = inspect.signature(function).parameters.keys() - {"keywords"}
    assert {parameter.name for parameter in command.params} == own | known


def test_standard_input_is_read_and_damage_is_shown():
    done = run("build-corpus", "-", input=gzip.compress(jsonl([tweet(1), "{oops", tweet(2)])))
    assert done.returncode == 0
    assert "malformed: -, line 2: not valid JSON" in done.stderr
    assert "--overwrite" in run("build-corpus", "-", input=jsonl([tweet(3)])).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build-corpus raw/*.jsonl.gz", "raw/*.jsonl.gz: No such file"),
        ("build-corpus a --threads 0", "--threads"),
        ("build-corpus a --threads -1", "--threads"),
        ("build-corpus a --since soon", "--since must be a date"),
        ("build-corpus a --since 2020-02-01 --until 2020-01-01", "before --until"),
        ("build-corpus a --dev-fraction 1", "--dev-fraction"),
        ("build-corpus a --near-threshold 70", "--near-threshold"),
        ("build-corpus a --keywords ,", "empty keyword"),
        ("build-corpus a --keywords x --no-keywords", "conflict"),
        ("build-corpus a --encoding klingon", "--encoding klingon"),
        ("build-corpus a --memory lots", "--memory must be a size"),
        ("build-corpus a --memory 4", "at least 256MiB"),
        ("build-corpus a --ray-address auto", "--executor"),
        ("build-corpus a --temp-dir a", "cannot write"),
        ("inspect .", "no manifest.json"),
        ("verify nowhere", "no manifest.json"),
        ("build-corpus a -o a", "a: cannot write"),
        ("make-instances", "Run `ctprep build-corpus` first"),
        ("make-instances --dupe-factor 0", "--dupe-factor"),
        ("make-instances --dupe-factor -1", "dupe_factor"),
        ("make-instances --max-seq-length 3", "--max-seq-length"),
        ("make-instances --masked-lm-prob 15", "--masked-lm-prob"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(arguments, message):
    write("a", [tweet(1)])
    done = run(*arguments.split())
    assert done.returncode == 1 and message in done.stderr
    assert [path.name for path in Path().iterdir()] == ["a"]


def test_an_unknown_keyword_is_refused():
    with pytest.raises(ctprep.OptionError, match="unknown option keyword;"):
        ctprep.build_corpus("a", keyword="flu")


def test_a_terminal_gets_a_progress_bar():
    [raw] = write_archive("raw", 100, files=1)
    screen, terminal = pty.openpty()
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    with subprocess.Popen(
        [*COMMAND, "build-corpus", "-"], stdin=subprocess.PIPE, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        shown = b""
        while b"reading" not in shown:
            shown += os.read(screen, 1000)
        process.communicate(raw.read_bytes())
    assert process.returncode == 0


def test_the_package_imports_nothing_heavy():
    code = "import sys, ctprep.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "numpy", "pyarrow", "huggingface_hub", "tqdm"} & set(modules)


def test_an_option_given_twice_loses_no_value_in_silence(here):
    write("a.csv", "text,other\ncovid one,covid two\n")
    done = run("build-corpus", "a.csv", "--text-column", "text", "--text-column=other")
    assert done.returncode == 2 and "takes one value, but got 'text' and 'other'" in done.stderr
    done = run("build-corpus", "a.csv", "--dev-fraction", "0.5", "--dev-fraction", "0")
    assert (
        done.returncode == 0 and "--dev-fraction was given more than once; using 0" in done.stderr
    )
