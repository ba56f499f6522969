"""The errors that the service reports and the client raises again.

FitserveError                500
├── Unauthorized             401
├── Forbidden                403
├── NotFound                 404
├── Conflict                 409
│   └── NeedsRetrain
├── TooLarge                 413
├── InvalidInput             422
│   ├── InvalidTable
│   └── InvalidSpec
├── QueueFull                429
├── Corrupted                500
├── Unavailable              503
├── DiskFull                 507
├── Unusable                 stops a command
└── JobFailed                reported in a job, not as a status
"""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from typing import Any

Location = Sequence[str | int]


class FitserveError(Exception):
    status = 500
    code = "internal_error"
    title = "Internal error"

    def __init__(self, detail: str, *, loc: Location = (), errors: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = list(errors) or ([{"loc": list(loc), "msg": detail}] if loc else [])


class Unauthorized(FitserveError):
    status, code, title = 401, "unauthorized", "No valid key"


class Forbidden(FitserveError):
    status, code, title = 403, "forbidden", "Beyond this key's role"


class NotFound(FitserveError):
    status, code, title = 404, "not_found", "Not found"


class Conflict(FitserveError):
    status, code, title = 409, "conflict", "Conflict"


class NeedsRetrain(Conflict):
    code, title = "needs_retrain", "The model must be trained again"


class TooLarge(FitserveError):
    status, code, title = 413, "too_large", "Too many bytes"


class InvalidInput(FitserveError):
    status, code, title = 422, "invalid_input", "Invalid request"


class InvalidTable(InvalidInput):
    code, title = "invalid_table", "The table cannot be read"

    def __init__(self, detail: str, *, column: str | None = None, **where: Any) -> None:
        super().__init__(detail, **(where if column is None else {"loc": ("columns", column)}))


class InvalidSpec(InvalidInput):
    code, title = "invalid_spec", "Invalid training spec"


class QueueFull(FitserveError):
    status, code, title = 429, "queue_full", "Too many queued jobs"


class Corrupted(FitserveError):
    code, title = "corrupted", "A stored file is damaged"


class Unavailable(FitserveError):
    status, code, title = 503, "unavailable", "Not available just now"


class DiskFull(FitserveError):
    status, code, title = 507, "disk_full", "The disk is full"

    def __init__(
        self, detail: str = "The disk is full. Delete models or datasets, or add space.", **where: Any
    ) -> None:
        super().__init__(detail, **where)


class Unusable(FitserveError):
    code, title = "unusable", "The store cannot be used"


class JobFailed(FitserveError):
    code, title = "fit_failed", "The job failed"

    def __init__(self, detail: str, code: str = "fit_failed") -> None:
        super().__init__(detail)
        self.code = code


def is_full_disk(error: BaseException) -> bool:
    """Libraries written in other languages pass on the system's words, but not its number."""
    words = os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)
    return not isinstance(error, FitserveError | ValueError) and any(word in str(error) for word in words)


@contextmanager
def noticing_full_disk() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_full_disk(error):
            raise DiskFull() from error
        raise


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest right name or, if none is near, the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong[:200].casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(list(by_folded.values()), 30)}." if by_folded else "There are none."


def listing(values: Sequence[object], most: int = 8) -> str:
    """Values quoted for a message, cut short where there are many."""
    shown = ", ".join(repr(value)[:80] for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
