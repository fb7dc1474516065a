"""What labelling tools and benchmarks write, and Excel workbooks."""

import json
import shutil
import zipfile
from datetime import UTC, datetime
from html import escape
from pathlib import Path

import pytest

import ctprep
from support import rows, write

pytestmark = pytest.mark.usefixtures("here")

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize(
    "name", ["labels.xlsx", "doccano.jsonl", "doccano_data_key.jsonl", "label_studio.json"]
)
def test_a_tools_export(name):
    found = ctprep.read_labelled(CASES / name)
    assert (found.ids, found.labels) == (list("1234"), ["delay", "food", "delay", "food"])
    assert (found.texts[3], found.malformed) == ("Soup of the day is leek", [])


def test_label_studio_tasks_that_have_no_one_answer():
    tasks = json.loads((CASES / "label_studio.json").read_text())
    tasks[0]["annotations"] += tasks[1]["annotations"]
    tasks[2]["annotations"][0]["was_cancelled"] = True
    tasks[3]["annotations"] *= 2
    found = ctprep.read_labelled(write("tasks", tasks))
    assert found.labels == ["food", None, "food"]
    assert [(line, "disagree" in cause) for line, cause in found.malformed] == [(1, True)]


def test_prodigy_answers(caplog):
    with caplog.at_level("INFO", "ctprep"):
        binary = ctprep.read_labelled(CASES / "prodigy_binary.jsonl")
        two = ctprep.read_labelled(CASES / "prodigy_two_labels.jsonl")
    assert (binary.labels, binary.lines) == (["accept", "reject", "reject", "accept"], [1, 2, 3, 4])
    assert (two.labels, two.lines) == (["TRANSPORT", "FOOD"], [1, 4])
    assert "ignored: line 5" in caplog.text and "rejected: lines 2, 3" in caplog.text
    tasks = [{"text": "a", "_task_hash": 1, "accept": [c], "answer": "accept"} for c in "xy"]
    assert ctprep.read_labelled(write("choices", tasks)).labels == ["x", "y"]


@pytest.mark.parametrize("path", ["split_labels", "split_labels/train_text.txt"])
def test_texts_and_labels_in_separate_files(path):
    found = ctprep.read_labelled(CASES / path)
    assert (found.labels, found.lines) == (["calm", "busy", "busy", "calm"], [1, 2, 3, 4])
    assert found.texts[1] == "" and found.texts[2].endswith("today\nSee you tomorrow")
    assert found.texts[3].startswith("It\N{RIGHT SINGLE QUOTATION MARK}s done, Volunteers")


def test_separate_files_that_do_not_match_or_hold_several_sets():
    shutil.copytree(CASES / "split_labels", "set")
    write("set/test_text.txt", "one\ntwo\n")
    for labels, cause in (("0\n", "fewer lines"), ("0\n1\n0\n", "more lines")):
        write("set/test_labels.txt", labels)
        with pytest.raises(ctprep.InputError, match=f"test_labels.txt has {cause}"):
            ctprep.read_labelled("set/test_text.txt")
    with pytest.raises(ctprep.InputError, match=r"name one of set/test_text\.txt, set/train"):
        ctprep.read_labelled("set")
    ctprep.build_corpus(write("a", "one\nthree"), no_keywords=True, exclude="set")
    assert [row["text"] for row in rows("corpus")] == ["three"]


def classes(labels):
    lines = (f"{n}t\tpost number {n} here\t{label}\n" for n, label in enumerate(labels))
    return ctprep.read_labelled(write("a", "id\ttext\tlabel\n" + "".join(lines))).labels


def test_a_multi_label_set_has_no_third_class():
    delay, food, both = ("delay",), ("food",), ("delay", "food")
    found = ctprep.read_labelled(CASES / "multi_label.csv")
    assert found.labels == [delay, food, both, both, delay, food]
    for separator in ("|", ";", ",", ", ", "#"):
        assert classes(["delay", "Food", f"food{separator}delay", "food"]) == [
            delay,
            food,
            both,
            food,
        ]
    assert classes(["['delay']", "['food', 'delay']"]) == [delay, both]
    records = [{"text": "a", "label": ["food", "delay"]}, {"text": "b", "label": ["food"]}]
    assert ctprep.read_labelled(write("b", records)).labels == [both, food]


@pytest.mark.parametrize(
    "labels",
    [
        ["positive", "very positive", "negative", "very negative"],
        ["hate", "not hate"],
        ["yes, strongly", "yes, weakly", "no"],
        ["c++", "c#", "c"],
    ],
)
def test_a_label_of_several_words_is_one_class(labels):
    assert classes(labels) == labels


def workbook(name, **sheets):
    """Each sheet is a list of rows or its own XML. A tuple of one number is a time."""

    def cell(value, place):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        style, number = (1, *value) if isinstance(value, tuple) else (0, value)
        return "" if value is None else f'<c r="{place}" s="{style}"><v>{number}</v></c>'

    def xml(table):
        cells = ([cell(v, f"{'ABCDE'[c]}{r}") for c, v in enumerate(row)] for r, row in table)
        return "".join(f"<row>{''.join(row)}</row>" for row in cells)

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"
    listed = "".join(f'<sheet name="{s}" r:id="{s}"/>' for s in sheets)
    links = "".join(
        f'<Relationship Id="{s}" Type="{kind}" Target="worksheets/{s}"/>' for s in sheets
    )
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as book:
        with zipfile.ZipFile(CASES / "labels.xlsx") as model:
            book.writestr("_rels/.rels", model.read("_rels/.rels"))
        book.writestr("xl/workbook.xml", f"<workbook><sheets>{listed}</sheets></workbook>")
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        formats = '<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>'
        book.writestr("xl/styles.xml", f"<styleSheet>{formats}</styleSheet>")
        for sheet, table in sheets.items():
            data = table if isinstance(table, str) else xml(enumerate(table, 1))
            book.writestr(
                f"xl/worksheets/{sheet}", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return name


POSTS = [
    ["Posts about covid"],
    [],
    ["id", "date", "text", "lang", "label"],
    ["1240000000000000001", (43906.5,), 'covid "one",\ntwo', "en", 1],
    [1240000000000000002, (43907.25,), "'@covid café"],
    [1240000000000000003, None, "covid drei", "de", 0],
]


def test_a_workbook_with_a_title_times_gaps_and_other_sheets():
    book = workbook(
        "a.xlsx", Codes=[["code", "meaning"], [1, "about the virus"]], Data=POSTS, Blank=[]
    )
    found = ctprep.read_labelled(book, encoding="cp1252")
    assert (found.texts, found.labels) == ([row[2] for row in POSTS[3:]], ["1", None, "0"])
    assert found.lines == [4, 5, 6]
    assert found.ids[0] == POSTS[3][0] and all("-" in rounded for rounded in found.ids[1:])
    ctprep.build_corpus(book, dev_fraction=0, no_keywords=True)
    assert [row["created_at"] for row in rows("corpus")] == [
        datetime(2020, 3, 16, 12, tzinfo=UTC),
        datetime(2020, 3, 17, 6, tzinfo=UTC),
    ]
    [batch] = ctprep.read_posts(book, keep_columns="lang")
    assert batch.kept == {"lang": ["en", None, "de"]}


def test_two_labelled_sheets_are_not_merged():
    with pytest.raises(ctprep.InputError, match=r"a.xlsx/Test: both this sheet and a.xlsx/Train"):
        ctprep.read_labelled(workbook("a.xlsx", Train=POSTS, Test=POSTS))


def test_a_workbook_past_the_limits_is_refused():
    far = '<row><c r="XFD1048576"><v>1</v></c></row>'
    with pytest.raises(ctprep.InputError, match="more than 1,024 columns"):
        ctprep.read_labelled(workbook("far.xlsx", Data=far))
    with zipfile.ZipFile(workbook("bomb.xlsx", Data=POSTS), "a") as book:
        book.writestr("xl/sharedStrings.xml", "<sst/>")
        book.getinfo("xl/sharedStrings.xml").file_size = 2**31 - 1
    with pytest.raises(ctprep.InputError, match="more than 1 GiB"):
        ctprep.read_labelled("bomb.xlsx")
