"""Column types, and one meaning for a value."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitserve.errors import InvalidTable
from fitserve.schemas.datasets import Feature, ReadOptions
from fitserve.tables.cells import NotPlain, match_columns, value_reader
from fitserve.tables.formats import delimited
from fitserve.tables.profile import typical_row
from fitserve.tables.reader import conform, read_rows
from reading import SETTINGS, as_bytes, read, refusal, rows


def column(*cells):
    return "n\tx\n" + "".join(f"{place}\t{cell}\n" for place, cell in enumerate(cells))


def request(content, *features, absent=False, **options):
    return read_rows(as_bytes(content), features, ReadOptions(**options), SETTINGS, absent)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["3.0", "", "4.0", "1e3"], "integer", [3, None, 4, 1000]),
        (["9007199254740993.0", "NA", "-5"], "integer", [9007199254740993, None, -5]),
        (["9223372036854775807", "1"], "integer", [2**63 - 1, 1]),
        (["92233720368547758070", "1"], "category", ["92233720368547758070", "1"]),
        (["192.168.100.200", "10.100.100.101"], "category", ["192.168.100.200", "10.100.100.101"]),
        (["192.168.100.200", "1.234.567.890"], "integer", [192168100200, 1234567890]),
        (["007", "7", "NA"], "category", ["007", "7", "NA"]),
        (["NA", "EU", "null"], "category", ["NA", "EU", "null"]),
        (["1.5", "n/a", "?", "#DIV/0!", "NaN", "-inf", " 2 "], "number", [1.5, None, None, None, None, None, 2]),
        (["1.234", "2.345"], "number", [1.234, 2.345]),
        (["1,234", "1,234.5", "12,34,567"], "number", [1234, 1234.5, 1234567]),
        (["1.234", "2,5", "1.234.567,8"], "number", [1234, 2.5, 1234567.8]),
        (["1\xa0234,5", "1'000", "−2", "１２"], "number", [1234.5, 1000, -2, 12]),
        (["$1,200.50", "-$3", "($4)", "$(5)", "0"], "number", [1200.5, -3, -4, -5, 0]),
        (["12,5 €", "3 €", "4- "], "number", [12.5, 3, -4]),
        (["12%", "7.5 %"], "number", [12, 7.5]),
        (["70 kg", "82kg"], "integer", [70, 82]),
        (["1", "2", "3+", "1", "3+", "2", "3+"], "category", ["1", "2", "3+", "1", "3+", "2", "3+"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
        (["TRUE", "false", "NA"], "boolean", [True, False, None]),
        (["yes", "no"], "category", ["yes", "no"]),
        (["it was very good", "not at all bad"], "text", ["it was very good", "not at all bad"]),
        (["", ""], "category", [None, None]),
    ],
)
def test_a_column_gets_its_type_from_all_its_cells(cells, kind, values):
    table = read(column(*cells))
    assert (table.profile.columns[1].type, table.frame["x"].to_list()) == (kind, values)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-01-31", "2024-01-31T00:00:00"),
        ("2024/1/31 9:05", "2024-01-31T09:05:00"),
        ("2024-01-31T23:30:00.25+05:30", "2024-01-31T18:00:00.250"),
        ("2024-01-31 23:30:00.123456789-0800", "2024-02-01T07:30:00.123456"),
        ("2024-01-31 10:00:00 UTC", "2024-01-31T10:00:00"),
        ("20240131T101500Z", "2024-01-31T10:15:00"),
        ("1/31/24 12:15 AM", "2024-01-31T00:15:00"),
        ("31-01-2024 1:15:02 pm CET", "2024-01-31T12:15:02"),
        ("03.04.2024", "2024-04-03T00:00:00"),
        ("31-JAN-99", "1999-01-31T00:00:00"),
        ("3. März 2024", "2024-03-03T00:00:00"),
        ("January 3rd, 2024", "2024-01-03T00:00:00"),
        ("Wed, 31 Jan 2024 10:00:00 GMT", "2024-01-31T10:00:00"),
        ("2024年1月31日", "2024-01-31T00:00:00"),
        ("1949-02", "1949-02-01T00:00:00"),
        ("Feb 1949", "1949-02-01T00:00:00"),
        ("9999-12-31", "9999-12-31T00:00:00"),
    ],
)
def test_date_spellings(cell, moment):
    assert [row["x"] for row in rows(column(cell, "NA"))] == [moment + "Z", None]
    assert rows(column(cell, "1 May 2020"))[0]["x"] == moment + "Z"


@pytest.mark.parametrize(
    ("content", "words", "overrides", "value"),
    [
        (column("1,234", "5"), "'1,234' in line 2", {"decimal": ","}, 1.234),
        (column("1,234", "5"), "`decimal=.`", {"decimal": "."}, 1234),
        ("n;x\n1;1.234\n2;5\n", "'1.234' in line 2", {"decimal": ","}, 1234),
        (column("1,234", "2,5", "2.5"), "reads in two ways", {"decimal": "."}, 1234),
        (column("03/04/2024", "05/05/2024"), "`dayfirst=true`", {"dayfirst": False}, "2024-03-04T00:00:00Z"),
        (column("about 3", "1.5", "2.5", "3.5"), "'about 3' in line 2", {"types": "x:number"}, None),
        (column("3 lb", "1.5 kg", "2 kg", "4 kg"), "'3 lb' in line 2", {"types": "X:category"}, "3 lb"),
        (column("2023-02-30", "2023-01-01", "2023-01-02"), "x:datetime", {"types": "x:datetime"}, None),
    ],
)
def test_doubt_is_refused_until_an_override_settles_it(content, words, overrides, value):
    detail = refusal(content)
    assert "Column 'x'" in detail and words in detail
    assert rows(content, **overrides)[0]["x"] == value


def test_other_columns_settle_a_doubt():
    assert rows("a;b\n1.234;2,5\n") == [{"a": 1234, "b": 2.5}]
    assert rows('a,b\n"1,234",2.5\n') == [{"a": 1234, "b": 2.5}]
    assert rows("a,b\n03/04/2024,25/04/2024\n")[0]["a"].startswith("2024-04-03")
    assert "contradicts" in refusal(column("03/04/2024", "04/25/2024"), dayfirst=True)


def test_day_numbers_are_dates_only_under_a_name_that_says_so():
    assert rows("order date,salary\n45292,45292\n") == [{"order date": "2024-01-01T00:00:00Z", "salary": 45292}]


def test_r_writes_missing_words_bare():
    assert [row["land"] for row in rows('"land","n"\n"NA",1\nNA,NA\n"A,NA,B",3\nNA,4\n')] == ["NA", "A,NA,B", None]


def test_types_override():
    table = read(
        "zip,a:b,when,since\n501.0,1,45292.5,1700000000\n7.0,0,45293,0\n",
        types="zip:category,a:b:boolean,when:datetime, since:datetime",
    )
    assert table.frame.row(0) == (
        "501",
        True,
        datetime(2024, 1, 1, 12, tzinfo=UTC),
        datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC),
    )
    assert request('[{"when": 45292.5}]', table.profile.columns[2].feature()).item() == table.frame["when"][0]
    assert "Did you mean 'x'" in refusal(column(1), types="xx:number")
    assert "column:type pairs" in refusal(column(1), types="x:float")
    assert "'1.5' in line 3" in refusal(column(1, 1.5), types="x:integer")
    assert "no value of type" in refusal(column("a"), types="x:number")


def test_profile_agrees_with_pandas():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"few": random.integers(0, 9, 5000), "many": random.normal(size=5000) * 1e300})
    frame = frame.mask(random.random(frame.shape) < 0.1).assign(word="x")
    few, many, word = read(frame.to_csv(index=False)).profile.columns
    for found, unit in (few, 1), (many, 1e300):
        values = frame[found.name]
        assert (found.missing, found.distinct) == (values.isna().sum(), values.nunique())
        figures = [(values / unit).agg(name) * unit for name in ("min", "max", "mean", "std")]
        assert [found.min, found.max, found.mean, found.std] == pytest.approx(figures)
    assert (few.type, word.distinct, word.mean) == ("integer", 1, None)


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**53), 2**53),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text("0123.-e, TRUEtrue\xa0é\u0301", max_size=6),
    st.sampled_from(
        ["2.50", "2.5", 2.5, "3.0", "True", "1.234", "2024-02-29", "2024-02-30", "2024-01-31T23:00:00.5-03:30"]
    ),
)
FEATURES = [Feature(name="x", type=kind) for kind in ("integer", "number", "boolean", "datetime", "category", "text")]
FEATURES += [read(column("2.50", "True", "a", "b", "3.0", "3")).profile.columns[1].feature()]


@pytest.mark.parametrize("feature", FEATURES)
@settings(max_examples=40)
@given(st.lists(SCALARS, min_size=1, max_size=6))
def test_single_values_agree_with_the_full_reader(feature, values):
    quick = []
    for value in values:
        try:
            quick.append((value, value_reader(feature)(value)))
        except NotPlain:
            continue
    frame = request(json.dumps([{"x": value} for value, _ in quick]), feature)
    assert frame["x"].to_list() == [meaning for _, meaning in quick]


def test_a_category_is_one_value_however_it_is_sent():
    feature = read(column("2.50", "3", "True", "007", "V8", "V6", "V4")).profile.columns[1].feature()
    sent = [2.5, "2.5", "2.50", 3, 3.0, "3.0", True, "TRUE", " 007", 7]
    meant = ["2.50"] * 3 + ["3"] * 3 + ["True"] * 2 + ["007", "7"]
    assert request(json.dumps([{"x": value} for value in sent]), feature)["x"].to_list() == meant
    assert request(column(*sent), feature)["x"].to_list() == meant
    assert conform(pl.DataFrame({"X": [2.5, 3, None]}), [feature])["x"].to_list() == ["2.50", "3", None]


def test_a_request_after_a_german_file():
    feature = read("x;y\n1.234,5;1\n").profile.columns[0].feature()
    assert request('[{"x": 1.234}, {"x": "2,5"}]', feature)["x"].to_list() == [1.234, 2.5]
    assert request("x;y\n1.234;2,5\n", feature).item() == request("x\n1.234\n", feature, decimal=",").item() == 1234
    for content in '[{"x": "1.234"}]', "x\n1.234\n":
        with pytest.raises(InvalidTable, match="decimal"):
            request(content, feature)


def test_a_request_cannot_change_the_unit():
    feature = read(column("5 kg", "6 kg")).profile.columns[1].feature()
    assert request(column("7kg", "8"), feature)["x"].to_list() == [7, 8]
    for known, cell in (feature, "7 lb"), (Feature(name="x", type="number"), "12%"):
        with pytest.raises(InvalidTable, match=cell):
            request(column(cell), known)


def test_a_later_batch_settles_an_earlier_doubt(monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_BYTES", 256)
    dates = request(column(*["03/04/2024"] * 900, "25/04/2024"), Feature(name="x", type="datetime"))
    assert set(dates["x"].dt.month()) == {4}
    late, number = column(*["1.234"] * 900, "2,5"), Feature(name="x", type="number")
    assert request(late.replace("\t", ";"), number)["x"].to_list() == [1234] * 900 + [2.5]
    with pytest.raises(InvalidTable, match="another spelling"):
        request(late, number)


def test_columns_go_by_name():
    assert match_columns(["Age", "age", "b c"], ["age", " B  C"]) == {"age": "age", "b c": " B  C"}
    assert match_columns(["age"], ["AGE", "Age"]) == {}
    x, y = Feature(name="x", type="number"), Feature(name="y", type="category")
    assert request('[{"x": 1, "y": 2, "z": [1]}, {"Y": "a", "X": "3"}]', x, y).rows() == [(1, "2"), (3, "a")]
    assert request('[{"x": 1}]', x, y, absent=True).rows() == [(1, None)]
    assert request("[]", x, y).shape == request("x,y\n", x, y).shape == (0, 2)
    assert request('{"rows": [{}, {}]}').height == 2
    with pytest.raises(InvalidTable, match="Row 2 has no column 'y'"):
        request('[{"x": 1, "y": 2}, {"x": 1}]', x, y)


def test_names_that_polars_takes_for_patterns():
    table = read("*,^a$,^b.*$,a\n1,x,2024-01-01,2.5\n1,x,2024-01-03,\n")
    features = [found.feature() for found in table.profile.columns]
    typical = typical_row(table.frame, features).rows
    assert typical == [{"*": 1, "^a$": "x", "^b.*$": "2024-01-02T00:00:00Z", "a": 2.5}]
    assert request(json.dumps(typical), *features).columns == table.frame.columns
    assert conform(table.frame, features).rows() == table.frame.rows()


def test_a_word_that_may_mean_no_value_is_noted():
    (note,) = read(column("male", "NA", "female")).profile.notes
    assert "'x'" in note and "'NA'" in note
