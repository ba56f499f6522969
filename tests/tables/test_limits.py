"""Small files that describe huge tables."""

import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from fitserve.errors import InvalidTable, TooLarge
from fitserve.settings import Settings
from reading import read, workbook

SMALL = Settings(max_upload_bytes=100_000, max_columns=50)


def with_shared_string(length, cells):
    """A workbook in which many cells point at one string."""
    parts, file = zipfile.ZipFile(io.BytesIO(workbook(data=[["x"]] * cells))), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
        for name in parts.namelist():
            content = parts.read(name).replace(b't="inlineStr"><is><t>x</t></is>', b't="s"><v>0</v>')
            if name != "xl/sharedStrings.xml":
                book.writestr(name, content)
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * length}</t></si></sst>")
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"a,b\n" + b"1,2\n" * 200_000),
        lambda: with_shared_string(500_000, 2),
        lambda: with_shared_string(10_000, 100),
        lambda: pd.DataFrame({"a": [0] * 100_000}).to_parquet(),
        lambda: pd.DataFrame({"a": pd.Categorical(["x" * 10_000] * 100)}).to_parquet(),
    ],
)
def test_unpacked_bytes(make):
    content = make()
    assert len(content) < SMALL.max_upload_bytes
    with pytest.raises(TooLarge, match="400,000 bytes"):
        read(content, SMALL)


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.to_json(orient="records"),
        lambda frame: frame.to_parquet(),
        lambda frame: workbook(data=[list(frame), frame.iloc[0].tolist()]),
    ],
)
def test_columns(write):
    frame = pd.DataFrame([range(51)]).add_prefix("c")
    assert read(write(frame.iloc[:, :50]), SMALL).frame.width == 50
    with pytest.raises(InvalidTable, match="51 columns"):
        read(write(frame), SMALL)


@pytest.mark.parametrize("depth", [40, 100_000])
def test_nesting(depth):
    with pytest.raises(InvalidTable, match="nested more than 32"):
        read('[{"a": ' + "[" * depth + "]" * depth + "}]")


def test_almost_empty_tables():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(file)
    short_rows = ",".join(f"c{n}" for n in range(2000)) + "\n" + "1,2\n" * 100_000
    new_keys = json.dumps([{f"c{n}": 1} for n in range(10_000)])
    for content in file.getvalue(), short_rows, new_keys:
        with pytest.raises(InvalidTable, match="nearly all empty"):
            read(content)
