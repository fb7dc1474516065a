"""The manual's examples.

`sh` and `python` blocks run as they stand, except that training is cut short. `console` blocks
need another machine or hours, so only their commands' options are checked.
"""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ctprep
from ctprep import cli
from ctprep.synthetic import write_archive
from support import invoke, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TINY = "google/bert_uncased_L-2_H-128_A-2"
SHORTER = {
    "pretrain": f"--model {TINY} --steps 2 --batch-size 8 --eval-batches 1",
    "finetune": "--epochs 1 --overwrite",
    "distil": "--pool 50 --epochs 1",
    "evaluate": "--repeats 2",
    "stress": "--words 5 --max-words 2",
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


def lines(code):
    return code.replace("\\\n", " ").splitlines()


def run_line(line):
    words = shlex.split(line, comments=True)
    if words[:2] == ["python", "-m"] and words[2].startswith("trainer."):
        shorter = SHORTER.get(words[2].removeprefix("trainer."), "").split()
        return invoke(importlib.import_module(words[2]), *words[3:], *shorter).stdout
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.check_output(
        ["bash", "-eo", "pipefail", "-c", line], env=os.environ | path, text=True
    )


@pytest.fixture(scope="module")
def after_the_readme(tmp_path_factory):
    """A reader's folder: their own files, and what the README's commands made of them."""
    folder = tmp_path_factory.mktemp("reader")
    write_archive(folder / "raw", 3000)
    for name in ("train", "dev", "test"):
        rows = (
            f"{name} {n} {['new cases here', 'stay safe all'][n % 2]},{'ab'[n % 2]}\n"
            for n in range(24)
        )
        write(folder / f"{name}.csv", "text,label\n" + "".join(rows))
    write(folder / "posts.jsonl", [{"text": "two new cases"}])
    shutil.copytree(ROOT / "examples", folder / "examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for _, code in blocks(PAGES[0], "sh"):
            list(map(run_line, lines(code)))
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES[1:] if blocks(p, "sh", "python")], ids=lambda p: p.name
)
def test_examples_run(after_the_readme, monkeypatch, page):
    monkeypatch.chdir(after_the_readme)
    names, shown = {}, None
    for language, code in blocks(page, "sh", "python", "text"):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            shown = "".join(map(run_line, lines(code)))
        else:
            assert shown == code
    for folder in Path().glob("**/manifest.json"):
        assert ctprep.verify(folder.parent).faults == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_options_and_other_commands_exist(monkeypatch, page):
    # The checkout comes last: it gives `benches`, and the rest stays the installed wheel's.
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT)])
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            words = (re.sub(r"[^\w -]", "", heading.lower()) for heading in headings)
            assert anchor in [own.replace(" ", "-") for own in words]
    for line in (line for _, code in blocks(page, "console") for line in lines(code)):
        match shlex.split(line, comments=True):
            case ["ctprep", name, *arguments]:
                cli.main.commands[name].make_context(name, arguments)
            case ["python", "-m", module, *arguments]:
                importlib.import_module(module).main.make_context(module, arguments)
            case ["python", script, *_]:
                assert (ROOT / script).is_file()
            case ["make", *arguments]:
                subprocess.run(
                    ["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True
                )


def test_the_tables_of_text_rules_are_true():
    rows = [line.split(" | ") for line in (ROOT / "docs/normalising.md").read_text().splitlines()]
    cases = [
        (next(c for c in (row[0][2:], row[1]) if re.fullmatch("`[^`]*`", c))[1:-1], row[-1][1:-3])
        for row in rows
        if row[-1].endswith("` |")
    ]
    assert len(cases) == 27
    assert ctprep.normalize([raw for raw, _ in cases]) == [text for _, text in cases]
