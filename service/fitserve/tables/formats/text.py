"""A file's bytes as text."""

import codecs
import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from fitserve.errors import InvalidTable
from fitserve.tables.source import Body, Reading, open_body

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
NOT_A_TABLE = "The file is not CSV, JSON, Parquet or xlsx. If it is text in an unusual encoding, name its `encoding`."


def telling_bytes(file: Any, reading: Reading) -> bytes:
    """The first lines that are more than ASCII. The whole file is counted against the limit on the way."""
    sample, size = b"", 0
    while block := file.read(2**20):
        if not sample and not block.isascii():
            block += file.read(2**16)
            start = int(np.argmax(np.frombuffer(block, np.uint8) > 127))
            sample = block[start : start + 2**14]
        size += len(block)
        reading.check_unpacked(size)
    if len(sample) < 2**14:
        return sample
    # Cut where no character is split: before a UTF-8 lead byte, or between UTF-16 code units that are no pair.
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return sample[:2]
    return sample.rstrip(bytes(range(0x80, 0xC0)))[:-1] or sample


def find_encoding(sample: bytes) -> str:
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise InvalidTable(NOT_A_TABLE)
    return codecs.lookup(min((match.encoding for match in matches), key=ENCODINGS.index)).name


@contextmanager
def open_text(body: Body, reading: Reading) -> Iterator[TextIOWrapper]:
    """Unpacked and decoded, without a byte-order mark, and with its line ends as they are."""
    with open_body(body) as sent:
        packed = sent.read(2) == b"\x1f\x8b"
        sent.seek(0)
        file: Any = gzip.GzipFile(fileobj=sent) if packed else sent
        sample = telling_bytes(file, reading)
        file.seek(0)
        encoding = reading.form.encoding = reading.options.encoding or find_encoding(sample)
        with TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding, newline="") as text:
            yield text
