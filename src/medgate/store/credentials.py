"""Keys, sign-in links and sessions. Only the hash of a secret is stored."""

import secrets
import time
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal

import msgspec
from sqlalchemy import ColumnElement, and_, bindparam, delete, insert, or_, select, update

from medgate.errors import NotFoundError, UnauthenticatedError
from medgate.policy.caller import Caller
from medgate.store.database import Database
from medgate.store.tables import credentials

Kind = Literal["key", "link", "session"]

_LANE = "credentials"

_IS_VALID = and_(
    credentials.c.digest == bindparam("wanted"),
    credentials.c.kind == bindparam("wanted_kind"),
    credentials.c.revoked.is_(None),
    or_(credentials.c.expires.is_(None), credentials.c.expires > bindparam("now")),
)
_FIND = select(*credentials.c["caller", "created", "expires"]).where(_IS_VALID)
_EXTEND = update(credentials).where(_IS_VALID).values(expires=bindparam("until"))
_USE_UP = (
    update(credentials)
    .where(_IS_VALID)
    .values(revoked=bindparam("now"))
    .returning(credentials.c.caller)
)


@dataclass(frozen=True)
class Key:
    id: str
    caller: Caller
    created: float
    expires: float | None
    revoked: float | None


@dataclass(frozen=True)
class Holder:
    caller: Caller
    name: str
    """What the web app calls them."""
    created: float
    expires: float | None


class Credentials:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(
        self, kind: Kind, caller: Caller, lifetime_seconds: float | None = None, name: str = ""
    ) -> str:
        """Return a new secret. A caller with no subject is known by the credential's id."""
        # 256 random bits cannot be guessed, so a quick hash protects them as well as a slow one.
        secret = "mg_" + secrets.token_urlsafe(32)
        own_id, now = credential_id(kind, secret), time.time()
        holder = msgspec.to_builtins(replace(caller, subject=caller.subject or own_id))
        row = {
            "tenant": caller.tenant,
            "id": own_id,
            "digest": _digest(secret),
            "kind": kind,
            "caller": holder | {"name": name},
            "created": now,
            "expires": None if lifetime_seconds is None else now + lifetime_seconds,
        }
        over = and_(credentials.c.kind != "key", credentials.c.expires < now)
        with self._database.writing(_LANE) as connection:
            connection.execute(delete(credentials).where(over))
            connection.execute(insert(credentials), row)
        return secret

    def caller(self, kind: Kind, secret: str) -> Caller:
        return self.holder(kind, secret).caller

    def holder(self, kind: Kind, secret: str) -> Holder:
        with self._database.reading() as connection:
            row = connection.execute(_FIND, _wanted(kind, secret)).first()
        if row is None:
            raise _invalid(kind)
        caller = _caller(kind, row.caller)
        return Holder(caller, row.caller.get("name") or caller.subject, row.created, row.expires)

    def extend(self, kind: Kind, secret: str, until: float) -> None:
        with self._database.writing(_LANE) as connection:
            connection.execute(_EXTEND, _wanted(kind, secret) | {"until": until})

    def end_sessions(self, tenant: str, subject: str) -> None:
        sessions = delete(credentials).filter_by(tenant=tenant, kind="session")
        theirs = credentials.c.caller["subject"].as_string() == subject
        with self._database.writing(_LANE) as connection:
            connection.execute(sessions.where(theirs))

    def use_up(self, kind: Kind, secret: str) -> Caller:
        """Like `caller`, but the secret never works again."""
        with self._database.writing(_LANE) as connection:
            return _caller(kind, connection.scalar(_USE_UP, _wanted(kind, secret)))

    def keys(self, tenant: str) -> list[Key]:
        query = select(credentials).where(_keys_of(tenant)).order_by(credentials.c.created)
        with self._database.reading() as connection:
            return [
                Key(row.id, _caller("key", row.caller), row.created, row.expires, row.revoked)
                for row in connection.execute(query)
            ]

    def revoke(self, tenant: str, key_id: str) -> None:
        statement = update(credentials).where(_keys_of(tenant), credentials.c.id == key_id)
        with self._database.writing(_LANE) as connection:
            if not connection.execute(statement.values(revoked=time.time())).rowcount:
                raise NotFoundError("There is no key with that id.")


def credential_id(kind: Kind, secret: str) -> str:
    return f"{kind}-{_digest(secret)[:6].hex()}"


def _digest(secret: str) -> bytes:
    return sha256(secret.encode(errors="replace")).digest()


def _keys_of(tenant: str) -> ColumnElement[bool]:
    return and_(credentials.c.tenant == tenant, credentials.c.kind == "key")


def _wanted(kind: Kind, secret: str) -> dict[str, object]:
    return {"wanted": _digest(secret), "wanted_kind": kind, "now": time.time()}


def _caller(kind: Kind, stored: object) -> Caller:
    if stored is None:
        raise _invalid(kind)
    return msgspec.convert(stored, Caller)


def _invalid(kind: Kind) -> UnauthenticatedError:
    return UnauthenticatedError(f"The {kind} is unknown, expired or no longer valid.")
