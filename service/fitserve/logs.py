"""The service's log: lines of text or of JSON on standard error, free of keys and of values from tables."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from fitserve.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def facts(**values: Any) -> dict[str, Any]:
    """The `extra` of a log call whose values become fields of the line."""
    return {"facts": values}


def trace(error: BaseException, messages: bool) -> str:
    """An exception's message may quote a cell, so only the operating system's are shown unless all are asked for."""
    if messages:
        return "".join(traceback.format_exception(error)).rstrip()
    said = f": {error}" if isinstance(error, OSError) else ""
    cause = f"{trace(error.__cause__, False)}\nwhich caused\n" if error.__cause__ else ""
    return f"{cause}{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}{said}"


class Lines(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.json, self.messages = settings.log_format == "json", settings.log_level == "debug"

    def format(self, record: logging.LogRecord) -> str:
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().rstrip(),
        }
        given = {"request_id": request_id.get()} | getattr(record, "facts", {})
        fields = {name: value for name, value in given.items() if value is not None}
        error = record.exc_info and record.exc_info[1]
        failure = {"exception": trace(error, self.messages)} if error else {}
        if self.json:
            return orjson.dumps(head | fields | failure).decode()
        line = " ".join([*head.values(), *(f"{name}={value!r}" for name, value in fields.items())])
        return "\n".join([line, *failure.values()])


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("fitserve").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)
