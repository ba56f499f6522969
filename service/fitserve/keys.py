"""Who is calling."""

import hashlib
import secrets

from fitserve.errors import Forbidden, NotFound, Unauthorized
from fitserve.schemas.common import Page, Paging
from fitserve.schemas.keys import Caller, Key, KeyRequest, NewKey
from fitserve.settings import Settings
from fitserve.store import Store, keys
from fitserve.store.blobs import sync


def digest(key: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(key.encode()).hexdigest()


def admin_key(settings: Settings, store: Store) -> str:
    """The configured key, or the one in the data folder, which is made at first start."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    with store.presence.alone():
        if not settings.key_file.exists():
            draft = store.presence.folder / "api_key"
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(32) + "\n")
            sync(draft)
            draft.rename(settings.key_file)
            sync(settings.key_file.parent)
    if not (key := settings.key_file.read_text().strip()):
        raise ValueError(f"{settings.key_file} is empty. Delete it to have a new key made.")
    return key


class Keys:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.admin_digest = digest(admin_key(settings, store))

    def authenticate(self, key: str) -> Caller:
        hashed = digest(key)
        if secrets.compare_digest(hashed, self.admin_digest):
            return Caller()
        with self.store.read() as tx:
            record = keys.find(tx, hashed)
        if record is None:
            raise Unauthorized("This key is unknown or has been revoked.")
        return Caller(record.role, record.prefix, record.id)

    def create(self, caller: Caller, request: KeyRequest) -> NewKey:
        if not caller.sees(request.prefix):
            raise Forbidden(f"A key that you make needs a `prefix` that starts with {caller.prefix!r}.")
        key = secrets.token_urlsafe(32)
        with self.store.write(changes=True) as tx:
            record = keys.add(tx, id=secrets.token_hex(6), digest=digest(key), **request.model_dump())
        return NewKey(key=key, **record._asdict())

    def list(self, caller: Caller, paging: Paging) -> Page[Key]:
        with self.store.read() as tx:
            records, cursor = keys.list_all(tx, caller.prefix, paging)
        return Page(items=[Key(**record._asdict()) for record in records], next=cursor)

    def delete(self, caller: Caller, key_id: str) -> None:
        with self.store.write(changes=True) as tx:
            if not key_id.isalnum() or not keys.remove(tx, key_id, caller.prefix):
                raise NotFound(f"There is no key {key_id!r:.80}.")
