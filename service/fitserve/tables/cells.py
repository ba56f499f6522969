"""What one value means. A small JSON request can be read with these alone, without building a table."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from fitserve.schemas.datasets import Feature

SPACES = " \t\r\n\x0b\x0c\xa0\u2009\u200b\u202f\u3000\ufeff"
"""What is dropped from around a cell or a column name."""
EXACT = 2**53
"""Below this, a float holds every whole number."""
PADDED_NUMBER = r"^(-?(?:0|[1-9][0-9]*))(?:\.0+|(\.[0-9]*[1-9])0+)$"
"""`3.0` or `2.50`. Its two groups together are the number's shortest spelling."""

PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
PLAIN_DATE = re.compile(
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
    r"([T ]([01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])?)?"
)


class NotPlain(Exception):
    """The value needs the full reader, which reads it in the light of its column or says what is wrong."""


def tidy(text: str) -> str:
    text = text.strip(SPACES)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def shortest(text: str) -> str:
    """A category's text as the JSON number or boolean that it stands for would give it."""
    if text[-1] == "0" and (match := re.match(PADDED_NUMBER, text)):
        return match[1] + (match[2] or "")
    return text.lower() if text[-1] in "eE" and text.lower() in ("true", "false") else text


def as_word(value: Any) -> str | None:
    kind = type(value)
    if kind is str:
        return tidy(value) or None
    if value is None:
        return None
    if kind is bool:
        return "true" if value else "false"
    if kind in (int, float) and (1e-4 <= abs(value) < EXACT or not value):
        return str(int(value)) if value == int(value) else repr(value)
    raise NotPlain


def as_boolean(value: Any) -> bool | None:
    if value is None or type(value) is bool:
        return value
    raise NotPlain


def as_datetime(value: Any) -> datetime | None:
    if value is None:
        return None
    if type(value) is not str or not PLAIN_DATE.fullmatch(value):
        raise NotPlain
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise NotPlain from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def value_reader(feature: Feature) -> Callable[[Any], Any]:
    """A function that reads one parsed JSON value as the full reader would, or raises `NotPlain`.

    It gives None for a missing value, and otherwise an int or float, a bool, a str or a datetime in UTC.
    """
    aliases, plain_text = feature.aliases, feature.decimal != ","

    def as_number(value: Any) -> int | float | None:
        kind = type(value)
        if kind is float or kind is int or value is None:
            return value
        if kind is str and plain_text and len(value) < 40 and PLAIN_NUMBER.fullmatch(value):
            return float(value)
        raise NotPlain

    def as_category(value: Any) -> str | None:
        word = as_word(value)
        if word is None or word in aliases:
            return word and aliases[word]
        word = shortest(word)
        return aliases.get(word, word)

    readers: dict[str, Callable[[Any], Any]] = {
        "integer": as_number,
        "number": as_number,
        "boolean": as_boolean,
        "datetime": as_datetime,
        "category": as_category,
        "text": as_word,
    }
    return readers[feature.type]


def match_columns(wanted: Sequence[str], given: Iterable[str]) -> dict[str, str]:
    """The given name for each wanted one that has a match: itself, or the only one that differs in case or spaces."""
    offered = dict.fromkeys(given)
    found = {name: name for name in wanted if name in offered}
    if len(found) == len(wanted):
        return found

    def by_folded(names: Iterable[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in names:
            if name not in found:
                groups.setdefault(" ".join(tidy(name).casefold().split()), []).append(name)
        return groups

    spare, open_names = by_folded(offered), by_folded(dict.fromkeys(wanted))
    return found | {
        names[0]: spare[key][0] for key, names in open_names.items() if len(names) == len(spare.get(key, ())) == 1
    }
