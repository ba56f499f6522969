"""Tells a file's format from its bytes, and reads it in batches."""

import re
import zlib
from collections.abc import Iterator
from gzip import BadGzipFile

from fitserve.errors import InvalidTable
from fitserve.tables.formats.delimited import read_delimited
from fitserve.tables.formats.parquet import read_parquet
from fitserve.tables.formats.records import PREAMBLE, read_records
from fitserve.tables.formats.text import NOT_A_TABLE, open_text
from fitserve.tables.formats.workbook import read_workbook
from fitserve.tables.source import Batch, Body, Reading, open_body

JSON_START = re.compile(PREAMBLE + r"""(\{\s*(["'}]|$)|\[\s*([\[\]{"]|-?[0-9.]+\s*,|[0-9.]+\]\s*$|$))""")


def read_batches(body: Body, reading: Reading) -> Iterator[Batch]:
    """There is always a first batch, though it may have no rows."""
    with open_body(body) as file:
        start = file.read(8)
    if re.match(rb"PAR1(?![\w,;\t|\r\n])", start):
        reading.form.format = "parquet"
        yield from read_parquet(body, reading)
    elif start.startswith(b"PK\x03\x04"):
        reading.form.format = "xlsx"
        yield from read_workbook(body, reading)
    elif start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidTable("The file is an .xls workbook, or has a password. Save it as plain .xlsx or as CSV.")
    else:
        yield from read_text(body, reading)


def read_text(body: Body, reading: Reading) -> Iterator[Batch]:
    try:
        with open_text(body, reading) as text:
            start = text.read(4096)
            text.seek(0)
            if start.count("\0") > len(start) / 10 or start.startswith("%PDF-"):
                raise InvalidTable(NOT_A_TABLE)
            if re.match(r"\s*<(\?xml|!doctype|html)", start, re.IGNORECASE):
                raise InvalidTable("The file is a web page or XML, not a table. Send CSV, JSON, Parquet or xlsx.")
            is_json = not reading.options.delimiter and JSON_START.match(start)
            reading.form.format = "json" if is_json else "csv"
            yield from read_records(text, reading) if is_json else read_delimited(text, reading)
    except (BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidTable(f"The gzip file is damaged or cut short: {error}.") from error
    except UnicodeError as error:
        detail = f"The file is not all {reading.form.encoding} text ({getattr(error, 'reason', error)})."
        raise InvalidTable(f"{detail} Name its `encoding`.") from error
