import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import ctprep
from ctprep.hub import vocabulary_file
from ctprep.synthetic import write_archive

# PyTorch's GPU compiler and TensorFlow each bring an LLVM, and the two abort in one process.
sys.modules["triton"] = None

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slowest files come first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name != "training")


@pytest.fixture(scope="session")
def data():
    """Real posts, which cannot be published with the project."""
    if not os.environ.get("CTPREP_DATA"):
        pytest.skip("CTPREP_DATA is not set")
    return Path(os.environ["CTPREP_DATA"]).resolve()


@pytest.fixture(scope="session")
def vocab():
    return vocabulary_file("google-bert/bert-base-uncased")


@pytest.fixture(scope="session")
def archive(tmp_path_factory, vocab):
    return write_archive(tmp_path_factory.mktemp("raw"), 12_000, files=3, vocab=vocab)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, archive):
    folder = tmp_path_factory.mktemp("corpus")
    ctprep.build_corpus(archive, folder, dev_fraction=0.1)
    return folder


@pytest.fixture(scope="session")
def real_corpus(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("real_corpus")
    ctprep.build_corpus(data / "archive", folder)
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        # It opens files only, and may resolve no name.
        options = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=options)
