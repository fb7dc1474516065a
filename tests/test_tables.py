"""Tables, as people really save them."""

import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ctprep
from support import Built, write

pytestmark = pytest.mark.usefixtures("here")

CASES = Path(__file__).parent / "cases"
HEADER = ["tweet_id", "created_at", "text", "lang", "is_retweet", "label"]
TIMES = [datetime(2020, 3, day, 14, 30, tzinfo=UTC) for day in (2, 16, 17, 18, 19)]
TEXTS = [
    'Covid; "café", one',
    "covid two\nlines | here",
    "covid auf deutsch",
    "covid again",
    "covid 5",
]


def table(header=HEADER, time="%Y-%m-%d %H:%M:%S", above=(), between=(), **dialect):
    rows = [*above, header]
    for n, (moment, text) in enumerate(zip(TIMES, TEXTS, strict=True)):
        rows += [
            [
                10**18 + n,
                moment.strftime(time),
                text,
                "de" if n == 2 else "en",
                n == 3,
                "ab"[n % 2],
            ],
            *between,
        ]
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


SAVED = {
    "clean": table(),
    "byte-order mark": table().encode("utf-8-sig"),
    "utf-16": table().encode("utf-16"),
    "header case": table(["Tweet ID", "CREATED_AT", " Text", "Lang", "isRetweet", "LABEL"]),
    "title row": table(above=[["Tweets about covid, 2020"], []]),
    "padded title": table(above=[["Export", "", "", "", "", ""]]),
    "blank rows": table(between=[[], [""] * 6]),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "excel's hint": "sep=;\r\n" + table(delimiter=";"),
    **{f"separator {d!r}": table(delimiter=d) for d in ";\t|"},
    **{f"line end {e!r}": table(lineterminator=e) for e in ("\n", "\r\r\n")},
    **{
        f"time {t}": table(time=t)
        for t in ("%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M", "%b %d, %Y %H:%M UTC")
    },
    "parquet": parquet(
        id=[10**18 + n for n in range(5)],
        created_at=TIMES,
        text=TEXTS,
        lang=["en", "en", "de", None, "en"],
        is_retweet=[False, False, False, True, None],
        label=list("ababa"),
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_however_it_was_saved(how):
    built = Built(SAVED[how])
    assert built.dropped == {"retweet": 1, "language": 1}
    assert [(row["id"], row["created_at"], row["text"]) for row in built.rows] == [
        (str(10**18 + n), TIMES[n], TEXTS[n].lower().replace("\n", " ")) for n in (0, 1, 4)
    ]
    labelled = ctprep.read_labelled("posts")
    assert (labelled.texts, labelled.labels, labelled.malformed) == (TEXTS, list("ababa"), [])


def test_another_encoding_is_named_and_can_be_given():
    content = table().encode("cp1252")
    [(line, cause)] = Built(content).malformed
    assert line == 2 and "--encoding" in cause
    assert "café" in Built(content, encoding="cp1252").texts[0]


def test_a_date_that_can_be_read_in_two_ways_is_not_guessed():
    content = "date,text\n01/02/2020,covid one\n03/02/2020,covid two\n"
    with pytest.raises(ctprep.InputError, match="line 2: the date 01/02/2020 may have"):
        Built(content)
    assert Built(content, date_order="dmy").rows[0]["created_at"].month == 2


@pytest.mark.parametrize("rounded", ["1.24E+18", "1,24E+18", "1.24e18", "1240000000000000000.0"])
def test_rounded_ids_never_merge_posts(rounded):
    built = Built("id;text\n" + "".join(f"{rounded};covid {word}\n" for word in "abc"))
    assert len(set(built.ids)) == 3


def test_plain_lines_are_posts_whatever_their_commas():
    lines = ["covid one, two", '"covid" quoted, and so on', "covid three, four"]
    assert Built("\n".join(lines)).texts == lines


def test_a_tsv_with_no_header_and_plain_quotes_loses_no_row():
    texts = [
        f'"opens a quote in row {n}' if n % 3 else f'closes one in row {n}"' for n in range(12)
    ]
    rows = [f"{900 + n}\t{'yes' if n % 2 else 'no'}\t{text}\n" for n, text in enumerate(texts)]
    found = ctprep.read_labelled(write("a.tsv", "".join(rows)))
    assert (found.texts, found.lines) == (texts, list(range(1, 13)))
    assert (found.ids[0], found.labels[:2]) == ("900", ["no", "yes"])


def test_columns_that_cannot_be_told_apart_are_asked_for():
    write("a", "left,right,class,stance\n" + "covid a b,covid c d,1,x\n" * 3)
    with pytest.raises(ctprep.InputError, match=r"--text-column.*left, right"):
        ctprep.build_corpus("a")
    with pytest.raises(ctprep.InputError, match="both `class` and `stance`"):
        ctprep.read_labelled("a", text_column="left")
    found = ctprep.read_labelled("a", text_column=2, label_column="Stance")
    assert (found.texts[0], found.labels[0]) == ("covid c d", "x")


@settings(max_examples=150)
@given(
    st.lists(st.text("ab ,;|\"\n\r'é", max_size=12).map("x{}x".format), min_size=1, max_size=8),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pythons_csv_writes_is_read_back(tmp_path_factory, texts, delimiter, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [("id", "text", "label"), *((n, text, "a") for n, text in enumerate(texts))]
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert ctprep.read_labelled(path).texts == texts


def test_a_header_whose_width_depends_on_how_quotes_are_taken():
    path = write("a.tsv", 'text\t"two\nlines"\tlast\ncovid "one"\tx\ncovid two\tx\n')
    assert [text for batch in ctprep.read_posts(path) for text in batch.texts][-2:] == [
        'covid "one"',
        "covid two",
    ]


def texts_of(content):
    path = content if isinstance(content, Path) else write("a", content)
    batches = list(ctprep.read_posts(path))
    assert not any(batch.malformed for batch in batches)
    return [text for batch in batches for text in batch.texts]


def test_a_stray_tab_does_not_make_a_tab_separated_table():
    lines = (CASES / "pipes_trailing_tabs.txt").read_text().replace("rye loaf", "rye\tloaf")
    assert Built(lines, no_keywords=True).ids[1] == "1500000000000000102"


def test_a_bluesky_address_gives_an_id_without_its_author():
    [id] = Built("uri,text\nat://did:plc:secret/app.bsky.feed.post/3k,covid one\n").ids
    assert id.startswith("3k-") and "secret" not in id


def test_one_quoted_column():
    with (CASES / "one_column_quoted.csv").open(newline="") as file:
        assert texts_of(CASES / "one_column_quoted.csv") == [cell for [cell] in csv.reader(file)]
    assert Built((CASES / "one_column_quoted.csv").read_text(), no_keywords=True).dropped == {
        "retweet": 1
    }


def test_a_line_that_names_columns_by_chance_is_a_post():
    lines = (CASES / "plain_like_comment.txt").read_text().splitlines()
    assert texts_of(CASES / "plain_like_comment.txt") == lines
    assert texts_of("\n".join(lines[8:])) == lines[8:]


def test_an_unclosed_quote_swallows_no_row():
    assert len(texts_of(CASES / "unclosed_quote_small.csv")) == 6
    texts = ["a b c", '"it is over', "d e f", 'my 15"', "g h i", "j k l"]
    for row in ("{t};{c}", "12400000000000000{n}7;{t}", "2020-03-1{n} 10:00;{t}"):
        header = "text;label" if row.startswith("{t}") else "key;text"
        lines = [row.format(t=t, n=n, c="ab"[n % 2]) for n, t in enumerate(texts)]
        assert texts_of("\n".join([header, *lines])) == texts


def test_lines_of_a_post_that_look_like_rows_stay_in_it():
    content = 'id,text\n1,"cases:\n2,000 today"\n2,"deaths:\n40,000 in all"\n3,no more\n'
    assert texts_of(content) == ["cases:\n2,000 today", "deaths:\n40,000 in all", "no more"]


@settings(max_examples=200)
@given(st.lists(st.text("a\\n'\"\n\té😷 ", max_size=8).map("é{}x".format), min_size=2, max_size=4))
def test_what_python_and_json_spell_out_is_read_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "spelled.csv"
    for spell in (lambda text: repr(text.encode()), json.dumps):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("n", "text"), *enumerate(map(spell, texts))])
        assert texts_of(path) == texts


def test_the_ways_in_which_r_spells_an_emoji():
    spellings = ["<U+0001F637>", "<ed><a0><bd><ed><b8><b7>", "<f0><U+009F><U+0098><U+00B7>"]
    spellings += ["<ed><U+00A0><U+00BD><ed><U+00B8><U+00B7>", "<U+D83D><U+DE37>"]
    assert texts_of("text\n" + "".join(f"1 < 2 {s}\n" for s in spellings)) == ["1 < 2 😷"] * 5


def test_one_backslash_is_no_escape():
    assert texts_of("text\nsee C:\\new\nand more\n") == ["see C:\\new", "and more"]


@pytest.mark.parametrize(
    "content",
    [
        "date,time,text\n2020-03-02,14:30:00,covid one\n",
        "time,date,text\n2 years ago,2020-03-02 14:30,covid one\n",
        "user_joined,when,text\n2011-01-01 10:00,2020-03-02 14:30,covid one\n",
        '{"text": "covid one", "created_at": {"$date": {"$numberLong": "1583159400000"}}}',
    ],
)
def test_no_time_is_lost(content):
    assert Built(content).rows[0]["created_at"] == TIMES[0]


def test_a_table_that_goes_on_with_other_columns():
    first, second = "id,text,tags\n1,covid one,\n", "name,id,text,tags\nsecret,2,covid two,\n"
    assert texts_of(f"{first}\ufeff{second}{first}") == ["covid one", "covid two", "covid one"]
    assert [n for batch in ctprep.read_posts("a") for n in batch.lines] == [2, 4, 6]
    assert Built(f"{first}secret,3,covid three,x\n{second}").texts == ["covid one", "covid two"]
    with pytest.raises(ctprep.InputError, match="the header changes more than 256 times"):
        texts_of((first + second) * 200)


def test_html_in_a_table_of_unknown_origin():
    content = "text\nsee <a href=https://a.example>this</a><br>now\n1 < 2 and <b> stays\n"
    assert texts_of(content) == ["see this\nnow", "1 < 2 and <b> stays"]


def test_a_run_of_shifted_rows_gives_no_name_as_a_text():
    built = Built(
        "id,text,tag\n1,covid one,a,\n2,covid two,b\n3,covid_a,three,c\n4,covid_b,four,\n"
    )
    assert (built.texts, built.dropped) == (["covid one", "covid two"], {"malformed": 2})


def test_one_column_as_excel_saves_it():
    rows = ['"late, as usual, again"', "the bakery has no rye", '"she said ""never"" and left"']
    expected = [cell for [cell] in csv.reader(rows)]
    assert texts_of("\n".join(["sep=,", *rows])) == expected
    assert texts_of("".join(f"{row},\n" for row in rows)) == expected
