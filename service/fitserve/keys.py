"""Who is calling."""

import hashlib
import secrets

from fitserve.errors import Forbidden, NotFound, Unauthorized
from fitserve.schemas.common import Page, Paging
from fitserve.schemas.keys import Caller, Key, KeyRequest, NewKey
from fitserve.settings import Settings
from fitserve.store import Store, keys
from fitserve.store.blobs import sync


def digest(key: bytes) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(key).hexdigest()


def new_key() -> str:
    """The stem lets secret scanners find one, and keeps it from being read as a command's option."""
    return f"fs_{secrets.token_urlsafe(32)}"


def admin_key(settings: Settings, store: Store) -> str:
    """The configured key, or the one in the data folder, which is made at first start."""
    if settings.api_key:
        return settings.api_key.get_secret_value().strip()
    with store.presence.alone():
        if not settings.key_file.exists():
            draft = store.presence.folder / "api_key"
            draft.touch(mode=0o600)
            draft.write_text(new_key() + "\n")
            sync(draft)
            draft.rename(settings.key_file)
            sync(settings.key_file.parent)
    if not (key := settings.key_file.read_text().strip()):
        raise ValueError(f"{settings.key_file} is empty. Delete it to have a new key made.")
    return key


class Keys:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.admin = {digest(admin_key(settings, store).encode()): Caller()}
        self.forget()
        store.listeners.append(self.forget)

    def forget(self) -> None:
        self.callers = dict(self.admin)
        """By digest, so the time that a look-up takes says nothing about a key. Wrong keys are never kept."""

    def known(self, key: bytes) -> Caller | None:
        """The key's holder, if it takes no query to tell."""
        return self.callers.get(digest(key))

    def authenticate(self, key: str) -> Caller:
        # Taken before the query, so that an answer which a revocation overtakes is written to the forgotten table.
        callers, hashed = self.callers, digest(key.encode())
        if hashed not in callers:
            with self.store.read() as tx:
                record = keys.find(tx, hashed)
            if record is None:
                raise Unauthorized("This key is unknown or has been revoked.")
            callers[hashed] = Caller(record.role, record.prefix, record.id)
        return callers[hashed]

    def create(self, caller: Caller, request: KeyRequest) -> NewKey:
        if not caller.sees(request.prefix):
            raise Forbidden(f"A key that you make needs a `prefix` that starts with {caller.prefix!r}.")
        key = new_key()
        with self.store.write() as tx:
            record = keys.add(tx, id=secrets.token_hex(6), digest=digest(key.encode()), **request.model_dump())
        return NewKey(key=key, **record._asdict())

    def list(self, caller: Caller, paging: Paging) -> Page[Key]:
        with self.store.read() as tx:
            records, cursor = keys.list_all(tx, caller.prefix, paging)
        return Page(items=[Key(**record._asdict()) for record in records], next=cursor)

    def delete(self, caller: Caller, key_id: str) -> None:
        with self.store.write(changes=True) as tx:
            if not key_id.isalnum() or not keys.remove(tx, key_id, caller.prefix):
                raise NotFound(f"There is no key {key_id!r:.80}.")
