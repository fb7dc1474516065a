"""The two engines against each other, each in processes of its own. No accelerator is needed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from support import isolated
from trainer.models.huggingface import Pretrained


def command(module, *arguments, without=(), **environment):
    """Runs as if the packages in `without` were not installed."""
    code = f"import sys; sys.modules |= dict.fromkeys({without})\n"
    code += f"from trainer.{module} import main; main()"
    line = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def arguments(noisy_model, shards):
    options = ["--batch-size", "32", "--learning-rate", "1e-3", "--eval-batches", "1"]
    return [shards, "--model", noisy_model, *options]


@pytest.fixture(scope="module")
def expected(tmp_path_factory, arguments):
    """TensorFlow's weights after twenty steps with dropout."""
    folder = tmp_path_factory.mktemp("expected")
    said = command("pretrain", *arguments, "--steps", 20, "-o", folder)
    ours = (
        r"Device: CPU, float32, with TensorFlow\n(Step \d+: dev .*\n){2}The model of step 20 .*\n"
    )
    assert re.fullmatch(ours, said)
    return Pretrained.load(f"{folder}/model").weights


def assert_matches(run, expected):
    found = Pretrained.load(f"{run}/model").weights
    gap = max(abs(found[name] - value).max() for name, value in expected.items())
    print("largest difference", gap)
    assert gap < 2e-5


def test_jax_needs_no_tensorflow_and_resumes_to_the_same_weights(here, arguments, expected):
    for output, steps in (("unbroken", 20), ("resumed", 7), ("resumed", 20)):
        said = command(
            "pretrain", *arguments, "--steps", steps, "-o", output, without=("tensorflow",)
        )
        assert said.startswith("Device: CPU, float32, with JAX\n")
    assert Pretrained.load("resumed/model").checksum == Pretrained.load("unbroken/model").checksum
    assert_matches("unbroken", expected)


def test_a_run_moves_to_eight_devices_of_the_other_engine_and_back(here, arguments, expected):
    command("pretrain", *arguments, "--steps", 5)
    said = command(
        "pretrain", *arguments, "--steps", 15, "--engine", "jax", JAX_NUM_CPU_DEVICES="8"
    )
    assert "CPU × 8" in said and "Resuming after step 5" in said
    assert "Resuming after step 15" in command("pretrain", *arguments, "--steps", 20)
    assert_matches("runs/pretrain", expected)


HOSTS = """
import subprocess, sys
def both(*more):
    line = [sys.executable, "-m", "trainer.pretrain", *sys.argv[1:], *more, "--hosts", "2"]
    line += ["--coordinator", "127.0.0.1:8476", "--host"]
    line += ["{}", "-o", "host-{}"]
    hosts = [subprocess.Popen([word.replace("{}", n) for word in line]) for n in "01"]
    return [host.wait() for host in hosts]
assert both("--steps", "6") == both("--steps", "20") == [0, 0]
assert both("--seed", "1") == both("--eval-every", "1{}") == [1, 1]
"""


def test_two_hosts_match_one_and_only_the_first_needs_the_folder(here, arguments, expected):
    isolated(HOSTS, *arguments)
    assert_matches("host-0", expected)
    assert not Path("host-1").exists()


def test_each_engine_predicts_the_same(here, finetuned, tables):
    for engine in ("tensorflow", "jax"):
        options = ["--model", finetuned / "model", "--engine", engine, "-o", f"{engine}.parquet"]
        command("predict", tables[1], *options)
    first, second = (pl.read_parquet(file).select("^prob_.*$") for file in Path().iterdir())
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_without_an_engine_the_extra_is_named(here, arguments):
    said = command("pretrain", *arguments, without=("tensorflow", "jax"))
    assert said.startswith("Error: tensorflow is not installed") and "[train]" in said


def test_the_step_of_bert_large_at_the_papers_batch_lowers_for_accelerators(shards, model):
    line = [sys.executable, Path(__file__).with_name("lower_large.py"), shards, model]
    subprocess.run(line, check=True, env=os.environ | {"JAX_NUM_CPU_DEVICES": "8"})
