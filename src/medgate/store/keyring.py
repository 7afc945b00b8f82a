"""The site's secret keys, kept outside the database, and what is sealed and signed with them.

The key file has one key a line, oldest first. The store says which of them is in use.
"""

import hmac
import os
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Connection, insert, select

from medgate.errors import MedGateError
from medgate.store.database import Database
from medgate.store.tables import audit_rows
from medgate.store.upkeep_tables import site_keys

KEY_FILE = "medgate.key"
_KEY_BYTES = 32
_ID_BYTES = 4
_SALT_BYTES = 16
# Each message has a key of its own, so one nonce serves all and no count of messages is unsafe.
_NONCE = bytes(12)
_LANE = "keys"


class SealError(MedGateError):
    """Sealed data was changed, belongs elsewhere, or was sealed with another key."""


class Key:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.id = self.sign("key id", b"")[:_ID_BYTES]
        self.fingerprint = self.sign("fingerprint", b"").hex()

    def sign(self, use: str, message: bytes) -> bytes:
        return hmac.digest(self._secret, use.encode() + b"\0" + message, "sha256")

    def chain(self, previous_mac: str, entry: str) -> str:
        """The MAC of an audit row."""
        return self.sign("audit chain", (previous_mac + entry).encode()).hex()


class Keyring:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._keys = _read(path)
        self._in_use = self._keys[0]

    def sign(self, use: str, message: bytes) -> bytes:
        """A keyed digest. It is made with the first key, so that rotation never changes it."""
        return self._keys[0].sign(use, message)

    def seal(self, plain: bytes, context: str) -> bytes:
        """Encrypt. The result opens only with the same `context`, so it cannot be moved."""
        key, salt = self._in_use, secrets.token_bytes(_SALT_BYTES)
        cipher = AESGCM(key.sign("seal", salt))
        return key.id + salt + cipher.encrypt(_NONCE, plain, context.encode())

    def unseal(self, sealed: bytes, context: str) -> bytes:
        key_id, salted = sealed[:_ID_BYTES], sealed[_ID_BYTES:]
        known = any(key.id == key_id for key in self._keys)
        for key in self._keys if known else self.reload():
            if key.id == key_id:
                cipher = AESGCM(key.sign("seal", salted[:_SALT_BYTES]))
                with suppress(InvalidTag):
                    return cipher.decrypt(_NONCE, salted[_SALT_BYTES:], context.encode())
        raise SealError("Encrypted data does not open with this key.")

    def is_current(self, sealed: bytes) -> bool:
        return sealed.startswith(self._in_use.id)

    def reload(self) -> list[Key]:
        self._keys = _read(self.path)
        return self._keys

    def follow(self, connection: Connection, fingerprint: str | None) -> Key:
        """Seal with the key that the store says is in use, and return it."""
        # Another thread, with another view of the store, may change it meanwhile.
        key = self._in_use
        if fingerprint in (None, key.fingerprint):
            return key
        self.reload()
        return self.check(registered_keys(connection))

    def check(self, fingerprints: Sequence[str]) -> Key:
        """Take up the last of the store's keys, unless the file lacks any of them."""
        held = [key.fingerprint for key in self._keys[: len(fingerprints)]]
        if held != list(fingerprints[: len(held)]):
            raise _wrong_key(self.path)
        if len(held) < len(fingerprints):
            raise MedGateError(
                f"The key was rotated, and {self.path} lacks the new one. "
                "Copy the key file from where `medgate rotate-key` was run."
            )
        self._in_use = key = self._keys[len(held) - 1]
        return key


def key_location(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("MEDGATE_KEY_FILE") or home / KEY_FILE)


def open_keyring(database: Database, path: Path) -> Keyring:
    """The keys of this store and no other. A new store gets one."""
    with database.reading() as connection:
        fingerprints = registered_keys(connection)
    if not fingerprints:
        with database.writing(_LANE) as connection:
            fingerprints = registered_keys(connection) or [_adopt(connection, path)]
    keyring = Keyring(path)
    keyring.check(fingerprints)
    return keyring


def rotate(database: Database, keyring: Keyring, prepare_only: bool = False) -> int:
    """Add a key to the file, unless one is waiting there, then put it in use. Gives its number."""
    with database.writing(_LANE) as connection:
        keys, fingerprints = keyring.reload(), registered_keys(connection)
        keyring.check(fingerprints)
        if len(keys) == len(fingerprints):
            _add_key(keyring.path.resolve())
        number = len(fingerprints) + 1
        if not prepare_only:
            _register(connection, number, keyring.reload()[number - 1])
    return number


def registered_keys(connection: Connection) -> list[str]:
    return list(connection.scalars(select(site_keys.c.fingerprint).order_by(site_keys.c.number)))


def create_key_file(path: Path) -> None:
    """Make a key, readable by its owner only. Of two processes that race, the first wins."""
    with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_hex(_KEY_BYTES) + "\n")
        draft.flush()
        os.link(draft.name, path)
    make_durable(path)


def make_durable(path: Path) -> None:
    """Put a file, and its name, on the disk."""
    for each in (path, path.parent) if os.name == "posix" else ():
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _add_key(path: Path) -> None:
    """The file is replaced whole, so that no node reads half of it."""
    from shutil import chown, copymode

    draft, old = path.with_name(path.name + ".new"), path.stat()
    draft.unlink(missing_ok=True)
    draft.touch(0o600, exist_ok=False)
    lines = [*path.read_text("utf-8-sig").split(), secrets.token_hex(_KEY_BYTES)]
    draft.write_text("\n".join(lines) + "\n")
    if (draft.stat().st_uid, draft.stat().st_gid) != (old.st_uid, old.st_gid):
        chown(draft, old.st_uid, old.st_gid)
    copymode(path, draft)
    make_durable(draft)
    make_durable(draft.replace(path))


def _adopt(connection: Connection, path: Path) -> str:
    """Register the first key. A store from before keys were registered knows its own by its log."""
    first_row = connection.execute(select(audit_rows).filter_by(sequence=1).limit(1)).first()
    if first_row is None and not path.exists():
        create_key_file(path)
    key = _read(path)[0]
    if first_row and key.chain("", first_row.entry) != first_row.mac:
        raise _wrong_key(path)
    _register(connection, 1, key)
    return key.fingerprint


def _register(connection: Connection, number: int, key: Key) -> None:
    row = {"tenant": "", "number": number, "fingerprint": key.fingerprint, "since": time.time()}
    connection.execute(insert(site_keys), row)


def _read(path: Path) -> list[Key]:
    try:
        keys = [bytes.fromhex(line) for line in path.read_text("utf-8-sig").split()]
    except FileNotFoundError:
        raise MedGateError(
            f"The key file {path} is missing: restore it, or name it in MEDGATE_KEY_FILE."
        ) from None
    except ValueError:
        keys = []
    if {len(key) for key in keys} != {_KEY_BYTES}:
        raise MedGateError(f"The key file {path} must hold {2 * _KEY_BYTES} hex digits a line.")
    return [Key(key) for key in keys]


def _wrong_key(path: Path) -> MedGateError:
    return MedGateError(
        f"The key file {path} is not this store's. Every node needs the same one, "
        "named in MEDGATE_KEY_FILE."
    )
