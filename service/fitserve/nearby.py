"""How a client finds a service that the same user runs on the same machine.

Each service leaves a note of its address and key file, and holds it locked while it lives. A note holds no key.
"""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Nearby:
    url: str
    key_file: Path | None


def notes_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "fitserve")  # noqa: PTH111


def running() -> list[Nearby]:
    """The live services. The notes of dead ones are removed, so that no key goes to a port's next owner."""
    found = []
    for path in sorted(notes_folder().glob("*.json")):
        import fcntl  # A system without it runs no service, and so has no notes.

        with suppress(FileNotFoundError), path.open() as note:
            try:
                fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                url, key_file = json.load(note)
                found.append(Nearby(url, key_file and Path(key_file)))
            else:
                path.unlink()
    return found


@contextmanager
def advertised(url: str, key_file: Path | None) -> Iterator[None]:
    """Be found while the block runs. A service with no home folder to write in is simply not found."""
    import fcntl

    with ExitStack() as stack:
        with suppress(OSError):
            notes_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            running()
            draft = notes_folder() / f"{os.getpid()}.draft"
            note = stack.enter_context(draft.open("w"))
            fcntl.flock(note, fcntl.LOCK_EX)
            print(json.dumps([url, key_file and str(key_file)]), file=note, flush=True)
            stack.callback(draft.rename(draft.with_suffix(".json")).unlink, missing_ok=True)
        yield
