"""A table reads back the same however it was saved."""

import gzip
import io
import json
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from fitserve.tables.formats import delimited, records
from reading import read, refusal, rows, workbook

HEAD = "city,zip,rent,rooms\n"
DATA = "Zürich,00501,1234.5,3\nSão Paulo,01310,980.25,1\nBesançon,25000,70.5,2\n"
CSV = HEAD + DATA
CLEAN = [
    {"city": "Zürich", "zip": "00501", "rent": 1234.5, "rooms": 3},
    {"city": "São Paulo", "zip": "01310", "rent": 980.25, "rooms": 1},
    {"city": "Besançon", "zip": "25000", "rent": 70.5, "rooms": 2},
]
GRID = [list(CLEAN[0]), *(list(row.values()) for row in CLEAN)]
LINES = "".join(json.dumps(row) + "\n" for row in CLEAN)
SAME = {
    "old Mac": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r\n", 2).rstrip(),
    "pipes": CSV.replace(",", "|"),
    "German Excel": CSV.replace(",", ";").replace(".", ",").encode("cp1252"),
    "big-endian": ("\ufeff" + CSV.replace(",", "\t")).encode("utf-16-be"),
    "declared separator": "sep=;\n" + CSV.replace(",", ";"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator under the header": HEAD + DATA.replace("\n", ",\n"),
    "spaces around quotes": CSV.replace(",00501,", ', "00501" ,'),
    "decomposed accents": CSV.replace("ü", "u\u0308"),
    "gzip of UTF-16": gzip.compress(CSV.encode("utf-16")),
    "rows among other keys": json.dumps({"count": {"rows": [1]}, "rows": CLEAN, "next": None}),
    "JSON with a mark": json.dumps(CLEAN, ensure_ascii=False, indent=2).encode("utf-8-sig"),
    "fenced JSON Lines": f"```json\n{LINES}```\n",
    "offset sheet": workbook(data=[[], [], *([None, *row] for row in GRID)]),
}
LEFT_OUT = {
    "Rents by city": "Rents by city\n\n" + CSV,
    "Rents, by city": "Rents, by city\n" + CSV,
    "# Exported": "# Exported: 2024-01-01\n# By: us, them\n" + CSV,
    "Year:, 2024": "Year:,2024,,\n,,,\n" + CSV,
    "Place, Flat": "Place,,Flat,\n" + CSV,
    "Place, Place": "Place,Place,Flat,Flat\n" + CSV,
    "Where, Code": "Where,Code,Money,Size\n" + CSV,
    "EUR": HEAD + ",,EUR,count\n" + DATA,
    "Total": CSV + "Total,,2285.25,6\n",
    "Prices are net, rounded": CSV + "\nPrices are net, rounded, monthly, estimated, and old\n",
    "Source: us": CSV + "Source: us\n",
    "blank": CSV.replace("\nS", "\n,,,\n  \nS"),
    "repeat of the header": CSV.replace("\nS", f"\n{HEAD}S"),
    "---": "|city|zip|rent|rooms|\n|---|---|---:|---|\n"
    + "".join(f"|{r.replace(',', '|')}|\n" for r in DATA.splitlines()),
    "'Sheet'": workbook(Sheet=[["Made by us"], ["in May"]], data=GRID),
    "Sum": workbook(data=[["Rents"], [], *GRID, [], ["Sum", None, 2285.25, 6], [], ["Source: us"]]),
}


@pytest.mark.parametrize("form", SAME)
def test_a_saved_form_gives_the_clean_table(form):
    assert rows(SAME[form]) == CLEAN


@pytest.mark.parametrize("quoted", LEFT_OUT)
def test_what_is_left_out_is_quoted(quoted):
    assert rows(LEFT_OUT[quoted]) == CLEAN
    assert quoted in " ".join(read(LEFT_OUT[quoted]).profile.notes)


def test_the_reply_shows_what_was_found():
    found = read(SAME["German Excel"]).profile
    assert (found.format, found.encoding, found.delimiter, found.decimal) == ("csv", "cp1252", ";", ",")
    assert found.notes == []


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        (DATA, ["column_1", "column_2", "column_3", "column_4"], 3),
        ("1,,\n2,3,4\n5,6,7\n", ["column_1", "column_2", "column_3"], 3),
        ("a,b,c\nx,,\n1,2,3\n\ny,5,\n", ["a", "b", "c"], 3),
        ("a,,,d\nw,x,y,z\np,q,r,s\n", ["a", "column_2", "column_3", "d"], 2),
        (",a\n0,x\n1,y\n", ["column_1", "a"], 2),
        (",a\nu,x\nv,y\n", ["column_1", "a"], 2),
        ("a,a,a_2,*,^a$\n1,2,3,4,x\n", ["a", "a_3", "a_2", "*", "^a$"], 1),
        ('"first\nname",[b]\nx,1\n', ["first name", "[b]"], 1),
        ("land,2019,2020\nPeru,1.5,2\nMali,3,4\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,1.5,3\n0.1,0.2,4\n", ["0", "1", "2"], 2),
        ("firm,sales\nShell,5\nEni,6\nTotal,200\n", ["firm", "sales"], 3),
        ("a,b\nx,NA\ny,2\nz,3\n", ["a", "b"], 3),
        ("When,Count\nmonth,flights\n1949-01,112\n1949-02,118\n", ["month", "flights"], 2),
        ("Report\nDate:,2024-01-01\nRows:,2\na,b\n1,2\n3,4\n", ["a", "b"], 2),
        ("a,b\nx,2\ny,4\n\nz,\n", ["a", "b"], 3),
        ("a,b\n1,2\n", ["a", "b"], 1),
        ("price\n1,5\n2,25\n", ["price"], 2),
        ("word\nx;y\nz\nw\n", ["word"], 3),
        ('x\n1\n""\n3\n\n', ["x"], 3),
        ('size,part\n5" wide,a\n"Big" one,b\n"open,c\n7,"d"\n', ["size", "part"], 4),
        ('"a"\t"b"\n1\t2\n', ["a", "b"], 1),
    ],
)
def test_no_data_row_is_lost_or_taken_for_a_header(text, names, count):
    frame = read(text).frame
    assert (frame.columns, frame.height) == (names, count)


def test_overrides():
    assert rows("x,y\np,q\n", header=False)[0] == {"column_1": "x", "column_2": "y"}
    assert rows("1,2\n3,4\n", header=True) == [{"1": 3, "2": 4}]
    assert rows("u,v,w,x\n" + CSV + "a,1,2,3\n", skip_rows=1, skip_footer=1) == CLEAN
    assert len(rows(CSV + "Total,,2285.25,6\n", skip_footer=0)) == 4
    assert rows("a  b\n1  2\n10 20\n", delimiter=" ") == [{"a": 1, "b": 2}, {"a": 10, "b": 20}]
    assert rows("a\nŁódź\n".encode("cp1250"), encoding="cp1250") == [{"a": "Łódź"}]
    both = workbook(first=[["a", "b"], [1, 2]], second=GRID)
    assert rows(both) == [{"a": 1, "b": 2}]
    assert rows(both, sheet="Second") == rows(both, sheet="2") == CLEAN


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('a,b\n"x\ny",2\n\n3,4,5\n6,7\n', "Line 5 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "Line 2 has 3 cells"),
        ("text\nhello, world\nfoo\nbar\n", "Line 2 has 2 cells"),
        ("land,2019\nPeru,1.5\nMali,3\n", "header=true"),
        ("", "empty"),
        ("a,b\n", "no data rows"),
        ("[]", "no data rows"),
        ("[{}]", "no data rows"),
        ('[{"a": 1},\n{"a": }]', "line 2"),
        ('[{"a": 1}] 5', "more after"),
        ("[[1, 2]]", "not an object"),
        ('[{"a": {"b": 1}}]', "list or object in row 1"),
        ('[{"a": "\\ud800"}]', "half a character"),
        (b"\x80\x04\x95\x00\x00\x00\x00", "not CSV"),
        ("<html><body>", "web page"),
        (gzip.compress(CSV.encode())[:-9], "gzip"),
        (workbook(data=GRID)[:-90], "xlsx"),
        (pd.DataFrame(CLEAN).to_parquet()[:-9], "Parquet"),
        (pd.DataFrame({"a": [[1], [2]]}).to_parquet(), "not single values"),
        ("a\né\n".encode() + b"x\n" * 20_000 + b"\xe9\n", "`encoding`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_says_why(content, words):
    assert words in refusal(content)


def test_a_long_file_keeps_its_rows_and_line_numbers(monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "BATCH_BYTES", 20_000)
    lines = [f"{'ab'[n % 2] if n % 7 else ''},{n % 5},{n if n > 9000 else 1}\n" for n in range(12_000)]
    lines[7000] = '5" pipe,1,1\n'
    table = read("w,few,many\n" + "".join(lines) + "\nMade by us\n")
    assert table.frame.equals(pl.from_pandas(pd.read_csv(io.StringIO("w,few,many\n" + "".join(lines)))))
    table.write(tmp_path / "table")
    stored = pl.read_parquet(tmp_path / "table")
    assert stored.equals(table.frame) and stored.schema == table.frame.schema
    assert "'soon' in line 12002" in refusal("w,few,many\n" + "".join(lines) + "a,1,soon\n")


def test_a_late_accent_decides_the_encoding():
    assert rows(("a\n" + "x\n" * 600_000 + "Genève\n").encode("cp1252"))[-1] == {"a": "Genève"}


def test_spreadsheet_cells_keep_their_meaning():
    book = workbook(data=[["n", "when", "ok"], [1.234, date(2024, 4, 3), True], ["2,5", "#N/A", False], ["#DIV/0!"]])
    assert rows(book) == [
        {"n": 1.234, "when": "2024-04-03T00:00:00Z", "ok": True},
        {"n": 2.5, "when": None, "ok": False},
    ]


WORDS = st.text("abcxyzéü,;\"'|\t\n ", max_size=8).map(lambda text: f"q{text}q")
VALUES = st.sampled_from(
    [
        st.integers(-(10**14), 10**14),
        st.integers(-(10**8), 10**8).map(lambda n: float(f"{n}.{abs(n) % 9 + 1}")),
        st.booleans(),
        WORDS,
        st.integers(0, 999).map("0{:04}".format),
        st.datetimes(datetime(1950, 1, 1), datetime(2090, 1, 1)).map(lambda moment: moment.replace(microsecond=0)),
    ]
)


@st.composite
def tables(draw):
    """The first column has no gaps, since a row without a value is a blank row."""
    size = {"min_size": (count := draw(st.integers(1, 12))), "max_size": count}
    kinds = enumerate(draw(st.lists(VALUES, min_size=1, max_size=5)))
    columns = {f"name {'abcde'[at]}": draw(st.lists(kind | st.none() if at else kind, **size)) for at, kind in kinds}
    return pd.DataFrame(columns, dtype=object)


def as_xlsx(frame):
    return workbook(data=[list(frame), *frame.to_numpy().tolist()])


def with_commas(frame):
    return frame.map(
        lambda value: (
            str(value).replace(".", ",") if isinstance(value, float) else str(value or value).replace("None", "")
        )
    )


WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "windows": lambda frame: frame.to_csv(index=False, lineterminator="\r\n", quoting=1).encode("utf-8-sig"),
    "german": lambda frame: with_commas(frame).to_csv(index=False, sep=";").encode("cp1252"),
    "unicode text": lambda frame: gzip.compress(frame.to_csv(index=False, sep="\t").encode("utf-16")),
    "json": lambda frame: json.dumps({"rows": frame.to_dict("records")}, default=str),
    "json lines": lambda frame: "\n".join(json.dumps(row, default=str) for row in frame.to_dict("records")),
    "parquet": lambda frame: frame.to_parquet(),
    "xlsx": as_xlsx,
}


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=25, phases=[Phase.generate])
@given(frame=tables())
def test_any_table_reads_back_the_same(form, frame):
    def expected(value):
        return value.isoformat() + "Z" if isinstance(value, datetime) else value

    clean = [{name: expected(value) for name, value in row.items()} for row in frame.to_dict("records")]
    assert json.dumps(rows(WRITERS[form](frame))) == json.dumps(clean)


@pytest.mark.parametrize("form", ["csv", "windows", "json", "json lines"])
def test_batches_do_not_change_a_table(form, monkeypatch):
    notes = [f'line one,\n"two" {n}' for n in range(600)]
    frame = pd.DataFrame({"note": notes, "n": [*range(599), 0.5], "code": [*range(599), "007"]}, dtype=object)
    whole = read(WRITERS[form](frame))
    for module in delimited, records:
        monkeypatch.setattr(module, "BATCH_BYTES", 256)
    assert read(WRITERS[form](frame)).frame.equals(whole.frame)
    assert [column.type for column in whole.profile.columns] == ["text", "number", "category"]
    assert whole.frame["note"].to_list() == notes


@settings(max_examples=300, phases=[Phase.generate])
@given(
    st.lists(st.sampled_from([*',;\t"\n\r -.{}[]:', "\n", "1", "0", "a", "NA", "é", "Total", "1/2/2024", "%", "\0"]))
)
def test_any_text_is_read_or_refused(pieces):
    assert refusal("".join(pieces), allow_success=True) != ""
