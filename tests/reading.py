"""Short ways to call the reader."""

import io

import openpyxl

from fitserve.errors import InvalidInput
from fitserve.schemas.datasets import UploadOptions
from fitserve.settings import Settings
from fitserve.tables.profile import as_rows
from fitserve.tables.reader import read_table

SETTINGS = Settings()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def read(content, settings=SETTINGS, **overrides):
    options = UploadOptions(name="table", **overrides)
    return read_table(as_bytes(content), options, settings, options.column_types())


def rows(content, **overrides):
    return as_rows(read(content, **overrides).frame).rows


def refusal(content, allow_success=False, **overrides):
    try:
        table = read(content, **overrides)
    except InvalidInput as error:
        return error.detail
    assert allow_success, table.frame
    return None


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, grid in sheets.items():
        sheet = book.create_sheet(name)
        for row in grid:
            sheet.append(row)
    book.save(file)
    return file.getvalue()
